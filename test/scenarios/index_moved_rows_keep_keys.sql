-- Rows that were written under a session's own settings keep their index keys when they move. An
-- index that cannot return its keys stops the move instead of losing rows.
CREATE SCHEMA app;
CREATE EXTENSION citext SCHEMA app;
CREATE EXTENSION btree_gin;
CREATE EXTENSION btree_gist;
SET search_path = app, public;
SET TimeZone = 'Asia/Tokyo';
SET extra_float_digits = -3;
SET enable_seqscan = off;

CREATE FUNCTION is_admin(name citext) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
AS $$BEGIN RETURN name = 'ädmin'; END$$;
CREATE FUNCTION shown(id int) RETURNS text LANGUAGE plpgsql IMMUTABLE
AS $$BEGIN RETURN (timestamptz '2030-01-01 00:00Z' + id * interval '1 s')::text; END$$;
CREATE FUNCTION twice(id int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 2 * id; END';
CREATE FUNCTION needs_path(id int) RETURNS int LANGUAGE plpgsql IMMUTABLE
AS 'BEGIN RETURN twice(id); END';

CREATE PROCEDURE try(definition text, condition text, moves boolean)
LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT count(*) FROM t WHERE ' || condition;
    expected int;
    got int;
    plan json;
BEGIN
    CREATE TABLE t (id int, name citext) USING append_delta WITH (auto_maintenance = off);
    EXECUTE 'CREATE INDEX ON t ' || definition;
    INSERT INTO t SELECT i, CASE WHEN i % 10 = 0 THEN 'äDMIN' ELSE 'guest' END
    FROM generate_series(100, 1, -1) i;
    EXECUTE format('SELECT count(*) FILTER (WHERE %s) FROM t', condition) INTO expected;
    COMMIT;
    BEGIN
        CALL append_delta.maintain('t');
    EXCEPTION WHEN object_not_in_prerequisite_state THEN
    END;
    COMMIT;
    ASSERT (SELECT tail_rows = 0 FROM append_delta.clustering_info('t')) = moves, definition;
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    ASSERT plan::text LIKE '%Index Name%', plan;
    EXECUTE query INTO got;
    ASSERT got = expected AND got > 0, format('%s finds %s of %s rows', definition, got, expected);
    DROP TABLE t;
END $$;

SELECT format('CALL try(%L, %L, %L)', format(definition, method), condition,
              method IN ('btree', 'gist') OR harmless)
FROM (VALUES ('USING %s ((is_admin(name)::int))', 'is_admin(name)::int = 1', false),
             ('USING %s (id) WHERE is_admin(name)', 'is_admin(name) AND id = 10', false),
             ('USING %s (hashtext(shown(id)))', 'hashtext(shown(id)) = hashtext(shown(7))', false),
             ('USING %s (hashtext((id / 3.0::float8)::text))',
              'hashtext((id / 3.0::float8)::text) = hashtext((7 / 3.0::float8)::text)', false),
             ('USING %s (twice(id))', 'twice(id) = 14', true),
             ('USING %s (id) WHERE twice(id) < 50', 'twice(id) < 50 AND id = 7', true))
         v (definition, condition, harmless),
     unnest('{btree, gist, hash, gin}'::text[]) method
\gexec

-- The function fails under the owner's default search_path.
CALL try('(needs_path(id))', 'needs_path(id) = 14', true);
CALL try('USING spgist (shown(id))', 'shown(id) = shown(7)', true);
CALL try('((shown(id)::name)) INCLUDE (name)', 'shown(id)::name = shown(7)::name', true);

-- A single such row stops the move too, though it comes last among many with one key, or among many
-- whose keys are still in a GIN index's pending list.
CREATE PROCEDURE try_last_row(definition text) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE t (id int, name citext) USING append_delta
    WITH (cluster_by = 'name', auto_maintenance = off);
    EXECUTE 'CREATE INDEX ON t ' || definition;
    INSERT INTO t SELECT i, 'guest' FROM generate_series(1, 30000) i;
    INSERT INTO t VALUES (0, 'a'), (0, 'z');
    COMMIT;
    CALL append_delta.optimize('t');
    INSERT INTO t SELECT i, CASE i WHEN 1 THEN 'a' WHEN 30000 THEN 'äDMIN' ELSE 'guest' END
    FROM generate_series(1, 30000) i;
    COMMIT;
    BEGIN
        CALL append_delta.optimize('t');
        RAISE 'rows moved under %', definition;
    EXCEPTION WHEN object_not_in_prerequisite_state THEN
    END;
    DROP TABLE t;
END $$;
CALL try_last_row('USING hash ((is_admin(name)::int))');
CALL try_last_row('USING gin ((is_admin(name)::int))');
CALL try_last_row('USING gin ((2 * id + is_admin(name)::int))');
