-- With a volatile default, COPY inserts row by row and never tells the table that it has ended.
-- Whatever statement follows in the transaction must still find its rows.
CREATE TABLE loaded (a int, noise float8 DEFAULT random());
CREATE FUNCTION by_index() RETURNS bigint LANGUAGE sql
SET enable_seqscan = off SET append_delta.enable_scan = off
AS 'SELECT count(*) FROM loaded WHERE a > 0';

BEGIN;
COPY loaded (a) FROM PROGRAM 'seq 1 3';
CREATE UNIQUE INDEX loaded_a ON loaded (a);
SELECT by_index();
COPY loaded (a) FROM PROGRAM 'seq 4 3000';
REINDEX INDEX loaded_a;
SELECT by_index();
COPY loaded (a) FROM PROGRAM 'seq 3001 6000';
ALTER TABLE loaded ADD label text DEFAULT 'old';
SELECT label, count(*) FROM loaded GROUP BY label;
COPY loaded (a) FROM PROGRAM 'seq 6001 9000';
SAVEPOINT before_drop;
DROP TABLE loaded;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT count(*) FROM pg_proc WHERE prosrc = 'no such body';
ROLLBACK TO before_drop;
COMMIT;
SELECT count(*), sum(a), by_index() FROM loaded;

-- An open cursor does not stop these two from building an index.
CREATE TABLE parent (LIKE loaded) PARTITION BY RANGE (a);
CREATE INDEX ON parent (a, label);
BEGIN;
DECLARE reading CURSOR FOR SELECT * FROM loaded;
COPY loaded (a) FROM PROGRAM 'seq 20001 23000';
REINDEX INDEX loaded_a;
SELECT by_index();
COPY loaded (a) FROM PROGRAM 'seq 23001 26000';
ALTER TABLE parent ATTACH PARTITION loaded DEFAULT;
COMMIT;
DROP INDEX loaded_a;
SELECT by_index();

-- A utility statement in a trigger does not disturb the load that fires it.
CREATE FUNCTION set_something() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN SET LOCAL work_mem = '5MB'; RETURN NEW; END $$;
CREATE TRIGGER busy BEFORE INSERT ON loaded FOR EACH ROW EXECUTE FUNCTION set_something();
COPY loaded (a) FROM PROGRAM 'seq 9001 12000';
SELECT count(*), sum(a), by_index() FROM loaded;
