-- Commands that wait for older snapshots do not wait for maintenance of another table, whether the
-- worker or a procedure runs it.
CREATE EXTENSION dblink;
ALTER DATABASE :"DBNAME" SET vacuum_cost_page_dirty = 10000;  -- makes a small task a long one
CREATE TABLE unrelated (id int) USING heap;
CREATE TABLE parent (id int) PARTITION BY LIST (id);
CREATE TABLE first PARTITION OF parent FOR VALUES IN (1) USING heap;
CREATE TABLE busy (id int, filler text) USING append_delta WITH (cluster_by = 'id', auto_maintenance = off);
INSERT INTO busy SELECT hashint4(i), md5(i::text) FROM generate_series(1, 50000) i;
INSERT INTO busy SELECT hashint4(-i), md5(i::text) FROM generate_series(1, 50000) i;

CREATE PROCEDURE await(condition text) LANGUAGE plpgsql AS $$
DECLARE
    holds boolean;
BEGIN
    FOR attempt IN 1..600 LOOP
        EXECUTE condition INTO holds;
        IF holds THEN
            RETURN;
        END IF;
        COMMIT;
        PERFORM pg_sleep(0.1);
    END LOOP;
    RAISE 'never true: %', condition;
END $$;

ALTER TABLE busy SET (auto_maintenance = on, overlap_threshold = 1);
CALL await($$SELECT count(*) = 1 FROM append_delta.progress WHERE relation = 'busy'::regclass$$);
SET lock_timeout = '3s';
CREATE INDEX CONCURRENTLY ON unrelated (id);
REINDEX TABLE CONCURRENTLY unrelated;
ALTER TABLE parent DETACH PARTITION first CONCURRENTLY;
RESET lock_timeout;
DO $$
BEGIN
    ASSERT NOT EXISTS (SELECT FROM append_delta.history WHERE error IS NOT NULL), 'work was lost';
END $$;
DROP TABLE busy;

-- An operator class holds a procedure's task up for as long as this session likes.
CREATE FUNCTION gated_compare(a int, b int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1);
    RETURN btint4cmp(a, b);
END $$;
CREATE OPERATOR CLASS gated_ops FOR TYPE int USING btree
AS OPERATOR 1 <, OPERATOR 3 =, FUNCTION 1 gated_compare(int, int);
CREATE TABLE gated (id int) USING append_delta WITH (cluster_by = 'id', auto_maintenance = off);
CREATE INDEX ON gated (id gated_ops);
INSERT INTO gated VALUES (2), (1);

SELECT dblink_connect('other',
                      format('host=%s port=%s dbname=%s user=%s', :'HOST', :'PORT', :'DBNAME', :'USER'));
SELECT pg_advisory_lock(1);
SELECT dblink_send_query('other', $$CALL append_delta.optimize('gated')$$);
CALL await($$SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted$$);
SET lock_timeout = '3s';
CREATE INDEX CONCURRENTLY ON unrelated (id);
REINDEX TABLE CONCURRENTLY unrelated;
RESET lock_timeout;
SELECT pg_advisory_unlock(1);
SELECT * FROM dblink_get_result('other') AS result(status text);
SELECT * FROM dblink_get_result('other') AS result(status text);

-- In a transaction block they wait only for a snapshot that will outlast the call.
CREATE PROCEDURE build_beside(opening text, statement text, waits boolean) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM dblink_exec('other', 'INSERT INTO gated VALUES (2), (1)');
    PERFORM dblink_exec('other', opening);
    PERFORM pg_advisory_lock(1);
    PERFORM dblink_send_query('other', statement);
    CALL await($q$SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted$q$);
    PERFORM dblink_exec('builder', format('SET lock_timeout = %s', CASE WHEN waits THEN 300 ELSE 20000 END));
    PERFORM dblink_send_query('builder', 'CREATE INDEX CONCURRENTLY ON unrelated (id)');
    WHILE dblink_is_busy('builder') = 1 LOOP
        COMMIT;  -- or the build would wait for this session
        PERFORM pg_sleep(0.02);
    END LOOP;
    PERFORM FROM dblink_get_result('builder', false) AS result(status text);
    ASSERT (dblink_error_message('builder') LIKE '%lock timeout%') = waits, opening || ': ' || statement;
    PERFORM FROM dblink_get_result('builder') AS result(status text);
    PERFORM pg_advisory_unlock(1);
    PERFORM FROM dblink_get_result('other') AS result(status text);
    PERFORM FROM dblink_get_result('other') AS result(status text);
    PERFORM dblink_exec('other', 'COMMIT');
END $$;
SELECT dblink_connect('builder',
                      format('host=%s port=%s dbname=%s user=%s', :'HOST', :'PORT', :'DBNAME', :'USER'));
\set call '$$CALL append_delta.optimize(\'gated\')$$'
CALL build_beside('BEGIN', :call, false);
CALL build_beside('BEGIN ISOLATION LEVEL REPEATABLE READ', :call, true);
CALL build_beside('BEGIN; DECLARE c CURSOR FOR SELECT 1', :call, true);
CALL build_beside('BEGIN', format('DO %L', format('BEGIN %s; END', :call)), true);
CREATE TABLE idle (id int) USING append_delta;
CALL build_beside($$BEGIN; CALL append_delta.optimize('idle')$$, 'INSERT INTO gated VALUES (3)', true);
