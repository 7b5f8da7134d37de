-- Who may call maintain and optimize, on what, and from where.
\ir include/maintenance.sql
\ir include/options.sql
SELECT no_plan();

CREATE PROCEDURE fill(tab text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO %s SELECT hashint4(i) FROM generate_series(1, 9000) i', tab);
END $$;
CREATE FUNCTION is_optimal(t regclass) RETURNS bool LANGUAGE sql
RETURN runs(t) = 1 AND info(t, 'tail_rows') + info(t, 'incremental_buckets') = 0;
\set options '$$cluster_by = ''k'', segment_rows = 1024$$'

CALL make('t', 'k int', :options);
SELECT lives_ok($$CALL append_delta.optimize('t')$$, 'an empty table');
CREATE TABLE plain (k int) USING heap;
CREATE VIEW seen AS TABLE t;
SELECT refused($$CALL append_delta.maintain('plain')$$, '42809', '"plain" is not an append_delta%');
SELECT refused($$CALL append_delta.optimize('seen')$$, '42809', '"seen" is not an append_delta%');
SELECT refused($$CALL append_delta.optimize(NULL)$$, '22004', '%null%');
SELECT refused($$CALL append_delta.optimize(4000000000::oid)$$, '42P01', '%does not exist');
SELECT refused($$SET LOCAL transaction_read_only = on; CALL append_delta.maintain('t')$$, '25006',
               '%maintain%read-only%');

-- Index expressions run as the owner, with what a restricted operation may not do refused.
CREATE ROLE maintain_owner;
CREATE ROLE maintain_other;
GRANT ALL ON t TO maintain_other;
ALTER TABLE t OWNER TO maintain_owner;
SET ROLE maintain_other;
SELECT refused($$CALL append_delta.maintain('t')$$, '42501', 'must be owner of table t');
RESET ROLE;
CREATE FUNCTION watched(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('test.watch', true) = 'user' THEN
        RAISE 'run by %', current_user;
    ELSIF current_setting('test.watch', true) = 'role' THEN
        PERFORM set_config('role', 'none', true);
    END IF;
    RETURN k;
END $$;
CREATE INDEX t_watched ON t (watched(k));
CALL fill('t');
ALTER ROLE maintain_owner SET test.watch = 'user';
SELECT refused($$CALL append_delta.optimize('t')$$, 'P0001', 'run by maintain_owner');
ALTER ROLE maintain_owner SET test.watch = 'role';
SELECT refused($$CALL append_delta.optimize('t')$$, '42501', '%security-%');
ALTER ROLE maintain_owner RESET test.watch;
SELECT is(current_user, session_user, 'the caller is who it was after an error');
SELECT isnt_empty($$SELECT FROM append_delta.history WHERE error = 'run by maintain_owner'$$,
                  'which the history keeps');
SET ROLE maintain_owner;
CALL append_delta.optimize('t');
SELECT ok(is_optimal('t') AND current_user = 'maintain_owner', 'the owner may call it');
RESET ROLE;
DROP OWNED BY maintain_owner, maintain_other CASCADE;
DROP ROLE maintain_owner, maintain_other;

-- Inside a transaction block nothing is committed.
CALL make('t', 'k int', :options);
CALL fill('t');
SELECT contents('t') AS before \gset
BEGIN;
CALL append_delta.optimize('t');
SELECT is_optimal('t') AND contents('t') = :'before' AS inside \gset
ROLLBACK;
SELECT ok(:'inside', 'a transaction sees its own optimize');
SELECT ok(runs('t') = 0 AND contents('t') = :'before', 'which rolls back');

BEGIN ISOLATION LEVEL REPEATABLE READ;
DELETE FROM t WHERE k % 3 = 0;
INSERT INTO t VALUES (1);
CALL fill('t');
SELECT contents('t') AS before \gset
CALL append_delta.optimize('t');
SELECT is(contents('t'), :'before', 'uncommitted changes survive it');
COMMIT;
SELECT is(contents('t'), :'before', 'and its commit');

-- From a procedure that may commit, under a stricter default isolation level.
SET default_transaction_isolation = serializable;
DO $$
BEGIN
    CALL fill('t');
    CALL append_delta.optimize('t');
    PERFORM set_config('test.level', current_setting('transaction_isolation'), false);
END $$;
RESET default_transaction_isolation;
SELECT ok(is_optimal('t'), 'a block that may commit has its own rows covered');
SELECT is(current_setting('test.level'), 'serializable', 'and goes on at its own level');
SELECT is_empty($$SELECT FROM pg_locks WHERE relation = 't'::regclass AND pid = pg_backend_pid()$$,
                'no lock is left');

-- Other kinds of table.
CREATE TEMP TABLE scratch (k int) USING append_delta WITH (cluster_by = 'k', segment_rows = 1024);
CALL fill('scratch');
CALL append_delta.maintain('scratch');
CALL append_delta.optimize('scratch');
SELECT ok(is_optimal('scratch') AND scans_in_order('scratch', 'k'), 'a temporary table');

CREATE MATERIALIZED VIEW kept USING append_delta WITH (cluster_by = 'k', auto_maintenance = off)
AS SELECT hashint4(i) AS k FROM generate_series(1, 9000) i;
CALL append_delta.optimize('kept');
SELECT ok(is_optimal('kept') AND scans_in_order('kept', 'k'), 'a materialized view');

CREATE TABLE parent (k int) PARTITION BY RANGE (k);
CREATE TABLE below PARTITION OF parent FOR VALUES FROM (MINVALUE) TO (0) USING heap;
CREATE TABLE above PARTITION OF parent DEFAULT PARTITION BY HASH (k);
SELECT format('CREATE TABLE leaf_%1$s PARTITION OF above FOR VALUES WITH (MODULUS 2, REMAINDER %1$s) '
              'USING append_delta WITH (cluster_by = k, auto_maintenance = off)', i)
FROM generate_series(0, 1) i \gexec
CALL fill('parent');
CALL append_delta.optimize('parent');
SELECT ok(is_optimal('leaf_0') AND is_optimal('leaf_1'), 'the partitions that are ours, at any level');

SELECT * FROM finish();
