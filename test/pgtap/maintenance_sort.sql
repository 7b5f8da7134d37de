-- A rewrite puts keys of every kind in the order of ORDER BY, in memory and through spill files.
\ir include/maintenance.sql
SELECT no_plan();
SELECT setseed(current_setting('test.seed', true)::bigint % 1000 / 1000.0);

CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'flat' BEFORE 'glad';
CREATE TYPE pair AS (a int, b text);
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql RETURN floor(random() * n);

CREATE TABLE source USING heap AS
SELECT i AS id,
       nullif(pick(7) - 3, 3)::smallint AS few,
       ((random() * 2 - 1) * 9e18)::bigint AS big,
       nullif(pick(3), 2)::bool AS flag,
       (ARRAY['NaN', '-0', '0', 'Infinity', '-Infinity', NULL, random() - 0.5, -random() * 1e300])
           [1 + pick(8)]::float8 AS real8,
       (ARRAY['NaN', '-0', '0', random() - 0.5])[1 + pick(4)]::float4 AS real4,
       round(pick(40) / 4.0, 2 + pick(2)) AS decimal_few,
       nullif(pick(100000), 7) * 1e30 - 5e34 AS decimal_many,
       left('a common start ' || pick(300), pick(20)) COLLATE "C" AS short,
       (repeat('prefix/', 30) || pick(100000)) COLLATE "C" AS prefixed,
       (repeat('x', pick(3) * 500) || pick(50)) COLLATE "C" AS huge,
       substr('\x0000000000000000000001ff'::bytea, 1 + pick(12), pick(12)) AS bytes,
       (repeat('b', pick(3)) || repeat(' ', pick(3)))::bpchar AS padded,
       md5(pick(100000)::text)::uuid AS token,
       pick(50) * interval '1 day' - pick(50) * interval '24 hours' AS span,
       (enum_range(NULL::mood))[1 + pick(4)] AS mood,
       ARRAY[pick(5), nullif(pick(5), 0)] AS list,
       ROW(pick(9), pick(9))::pair AS pair,
       jsonb_build_object('n', pick(500)) AS document,
       pick(1000)::text::name AS label,
       (pick(2) * 4000000000 + pick(100))::oid AS object
FROM generate_series(1, 6000) i;

CALL make('t', 'LIKE source', 'segment_rows = 1024');
INSERT INTO t TABLE source;

CREATE FUNCTION sorts_by(key text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE t SET (cluster_by = %L)', key);
    CALL append_delta.optimize('t');
    RETURN ok(scans_in_order('t', key) AND info('t', 'max_depth') = 1, 'sorted by ' || key);
END $$;

SELECT format('SELECT sorts_by(%L)', attname || ', big')
FROM pg_attribute WHERE attrelid = 'source'::regclass AND attnum > 0 AND attname <> 'big' \gexec
SELECT sorts_by('flag, few, mood, padded, real4, bytes, short, token');
SELECT sorts_by('few, decimal_many');
SELECT is(contents('t'), contents('source'), 'every value has come through all of that unchanged');

-- Collations that are not bytewise, where the server has them.
SELECT format('ALTER TABLE t ALTER short TYPE text COLLATE %1$I, ALTER prefixed TYPE text COLLATE %1$I',
              collname),
       $$UPDATE t SET short = upper(short) WHERE id % 2 = 0$$,
       $$SELECT sorts_by('short, prefixed')$$, $$SELECT sorts_by('prefixed')$$
FROM pg_collation WHERE collname = 'und-x-icu' \gexec

-- Columns that came and went after the rows were written.
ALTER TABLE t DROP COLUMN list, ADD COLUMN added text DEFAULT 'then';
ALTER TABLE t ALTER added SET DEFAULT 'now';
INSERT INTO t (id) VALUES (0);
SELECT contents('t') AS before \gset
SELECT sorts_by('added, id');
SELECT is(contents('t'), :'before', 'added columns keep their old default');

-- Keys too large to be kept as bounds, in more than one task's worth.
CALL make('t', 'k text, id int', $$cluster_by = 'k', segment_rows = 1024, bucket_size = '64kB'$$);
INSERT INTO t SELECT repeat('k', 800) || hashint4(i), i FROM generate_series(1, 25000) i;
CALL append_delta.maintain('t');
INSERT INTO t SELECT repeat('k', 800) || hashint4(i), i FROM generate_series(25001, 27000) i;
CALL append_delta.optimize('t');
SELECT ok(scans_in_order('t', 'k') AND runs('t') = 1 AND info('t', 'live_rows') = 27000, 'huge keys');

-- More than memory holds, with some rows so large that the spilled batches merge in rounds.
SET maintenance_work_mem = '1MB';
CALL make('t', 'k int, s text, body text', $$cluster_by = 'k, s'$$);
INSERT INTO t SELECT nullif(pick(1000), 0), md5(i::text),
                     repeat('.', CASE WHEN i % 20000 = 0 THEN 3000000 ELSE 200 END)
FROM generate_series(1, 120000) i;
SELECT contents('t') AS before \gset
SET temp_file_limit = '1MB';
SELECT throws_ok($$CALL append_delta.optimize('t')$$, '53400', NULL, 'the sort spills');
SELECT is(contents('t'), :'before', 'a failed one leaves the table as it was');
RESET temp_file_limit;
CALL append_delta.optimize('t');
SELECT ok(scans_in_order('t', 'k, s') AND contents('t') = :'before', 'spilled batches are merged');

CALL make('t', 'k int, body text', $$cluster_by = 'k', segment_rows = 8192$$);
INSERT INTO t SELECT hashint4(i), repeat('.', 200) FROM generate_series(1, 60000) i;
CALL append_delta.optimize('t');
INSERT INTO t SELECT hashint4(-i), 'late' FROM generate_series(1, 500) i;
DELETE FROM t WHERE k % 10 = 0;
SELECT contents('t') AS before \gset
SET temp_file_limit = '1MB';
SELECT lives_ok($$CALL append_delta.optimize('t')$$, 'a run is merged without being spilled');
RESET temp_file_limit;
SELECT ok(scans_in_order('t', 'k') AND contents('t') = :'before', 'into the right order');

SELECT * FROM finish();
