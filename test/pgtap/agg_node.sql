-- How AppendDeltaAgg runs: strategies, spilling, joins, rescans, cursors and EXPLAIN.
\ir include/agg.sql
SELECT no_plan();

CREATE TABLE model USING heap AS
SELECT id, id / 20000 AS part, id % 10 AS few, hashint4(id) % 50000 AS many,
       CASE WHEN id % 2 = 0 THEN 0 ELSE id END AS skewed, 'name ' || id % 40000 AS name,
       (id % 997 / 100.0)::numeric(8, 2) AS price
FROM generate_series(0, 159999) id;
CREATE TABLE facts USING append_delta
WITH (cluster_by = 'id', segment_rows = 10000, auto_maintenance = off) AS TABLE model;
CALL append_delta.optimize('facts');
ANALYZE model, facts;

CREATE FUNCTION shown(query text, field text) RETURNS text LANGUAGE sql
RETURN agg_node(query, 'facts', true) ->> field;

CREATE FUNCTION rows_read(query text) RETURNS int LANGUAGE sql
RETURN jsonb_path_query_first(agg_node(query, 'facts', true), 'strict $.**."Rows Read"')::int;

CREATE FUNCTION strategies() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT unnest(ARRAY[agrees(query, 'facts', 'model', query),
                        is(shown(query, 'Aggregate Strategy'), strategy, 'by ' || strategy)])
    FROM (VALUES ('SELECT few, sum(price), max(name) FROM @ GROUP BY 1', 'scatter-gather'),
                 ('SELECT many, sum(price), max(name) FROM @ GROUP BY 1 HAVING count(*) > 5', 'shuffle'),
                 ('SELECT skewed, count(*) FROM @ GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3', 'shuffle'),
                 ('SELECT few, count(DISTINCT many), count(DISTINCT name) FROM @ GROUP BY 1', 'shuffle'),
                 ('SELECT DISTINCT name, part FROM @ ORDER BY 2, 1 LIMIT 5', 'shuffle'))
         queries (query, strategy)
$$;

\set spilling '''SELECT id, name, sum(price) FROM @ GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT 3'''
CALL use_workers(0);
SET work_mem = '64MB';
SELECT strategies();
SELECT is(shown(:spilling, 'Disk Usage'), '0', 'what fits in memory stays there');
SET work_mem = '64kB';
SELECT agrees(:spilling, 'facts', 'model', 'partitions that spill, and are split again');
SELECT cmp_ok(shown(:spilling, 'Disk Usage')::int, '>', 1000, 'the files are reported');
CALL use_workers(1);
SELECT strategies();
SELECT is(shown(:spilling, 'Parallel Aware'), 'true', 'workers share the node');
SELECT cmp_ok(shown(:spilling, 'Disk Usage')::int, '>', 1000, 'and spill');
SET work_mem = '64MB';
SELECT is(shown(:spilling, 'Disk Usage'), '0', 'or exchange in shared memory');
SELECT cmp_ok(shown(:spilling, 'Actual Rows')::numeric, '<', 500.0, 'a limit leaves most groups unfinished');
SELECT agrees('SELECT n, count(*) FROM (SELECT count(*) AS n FROM @ GROUP BY many) q GROUP BY 1', 'facts',
              'model', 'one parallel node above another');
SET max_parallel_workers = 0;
SELECT agrees(:spilling, 'facts', 'model', 'no worker can be started');
RESET max_parallel_workers;

SET append_delta.enable_shuffle = off;
SELECT is(shown(:spilling, 'Aggregate Strategy'), 'scatter-gather', 'enable_shuffle');
SELECT agrees(:spilling, 'facts', 'model', 'many groups, gathered');
RESET append_delta.enable_shuffle;
SET append_delta.enable_agg = off;
SELECT is(agg_node(:spilling, 'facts'), NULL, 'enable_agg');
RESET append_delta.enable_agg;
SET append_delta.enable_scan = off;
SELECT agrees(:spilling, 'facts', 'model', 'over a plain scan');
RESET append_delta.enable_scan;

-- Gather is rescanned once for each outer row.
SET enable_material = off;
SET work_mem = '256kB';
SELECT agrees('SELECT n, q.* FROM generate_series(1, 3) n LEFT JOIN (SELECT many, count(DISTINCT few) '
              'FROM @ GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2) q ON true', 'facts', 'model', 'a parallel rescan');
RESET enable_material;
RESET work_mem;

-- The planner is told wrongly, in both directions.
ALTER TABLE facts ALTER many SET (n_distinct = 3), ALTER few SET (n_distinct = -1);
ANALYZE facts;
SELECT unnest(ARRAY[is(agg_node(query, 'facts') ->> 'Aggregate Strategy', planned, 'planned as ' || planned),
                    is(shown(query, 'Aggregate Strategy'), used, 'run as ' || used)])
FROM (VALUES ('SELECT count(*) FROM @ GROUP BY many', 'scatter-gather', 'shuffle'),
             ('SELECT count(*) FROM @ GROUP BY few', 'shuffle', 'scatter-gather')) q (query, planned, used);
ALTER TABLE facts ALTER many RESET (n_distinct), ALTER few RESET (n_distinct);
ANALYZE facts;
CALL use_workers(0);

SELECT unnest(ARRAY[
    is(node -> 'Group Key', '["facts.few"]', 'EXPLAIN shows the keys'),
    ok(node ?& '{Columns Read,Pruning Filter,Vectorized Filter}', 'and the columns and filters'),
    ok(NOT node ? 'Rows Read', 'but leaves the counters to the scan')])
FROM agg_node('SELECT few, sum(price) FROM @ WHERE id < 500 GROUP BY 1', 'facts', true) node;

-- The rest runs on segments that lack some rows.
DELETE FROM facts WHERE many < -49000 AND part < 4;
DELETE FROM model WHERE many < -49000 AND part < 4;

-- Rescans with new parameters, in keys, arguments, filters and HAVING.
SELECT agrees(format('SELECT n, q.* FROM generate_series(1, 3) n, LATERAL (%s) q', query), 'facts', 'model', query)
FROM unnest(ARRAY['SELECT few % n, count(*) FROM @ GROUP BY 1',
                  'SELECT n AS k, sum(few) FROM @ GROUP BY 1',
                  'SELECT sum(few * n), count(DISTINCT few + n) FILTER (WHERE few > n) FROM @',
                  'SELECT sum(id) FROM @ WHERE part = n',
                  'SELECT few FROM @ GROUP BY 1 HAVING min(few) < n',
                  'SELECT many FROM @ WHERE part = n GROUP BY 1 ORDER BY sum(id), 1 LIMIT 2']) query;

SET plan_cache_mode = force_generic_plan;
PREPARE total(int, int) AS SELECT sum(few * $2) FROM facts WHERE id < $1;
SELECT results_eq('EXECUTE total(10, 1)', 'SELECT sum(few) FROM model WHERE id < 10', 'a generic plan');
SELECT results_eq('EXECUTE total(20, 3)', 'SELECT sum(few * 3) FROM model WHERE id < 20', 'with other parameters');
RESET plan_cache_mode;

-- A cursor stops and resumes the node, here between partitions in a file.
SET work_mem = '64kB';
SELECT isnt(agg_node('DECLARE c CURSOR FOR SELECT many, count(*) FROM @ GROUP BY 1', 'facts'), NULL, 'under a cursor');
CREATE FUNCTION fetched() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    total bigint := 0;
    one record;
BEGIN
    FOR one IN SELECT many, sum(few) FROM facts GROUP BY 1 LOOP
        total := total + one.sum;
    END LOOP;
    RETURN total;
END $$;
SELECT is(fetched(), (SELECT sum(few) FROM model), 'every group is fetched');
RESET work_mem;

-- Star joins.
CREATE TABLE parts USING heap AS
SELECT n::int2 AS part, 'zone ' || n % 3 AS zone, n % 2 AS parity FROM generate_series(0, 6) n;
CREATE TABLE zones USING heap AS
SELECT 'zone ' || n % 2 AS zone, n AS copy, NULL::text AS nothing FROM generate_series(0, 3) n;
ANALYZE parts, zones;
CREATE FUNCTION joins() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT unnest(ARRAY[agrees(query, 'facts', 'model', query),
                        is(jsonb_path_query_array(agg_node(query, 'facts'),
                                                  'strict $.** ? (@."Custom Plan Provider" == "AppendDeltaJoin")."Join Type"')::text,
                           kinds, 'joined in vectors')])
    FROM (VALUES
        ('SELECT zone, sum(price) FROM @ JOIN parts USING (part) GROUP BY 1', '["Inner"]'),
        ('SELECT zone, count(*) FROM @ f JOIN parts p ON p.part = f.few AND parity = f.part GROUP BY 1', '["Inner"]'),
        ('SELECT count(*) FROM @ f JOIN parts p ON p.part = f.few + 1 AND parity < f.part', '["Inner"]'),
        ('SELECT count(*), max(id) FROM @ JOIN parts USING (part) WHERE zone = ''none''', '["Inner"]'),
        ('SELECT copy, nothing, sum(few * copy) FROM @ JOIN parts USING (part) JOIN zones USING (zone) '
         'WHERE few <> copy GROUP BY 1, 2', '["Inner", "Inner"]'),
        ('SELECT zone, copy, count(parity) FROM @ LEFT JOIN parts USING (part) LEFT JOIN zones USING (zone) '
         'GROUP BY 1, 2', '["Left", "Left"]'),
        ('SELECT count(*) FROM @ LEFT JOIN parts USING (part) WHERE parity IS NULL OR few = 1', '["Left"]'),
        ('SELECT sum(id) FROM @ WHERE few IN (SELECT parity FROM parts)', '["Semi"]'),
        ('SELECT sum(id) FROM @ WHERE NOT EXISTS (SELECT FROM parts WHERE parity = few)', '["Anti"]'))
        queries (query, kinds)
$$;
SELECT joins();
CALL use_workers(2);
SELECT joins();
SELECT cmp_ok(rows_read('SELECT zone, count(*) FROM @ JOIN parts USING (part) WHERE zone = ''zone 1'' GROUP BY 1'),
              '<=', 50000, 'the keys of a small table prune the facts');
SELECT finish();
