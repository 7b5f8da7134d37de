-- A DELETE or UPDATE under a merge mode hides no row that it could not see.
CREATE EXTENSION dblink;
CREATE TABLE t (id int, state text) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing');
INSERT INTO t VALUES (1, 'old');
SELECT dblink_connect('other', format('host=%s port=%s dbname=%s user=%s',
                      split_part(current_setting('unix_socket_directories'), ',', 1),
                      current_setting('port'), current_database(), current_user));

BEGIN;
INSERT INTO t VALUES (1, 'new');
SELECT dblink_send_query('other', $$DELETE FROM t WHERE id = 1 AND state = 'old'$$);
DO $$
BEGIN
    FOR attempt IN 1..300 LOOP
        EXIT WHEN EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted);
        PERFORM pg_sleep(0.1);
    END LOOP;
END $$;
COMMIT;
SELECT * FROM dblink_get_result('other', false) AS result(status text);

DO $$
DECLARE
    got text[] := ARRAY(SELECT state FROM t);
BEGIN
    ASSERT got = '{new}', format('the table holds %s, not {new}', got);
END $$;

-- Nor one that its own trigger inserts.
CREATE FUNCTION restate() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN INSERT INTO t VALUES (OLD.id, 'restated'); RETURN OLD; END $$;
CREATE TRIGGER restates BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION restate();
DELETE FROM t;
DO $$ BEGIN ASSERT ARRAY(SELECT state FROM t) = '{restated}'; END $$;
DROP TRIGGER restates ON t;

CREATE FUNCTION insert_again(int) RETURNS boolean LANGUAGE sql
AS $$ INSERT INTO t VALUES ($1, 'again') RETURNING true $$;
DELETE FROM t WHERE insert_again(id);
DO $$ BEGIN ASSERT ARRAY(SELECT state FROM t) = '{again}'; END $$;

-- Nor those that another session commits while it runs, before its first change or after.
SELECT * FROM dblink_get_result('other', false) AS result(status text);
TRUNCATE t;
INSERT INTO t SELECT i, 'old' FROM generate_series(1, 40) i;
UPDATE t SET state = 'updated'
WHERE CASE WHEN state = 'old'
           THEN dblink_exec('other', format('INSERT INTO t VALUES (%s, ''new'')', id)) IS NOT NULL END;
DO $$ BEGIN ASSERT ARRAY(SELECT DISTINCT state FROM t) = '{new}'; END $$;
