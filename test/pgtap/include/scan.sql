-- For tests of the scan node. In a query, @ stands for a table: one of ours, or its heap twin.
SELECT set_config(name, 'off', false) FROM pg_settings WHERE name = 'append_delta.enable_agg' \g /dev/null
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION on_table(query text, tab text) RETURNS text LANGUAGE sql
RETURN replace(query, ' @', ' ' || tab);

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO plan;
    RETURN plan;
END $$;

-- The first AppendDeltaScan of a query that has run, or NULL.
CREATE FUNCTION scan_of(query text) RETURNS jsonb LANGUAGE sql
RETURN jsonb_path_query_first(plan_of(query),
                              'strict $.** ? (@."Custom Plan Provider" == "AppendDeltaScan")');

CREATE FUNCTION rows_read(query text) RETURNS int LANGUAGE sql
RETURN (scan_of(query) ->> 'Rows Read')::int;

CREATE FUNCTION has_node(query text, kind text) RETURNS bool LANGUAGE sql
RETURN jsonb_path_exists(plan_of(query), 'strict $.** ? (@."Node Type" == $kind)',
                         jsonb_build_object('kind', kind));

-- A digest of a query's rows, in the order in which they come.
CREATE FUNCTION answer(query text, tab text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE digest text;
BEGIN
    EXECUTE format('SELECT count(*) || '':'' || md5(coalesce(string_agg(q::text, ''/''), '''')) '
                   'FROM (%s) q', on_table(query, tab)) INTO digest;
    RETURN digest;
END $$;

CREATE FUNCTION make_twin(tab text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS %1$s_twin; '
                   'CREATE TABLE %1$s_twin USING heap AS TABLE %1$s; ANALYZE %1$s, %1$s_twin', tab);
END $$;

CREATE FUNCTION like_heap(tab text, query text) RETURNS text LANGUAGE sql
RETURN is(answer(query, tab), answer(query, tab || '_twin'), query);

-- Passes if the table answers as its twin does, having read at most so many rows.
CREATE FUNCTION reads(tab text, most int, query text) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT like_heap(tab, query)
    UNION ALL
    SELECT cmp_ok(rows_read(on_table(query, tab)), '<=', most, 'rows read by ' || query);
END;

CREATE PROCEDURE use_workers(workers int) LANGUAGE sql
BEGIN ATOMIC
    SELECT set_config('max_parallel_workers_per_gather', workers::text, false),
           set_config('parallel_setup_cost', '0', false),
           set_config('parallel_tuple_cost', '0', false);
END;
