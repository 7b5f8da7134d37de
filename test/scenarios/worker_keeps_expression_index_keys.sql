-- Moved rows keep their index keys, whatever the settings of whoever moves them. Here the rows are
-- written with the settings that the owner's sessions start with.
CREATE EXTENSION btree_gin;
CREATE EXTENSION btree_gist;
CREATE ROLE owner LOGIN;
CREATE SCHEMA "résumé" AUTHORIZATION owner;
CREATE EXTENSION citext SCHEMA "résumé";
ALTER DATABASE :"DBNAME" SET DateStyle = 'German';
ALTER DATABASE :"DBNAME" SET TimeZone = 'America/Lima';
ALTER ROLE owner SET search_path = "résumé", public;
ALTER ROLE owner SET app.salt = 'owner';
ALTER ROLE owner IN DATABASE :"DBNAME" SET TimeZone = 'Asia/Tokyo';
ALTER ROLE CURRENT_USER SET extra_float_digits = -5;
ALTER ROLE CURRENT_USER SET app.pepper = 'superuser';
\set superuser :USER
\connect - owner

CREATE FUNCTION is_admin(name citext) RETURNS boolean LANGUAGE sql IMMUTABLE
AS $$SELECT name = 'admin'$$;
CREATE FUNCTION label(at timestamptz) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN concat(at, interval '1 day', '\x01'::bytea, current_user, to_tsvector('cats'),
                  current_setting('app.salt', true), current_setting('app.pepper', true));
END $$;
CREATE FUNCTION hash_as_text(at timestamptz) RETURNS int LANGUAGE sql IMMUTABLE
AS 'SELECT hashtext(at::text)';
\connect - :superuser
CREATE OPERATOR CLASS public.as_text_ops FOR TYPE timestamptz USING hash
AS OPERATOR 1 =, FUNCTION 1 "résumé".hash_as_text(timestamptz);
\connect - owner

CREATE TABLE users (id int, name citext, at timestamptz, share float8)
USING append_delta WITH (cluster_by = 'id', auto_maintenance = off);
CREATE PROCEDURE make_indexes(method text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE INDEX ON users USING %s ((is_admin(name)::int))', method);
    EXECUTE format('CREATE INDEX ON users USING %s (id) WHERE is_admin(name)', method);
    EXECUTE format('CREATE INDEX ON users USING %s (label(at))', method);
    EXECUTE format('CREATE INDEX ON users USING %s ((share::text))', method);
END $$;
CREATE PROCEDURE add_rows() LANGUAGE sql AS $$
    INSERT INTO users SELECT i, CASE WHEN i <= 10 THEN 'Admin' ELSE 'guest' END, '2030-01-02 03:00Z', 1 / 3.0
    FROM generate_series(100, 1, -1) i
$$;

-- Every index, used alone, finds what a scan of the table finds.
CREATE PROCEDURE check_indexes(mover text) LANGUAGE plpgsql AS $$
DECLARE
    total int := (SELECT count(*) FROM users);
    kept regclass;
    other regclass;
    condition text;
    expected int;
    got int;
    plan json;
BEGIN
    ASSERT (SELECT tail_rows FROM append_delta.clustering_info('users')) = 0, mover || ' moved nothing';
    FOR kept IN SELECT indexrelid FROM pg_index WHERE indrelid = 'users'::regclass LOOP
        SELECT c, n INTO STRICT condition, expected FROM (VALUES
            ('%is_admin%integer%', 'is_admin(name)::int = 1', total / 10),
            ('%WHERE%', 'is_admin(name) AND id = 1', total / 100),
            ('%label%', $q$label(at) = label('2030-01-02 03:00Z')$q$, total),
            ('%share%', 'share::text = (1 / 3.0)::float8::text', total),
            ('%as_text_ops%', $q$at = '2030-01-02 03:00Z'$q$, total)) v (pattern, c, n)
        WHERE pg_get_indexdef(kept) LIKE pattern;
        BEGIN
            FOR other IN SELECT indexrelid FROM pg_index
                         WHERE indrelid = 'users'::regclass AND indexrelid <> kept LOOP
                EXECUTE format('DROP INDEX %s', other);
            END LOOP;
            SET LOCAL enable_seqscan = off;
            EXECUTE 'EXPLAIN (FORMAT JSON) SELECT count(*) FROM users WHERE ' || condition INTO plan;
            ASSERT plan::text LIKE '%Index Name%', plan;
            EXECUTE 'SELECT count(*) FROM users WHERE ' || condition INTO got;
            ASSERT got = expected,
                format('after %s, %s finds %s of %s rows', mover, pg_get_indexdef(kept), got, expected);
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
        END;
    END LOOP;
END $$;

SELECT format('CALL make_indexes(%L)', unnest('{btree, hash, gin, gist}'::text[])) \gexec
CREATE INDEX ON users USING hash (at as_text_ops);

-- From PostgreSQL 17 on, CREATE INDEX leaves functions inlined under a search_path of its own.
\connect
CALL add_rows();
ALTER TABLE users SET (auto_maintenance = on);
DO $$
BEGIN
    FOR attempt IN 1..300 LOOP
        EXIT WHEN (SELECT tail_rows FROM append_delta.clustering_info('users')) = 0;
        COMMIT;
        PERFORM pg_sleep(0.1);
    END LOOP;
END $$;
ALTER TABLE users SET (auto_maintenance = off);
CALL check_indexes('the worker');

CALL add_rows();
\setenv PGTZ Europe/Paris
\setenv PGOPTIONS '-c bytea_output=escape -c app.salt=client'
\connect - :superuser
SET search_path = pg_catalog;
SET DateStyle = 'SQL, DMY';
SET IntervalStyle = iso_8601;
SET default_text_search_config = simple;
EXPLAIN SELECT FROM "résumé".users;  -- caches the index expressions under this search_path
CALL append_delta.optimize('"résumé".users');
DO $$
BEGIN
    ASSERT current_setting('TimeZone') = 'Europe/Paris' AND current_setting('DateStyle') = 'SQL, DMY'
       AND current_setting('search_path') = 'pg_catalog', 'the caller has lost its settings';
END $$;
\setenv PGTZ
\setenv PGOPTIONS
\connect -reuse-previous=on "user=owner options=''"
CALL check_indexes('optimize');
