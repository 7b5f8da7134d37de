-- A large replacing table gives the same rows when it is read again, and follows every change.
CREATE TABLE posts (slug text, version text COLLATE "C", n int) USING append_delta
WITH (cluster_by = slug, merge_mode = replacing, version_column = version, segment_rows = 20000,
      auto_maintenance = off);
CREATE TABLE history (LIKE posts) USING heap;

CREATE PROCEDURE add(step int, version text, n int) LANGUAGE sql AS $$
    INSERT INTO posts SELECT 'é' || i, version, n FROM generate_series(1, 70000, step) i;
    INSERT INTO history SELECT 'é' || i, version, n FROM generate_series(1, 70000, step) i;
$$;
CREATE PROCEDURE compare(label text) LANGUAGE plpgsql AS $$
DECLARE
    expected record;
BEGIN
    SELECT count(*), sum(n) INTO expected
    FROM (SELECT DISTINCT ON (slug) n FROM history ORDER BY slug, version DESC) latest;
    FOR turn IN 1..2 LOOP
        ASSERT (SELECT (count(*), sum(n)) = expected FROM posts), label;
    END LOOP;
END $$;

CALL add(1, 'b', 1);
CALL append_delta.optimize('posts');
CALL add(30, 'c', 100);
CALL compare('a newer batch');

SET append_delta.final = off;
DO $$ BEGIN ASSERT (SELECT count(*) FROM posts) = (SELECT count(*) FROM history), 'stored rows'; END $$;
RESET append_delta.final;
CALL compare('after those');

CALL add(7, 'a', 10000);
CALL compare('an older batch');

BEGIN;
CALL add(11, 'd', 1000000);
CALL compare('a batch of its own transaction');
ROLLBACK;
CALL compare('after its rollback');

DELETE FROM posts WHERE n = 100;
DELETE FROM history WHERE slug IN (SELECT slug FROM history WHERE n = 100);
CALL compare('a delete');
CALL add(20000, 'e', 5);
CALL compare('rows in the tail');
