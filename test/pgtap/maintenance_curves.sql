-- Z-order and Hilbert tables: how well they prune, and how they are kept up.
\ir include/maintenance.sql
\ir include/scan.sql
SELECT no_plan();

CREATE FUNCTION draw(i int, stream int) RETURNS float8 LANGUAGE sql
RETURN (hashint4extended(i, stream) & 1073741823) / 1073741824.0::float8;

-- One even column, one heavily skewed, and one with a long common prefix and NULLs.
CREATE FUNCTION points(first int, last int) RETURNS TABLE (a int, b float8, c text, id int)
LANGUAGE sql BEGIN ATOMIC
    SELECT (draw(i, 1) * 1e6)::int, exp(draw(i, 2) * 60),
           CASE WHEN i % 50 > 0 THEN 'https://example.com/item/' || (1e4 + draw(i, 3) * 2000)::int END, i
    FROM generate_series(first, last) i;
END;
\set columns '''a int, b float8, c text, id int'''

-- The greatest share of the rows that the filters on any one column read, on average.
CREATE FUNCTION worst_share() RETURNS numeric LANGUAGE sql
RETURN (SELECT greatest(avg(rows_read(format('SELECT id FROM t WHERE a = %s', (x * 1e6)::int))),
                        avg(rows_read(format('SELECT id FROM t WHERE b = %s::float8', exp(x * 60)))),
                        avg(rows_read(format('SELECT id FROM t WHERE c = %L',
                                             'https://example.com/item/' || (1e4 + x * 2000)::int))))
        FROM generate_series(0.03, 1, 0.1) x) / info('t'::text, 'live_rows');

-- 60 segments make about 4 slices of each column, so a quarter is the best that can be.
CALL make('t', :columns, $$cluster_by = 'a, b, c', segment_rows = 1024$$);
INSERT INTO t SELECT * FROM points(1, 60000);
CALL append_delta.optimize('t');
SELECT cmp_ok(worst_share(), '>', 0.9, 'a linear key does not prune by its later columns');
ALTER TABLE t SET (cluster_curve = zorder);
CALL append_delta.maintain('t');
SELECT cmp_ok(worst_share(), '<', 0.36, 'Z-order prunes by each');
ALTER TABLE t SET (cluster_curve = hilbert);
CALL append_delta.optimize('t');
SELECT cmp_ok(worst_share(), '<', 0.33, 'so does Hilbert''s curve');
SELECT is(contents('t'), contents('points(1, 60000)'), 'the rows are the same');
SELECT info('t', 'rows_rewritten') AS rewritten \gset
CALL append_delta.optimize('t');
CALL append_delta.maintain('t');
SELECT is(ARRAY[info('t', 'max_depth'), info('t', 'rows_rewritten')], ARRAY[1, :rewritten]::numeric[],
          'one run has depth 1, and stays as it is');

INSERT INTO t SELECT * FROM points(60001, 60001);
CALL append_delta.optimize('t');
SELECT ok(runs('t') = 1 AND info('t', 'tail_rows') = 0, 'a later row joins the run');
DELETE FROM t WHERE a < 200000;
SELECT contents('t') AS before \gset
CALL append_delta.optimize('t');
SELECT ok(info('t', 'deleted_rows') = 0 AND runs('t') = 1 AND contents('t') = :'before',
          'segments are compacted along the curve');

-- A run can outlive its boundaries, or move to another file.
ALTER TABLE t RESET (cluster_by);
CALL append_delta.maintain('t');
ALTER TABLE t SET (cluster_by = 'a, b, c');
DELETE FROM t WHERE id % 3 = 0;
SELECT contents('t') AS before \gset
CALL append_delta.maintain('t');
SELECT ok(info('t', 'deleted_rows') = 0 AND runs('t') = 1 AND contents('t') = :'before',
          'a key that was changed and changed back');
VACUUM FULL t;
DELETE FROM t WHERE id % 3 = 1;
SELECT contents('t') AS before \gset
CALL append_delta.optimize('t');
SELECT ok(info('t', 'deleted_rows') = 0 AND runs('t') = 1 AND contents('t') = :'before',
          'a table that VACUUM FULL has copied');

-- In steps, runs on one grid are merged by position.
CALL make('t', :columns, $$cluster_by = 'a, b, c', cluster_curve = hilbert, segment_rows = 1024,
                           bucket_size = '64kB'$$);
INSERT INTO t SELECT * FROM points(1, 60000);
CALL append_delta.optimize('t');
SELECT ok(runs('t') = 1 AND worst_share() < 0.36 AND contents('t') = contents('points(1, 60000)'),
          'a curve table of many buckets');
SELECT cmp_ok(count(*), '>', 2::bigint, 'which took several tasks')
FROM append_delta.history WHERE relation = 't'::regclass AND task = 'recluster';

-- `id` is like a time column: every batch lies beyond the boundaries of the last.
CALL make('t', :columns, $$cluster_by = 'id, a', cluster_curve = hilbert, segment_rows = 1024,
                           overlap_threshold = 4$$);
CREATE TABLE depths (depth int) USING heap;
DO $$
BEGIN
    FOR batch IN 0 .. 49 LOOP
        INSERT INTO t SELECT * FROM points(batch * 2048 + 1, batch * 2048 + 2048);
        CALL append_delta.maintain('t');
        INSERT INTO depths VALUES (info('t', 'max_depth'));
    END LOOP;
END $$;
SELECT cmp_ok(max(depth), '<=', 4, 'a drifting table stays within its threshold') FROM depths;
SELECT cmp_ok(info('t', 'rows_rewritten') / info('t', 'rows_inserted'), '<', 3.5, 'at a low cost');
SELECT cmp_ok(rows_read('SELECT a FROM t WHERE id = 90000'), '<', 10000, 'recent times prune');
SELECT cmp_ok(rows_read('SELECT id FROM t WHERE a = 400000'), '<', 35000, 'and the other column too');
SELECT is(contents('t'), contents('points(1, 102400)'), 'its rows are all there');

-- Eight columns, among them a constant one and one that is all NULL.
CALL make('t', 'a bool, b date, c numeric, d uuid, e text, f int, g int, h interval',
          $$cluster_by = 'a, b, c, d, e, f, g, h', cluster_curve = hilbert, segment_rows = 1024$$);
INSERT INTO t SELECT i % 2 = 0, date '2026-01-01' + i % 300, i % 977 / 100.0, md5(i::text)::uuid,
                     repeat('e', i % 1000), 1, NULL, i * interval '1 s'
FROM generate_series(1, 20000) i;
SELECT contents('t') AS before \gset
CALL append_delta.optimize('t');
SELECT ok(contents('t') = :'before' AND rows_read('SELECT b FROM t WHERE a') < 12000, 'eight columns');

CALL make('t', 'price numeric(9, 2), ratio numeric',
          $$cluster_by = 'price, ratio', cluster_curve = zorder, segment_rows = 1024$$);
INSERT INTO t SELECT draw(i, 1) * 2000 - 1000, draw(i, 2) FROM generate_series(1, 15000) i;
CALL append_delta.optimize('t');
SELECT cmp_ok(greatest(rows_read('SELECT ratio FROM t WHERE price = -333.33'),
                       rows_read('SELECT price FROM t WHERE ratio = 0.6')), '<', 5000,
              'numerics of one scale, and of many');

CALL make('t', :columns, $$cluster_by = 'a', cluster_curve = zorder$$);
INSERT INTO t SELECT * FROM points(1, 5000);
CALL append_delta.optimize('t');
SELECT ok(scans_in_order('t', 'a'), 'a curve over one column is linear');

SELECT * FROM finish();
