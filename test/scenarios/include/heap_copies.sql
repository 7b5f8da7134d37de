-- Compares queries on our tables with the same on copies in heap, which the schema "twin" holds.
CREATE SCHEMA twin;
CREATE SEQUENCE IF NOT EXISTS calls;

CREATE PROCEDURE make_twins(VARIADIC tables text[]) LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY tables LOOP
        EXECUTE format('CREATE TABLE twin.%1$I USING heap AS TABLE public.%1$I', name);
        EXECUTE format('ANALYZE twin.%1$I, public.%1$I', name);
    END LOOP;
END $$;

-- A query's rows in any order, and how often it called nextval('calls').
CREATE FUNCTION outcome(query text, path text) RETURNS text LANGUAGE plpgsql
SET search_path = public AS $$
DECLARE
    before bigint := nextval('calls');
    one record;
    found text[] := '{}';
BEGIN
    PERFORM set_config('search_path', path, true);
    FOR one IN EXECUTE query LOOP
        found := found || one::text;
    END LOOP;
    RETURN format('%s after %s calls', ARRAY(SELECT unnest(found) COLLATE "C" ORDER BY 1),
                  nextval('calls') - before - 1);
END $$;

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, SUMMARY OFF, BUFFERS OFF, FORMAT JSON) ' || query
    INTO plan;
    RETURN plan -> 0 -> 'Plan';
END $$;

-- The query must succeed on both. Some node of our plan must meet the JSON path condition, if any.
CREATE PROCEDURE like_heap(query text, node text DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    expected text := outcome(query, 'twin, public');
    got text := outcome(query, 'public');
BEGIN
    ASSERT got = expected, format('%s gives %s, not %s', query, left(got, 300), left(expected, 300));
    IF node IS NOT NULL THEN
        ASSERT plan_of(query) @? format('strict $.** ? (%s)', node)::jsonpath,
            format('%s has no node with %s: %s', query, node, plan_of(query));
    END IF;
END $$;
