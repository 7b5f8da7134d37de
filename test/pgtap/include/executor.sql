-- For tests of the vector executor. A query names tables that exist twice: as ours in the schema
-- "ours", and as heap tables in "twin".
SET client_min_messages = warning;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
CREATE SCHEMA ours;
CREATE SCHEMA twin;
GRANT USAGE ON SCHEMA ours, twin TO PUBLIC;
SET search_path = ours, public;

CREATE PROCEDURE public.in_both(statements text) LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL search_path = twin, public;
    SET LOCAL default_table_access_method = heap;
    EXECUTE statements;
    SET LOCAL search_path = ours, public;
    SET LOCAL default_table_access_method = append_delta;
    EXECUTE statements;
END $$;

-- A digest of a statement's rows in any order, or its error. What it changes is undone.
CREATE FUNCTION public.outcome(statement text, schema text DEFAULT 'ours') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    digest text;
BEGIN
    PERFORM set_config('search_path', schema || ', public', true);
    IF schema = 'twin' THEN
        SET LOCAL work_mem = '64MB';
        SET LOCAL enable_seqscan = off;
        SET LOCAL max_parallel_workers_per_gather = 0;
    END IF;
    EXECUTE format('WITH q AS MATERIALIZED (%s) SELECT count(*) || '' rows '' || '
                   'coalesce(sum(hashtextextended(q::text, 0)), 0) FROM q', statement) INTO digest;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN RETURN digest;
    WHEN assert_failure THEN RETURN SQLERRM || ' in ' || schema;
    WHEN data_exception OR cardinality_violation OR insufficient_privilege THEN RETURN SQLERRM;
END $$;

-- The nodes of a statement's plan, with their "Name". What it changes is undone.
CREATE FUNCTION public.nodes(statement text, run boolean DEFAULT true) RETURNS SETOF jsonb
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (ANALYZE %s, VERBOSE, FORMAT JSON) %s', run::text, statement) INTO plan;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN QUERY
    SELECT node - 'Plans' || jsonb_build_object('Name', coalesce(node -> 'Custom Plan Provider', node -> 'Node Type'))
    FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Node Type"))') node;
END $$;

-- The kinds of a plan's vector joins, and what core joins or runs for each row.
CREATE FUNCTION public.joins(statement text) RETURNS text LANGUAGE sql
RETURN (SELECT coalesce(string_agg(kind, ', ' ORDER BY kind COLLATE "C"), 'none')
        FROM nodes(statement, false) node,
             LATERAL (SELECT node ->> 'Join Type' WHERE node ->> 'Name' = 'AppendDeltaJoin'
                      UNION ALL SELECT node ->> 'Name' WHERE node ->> 'Name' ~ ' Join|Loop'
                      UNION ALL SELECT 'SubPlan' WHERE node ->> 'Parent Relationship' = 'SubPlan') k (kind));

-- The sum of a field over the nodes of one name, once the statement has run.
CREATE FUNCTION public.total(statement text, name text, field text) RETURNS numeric LANGUAGE sql
RETURN (SELECT sum((node ->> field)::numeric) FROM nodes(statement) node WHERE node ->> 'Name' = name);

-- Passes if the statement does what it does on heap, with joins that match the pattern.
CREATE FUNCTION public.agrees(kinds text, statement text) RETURNS text LANGUAGE sql
RETURN is(CASE WHEN joins(statement) ~ ('^(' || kinds || ')$') THEN outcome(statement)
               ELSE 'joins: ' || joins(statement) END,
          outcome(statement, 'twin'), statement);

CREATE PROCEDURE public.use_workers(workers int) LANGUAGE sql AS $$
    SELECT set_config('max_parallel_workers_per_gather', workers::text, false),
           set_config('parallel_setup_cost', '0', false),
           set_config('parallel_tuple_cost', '0', false)
$$;

-- Keys repeat, are NULL, and lack partners on both sides.
CALL in_both($$
    CREATE TABLE sale AS
    SELECT i AS id, nullif(i % 53, 7) AS shop, i % 11 AS amount, 'é' || i % 29 AS code
    FROM generate_series(1, 3000) i;
    CREATE TABLE shop AS
    SELECT i AS id, nullif(i % 40 + 20, 30)::bigint AS shop, i % 5 AS size, ('é' || i % 37)::varchar AS code
    FROM generate_series(1, 60) i;
    CREATE TABLE nothing AS TABLE shop WITH NO DATA;
    ANALYZE sale, shop, nothing$$);
