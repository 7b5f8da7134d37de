-- A transaction that has reclustered a table changes rows in their new place, and must see those
-- changes when it comes by the old one.
CREATE TABLE moved (id int PRIMARY KEY, n int);
CALL cluster_by('moved', 'n');
INSERT INTO moved SELECT i, -i FROM generate_series(1, 2000) i;

BEGIN ISOLATION LEVEL REPEATABLE READ;
CALL settle('moved');
INSERT INTO moved VALUES (1, 0), (2000, 0) ON CONFLICT (id) DO UPDATE SET n = moved.id;
SELECT count(*), sum(n) FROM moved;
SET LOCAL enable_seqscan = off;
SET LOCAL append_delta.enable_scan = off;
SELECT * FROM moved WHERE id IN (1, 2000) ORDER BY id;
COMMIT;

BEGIN;
SELECT ctid AS kept FROM moved WHERE id = 2000 \gset
CALL settle('moved');
SELECT * FROM moved WHERE ctid = :'kept';
DELETE FROM moved WHERE id = 2000;
SELECT count(*) FROM moved WHERE ctid = :'kept';
COMMIT;

-- Rows that it has loaded frozen still get their deferred check, in the tail or in a segment.
CREATE TABLE frozen (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);
CALL cluster_by('frozen', 'id');
BEGIN;
TRUNCATE frozen;
COPY frozen FROM PROGRAM 'seq 1 30; echo 5' (FREEZE);
CALL settle('frozen');
SELECT outcome('SET CONSTRAINTS ALL IMMEDIATE');
ROLLBACK;
BEGIN;
TRUNCATE frozen;
COPY frozen FROM PROGRAM 'seq 1 3000; echo 5' (FREEZE);
CALL settle('frozen');
SELECT outcome('SET CONSTRAINTS ALL IMMEDIATE');
ROLLBACK;
