-- Merging the tail and small segments, compacting, and getting space back.
\ir include/maintenance.sql
SELECT no_plan();

CREATE FUNCTION numbered(first int, last int) RETURNS TABLE (id int, note text) LANGUAGE sql
BEGIN ATOMIC SELECT i, md5((i % 5000)::text) FROM generate_series(first, last) i; END;
CREATE FUNCTION stored(t regclass) RETURNS numeric LANGUAGE sql
RETURN (SELECT sum(bytes) FROM append_delta.buckets(t));

-- With no key, rows stay in arrival order through every kind of rewrite.
CALL make('t', 'id int, note text', 'segment_rows = 8192');
DO $$
DECLARE next int := 1; size int;
BEGIN
    FOREACH size IN ARRAY '{5, 20000, 1, 1, 9000, 300, 8192, 40, 12000, 7}'::int[] LOOP
        INSERT INTO t SELECT * FROM numbered(next, next + size - 1);
        next := next + size;
        COMMIT;
    END LOOP;
END $$;
CALL append_delta.maintain('t');
SELECT ok(info('t', 'tail_rows') = 0 AND scans_in_order('t', 'id'), 'the tail is merged in place');
SELECT is(contents('t'), contents('numbered(1, 49546)'), 'with all its rows');
ALTER TABLE t SET (segment_rows = 1024);
CALL append_delta.optimize('t');
SELECT ok(scans_in_order('t', 'id') AND max(rows) = 1024, 'segments are cut to a new size in order')
FROM append_delta.segments('t');
DELETE FROM t WHERE id BETWEEN 3000 AND 3500;
CALL append_delta.maintain('t');
SELECT ok(scans_in_order('t', 'id') AND info('t', 'deleted_rows') < 205, 'and compacted in order');

-- A trickle ends about as small as a load, and is not rewritten whole each time.
CALL make('trickle', 'id int, note text', 'segment_rows = 16384');
CALL make('bulk', 'id int, note text', 'segment_rows = 16384');
INSERT INTO bulk SELECT * FROM numbered(1, 30000);
DO $$
BEGIN
    FOR batch IN 0 .. 149 LOOP
        INSERT INTO trickle SELECT * FROM numbered(batch * 200 + 1, batch * 200 + 200);
        CALL append_delta.maintain('trickle');
    END LOOP;
END $$;
SELECT cmp_ok(info('trickle', 'segments')::int, '<=', 7, 'a trickle leaves few segments');
SELECT cmp_ok(info('trickle', 'rows_rewritten')::int, '<=', 6 * 30000, 'for a few rewrites a row');
CALL append_delta.optimize('trickle');
CALL append_delta.optimize('bulk');
SELECT cmp_ok(stored('trickle'), '<=', 1.1 * stored('bulk'), 'and ends as small as a load');
SELECT ok(scans_in_order('trickle', 'id'), 'in arrival order');

-- Compaction.
CALL make('t', 'id int, note text', $$cluster_by = 'id', segment_rows = 4096$$);
INSERT INTO t SELECT * FROM numbered(0, 10 * 4096 - 1);
CALL append_delta.optimize('t');
DELETE FROM t WHERE id / 4096 = 1 AND id % 16 = 0;
DELETE FROM t WHERE id / 4096 = 4 AND id % 4 = 0;
DELETE FROM t WHERE id / 4096 = 7;
SELECT contents('t') AS before \gset
CALL append_delta.maintain('t');
SELECT is(ARRAY[info('t', 'deleted_rows'), info('t', 'rows_rewritten'), info('t', 'segments')],
          '{256,3072,9}', 'maintain compacts the segments that lost many rows');
CALL append_delta.optimize('t');
SELECT is(ARRAY[info('t', 'deleted_rows'), info('t', 'rows_rewritten')], '{0,6912}',
          'and optimize the rest');
SELECT ok(contents('t') = :'before' AND scans_in_order('t', 'id'), 'the live rows stay, in order');
ALTER TABLE t SET (bloom_columns = 'note');
CALL append_delta.optimize('t');
SELECT cmp_ok(bloom_bytes, '>', 30000::bigint, 'optimize adds the Bloom filters that are missing')
FROM append_delta.columns('t') WHERE column_name = 'note';
ALTER TABLE t RESET (bloom_columns), DROP COLUMN note;
SELECT stored('t') AS with_column \gset
CALL append_delta.optimize('t');
SELECT cmp_ok(stored('t'), '<', :with_column / 3.0, 'and removes dropped columns');
ALTER TABLE t ADD COLUMN note text;
DELETE FROM t;
CALL append_delta.maintain('t');
SELECT is(ARRAY[info('t', 'buckets'), info('t', 'segments')], '{0,0}', 'an emptied table has nothing');

BEGIN;
INSERT INTO t VALUES (1, 'rolled back');
ROLLBACK;
CALL append_delta.maintain('t');
SELECT is(info('t', 'segments') + info('t', 'tail_rows'), 0::numeric, 'nor has a tail of no rows');

-- Rows too wide for a full segment do not count as small for ever.
SET maintenance_work_mem = '1MB';
CALL make('wide', 'id int, body text', $$cluster_by = 'id'$$);
INSERT INTO wide SELECT hashint4(i), i || repeat('x', 100000) FROM generate_series(1, 600) i;
SELECT contents('wide') AS before \gset
CALL append_delta.optimize('wide');
SELECT info('wide', 'rows_rewritten') AS rewritten \gset
CALL append_delta.optimize('wide');
SELECT ok(info('wide', 'segments') > 1 AND info('wide', 'rows_rewritten') = :rewritten
          AND contents('wide') = :'before' AND scans_in_order('wide', 'id'),
          'segments that memory has cut short are left alone');
RESET maintenance_work_mem;

-- The file stops growing under repeated updates of every row, and so does an index.
CALL make('t', 'id int PRIMARY KEY, note text, n int', $$cluster_by = 'note', segment_rows = 4096$$);
INSERT INTO t SELECT *, 0 FROM numbered(1, 20000);
CREATE TABLE sizes (round int, bytes bigint) USING heap;
DO $$
BEGIN
    FOR round IN 1 .. 10 LOOP
        UPDATE t SET n = n + 1;
        CALL append_delta.maintain('t');
        INSERT INTO sizes VALUES (round, pg_relation_size('t'));
    END LOOP;
END $$;
SELECT cmp_ok(max(bytes)::numeric, '<=', 1.1 * max(bytes) FILTER (WHERE round <= 4),
              'repeated updates reuse the space') FROM sizes;
SET enable_seqscan = off;
SELECT is((SELECT n FROM t WHERE id = 777), 10, 'the index finds the moved row');

SELECT * FROM finish();
