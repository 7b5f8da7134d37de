-- append_delta.insert_token, in one session.
\ir include/options.sql
SET client_min_messages = warning;
SELECT no_plan();

-- The rows that a statement reports under a token.
CREATE FUNCTION load(token text, statement text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE rows bigint;
BEGIN
    PERFORM set_config('append_delta.insert_token', token, true);
    EXECUTE statement;
    GET DIAGNOSTICS rows = ROW_COUNT;
    PERFORM set_config('append_delta.insert_token', '', true);
    RETURN rows;
END $$;

CREATE FUNCTION put(token text, tab text, rows int DEFAULT 3) RETURNS int LANGUAGE sql
RETURN load(token, format('INSERT INTO %s (k) SELECT generate_series(1, %s)', tab, rows));

CREATE TABLE plain (k int, v text) USING append_delta;
CREATE TABLE keyed (k int PRIMARY KEY) USING append_delta;
CREATE TABLE merged (k int) USING append_delta WITH (cluster_by = k, merge_mode = replacing);
CREATE TEMP TABLE passing (k int) USING append_delta;
CREATE UNLOGGED TABLE unlogged (k int) USING append_delta;
CREATE TABLE parted (k int) PARTITION BY RANGE (k);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (2) USING heap;
CREATE TABLE high PARTITION OF parted DEFAULT USING append_delta;
CREATE VIEW kinds (tab) AS
VALUES ('plain'), ('keyed'), ('merged'), ('passing'), ('unlogged'), ('parted');

SELECT is(put('a', tab, 3000), 3000, tab || ' takes a new token') FROM kinds;
SELECT is(put('a', tab, 4000), 0, tab || ' skips a repeat, whatever its rows') FROM kinds;
SELECT results_eq('SELECT count(*)::int FROM ' || tab, ARRAY[3000], tab || ' stored it once')
FROM kinds;
SELECT is(put('A', 'plain'), 3, 'tokens are compared exactly');
SELECT is(put('', 'plain') + put('', 'plain'), 6, 'an empty token is none');
SELECT is(put(repeat('x', 100000) || i, 'plain'), 3, 'long tokens') FROM generate_series(1, 2) i;
SELECT is(load('a', 'INSERT INTO high VALUES (7)')::int, 1, 'a partition has tokens of its own');
SELECT is(put('a', 'low', 1), 1, 'a heap table takes no notice');
SELECT is(put('a', 'low', 1), 1, 'nor the second time');

-- Kinds of statement
SELECT is(load('a', statement)::int, 0, statement) FROM unnest(ARRAY[
    'INSERT INTO plain VALUES (1) RETURNING k',
    'INSERT INTO plain SELECT 1 / (k - k) FROM keyed',
    'WITH new AS (INSERT INTO plain VALUES (1) RETURNING k) SELECT * FROM new',
    'INSERT INTO keyed VALUES (1) ON CONFLICT (k) DO UPDATE SET k = -1',
    $$COPY plain (k) FROM PROGRAM 'seq 5'$$,
    $$COPY parted FROM PROGRAM 'seq 5' WHERE k > 1$$]) statement;
SELECT is(load('copy', $$COPY parted FROM PROGRAM 'seq 5' WHERE k > 1$$)::int, 4, 'a first COPY');
SELECT is(put('copy', 'parted'), 0, 'records its token');
SELECT is(load('a', 'UPDATE keyed SET k = -k WHERE k <= 2')::int, 0, 'UPDATE is skipped too');
SELECT load('explained', 'EXPLAIN INSERT INTO plain VALUES (1)') AS plan_lines \gset
SELECT is(put('explained', 'plain'), 3, 'EXPLAIN is no load');
CREATE MATERIALIZED VIEW counted USING append_delta AS SELECT count(*) FROM merged;
CREATE UNIQUE INDEX ON counted (count);
SELECT load('a', 'REFRESH MATERIALIZED VIEW CONCURRENTLY counted') AS none \gset
INSERT INTO merged VALUES (0);
SELECT load('a', 'REFRESH MATERIALIZED VIEW CONCURRENTLY counted') AS none \gset
SELECT results_eq('TABLE counted', ARRAY[3001::bigint], 'nor a refresh');

-- Transactions
SELECT is(put('two', tab) + put('two', tab), 6, 'one load, two statements: ' || tab)
FROM unnest(ARRAY['plain', 'parted']) tab;
BEGIN;
SELECT put('undone', 'plain') + put('undone', 'parted') AS rows \gset
ROLLBACK;
BEGIN;
SELECT put('kept', 'plain') AS rows \gset
SAVEPOINT s;
SELECT put('kept', 'plain') + put('saved', 'plain') AS rows \gset
ROLLBACK TO s;
COMMIT;
SELECT is(put('undone', 'plain') + put('undone', 'parted'), 6, 'a rollback frees a token');
SELECT is(put('saved', 'plain'), 3, 'so does one to a savepoint');
SELECT is(put('kept', 'plain'), 0, 'but not a token from before the savepoint');

-- Rewrites
VACUUM (FREEZE) plain, append_delta.receipts;
VACUUM FULL plain, append_delta.receipts;
SELECT is(put('a', 'plain') + put('a', 'parted'), 0, 'VACUUM and VACUUM FULL keep tokens');
ALTER TABLE plain ALTER k TYPE bigint;
ALTER TABLE unlogged SET LOGGED;
ALTER TABLE merged SET UNLOGGED;
CALL append_delta.optimize('plain');
SELECT is(put('a', 'plain') + put('a', 'unlogged') + put('a', 'merged'), 0, 'so do rewrites');
SELECT append_delta.clone('plain', 'twin') AS twin \gset
SELECT is(put('a', 'plain'), 0, 'the source of a clone keeps them');
SELECT is(put('a', 'twin') + put('twin', 'twin'), 6, 'the clone starts with none');
SELECT append_delta.clone('plain', 'twin', replace => true) AS twin \gset
SELECT results_eq($$SELECT put('twin', 'twin'), put('kept', 'twin')$$, 'VALUES (0, 3)',
                  'a replaced target keeps its own');
SELECT is_empty($$SELECT append_delta.verify(tab::regclass) FROM kinds$$, 'the files are sound');

-- TRUNCATE and DROP
BEGIN;
TRUNCATE plain, parted;
SELECT put('a', 'plain') + put('a', 'parted') + put('late', 'parted') AS rows \gset
ROLLBACK;
SELECT is(:rows, 9, 'TRUNCATE forgets at once');
SELECT results_eq($$SELECT put('a', 'plain'), put('a', 'parted'), put('late', 'parted')$$,
                  'VALUES (0, 0, 3)', 'unless it is rolled back');
TRUNCATE high;
SELECT is(put('a', 'parted'), 0, 'a parent remembers when a partition is truncated');
TRUNCATE plain, parted;
SELECT is(put('a', 'plain') + put('a', 'parted'), 6, 'TRUNCATE forgets');

CREATE PROCEDURE come_and_go(rounds int) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..rounds LOOP
        CREATE TABLE brief (k int) PARTITION BY LIST (k) WITH (auto_maintenance = off);
        CREATE TABLE brief_all PARTITION OF brief DEFAULT;
        PERFORM put('a', 'brief');
        COMMIT;
        DROP TABLE brief;
        COMMIT;
    END LOOP;
END $$;
CALL come_and_go(60);
SELECT cmp_ok(pg_relation_size('append_delta.receipts') / 8192, '<', 50::bigint,
              'dropped tables leave no tokens behind');

-- How many are remembered
CREATE TABLE busy (k int) USING append_delta WITH (auto_maintenance = off);
SELECT is(sum(put('t' || i, 'busy', 0))::int, 0, 'many tokens in one transaction')
FROM generate_series(1, 10300) i;
BEGIN;
SELECT sum(put('undone' || i, 'busy', 0)) AS rows FROM generate_series(1, 500) i \gset
ROLLBACK;
SELECT is(sum(put('t' || i, 'busy'))::int, 0, 'the last 10,000 are remembered')
FROM unnest(ARRAY[301, 302, 5000, 10161, 10300]) i;
SELECT is(put('t300', 'busy'), 3, 'and no more');
SELECT cmp_ok(pg_relation_size('busy'), '<', 500000::bigint, 'in little space');

-- Privileges
CREATE ROLE loader;
GRANT INSERT ON parted TO loader;
SET ROLE loader;
SELECT is(put('a', 'parted') + put('b', 'parted'), 6, 'INSERT is the only privilege needed');
SELECT refused($$SELECT put('a', 'plain')$$, '42501', '%plain%');
SELECT refused('TABLE append_delta.receipts', '42501', '%receipts%');
SELECT refused('REFRESH MATERIALIZED VIEW append_delta.receipts', '42501', '%receipts%');
RESET ROLE;
DROP OWNED BY loader;
DROP ROLE loader;
SET client_min_messages = error;
CREATE PUBLICATION everything FOR ALL TABLES;
SELECT is_empty($$SELECT FROM pg_publication_tables WHERE schemaname = 'append_delta'$$,
                'the tokens of partitioned tables are not published');
SELECT * FROM finish();
