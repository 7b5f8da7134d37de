-- The ctid of a row that a transaction has locked finds that row until the transaction ends.
CREATE EXTENSION dblink;
CREATE TABLE jobs (id int, done boolean) USING append_delta
WITH (cluster_by = 'id', auto_maintenance = off);
INSERT INTO jobs SELECT i, false FROM generate_series(100, 1, -1) i;
ANALYZE jobs;  -- a small table is then scanned, not fetched by TID
SELECT dblink_connect(format('host=%s port=%s dbname=%s user=%s',
                             split_part(current_setting('unix_socket_directories'), ',', 1),
                             current_setting('port'), current_database(), current_user));

BEGIN;
SELECT ctid AS locked FROM jobs WHERE id = 7 FOR UPDATE \gset
SELECT dblink_exec($$CALL append_delta.optimize('jobs')$$);
UPDATE jobs SET done = true WHERE ctid = :'locked';
COMMIT;

DO $$
DECLARE
    got int[] := ARRAY(SELECT id FROM jobs WHERE done);
BEGIN
    ASSERT got = '{7}', format('the UPDATE changed rows %s, not {7}', got);
END $$;

-- Every way of reading shows and finds the same ctid, whatever the lock, however often rows move.
CREATE TABLE plain (id int, tries int DEFAULT 0, note text DEFAULT 'größe') USING append_delta
WITH (cluster_by = 'id', auto_maintenance = off, parallel_workers = 2);
CREATE INDEX ON plain (id);
CREATE TABLE replacing (LIKE plain INCLUDING DEFAULTS) USING append_delta
WITH (cluster_by = 'id', merge_mode = replacing, auto_maintenance = off);
CREATE TABLE parted (LIKE plain INCLUDING DEFAULTS) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parted DEFAULT USING append_delta
WITH (cluster_by = 'id', auto_maintenance = off);
INSERT INTO plain SELECT generate_series(30000, 10, -10);
INSERT INTO replacing TABLE plain;
INSERT INTO parted TABLE plain;
ANALYZE;
CREATE SEQUENCE rounds;

-- Another session adds a row near the first ones, and reclusters.
CREATE PROCEDURE move_rows(stored regclass, times int) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..times LOOP
        PERFORM dblink_exec(format('INSERT INTO %s VALUES (%s)', stored, nextval('rounds') * 10 + 1));
        PERFORM dblink_exec(format('CALL append_delta.optimize(%L)', stored));
        PERFORM dblink_exec(format('VACUUM %s', stored));
    END LOOP;
END $$;

CREATE PROCEDURE work_on(name regclass, stored regclass, strength text, moves int)
LANGUAGE plpgsql AS $$
DECLARE
    methods text[] := '{append_delta.enable_scan, enable_seqscan, enable_tidscan,
                        enable_indexscan, enable_bitmapscan}';
    locked tid[];
    shown tid[];
    ids int[];
    unlocked tid;
    method text;
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT ctid FROM %s WHERE id IN (70, 29000) ORDER BY id FOR %s)',
                   name, strength) INTO locked;
    EXECUTE format('SELECT ctid FROM %s WHERE id = 80', name) INTO unlocked;
    FOREACH method IN ARRAY methods LOOP
        CALL move_rows(stored, moves);
        PERFORM set_config(other, (other = method)::text, true) FROM unnest(methods) other;
        EXECUTE format('SELECT ARRAY(SELECT id FROM %s WHERE ctid = ANY ($1) AND id > 0 ORDER BY id)',
                       name) INTO ids USING locked;
        ASSERT ids = '{70, 29000}', format('%s found %s in %s', method, ids, name);
        EXECUTE format('SELECT ARRAY(SELECT ctid FROM %s WHERE id IN (70, 29000) ORDER BY id LIMIT 2)',
                       name) INTO shown;
        ASSERT shown = locked, format('%s shows %s in %s, not %s', method, shown, name, locked);
    END LOOP;
    PERFORM set_config(other, 'on', true) FROM unnest(methods) other;
    EXECUTE format('SELECT ARRAY(SELECT ctid FROM %s WHERE id = 80)', name) INTO shown;
    ASSERT shown[1] <> unlocked, 'no row has moved';

    EXECUTE format('WITH changed AS (UPDATE %s SET tries = tries + 1 WHERE ctid = ANY ($1) RETURNING id)
                    SELECT array_agg(id ORDER BY id) FROM changed', name) INTO ids USING locked;
    ASSERT ids = '{70, 29000}', format('the UPDATE changed %s in %s', ids, name);
END $$;

SELECT dblink_exec('SET synchronous_commit = off');
CALL work_on('plain', 'plain', 'UPDATE SKIP LOCKED', 1);
CALL work_on('plain', 'plain', 'KEY SHARE', 2);
CALL work_on('replacing', 'replacing', 'NO KEY UPDATE', 1);
CALL work_on('parted', 'part', 'SHARE', 1);

-- A parallel plan, prepared before the move, and another role that reads through a view.
CREATE VIEW queue AS SELECT ctid AS address, id FROM plain;
CREATE ROLE consumer;
GRANT SELECT, DELETE ON queue TO consumer;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET parallel_leader_participation = off;
SET enable_tidscan = off;
SET plan_cache_mode = force_generic_plan;
PREPARE find(tid) AS SELECT count(*) = 1 AS found FROM queue WHERE address = $1;
BEGIN;
SELECT address FROM queue WHERE id = 90 FOR UPDATE \gset
EXECUTE find(:'address');
CALL move_rows('plain', 1);
SET LOCAL ROLE consumer;
EXECUTE find(:'address') \gset
SELECT set_config('test.found', :'found', false);
DELETE FROM queue WHERE address = :'address';
COMMIT;
DO $$
BEGIN
    ASSERT current_setting('test.found')::bool, 'the parallel plan missed the row';
    ASSERT NOT EXISTS (SELECT FROM plain WHERE id = 90), 'the DELETE missed the row';
END $$;

-- Moves by others have no bound, and the transaction's own count too.
INSERT INTO jobs VALUES (10000);
BEGIN;
SELECT ctid AS locked FROM jobs WHERE id = 8 FOR UPDATE \gset
CALL move_rows('jobs', 100);
INSERT INTO jobs VALUES (50);
CALL append_delta.optimize('jobs');
UPDATE jobs SET done = true WHERE ctid = :'locked';
COMMIT;
DO $$ BEGIN ASSERT ARRAY(SELECT id FROM jobs WHERE done ORDER BY id) = '{7, 8}'; END $$;
