-- Maintenance does not wait for an index page that a cursor pins. It leaves the cleaning of indexes
-- for later, and so keeps no statement from its table.
CREATE EXTENSION dblink;
SELECT dblink_connect('other',
                      format('host=%s port=%s dbname=%s user=%s', :'HOST', :'PORT', :'DBNAME', :'USER'));
SELECT dblink_exec('other', $$SET statement_timeout = '20s'$$);
SET enable_seqscan = off;
SET enable_bitmapscan = off;

CREATE FUNCTION cleanings(t regclass, by text, done boolean) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(*) FROM append_delta.history
    WHERE relation = t AND task = 'clean indexes' AND trigger = by AND error IS NULL AND (rows > 0) = done
$$;
CREATE PROCEDURE await_cleaning(t regclass, done boolean) LANGUAGE plpgsql AS $$
BEGIN
    FOR attempt IN 1..300 LOOP
        EXIT WHEN cleanings(t, 'worker', done) > 0;
        PERFORM pg_sleep(0.1);
    END LOOP;
    ASSERT cleanings(t, 'worker', done) > 0, format('no cleaning of %s with done = %s', t, done);
END $$;

-- Each table is left with index entries that point at reclaimed segments.
SELECT format('CREATE TABLE %I (id int) USING append_delta WITH (cluster_by = id, auto_maintenance = off)', m),
       format('CREATE INDEX ON %1$I USING %1$s (id)', m),
       format('INSERT INTO %I SELECT i %% 10 FROM generate_series(100, 1, -1) i', m),
       'BEGIN', format('CALL append_delta.optimize(%L)', m), 'COMMIT',
       format('VACUUM (INDEX_CLEANUP off) %I', m), format('VACUUM (INDEX_CLEANUP off) %I', m)
FROM unnest('{btree, hash}'::text[]) m \gexec

BEGIN;
DECLARE on_btree CURSOR FOR SELECT id FROM btree ORDER BY id;  -- an index-only scan keeps its pin
DECLARE on_hash CURSOR FOR SELECT id FROM hash WHERE id = 1;
FETCH on_btree;
FETCH on_hash;
SELECT dblink_exec('other', format('CALL append_delta.%s(%L)', p, t))
FROM unnest('{maintain, optimize}'::text[]) p, unnest('{btree, hash}'::text[]) t;
DO $$
BEGIN
    ASSERT (SELECT bool_and(cleanings(t, p, false) = 1)
            FROM unnest('{maintain, optimize}'::text[]) p, unnest('{btree, hash}'::regclass[]) t);
END $$;

-- Nor does VACUUM wait: no row has been deleted, so on heap it would not read the indexes.
SELECT dblink_exec('other', format('VACUUM %I', t)) FROM unnest('{btree, hash}'::text[]) t;

-- The cursor may be the caller's own.
SAVEPOINT own;
CALL append_delta.maintain('btree');
CALL append_delta.maintain('hash');
ROLLBACK TO own;

SELECT dblink_exec('other', format('ALTER TABLE %I SET (auto_maintenance = on)', t))
FROM unnest('{btree, hash}'::text[]) t;
CALL await_cleaning('btree', false);
CALL await_cleaning('hash', false);
SET LOCAL lock_timeout = '5s';
LOCK TABLE btree, hash IN SHARE MODE;
COMMIT;

CALL await_cleaning('btree', true);
CALL await_cleaning('hash', true);
DO $$
BEGIN
    ASSERT (SELECT count(*) FROM btree WHERE id = 1) = 10 AND (SELECT count(*) FROM hash WHERE id = 1) = 10;
END $$;
