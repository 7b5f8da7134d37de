-- deduplicate_inserts, in one session.
\ir include/options.sql
SET client_min_messages = warning;
SET work_mem = '64kB';
SELECT no_plan();

CREATE FUNCTION stores(statement text, expected int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE rows int;
BEGIN
    EXECUTE statement;
    GET DIAGNOSTICS rows = ROW_COUNT;
    RETURN is(rows, expected, left(statement, 90));
END $$;

CREATE TABLE t (a text, gone int, b text, size int GENERATED ALWAYS AS (length(a)) STORED)
USING append_delta WITH (deduplicate_inserts);
ALTER TABLE t DROP gone;
CREATE INDEX ON t (size);

SELECT stores('INSERT INTO t VALUES ' || rows, expected) FROM (VALUES
    ($$('1', 'x'), ('2', 'y')$$, 2),
    ($$('1', 'x'), ('2', 'y')$$, 0),
    ($$('2', 'y'), ('1', 'x')$$, 2),
    ($$('1', 'x')$$, 1),
    ($$('1x', '')$$, 1),
    ($$('', '1x')$$, 1),
    ($$(NULL, '1x')$$, 1),
    ($$('1x', NULL)$$, 1),
    ($$('1x', NULL)$$, 0)) cases (rows, expected);
SELECT stores($$INSERT INTO t VALUES ('1', 'x')$$, 0);
SELECT stores($$COPY t FROM PROGRAM 'echo 1,x; echo 2,y' CSV$$, 0);
SELECT stores($$COPY t FROM PROGRAM 'echo 1,x; echo 2,y; echo 3,z' CSV WHERE a < '3'$$, 0);
SELECT stores($$COPY t FROM PROGRAM 'echo 1,x; echo 2,y; echo 3,z' CSV$$, 3);
SELECT stores($$WITH i AS (INSERT INTO t VALUES ('1', 'x')) SELECT$$, 1);
SELECT is(count(*)::int, 12, 'only what was reported is stored') FROM t;

-- Values count, not how they are stored.
CREATE TABLE toasted USING heap AS SELECT repeat('long', 100000) AS a;
SELECT stores('INSERT INTO t SELECT a FROM toasted', 1);
SELECT stores($$INSERT INTO t VALUES (repeat('long', 100000))$$, 0);
SELECT stores($$INSERT INTO t VALUES (repeat('long', 100000) || '.')$$, 1);

-- Loads larger than work_mem
TRUNCATE t;
SELECT stores($$INSERT INTO t VALUES ('1', 'x')$$, 1);
SELECT stores($$COPY t (a) FROM PROGRAM 'seq 20000'$$, 20000);
SELECT stores($$COPY t (a) FROM PROGRAM 'seq 20000'$$, 0);
SELECT stores('INSERT INTO t SELECT generate_series(1, 20000)', 0);
SELECT stores('INSERT INTO t SELECT generate_series(1, 20001)', 20001);
SET enable_seqscan = off;
SELECT is(count(*)::int, 20003, 'the index has no discarded rows') FROM t WHERE size = 5;
RESET enable_seqscan;

-- Failures and rollbacks record nothing.
ALTER TABLE t ADD CONSTRAINT short CHECK (size < 6);
SELECT refused($$COPY t (a) FROM PROGRAM 'seq 99999 100000'$$, '23514', '%short%');
ALTER TABLE t DROP CONSTRAINT short;
BEGIN;
COPY t (a) FROM PROGRAM 'seq 99999 100000';
ROLLBACK;
SELECT stores($$COPY t (a) FROM PROGRAM 'seq 99999 100000'$$, 2);
BEGIN;
TRUNCATE t;
COPY t (a) FROM PROGRAM 'seq 2000' (FREEZE);
COPY t (a) FROM PROGRAM 'seq 2000' (FREEZE);
COMMIT;
SELECT is(count(*)::int, 2000, 'COPY FREEZE') FROM t;

SELECT refused($$INSERT INTO t VALUES ('r') RETURNING a$$, '0A000', '%RETURNING%deduplicate%');
SELECT refused($$WITH i AS (INSERT INTO t VALUES ('r') RETURNING a) TABLE i$$, '0A000', '%RETURNING%');
SELECT refused('SELECT append_delta.digest_row(t) FROM t', '0A000', '%COPY');
SELECT stores($$UPDATE t SET b = 'b' WHERE a = '1' RETURNING a$$, 1);
SET append_delta.insert_token = 'again';
SELECT stores('INSERT INTO t SELECT generate_series(1, 2000)', 2000);
RESET append_delta.insert_token;

-- Merge modes and partitions
CREATE TABLE merged (k int, sign int) USING append_delta
WITH (deduplicate_inserts, cluster_by = k, merge_mode = collapsing, sign_column = sign);
INSERT INTO merged VALUES (1, 1);
INSERT INTO merged VALUES (1, 1);
INSERT INTO merged VALUES (1, -1);
SELECT is_empty('TABLE merged', 'one cancelling row undoes a state that was sent twice');

CREATE TABLE by_parent (k int) PARTITION BY RANGE (k) WITH (deduplicate_inserts);
CREATE TABLE p1 PARTITION OF by_parent FOR VALUES FROM (0) TO (3);
CREATE TABLE p2 PARTITION OF by_parent DEFAULT USING heap;
CREATE TABLE by_parts (k int) PARTITION BY RANGE (k);
CREATE TABLE q1 PARTITION OF by_parts FOR VALUES FROM (0) TO (3)
USING append_delta WITH (deduplicate_inserts);
CREATE TABLE q2 PARTITION OF by_parts DEFAULT USING append_delta WITH (deduplicate_inserts);
SELECT stores(format(statement, tab), expected)
FROM unnest(ARRAY['by_parent', 'by_parts']) tab, (VALUES
    ('INSERT INTO %s VALUES (1), (2), (3)', 3),
    ($$COPY %s FROM PROGRAM 'seq 3'$$, 0),
    ($$COPY %s FROM PROGRAM 'seq 4'$$, 4),
    ('INSERT INTO %s VALUES (1), (2), (3), (4)', 0),
    ('INSERT INTO %s VALUES (1), (3), (2)', 3)) cases (statement, expected);
SELECT bag_eq('TABLE by_parent', 'TABLE by_parts', 'a partitioned table judges whole statements');
SELECT is(count(*)::int, 10, 'and stores each once') FROM by_parent;
ALTER TABLE q2 RESET (deduplicate_inserts);
SELECT stores('INSERT INTO by_parts VALUES (1), (2), (3)', 3);

-- How many are remembered
CREATE TABLE busy (k int) USING append_delta WITH (deduplicate_inserts);
DO $$
BEGIN
    FOR i IN 1..1300 LOOP
        BEGIN
            INSERT INTO busy VALUES (i);
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
SELECT stores(format('INSERT INTO busy VALUES (%s)', k), expected)
FROM (VALUES (301, 0), (1300, 0), (300, 1)) cases (k, expected);
SELECT * FROM finish();
