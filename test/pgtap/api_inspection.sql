-- The inspecting functions and views agree with the rows, and keep to the user's rights.
\ir include/options.sql
SET search_path = public, append_delta;
SELECT no_plan();

-- Three loads of one segment each cover the same keys.
CREATE TABLE t (k int, note text, gone int) USING append_delta
WITH (cluster_by = k, bloom_columns = note, segment_rows = 8192, auto_maintenance = off);
ALTER TABLE t DROP gone;
SELECT results_eq($$SELECT buckets, segments, live_rows, max_depth, avg_depth, depth_histogram
                    FROM clustering_info('t')$$,
                  $$VALUES (0::int8, 0::int8, 0::int8, 0, 0.0, '{}'::int[])$$, 'an empty table');
SELECT is(count(*), 1::int8, 'has only a title to plot') FROM plot('t');
INSERT INTO t SELECT 8193 - i, md5(i::text) FROM generate_series(1, 8192) i;
INSERT INTO t SELECT 8193 - i, md5(i::text) FROM generate_series(1, 8192) i;
INSERT INTO t SELECT 8193 - i, md5(i::text) FROM generate_series(1, 8192) i;
INSERT INTO t VALUES (10, 'tail'), (11, 'tail');
DELETE FROM t WHERE k = 10;

SELECT is(row(buckets, incremental_buckets, segments, tail_rows, live_rows, deleted_rows, max_depth,
              avg_depth, depth_histogram, rows_inserted, rows_rewritten)::text,
          '(1,1,3,1,24574,4,3,3.00,"{0,0,3}",24578,0)', 'clustering_info after the loads')
FROM clustering_info('t');
SELECT is(row(kind, run, segments, rows, min_key, max_key, relation)::text,
          '(incremental,,3,24576,1,8192,t)', 'buckets')
FROM buckets('t');
SELECT is(array_agg(DISTINCT row(rows, deleted_rows, min_key, max_key, sorted, shared)::text),
          ARRAY['(8192,1,1,8192,f,f)'], 'segments')
FROM segments('t');
SELECT results_eq($$SELECT column_name, type::text, encodings <> '', stored_bytes < raw_bytes,
                           bloom_bytes > 0 FROM columns('t')$$,
                  $$VALUES ('k', 'integer', true, true, false), ('note', 'text', true, true, true)$$,
                  'columns');
SELECT cmp_ok((SELECT sum(stored_bytes + zone_bytes + bloom_bytes) FROM columns('t')), '<=',
              (SELECT sum(bytes) FROM segments('t')), 'the columns fit in their segments');
SELECT is(count(*), 1::int8, 'plot shows three segments over every key')
FROM plot('t') line WHERE line LIKE 'incremental  |' || repeat('3', 60) || '|%';

BEGIN;
INSERT INTO t SELECT i FROM generate_series(1, 10000) i;
ROLLBACK;
CALL optimize('t');
SELECT is(row(incremental_buckets, tail_rows, live_rows, deleted_rows, max_depth,
              rows_inserted)::text,
          '(0,0,24574,0,1,24578)', 'optimized: retired and rolled-back segments do not count')
FROM clustering_info('t');
SELECT ok(bool_and(sorted AND kind = 'clustered' AND min_key::int >= before), 'a sorted run')
FROM (SELECT *, lag(max_key::int, 1, 0) OVER (ORDER BY min_key::int) AS before
      FROM segments('t')) s;
SELECT ok(own_bytes = (SELECT sum(bytes) FROM buckets('t')) AND shared_bytes = 0
          AND file_bytes = pg_relation_size('t') AND live_rows = 24574 AND NOT auto_maintenance
          AND last_task_at IS NOT NULL AND last_error IS NULL, 'the view "tables"')
FROM tables WHERE relation = 't'::regclass;
SELECT ok(bool_or(depth_before >= 3 AND depth_after = 1 AND rows > 0 AND duration > '0'),
          'the view "history"')
FROM history WHERE relation = 't'::regclass AND trigger = 'optimize';
SELECT is_empty('TABLE progress');

-- The axis goes by value: ranges that nearly coincide look alike, though one row lies far off.
CREATE TABLE near USING append_delta
WITH (cluster_by = k, segment_rows = 8192, auto_maintenance = off)
AS SELECT load + i AS k FROM generate_series(1, 4) load, generate_series(1, 8192) i
   ORDER BY load, i;
SELECT is(count(*), 1::int8, 'four segments a key apart overlap in every column')
FROM plot('near') line WHERE line LIKE 'incremental  |' || repeat('4', 60) || '|%';
ALTER TABLE near SET (segment_rows = 1024);
INSERT INTO near VALUES (2000000000);
CALL optimize('near');
INSERT INTO near SELECT generate_series(1, 4096);
SELECT is(count(*), 1::int8, 'an outlier does not squeeze the rest')
FROM plot('near') line WHERE line LIKE 'depth 2 %##%';

-- Curves, and no key
CREATE TABLE curved USING append_delta
WITH (cluster_by = 'x, y', cluster_curve = hilbert, segment_rows = 1024, auto_maintenance = off)
AS SELECT x, y FROM generate_series(1, 128) x, generate_series(1, 128) y;
SELECT is(share_read -> 'y', '1.0', 'in arrival order, y prunes nothing')
FROM clustering_info('curved');
CALL optimize('curved');
SELECT ok((share_read -> 'x')::float8 < 0.5 AND (share_read -> 'y')::float8 < 0.5,
          'on the curve both columns prune')
FROM clustering_info('curved');
SELECT is(count(*), 2::int8, 'and each gets a picture')
FROM plot('curved') line WHERE line LIKE 'along %';
CREATE TABLE keyless USING append_delta WITH (auto_maintenance = off) AS TABLE curved;
SELECT is(row(rows, min_key, max_key)::text, '(16384,,)', 'no key, no bounds')
FROM buckets('keyless');
SELECT is(count(*), 2::int8, 'no key: a title and a bucket') FROM plot('keyless');

-- Partitions, whose columns may be in another order
CREATE TABLE p (k int, note text) PARTITION BY RANGE (k)
WITH (cluster_by = k, auto_maintenance = off);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (100);
CREATE TABLE p2 (note text, k int) USING append_delta WITH (auto_maintenance = off);
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (100) TO (300);
CREATE TABLE p3 PARTITION OF p DEFAULT USING heap;
INSERT INTO p SELECT i, 'x' FROM generate_series(0, 399) i;
CALL optimize('p');
SELECT is(row(buckets, live_rows, max_depth)::text, '(2,300,1)', 'a parent sums its partitions')
FROM clustering_info('p');
SELECT bag_eq($$SELECT relation::text, rows FROM buckets('p')$$,
              $$VALUES ('p1', 100::int8), ('p2', 200)$$, 'and lists their buckets');
SELECT bag_eq($$SELECT column_name, raw_bytes FROM columns('p')$$,
              $$SELECT column_name, sum(raw_bytes)::int8
                FROM (SELECT * FROM columns('p1') UNION ALL SELECT * FROM columns('p2')) c
                GROUP BY 1$$, 'columns are matched by name');

-- Rights
CREATE ROLE inspection_user;
CREATE VIEW calls AS
SELECT format('SELECT * FROM %s(%%L::regclass)', name) AS call
FROM unnest('{clustering_info, buckets, segments, columns, plot}'::text[]) name;
GRANT SELECT ON calls TO inspection_user;
SELECT refused(format(call, name), '42809', '% is not an append_delta table')
FROM calls, unnest('{p3, calls}'::text[]) name;
SELECT refused(format(call, 1), '42P01', '% does not exist') FROM calls;
GRANT SELECT (k) ON t TO inspection_user;
SET ROLE inspection_user;
SELECT refused(format(call, name), '42501', 'permission denied%')
FROM calls, unnest('{t, p}'::text[]) name;
SELECT is_empty('TABLE ' || name, name || ' shows nothing without rights')
FROM unnest('{tables, history, progress}'::text[]) name;
SELECT is_empty($$SELECT * FROM table_health('t'::regclass)$$);
RESET ROLE;

GRANT SELECT (note) ON t TO inspection_user;
GRANT SELECT ON p TO inspection_user;
SET ROLE inspection_user;
SELECT lives_ok(format(call, name)) FROM calls, unnest('{t, p}'::text[]) name;
SELECT is(max(max_key), '99', 'SELECT on the parent shows bounds') FROM buckets('p');
SELECT bag_eq('SELECT relation::text FROM tables UNION SELECT relation::text FROM history',
              ARRAY['t'], 'the views show what the user may read');
RESET ROLE;

ALTER TABLE t ENABLE ROW LEVEL SECURITY;
ALTER TABLE p ENABLE ROW LEVEL SECURITY;
SET ROLE inspection_user;
SELECT is((SELECT count(min_key) + count(max_key) FROM buckets(name))
          + (SELECT count(min_key) + count(max_key) FROM segments(name))
          + (SELECT count(*) FROM plot(name) line WHERE line LIKE 'keys%'),
          0::int8, 'row security hides the bounds of ' || name)
FROM unnest('{t, p}'::regclass[]) name;
SELECT is((SELECT num_nonnulls(max_depth, avg_depth, depth_histogram, share_read)
           FROM clustering_info(name))
          + (SELECT sum(num_nonnulls(encodings, raw_bytes, stored_bytes, zone_bytes, bloom_bytes))
             FROM columns(name))
          + (SELECT count(*) FROM plot(name) line WHERE line LIKE '%depth%'),
          0::int8, 'and what else depends on the values in ' || name)
FROM unnest('{t, p}'::regclass[]) name;
SELECT is(max(num_nonnulls(max_depth, avg_depth, depth_before, depth_after)), 0, 'in the views too')
FROM tables JOIN history USING (relation);
RESET ROLE;
SELECT is(count(*), 1::int8, 'but not from the owner')
FROM plot('t') line WHERE line ~ '^keys +1 to 8192$';
DROP OWNED BY inspection_user;
DROP ROLE inspection_user;

SELECT finish();
