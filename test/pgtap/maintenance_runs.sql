-- When a table with a key is reclustered, how much of it is rewritten, and what is left.
\ir include/maintenance.sql
SELECT no_plan();

CREATE FUNCTION scattered(first int, last int) RETURNS TABLE (k int, id int, note text) LANGUAGE sql
BEGIN ATOMIC SELECT hashint4(i), i, md5(i::text) FROM generate_series(first, last) i; END;
CREATE FUNCTION ascending(first int, last int) RETURNS TABLE (k int, id int, note text) LANGUAGE sql
BEGIN ATOMIC SELECT i, i, md5(i::text) FROM generate_series(first, last) i; END;
\set columns '''k int, id int, note text'''

-- The threshold.
CALL make('t', :columns, $$cluster_by = 'k', segment_rows = 4096, overlap_threshold = 4$$);
INSERT INTO t SELECT * FROM scattered(1, 4 * 4096);
CALL append_delta.maintain('t');
SELECT is(ARRAY[info('t', 'max_depth'), info('t', 'rows_rewritten')], '{4,0}',
          'nothing is rewritten at the threshold');
INSERT INTO t SELECT * FROM scattered(4 * 4096 + 1, 5 * 4096);
CALL append_delta.maintain('t');
SELECT is(ARRAY[info('t', 'max_depth'), info('t', 'rows_rewritten'), info('t', 'incremental_buckets')],
          ARRAY[1, 5 * 4096, 0]::numeric[], 'above it, the segments become one run');
SELECT is(contents('t'), contents('scattered(1, 5 * 4096)'), 'with the same rows');
CALL append_delta.maintain('t');
CALL append_delta.optimize('t');
SELECT is(info('t', 'rows_rewritten')::int, 5 * 4096, 'which neither procedure rewrites again');

-- Sorted data is adopted, and only what overlaps is rewritten.
CALL make('t', :columns, $$cluster_by = 'k', segment_rows = 4096, bucket_size = '256kB'$$);
INSERT INTO t SELECT * FROM ascending(10 * 4096, 20 * 4096 - 1);
INSERT INTO t SELECT * FROM ascending(0, 10 * 4096 - 1);
CALL append_delta.optimize('t');
SELECT is(ARRAY[info('t', 'rows_rewritten'), info('t', 'incremental_buckets'), runs('t')], '{0,0,1}',
          'sorted, disjoint segments become a run without being rewritten');
SELECT ok(scans_in_order('t', 'k'), 'and are scanned in key order');
INSERT INTO t VALUES (5 * 4096 + 7, -1, 'late'), (6 * 4096 + 7, -2, 'late');
CALL append_delta.optimize('t');
SELECT is(info('t', 'rows_rewritten')::int, 2 * 4096 + 2, 'late rows cost the segments they fall in');
SELECT ok(scans_in_order('t', 'k') AND runs('t') = 1 AND buckets_in_size('t', '256kB'),
          'and leave one run of buckets in size');

CALL make('t', :columns, $$cluster_by = 'k', segment_rows = 4096, overlap_threshold = 2$$);
INSERT INTO t SELECT i # 1, i, '' FROM generate_series(0, 10 * 4096 - 1) i;
INSERT INTO t SELECT i % 4096, i, '' FROM generate_series(2 * 4096, 1, -1) i;
CALL append_delta.maintain('t');
SELECT is(ARRAY[info('t', 'max_depth'), info('t', 'rows_rewritten')], ARRAY[1, 3 * 4096]::numeric[],
          'incremental segments away from the deep keys stay as they are');

CALL make('t', :columns, $$cluster_by = 'k', segment_rows = 4096$$);
INSERT INTO t SELECT 7, i, '' FROM generate_series(1, 12 * 4096) i;
CALL append_delta.maintain('t');
SELECT is(ARRAY[info('t', 'max_depth'), info('t', 'rows_rewritten')], '{1,0}',
          'segments of a single key need no rewrite');

-- A table of many buckets is reclustered in tasks of a part of it each.
CALL make('stepped', :columns, $$cluster_by = 'k', segment_rows = 1024, bucket_size = '128kB'$$);
INSERT INTO stepped SELECT * FROM scattered(1, 200000);
CALL append_delta.optimize('stepped');
SELECT is(contents('stepped'), contents('scattered(1, 200000)'), 'a recluster in steps keeps the rows');
SELECT ok(scans_in_order('stepped', 'k') AND runs('stepped') = 1, 'and ends in one sorted run');
SELECT unnest(ARRAY[cmp_ok(max(rows), '<', 70000::bigint, 'no task takes much of the table'),
                    cmp_ok(sum(rows), '<', 2.4 * 200000, 'a row is written about twice'),
                    ok(bool_and(depth_after <= depth_before), 'no step raises the depth')])
FROM append_delta.history WHERE relation = 'stepped'::regclass AND task = 'recluster';
SELECT ok(buckets_in_size('stepped', '128kB'), 'its buckets are in size');
SELECT cmp_ok(pg_relation_size('stepped')::numeric, '<', 3 * sum(bytes), 'space is reused between steps')
FROM append_delta.buckets('stepped');

-- Buckets follow their option without a row moving.
SELECT info('stepped', 'rows_rewritten') AS rewritten, info('stepped', 'buckets') AS buckets \gset
ALTER TABLE stepped SET (bucket_size = '2MB');
CALL append_delta.maintain('stepped');
SELECT ok(buckets_in_size('stepped', '2MB') AND info('stepped', 'buckets') < :buckets / 3, 'they merge');
ALTER TABLE stepped SET (bucket_size = '64kB');
CALL append_delta.maintain('stepped');
SELECT ok(buckets_in_size('stepped', '64kB') AND info('stepped', 'buckets') > :buckets, 'they split');
SELECT is(info('stepped', 'rows_rewritten'), :rewritten::numeric, 'and no row is rewritten');
SELECT is((SELECT count(*) FROM stepped WHERE k BETWEEN 0 AND 100000000),
          (SELECT count(*) FROM scattered(1, 200000) WHERE k BETWEEN 0 AND 100000000),
          'their summaries prune nothing that matches');

-- Few distinct keys: steps end among equal ones.
CALL make('t', :columns, $$cluster_by = 'k', segment_rows = 1024, bucket_size = '64kB'$$);
INSERT INTO t SELECT nullif(k % 3, 2), id, note FROM scattered(1, 100000);
SELECT contents('t') AS before \gset
CALL append_delta.optimize('t');
SELECT ok(contents('t') = :'before' AND scans_in_order('t', 'k') AND info('t', 'max_depth') = 1,
          'five keys in many buckets are one run of depth 1');

-- Equal batches of random keys.
CREATE PROCEDURE feed(batches int, size int, INOUT deepest numeric DEFAULT 0) LANGUAGE plpgsql AS $$
BEGIN
    FOR batch IN 0 .. batches - 1 LOOP
        INSERT INTO t SELECT * FROM scattered(batch * size + 1, (batch + 1) * size);
        CALL append_delta.maintain('t');
        deepest := greatest(deepest, info('t', 'max_depth'));
    END LOOP;
END $$;
CALL make('t', :columns, $$cluster_by = 'k', segment_rows = 8192$$);
CALL feed(200, 300) \gset
SELECT is(:deepest, 8, 'over 200 batches the depth reaches the threshold and never passes it');
SELECT cmp_ok(info('t', 'rows_rewritten') / info('t', 'rows_inserted'), '<=', 4.5, 'at a low cost');
SELECT is(contents('t'), contents('scattered(1, 60000)'), 'and the rows are all there');
ALTER TABLE t SET (overlap_threshold = 2);
CALL append_delta.maintain('t');
SELECT cmp_ok(info('t', 'max_depth')::int, '<=', 2, 'a lowered threshold is met');

-- Changing the key.
ALTER TABLE t SET (cluster_by = 'id', overlap_threshold = 100);
SELECT is(runs('t'), 0, 'runs of an earlier key count for nothing');
CALL append_delta.maintain('t');
SELECT ok(runs('t') = 1 AND scans_in_order('t', 'id'), 'and are reclustered, whatever their depth');
ALTER TABLE t RESET (cluster_by);
INSERT INTO t SELECT * FROM scattered(60001, 60010);
CALL append_delta.optimize('t');
SELECT ok(scans_in_order('t', 'id') AND contents('t') = contents('scattered(1, 60010)'),
          'with the key gone, rows keep their order');

-- A trickle in key order.
CALL make('t', :columns, $$cluster_by = 'k', segment_rows = 4096$$);
DO $$
BEGIN
    FOR batch IN 0 .. 59 LOOP
        INSERT INTO t SELECT * FROM ascending(batch * 100, batch * 100 + 99);
        CALL append_delta.maintain('t');
    END LOOP;
END $$;
SELECT ok(runs('t') = 1 AND info('t', 'buckets') = 1 AND info('t', 'segments') <= 5,
          'small runs that follow each other are joined, and their segments merged');

-- A search for the absence of a key is wrong about rows that are leaving GIN's pending list.
CALL make('t', 'k int, words tsvector, tags int[]', $$cluster_by = 'k'$$);
CREATE INDEX words ON t USING gin (words, tags) WITH (gin_pending_list_limit = 100000);
INSERT INTO t SELECT hashint4(i), format('all w%s n%s', i % 5, i)::tsvector,
                     CASE i % 4 WHEN 0 THEN '{}' WHEN 1 THEN ARRAY[i % 7, NULL] WHEN 2 THEN ARRAY[7, 7] END
FROM generate_series(1, 20000) i;
CREATE EXTENSION pgstattuple;
SET maintenance_work_mem = '1MB';
BEGIN;
CALL append_delta.optimize('t');
SELECT is(runs('t'), 1, 'rows with a GIN index move');
SELECT is(pending_tuples, 20000::bigint, 'its pending list is neither added to nor emptied') FROM pgstatginindex('words');
COMMIT;
SET enable_seqscan = off;
SELECT is(count(*), 16000::bigint, 'it finds them by an absent key') FROM t WHERE words @@ '!w1';
SELECT is(count(*), 5000::bigint, 'by an empty array') FROM t WHERE tags = '{}';
SELECT is(count(*), 1000::bigint, 'by two columns') FROM t WHERE tags @> '{7}' AND words @@ 'w0';
SELECT is(count(*), 20000::bigint, 'by a key of their own') FROM t WHERE words @@ 'n:*';

SELECT * FROM finish();
