-- Expiry deletes what DELETE ... WHERE column < now() - age deletes from a heap twin.
\ir include/maintenance.sql
SELECT no_plan();

CREATE FUNCTION expired(t regclass) RETURNS int LANGUAGE sql
RETURN (SELECT coalesce(sum(rows), 0) FROM append_delta.history
        WHERE relation = t AND task = 'expire');

-- Ages of 100.25 days down to 0.25, a hundred rows each; then odd values, in a segment and the tail.
CREATE PROCEDURE fill(type text, options text DEFAULT '') LANGUAGE plpgsql AS $$
DECLARE
    odd text = format($q$SELECT -i, (ARRAY[NULL, 'infinity', '-infinity', '1000-01-01 BC',
                                           '9999-01-01'])[1 + i %% 5]::%s$q$, type);
BEGIN
    CALL make('t', 'k int, at ' || type,
              $o$segment_rows = 1024, expire_column = at, expire_after = '30 days'$o$ || options);
    INSERT INTO t SELECT i, now() - (100.25 - i / 100) * interval '24 hours'
    FROM generate_series(1, 10099) i;
    EXECUTE 'INSERT INTO t ' || odd || ' FROM generate_series(1, 1000) i';
    EXECUTE 'INSERT INTO t ' || odd || ' FROM generate_series(1001, 1010) i';
    DROP TABLE IF EXISTS kept;
    CREATE TABLE kept USING heap AS SELECT * FROM t WHERE (at < now() - interval '30 days') IS NOT TRUE;
END $$;

CREATE FUNCTION as_heap(name text) RETURNS text LANGUAGE sql
RETURN is(contents('t'), contents('kept'), name);

CALL fill('timestamptz');
CALL append_delta.maintain('t');
SELECT as_heap('timestamptz');
SELECT is(expired('t'), 7099 + 404, 'the history counts the rows');
SELECT is(info('t', 'deleted_rows')::int, 7099 - 6 * 1024,
          'what is left is compacted, but for a segment that will soon go whole');
SELECT cmp_ok(info('t', 'rows_rewritten'), '<', 2500::numeric, 'little is rewritten');
CALL append_delta.maintain('t');
SELECT is(expired('t'), 7099 + 404, 'a second call finds nothing');

ALTER DATABASE :"DBNAME" SET timezone = 'Pacific/Kiritimati';
SET timezone = 'Pacific/Kiritimati';
CALL fill('timestamp', ', cluster_by = at');
CALL append_delta.optimize('t');
SELECT as_heap('timestamp, in local time');
SELECT is(info('t', 'deleted_rows'), 0::numeric, 'optimize compacts what it has expired');
ALTER DATABASE :"DBNAME" SET timezone = 'Pacific/Pago_Pago';
SET timezone = 'Pacific/Pago_Pago';
CALL fill('date');
CALL append_delta.maintain('t');
SELECT as_heap('date');
ALTER DATABASE :"DBNAME" RESET timezone;
RESET timezone;
CREATE DOMAIN moment AS timestamptz;
CALL fill('moment', ', cluster_by = ''k, at'', cluster_curve = hilbert');
CALL append_delta.maintain('t');
SELECT as_heap('a domain');

-- Within a transaction
CALL fill('timestamptz');
SELECT contents('t') AS before \gset
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO t SELECT i, '2000-01-01' FROM generate_series(20001, 22000) i;
CALL append_delta.maintain('t');
SELECT contents('t') AS during \gset
ROLLBACK;
SELECT is(:'during', contents('kept'), 'a transaction sees its own expiry');
SELECT is(contents('t'), :'before', 'a rollback brings the rows back');
VACUUM t;
CALL append_delta.maintain('t');
SELECT as_heap('and they expire again');

-- Indexes, triggers and earlier changes
CALL fill('timestamptz');
ALTER TABLE t ADD PRIMARY KEY (k);
UPDATE t SET at = 'infinity' WHERE k = 5;
INSERT INTO kept VALUES (5, 'infinity');
DELETE FROM t WHERE k IN (6, 7000);
CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
CREATE TRIGGER no_deletes BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION complain();
CALL append_delta.maintain('t');
SELECT as_heap('no trigger fires, and a renewed row stays');
SELECT is(expired('t'), 7099 + 404 - 3, 'rows that were gone are not counted');
SET append_delta.enable_scan = off;
SET enable_seqscan = off;
SELECT bag_eq('SELECT k FROM t WHERE k > 0', 'SELECT k FROM kept WHERE k > 0', 'an index scan');
RESET append_delta.enable_scan;
RESET enable_seqscan;
SELECT lives_ok($$INSERT INTO t VALUES (1, now()), (7099, now())$$, 'expired keys are free');
SELECT is_empty($$SELECT append_delta.verify('t')$$, 'the table is sound');

-- The greatest age, and a column that was added later
CALL fill('date');
ALTER TABLE t SET (expire_after = '5000 years');
CALL append_delta.maintain('t');
SELECT is(expired('t'), 202, 'only -infinity is older');
ALTER TABLE t ADD born timestamp DEFAULT '2000-01-01';
INSERT INTO t VALUES (1, NULL, NULL);
ALTER TABLE t SET (expire_column = born, expire_after = '1 year');
CALL append_delta.maintain('t');
SELECT is(count(*)::int, 1, 'the default of an added column expires') FROM t;

-- Clones and partitions
CALL fill('timestamptz');
SELECT contents('t') AS before, append_delta.clone('t', 'twin') \gset
CALL append_delta.maintain('t');
SELECT as_heap('shared segments expire');
SELECT is(contents('twin'), :'before', 'in one table at a time');
CREATE TABLE parted (k int, at timestamptz) PARTITION BY HASH (k)
WITH (expire_column = at, expire_after = '30 days', auto_maintenance = off);
CREATE TABLE even PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted TABLE twin;
CALL append_delta.maintain('parted');
SELECT is(contents('parted'), contents('kept'), 'partitions');

-- Merge modes
CALL make('m', 'k int, version int, at date', $$cluster_by = k, merge_mode = replacing,
    version_column = version, segment_rows = 1024, expire_column = at, expire_after = '1 year'$$);
INSERT INTO m SELECT k, 2, '2000-01-01' FROM generate_series(1, 3000) k;
INSERT INTO m SELECT k, 1, 'infinity' FROM generate_series(1, 1000) k;
INSERT INTO m SELECT k, 3, 'infinity' FROM generate_series(1001, 2000) k;
SET append_delta.final = off;
CALL append_delta.maintain('m');
SELECT is(current_setting('append_delta.final'), 'off', 'the caller''s setting is kept');
RESET append_delta.final;
SELECT bag_eq('SELECT k, version FROM m', 'SELECT generate_series(1001, 2000), 3',
              'a key goes by its resolved row, and takes its history with it');
INSERT INTO m VALUES (1, 0, 'infinity');
CALL append_delta.optimize('m');
SELECT results_eq('SELECT version FROM m WHERE k = 1', ARRAY[0], 'so it can start again');
SELECT is(count(*)::int, 1001, 'folding changes nothing') FROM m;

CALL make('m', 'k int, sign int, at date', $$cluster_by = k, merge_mode = collapsing,
    sign_column = sign, expire_column = at, expire_after = '1 year'$$);
INSERT INTO m VALUES (1, 1, 'infinity'), (1, 1, '2000-01-01'),
                     (2, 1, '2000-01-01'), (2, -1, '2000-01-01'), (2, 1, 'infinity');
CALL append_delta.maintain('m');
SELECT results_eq('SELECT k FROM m', ARRAY[2], 'collapsing');
SELECT * FROM finish();
