-- Under row security, the cost of a non-leakproof condition says nothing about hidden rows.
BEGIN;
CREATE ROLE scenario_reader;
CREATE TABLE pay (tenant int, salary numeric) USING append_delta;
INSERT INTO pay SELECT 1, i % 1000 FROM generate_series(1, 10000) i UNION ALL SELECT 2, 5000;
ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY first_tenant ON pay USING (tenant = 1);
GRANT SELECT ON pay TO scenario_reader;
CREATE FUNCTION plan_for(salary int) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) SELECT * FROM pay WHERE salary = ' || salary INTO plan;
    RETURN replace(plan, quote_literal(salary), 'N')::jsonb -> 0 -> 'Plan';
END $$;
SET LOCAL ROLE scenario_reader;

DO $$
DECLARE
    hidden jsonb := plan_for(5000);
    absent jsonb := plan_for(6000);
BEGIN
    ASSERT hidden = absent, (SELECT format('%s is %s for a hidden value and %s for an absent one',
                                           key, value, absent -> key)
                             FROM jsonb_each(hidden) WHERE value <> absent -> key LIMIT 1);
END $$;
ROLLBACK;

-- Nor do the costs and counters of any condition, under a policy or in a barrier view.
\ir include/heap_copies.sql
CREATE ROLE scenario_clerk;
CREATE TABLE staff (id int, tenant int, salary numeric, bonus int, name text) PARTITION BY LIST (tenant);
CREATE TABLE staff_all PARTITION OF staff DEFAULT USING append_delta
WITH (cluster_by = 'id', bloom_columns = 'name', segment_rows = 2048, auto_maintenance = off);
INSERT INTO staff SELECT i, 1 + i % 2, i % 1000, i % 1000, 'n' || i % 10 FROM generate_series(1, 20000) i;
ANALYZE staff;
INSERT INTO staff VALUES (7001, 2, 5000, 5000, 'Zoë');
CALL append_delta.optimize('staff_all');
CREATE TABLE allowed USING heap AS SELECT 1 AS tenant;
ANALYZE allowed;
CREATE VIEW filtered WITH (security_barrier) AS SELECT * FROM staff_all WHERE tenant = 1;
CREATE VIEW joined WITH (security_barrier) AS SELECT s.* FROM staff_all s JOIN allowed USING (tenant);
ALTER TABLE staff ENABLE ROW LEVEL SECURITY;
CREATE POLICY first_tenant ON staff USING (tenant = 1);
ALTER TABLE staff_all ENABLE ROW LEVEL SECURITY;
CREATE POLICY listed ON staff_all USING (tenant IN (TABLE allowed));
GRANT SELECT ON staff, staff_all, allowed, filtered, joined TO scenario_clerk;
SET ROLE scenario_clerk;

-- On heap too a leakproof condition runs before a policy's subquery, whose loops then show it.
CREATE FUNCTION pg_temp.nodes(query text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg((node - 'Plans')::text, E'\n')
    FROM jsonb_path_query(plan_of(query), 'strict $.** ? (exists(@."Node Type"))') node
    WHERE NOT node ? 'Subplan Name' OR query LIKE '%salary%'
$$;

CREATE PROCEDURE pg_temp.tells_nothing(query text, hidden text, absent text) LANGUAGE plpgsql AS $$
DECLARE
    for_hidden text := replace(pg_temp.nodes(replace(query, '?', hidden)), hidden, '?');
    for_absent text := replace(pg_temp.nodes(replace(query, '?', absent)), absent, '?');
BEGIN
    ASSERT replace(for_hidden, absent, '?') = replace(for_absent, hidden, '?'),
        format('%s gives %s for a hidden value and %s for an absent one', query, for_hidden, for_absent);
END $$;

DO $$
DECLARE
    source text;
    query text;
BEGIN
    FOREACH source IN ARRAY ARRAY['staff', 'staff_all', 'filtered'] LOOP
        FOREACH query IN ARRAY ARRAY[
            'SELECT * FROM @ WHERE salary = ?', 'SELECT * FROM @ WHERE salary >= ?',
            'SELECT * FROM @ WHERE bonus = ?', 'SELECT count(*) FROM @ WHERE bonus >= ?',
            'SELECT * FROM @ WHERE bonus = (SELECT ?)',
            'SELECT * FROM @ WHERE bonus IN (2, ?) ORDER BY bonus DESC LIMIT 1',
            'SELECT * FROM @ WHERE bonus IN (2, ?) ORDER BY id LIMIT 2000',
            'SELECT * FROM @ JOIN (VALUES (?), (-1)) v (bonus) USING (bonus)',
            'SELECT count(*) FROM @ JOIN (VALUES (?), (-1)) v (bonus) USING (bonus)']
        LOOP
            CALL pg_temp.tells_nothing(replace(query, '@', source), '5000', '6000');
        END LOOP;
        CALL pg_temp.tells_nothing(format('SELECT * FROM %s WHERE name = ''?''', source), 'Zoë', 'Zoé');
        CALL pg_temp.tells_nothing(format('SELECT * FROM %s WHERE name LIKE ''?%%''', source), 'Zoë', 'Zoé');
    END LOOP;

    -- The keys of a join outside a view do not get past the join inside it.
    CALL pg_temp.tells_nothing('SELECT * FROM joined JOIN (VALUES (?), (-1)) v (bonus) USING (bonus)',
                               '5000', '6000');
END $$;

-- A leakproof condition still prunes, and the planner expects that. Any other reads every page.
CREATE FUNCTION pg_temp.pages(condition text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    FOR warm_up IN 1..2 LOOP
        EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM staff WHERE ' || condition INTO plan;
    END LOOP;
    RETURN (plan #>> '{0,Plan,Shared Hit Blocks}')::int + (plan #>> '{0,Plan,Shared Read Blocks}')::int;
END $$;

DO $$
DECLARE
    plan jsonb := plan_of('SELECT * FROM staff WHERE id BETWEEN 101 AND 200');
BEGIN
    ASSERT plan @> '{"Segments Read": 1, "Rows Read": 50}' AND plan -> 'Segments Pruned' >= '9', plan::text;
    ASSERT (plan ->> 'Total Cost')::float8
        < (plan_of('SELECT * FROM staff WHERE id + 0 BETWEEN 101 AND 200') ->> 'Total Cost')::float8 / 2;
    ASSERT pg_temp.pages('id = 100') < pg_temp.pages('id + 0 = 100');
    ASSERT pg_temp.pages('salary = 5000') = pg_temp.pages('salary = 6000');
    SET LOCAL enable_nestloop = off;
    ASSERT pg_temp.pages('salary IN (VALUES (5000.0), (-1))')
         = pg_temp.pages('salary IN (VALUES (6000.0), (-1))');
END $$;
RESET ROLE;
DROP OWNED BY scenario_clerk;
DROP ROLE scenario_clerk;
