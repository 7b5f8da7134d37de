-- How many pages a query visits, once its caches are warm.
CREATE FUNCTION pages(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    FOR attempt IN 1..2 LOOP
        EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    END LOOP;
    RETURN (plan #>> '{0, Plan, Shared Hit Blocks}')::int;
END $$;
