-- A row keeps the xmin of its inserter wherever it moves, frozen or not. So an UPDATE that requires
-- the xmin read earlier matches if, and only if, the row has not been changed.
CREATE TABLE accounts (id int, note text) USING append_delta WITH (auto_maintenance = off);
INSERT INTO accounts VALUES (1, 'first');
CALL append_delta.optimize('accounts');
VACUUM accounts;
SELECT xmin AS read_earlier FROM accounts WHERE id = 1 \gset

UPDATE accounts SET note = 'newer' WHERE id = 1;
CALL append_delta.optimize('accounts');
VACUUM accounts;
UPDATE accounts SET note = 'stale' WHERE id = 1 AND xmin = :'read_earlier';

DO $$
BEGIN
    ASSERT (SELECT note FROM accounts) = 'newer',
           format('the row holds the %s write', (SELECT note FROM accounts));
END $$;

-- Each row of these notes its own writer.
CREATE TABLE plain (id int, writer xid DEFAULT pg_current_xact_id()::xid) USING append_delta
WITH (cluster_by = 'id', auto_maintenance = off);
CREATE TABLE replacing (LIKE plain INCLUDING DEFAULTS) USING append_delta
WITH (cluster_by = 'id', merge_mode = replacing, auto_maintenance = off);
CREATE INDEX by_btree ON plain (id DESC);
CREATE INDEX by_gist ON plain USING gist (int4range(id, id + 1));
CREATE PROCEDURE check_writers(name regclass, step text) LANGUAGE plpgsql AS $$
DECLARE
    wrong int;
BEGIN
    EXECUTE format('SELECT count(*) FILTER (WHERE xmin <> writer) FROM %s HAVING count(*) > 0', name)
    INTO wrong;
    ASSERT wrong = 0, format('%s rows of %s have another xmin after %s', wrong, name, step);
END $$;

-- An open snapshot keeps the later inserters from being frozen along with the earlier ones.
CREATE EXTENSION dblink;
SELECT dblink_connect(format('host=%s port=%s dbname=%s user=%s',
                             split_part(current_setting('unix_socket_directories'), ',', 1),
                             current_setting('port'), current_database(), current_user));
\set hold 'SELECT dblink_exec(''BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN END $$'')'
\set release 'SELECT dblink_exec(''COMMIT'')'

SELECT format(step, name), format('CALL check_writers(%L, %L)', name, step)
FROM unnest('{plain, replacing}'::text[]) name, unnest(ARRAY[
    'INSERT INTO %s SELECT generate_series(1, 9000, 3)',
    'INSERT INTO %s SELECT generate_series(2, 900, 3)',
    'VACUUM (FREEZE) %s',
    :'hold',
    'INSERT INTO %s SELECT generate_series(3, 9000, 3)',
    'UPDATE %s SET writer = DEFAULT WHERE id %% 100 = 0',
    'CALL append_delta.optimize(%L)',
    'VACUUM FULL %s',
    :'release',
    'VACUUM (FREEZE) %s',
    'INSERT INTO %s SELECT generate_series(902, 9000, 3)',
    'CALL append_delta.optimize(%L)',
    'VACUUM FULL %s',
    'INSERT INTO %s VALUES (0)',
    'VACUUM (FREEZE) %s',
    'SELECT append_delta.clone(%1$L, %1$L || ''_twin'')',
    'CALL append_delta.optimize(%L)']) WITH ORDINALITY steps (step, number)
ORDER BY name, number \gexec

CLUSTER plain USING by_btree;
CALL check_writers('plain', 'CLUSTER by a sort');
CLUSTER plain USING by_gist;
CALL check_writers('plain', 'CLUSTER by an index scan');

BEGIN;
TRUNCATE plain;
COPY plain (id) FROM STDIN (FREEZE);
1
\.
COPY plain (id) FROM PROGRAM 'seq 2 3000' (FREEZE);
COMMIT;
CALL check_writers('plain', 'COPY FREEZE');

-- The rows of a clone were inserted by the cloning.
SELECT append_delta.clone('plain', 'fresh'), pg_current_xact_id()::xid AS cloner \gset
VACUUM (FREEZE) fresh;
SELECT set_config('test.others', count(*)::text, false) FROM fresh WHERE xmin <> :'cloner';
DO $$ BEGIN ASSERT current_setting('test.others') = '0'; END $$;
