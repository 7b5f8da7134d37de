-- What the tests of AppendDeltaAgg share. In a query, @ stands for the table that it reads.
SET jit = off;

-- The rows of a query as text, sorted; or the SQLSTATE of its error.
CREATE FUNCTION outcome(query text, source text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SELECT string_agg(q::text, E''\n'' ORDER BY q::text COLLATE "C") FROM (%s) q',
                   replace(query, '@', source))
    INTO result;
    RETURN coalesce(result, 'no rows');
EXCEPTION WHEN data_exception THEN
    RETURN 'error ' || SQLSTATE;
END $$;

-- The first AppendDeltaAgg in a query's plan, or NULL.
CREATE FUNCTION agg_node(query text, source text, run boolean DEFAULT false) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (ANALYZE %s, VERBOSE, FORMAT JSON) %s', run::text,
                   replace(query, '@', source))
    INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.** ? (@."Custom Plan Provider" == "AppendDeltaAgg")');
END $$;

-- Passes if the query runs in the node on one table, and gives what it gives on a heap table.
CREATE FUNCTION agrees(query text, source text, model text, description text) RETURNS text
LANGUAGE sql AS $$
    SELECT is(CASE WHEN agg_node(query, source) IS NULL THEN 'not in the node'
                   ELSE outcome(query, source) END,
              outcome(query, model), description)
$$;

-- Makes parallel plans free, and allows so many workers.
CREATE PROCEDURE use_workers(workers int) LANGUAGE sql AS $$
    SELECT set_config('max_parallel_workers_per_gather', workers::text, false),
           set_config('parallel_setup_cost', '0', false),
           set_config('parallel_tuple_cost', '0', false),
           set_config('min_parallel_table_scan_size', '0', false)
$$;
