-- Merge modes beside everything else that a table can meet: other ways to read, odd statements,
-- rewrites, partitions, little memory.
\ir include/merge.sql
\ir include/options.sql
\ir include/scan.sql
SELECT no_plan();

-- A folded run of 30,000 keys under a few unfolded changes, and a heap twin of what it shows.
CREATE TABLE t (k int, v int, gone bool, n int) USING append_delta
WITH (cluster_by = k, merge_mode = replacing, version_column = v, deleted_column = gone,
      segment_rows = 4096, auto_maintenance = off);
INSERT INTO t SELECT i, 5, i % 1000 = 0, i FROM generate_series(1, 30000) i;
CALL append_delta.optimize('t');
INSERT INTO t SELECT i, 4 + i % 3, false, -i FROM generate_series(30000, 1, -7) i;
INSERT INTO t VALUES (50, 9, true, 0), (51, 9, false, 0);
CREATE TABLE t_twin AS
SELECT i AS k, CASE WHEN newer THEN 4 + i % 3 ELSE 5 END AS v, false AS gone,
       CASE WHEN newer THEN -i ELSE i END AS n
FROM generate_series(1, 30000) i, LATERAL (SELECT i % 7 = 5 AND i % 3 > 0) AS c (newer)
WHERE i NOT IN (50, 51) AND (newer OR i % 1000 > 0)
UNION ALL VALUES (51, 9, false, 0);
ANALYZE t, t_twin;

CREATE TABLE queries (q text);
INSERT INTO queries VALUES
    ('SELECT * FROM @ ORDER BY k'),
    ('SELECT * FROM @ ORDER BY n DESC LIMIT 20'),
    ('SELECT * FROM @ WHERE k BETWEEN 40 AND 60 ORDER BY k DESC'),
    ('SELECT count(*), sum(n), max(n), min(k) FROM @'),
    ('SELECT v, count(*), sum(n) FROM @ GROUP BY v ORDER BY v'),
    ('SELECT count(*) FROM @ WHERE 1 / (n - 19) > 5'),
    ('SELECT i, (SELECT n FROM @ WHERE k = i) FROM generate_series(1, 30000, 701) i'),
    ('SELECT i, s.* FROM generate_series(1, 30000, 1999) i,
                        LATERAL (SELECT k, n FROM @ WHERE k >= i ORDER BY k LIMIT 9) s'),
    ('SELECT count(*), sum(b.n) FROM @ a JOIN @ b ON b.k = a.n WHERE a.k < 100');
SELECT like_heap('t', q) FROM queries;
SET append_delta.enable_agg = on;
CALL use_workers(2);
SET min_parallel_table_scan_size = 0;
SELECT like_heap('t', q) FROM queries;
SET append_delta.enable_scan = off;
SELECT like_heap('t', q) FROM queries;
RESET append_delta.enable_scan;
CALL use_workers(0);
SELECT reads('t', 7000, 'SELECT * FROM @ WHERE k = 20005');
SELECT is((SELECT count(*) FROM t TABLESAMPLE system (100)), (SELECT count(*) FROM t_twin),
          'TABLESAMPLE');
SELECT ok(abs(reltuples - (SELECT count(*) FROM t_twin)) < 1000, 'ANALYZE counts resolved rows')
FROM pg_class WHERE oid = 't'::regclass;

CREATE FUNCTION blocks_of(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    RETURN (plan #>> '{0,Plan,Shared Hit Blocks}')::int + (plan #>> '{0,Plan,Shared Read Blocks}')::int;
END $$;
SELECT cmp_ok(2 * blocks_of('SELECT * FROM t WHERE k = 20005'), '<',
              blocks_of('SELECT * FROM t WHERE k + 0 = 20005'), 'a lookup resolves one key');

SET append_delta.final = off;
CREATE TABLE addresses AS SELECT ctid AS address FROM t WHERE k <= 100;
RESET append_delta.final;
SELECT is(differences('SELECT * FROM t WHERE ctid = ANY (ARRAY(TABLE addresses))',
                      'SELECT * FROM t_twin WHERE k <= 100'), 0::bigint, 'fetch by TID');

-- Statements that meet a key twice, or move rows onto keys that they also delete.
CREATE PROCEDURE on_both(statement text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE on_table(statement, 't');
    EXECUTE on_table(statement, 't_twin');
END $$;
CALL on_both('UPDATE @ x SET n = x.n + 1 FROM generate_series(1, 400) i WHERE x.k = i / 2');
SELECT like_heap('t', 'SELECT * FROM @ ORDER BY k');
CALL on_both('UPDATE @ SET k = k + 1 WHERE k > 20000');
SELECT like_heap('t', 'SELECT * FROM @ ORDER BY k');
CALL on_both('WITH d AS (DELETE FROM @ WHERE k < 3000 RETURNING *)
              INSERT INTO @ SELECT 3000 - k, 0, gone, n FROM d WHERE k NOT IN (2000, 2950)');
SELECT like_heap('t', 'SELECT * FROM @ ORDER BY k');
CALL on_both('MERGE INTO @ x USING generate_series(29990, 30010) i ON x.k = i
              WHEN MATCHED AND i % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = 1
              WHEN NOT MATCHED THEN INSERT VALUES (i, 9, false, 1)');
BEGIN;
SAVEPOINT s;
DELETE FROM t WHERE k < 5000;
ROLLBACK TO s;
DECLARE c CURSOR FOR SELECT * FROM t WHERE k = 7001 FOR UPDATE;
MOVE c;
UPDATE t SET n = 1 WHERE CURRENT OF c;
UPDATE t SET n = n + 1 WHERE CURRENT OF c;
UPDATE t_twin SET n = 2 WHERE k = 7001;
COMMIT;
SELECT like_heap('t', 'SELECT * FROM @ ORDER BY k');

SELECT refused('INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING', '0A000', '%ON CONFLICT%');
CREATE TABLE mixed (k int) PARTITION BY RANGE (k);
CREATE TABLE mixed_part PARTITION OF mixed DEFAULT
USING append_delta WITH (cluster_by = k, merge_mode = replacing);
SELECT refused('INSERT INTO mixed VALUES (1) ON CONFLICT DO NOTHING', '0A000', '%"mixed_part"%');
SET append_delta.final = off;
SELECT refused(s, '0A000', '%final is off')
FROM unnest(ARRAY['UPDATE t SET n = 0', 'DELETE FROM t', 'SELECT FROM t FOR UPDATE']) s;
SELECT is((SELECT count(*) FROM t WHERE k = 29990), 0::bigint, 'deleted history is not shown');
SELECT cmp_ok((SELECT count(*) FROM t WHERE k = 7005), '=', 2::bigint, 'other history is');
ALTER TABLE t SET ACCESS METHOD heap;
RESET append_delta.final;
SELECT like_heap('t', 'SELECT * FROM @ ORDER BY k');

-- Rewrites keep what later rows need: here a tombstone, and signs that sum to 3 and to -1.
CREATE TABLE graves (k int, v int, gone int) USING append_delta
WITH (cluster_by = k, merge_mode = replacing, version_column = v, deleted_column = gone);
CREATE TABLE sums (k int, sign int) USING append_delta
WITH (cluster_by = k, merge_mode = collapsing, sign_column = sign);
INSERT INTO graves VALUES (1, 5, 1), (2, 5, 0);
INSERT INTO sums VALUES (1, 1), (1, 1), (1, 1), (2, -1);
CALL append_delta.optimize('sums');
SELECT is(stored_rows('sums'), 2::bigint, 'one stored row a key');
DELETE FROM graves WHERE k = 2;
VACUUM FULL graves, sums;
ALTER TABLE graves SET UNLOGGED;
ALTER TABLE sums SET UNLOGGED;
ALTER TABLE sums SET LOGGED;
INSERT INTO graves VALUES (1, 4, 0), (2, 4, 0);
INSERT INTO sums VALUES (1, -1), (1, -1), (2, -1), (2, 1);
SELECT results_eq('SELECT k, v FROM graves', 'VALUES (2, 4)', 'tombstones outlast rewrites');
SELECT results_eq('SELECT k FROM sums', 'VALUES (1)', 'and so do sums of signs');
SELECT refused('INSERT INTO graves VALUES (3, 1, 2)', '23514', '%"gone"%must be 0 or 1');
SELECT refused('UPDATE sums SET sign = 2', '23514', '%"sign"%must be 1 or -1');
SELECT refused('INSERT INTO sums SELECT i, i / 5000 + 1 FROM generate_series(3, 5000) i', '23514',
               '%must be 1 or -1');
SELECT results_eq('SELECT k FROM sums', 'VALUES (1)', 'a refused statement stores nothing');

-- Keys are equal by their type and collation, and need no hash function.
CREATE TABLE odd (a float8, b jsonb, c money, d bit(1), n int) USING append_delta
WITH (cluster_by = 'a, b, c, d', merge_mode = replacing);
INSERT INTO odd VALUES (0, '1.0', 1, '1', 1), ('-0', '1', 1, '1', 2), ('NaN', NULL, 1, '0', 3),
                       ('NaN', NULL, 1, '0', 4);
UPDATE odd SET n = n * 10;
CALL append_delta.optimize('odd');
SELECT results_eq('SELECT n FROM odd ORDER BY n', 'VALUES (20), (40)', 'keys of odd types');

CREATE TABLE parts (region int, k int, gone bool, n int) PARTITION BY LIST (region)
WITH (cluster_by = 'region, k', merge_mode = replacing, deleted_column = gone);
CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1);
CREATE TABLE part2 PARTITION OF parts FOR VALUES IN (2);
INSERT INTO parts SELECT r, k, k = 3 AND n = 2, 10 * r + n
FROM generate_series(1, 2) n, generate_series(1, 2) r, generate_series(1, 3) k ORDER BY n;
UPDATE parts SET region = 3 - region WHERE k = 1;
CALL append_delta.purge_deleted('parts');
SELECT results_eq('SELECT region, k, n FROM parts ORDER BY 1, 2',
                  'VALUES (1, 1, 22), (1, 2, 12), (2, 1, 12), (2, 2, 22)', 'partitions');
SELECT is(stored_rows('parts'), 4::bigint, 'purge_deleted covers partitions');

-- More than work_mem holds, in sort and in bitmaps: one key with many versions, and many keys.
CREATE TABLE big (k int, v int, sign int) USING append_delta
WITH (cluster_by = k, merge_mode = versioned_collapsing, version_column = v, sign_column = sign,
      segment_rows = 16384, auto_maintenance = off);
INSERT INTO big SELECT i, 1, 1 FROM generate_series(1, 50000) i;
INSERT INTO big SELECT 0, i / 2, CASE WHEN i > 2001 AND i % 2 = 1 THEN -1 ELSE 1 END
FROM generate_series(0, 99999) i;
INSERT INTO big SELECT i, v, 2 * v - 3 FROM generate_series(50000, 1, -1) i, generate_series(1, 2) v;
SET work_mem = '64kB';
SELECT results_eq('SELECT count(*), sum(v) FROM big', 'VALUES (50001::bigint, 101000::bigint)',
                  'resolution on disk');
RESET work_mem;
CALL append_delta.maintain('big');
SELECT is(stored_rows('big'), 51001::bigint, 'maintain folds a large backlog');

-- A few changes leave a large run alone.
SELECT rows_rewritten AS before FROM append_delta.clustering_info('big') \gset
INSERT INTO big SELECT i, 3, 1 FROM generate_series(50000, 1, -100) i;
CALL append_delta.maintain('big');
SELECT cmp_ok(rows_rewritten - :before, '<=', 500::bigint, 'a small backlog costs its own size')
FROM append_delta.clustering_info('big');

-- The pages of key locks are used again.
CREATE TABLE churn (k int, n int) USING append_delta
WITH (cluster_by = k, merge_mode = replacing, auto_maintenance = off);
INSERT INTO churn SELECT i, 0 FROM generate_series(1, 10000) i;
CREATE TABLE sizes (round int, bytes bigint);
DO $$
BEGIN
    FOR round IN 1 .. 8 LOOP
        UPDATE churn SET n = n + 1;
        CALL append_delta.maintain('churn');
        INSERT INTO sizes VALUES (round, pg_relation_size('churn'));
    END LOOP;
END $$;
SELECT cmp_ok(max(bytes), '<', 3 * max(bytes) FILTER (WHERE round = 3) / 2, 'updates do not bloat')
FROM sizes;
SELECT results_eq('SELECT n, count(*) FROM churn GROUP BY n', 'VALUES (8, 10000::bigint)', 'or get lost');

SELECT is((SELECT count(*) FROM unnest('{churn,graves,sums,odd,parts,big}'::regclass[]) t,
                                append_delta.verify(t)), 0::bigint, 'all are sound');
SELECT * FROM finish();
