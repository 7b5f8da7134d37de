-- amcheck and verify pass sound indexes, wherever the rows are and whatever became of them. Both
-- find a row that an index lacks, or has under another key.
CREATE EXTENSION amcheck;
CREATE EXTENSION bloom;
CREATE ROLE owner;
CREATE ROLE reader;
GRANT CREATE ON SCHEMA public TO owner;
ALTER ROLE owner SET gin_fuzzy_search_limit = 1;  -- makes no row count as missing

CREATE PROCEDURE check_all(stage text) LANGUAGE plpgsql AS $$
DECLARE
    btree regclass;
BEGIN
    FOR btree IN SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                 JOIN pg_am a ON a.oid = relam WHERE indrelid = 't'::regclass AND amname = 'btree'
    LOOP
        PERFORM bt_index_check(btree, heapallindexed => true);
        PERFORM bt_index_parent_check(btree, heapallindexed => true);
        IF current_setting('server_version_num')::int >= 170000 THEN
            PERFORM bt_index_check(btree, heapallindexed => true, checkunique => true);
        END IF;
    END LOOP;
    ASSERT NOT EXISTS (SELECT FROM append_delta.verify('t')),
        format('%s: %s', stage, (SELECT min(problem) FROM append_delta.verify('t')));
END $$;

SET ROLE owner;
CREATE FUNCTION shifted(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    ASSERT current_user = 'owner', format('an index expression runs as %s', current_user);
    RETURN n - 100;
END $$;
CREATE TABLE t (id int PRIMARY KEY, small int2, word text, label name, price numeric, x float4,
                tags int[], spot point)
USING append_delta WITH (cluster_by = small, auto_maintenance = off);
CREATE INDEX t_many ON t (small DESC, label, price) INCLUDE (x);
CREATE INDEX t_word ON t (word);
CREATE INDEX t_expression ON t (shifted(id), upper(word));
CREATE INDEX t_partial ON t (x) WHERE id % 2 = 0;
CREATE INDEX t_hash ON t USING hash (word);
CREATE INDEX t_hash_expression ON t USING hash (shifted(small));
CREATE INDEX t_gin ON t USING gin (tags);
CREATE INDEX t_gist ON t USING gist (spot);
CREATE INDEX t_spgist ON t USING spgist (spot);
CREATE INDEX t_bloom ON t USING bloom (word, id);
CREATE PROCEDURE load(low int, high int) SECURITY DEFINER LANGUAGE sql AS $$
    INSERT INTO t
    SELECT i, -(i % 7), CASE WHEN i % 500 = 0 THEN repeat('größe', 3000)
                             WHEN i % 9 > 0 THEN 'wört' || i % 50 END,
           'n' || i % 3, i / 8.0, -i, CASE i % 3 WHEN 0 THEN '{}' WHEN 1 THEN ARRAY[i % 5] END,
           CASE WHEN i % 4 > 0 THEN point(i, i % 11) END
    FROM generate_series(low, high) i
$$;
GRANT SELECT ON t TO reader;
RESET ROLE;

CALL check_all('empty');
CALL load(1, 2500);
CALL check_all('loaded');

BEGIN ISOLATION LEVEL REPEATABLE READ;
SET ROLE owner;
UPDATE t SET word = 'neu', x = x + 1 WHERE id % 10 = 1;
DELETE FROM t WHERE id % 10 = 2;
CALL append_delta.optimize('t');
RESET ROLE;
CALL check_all('moved, under an older snapshot');
COMMIT;
CALL check_all('moved');

BEGIN;
CALL load(3001, 3100);
ROLLBACK;
VACUUM t;
CALL load(3001, 3010);
CALL check_all('vacuumed');
VACUUM FULL t;
CALL check_all('rewritten');

-- A row that no index was told of.
UPDATE pg_index SET indisready = false WHERE indrelid = 't'::regclass;
CALL load(4000, 4000);
UPDATE pg_index SET indisready = true WHERE indrelid = 't'::regclass;

CREATE FUNCTION amcheck_finds(btree regclass) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM bt_index_check(btree, heapallindexed => true);
    RETURN false;
EXCEPTION WHEN data_corrupted THEN
    RETURN true;
END $$;

DO $$
BEGIN
    ASSERT amcheck_finds('t_pkey') AND amcheck_finds('t_partial');
    SET LOCAL ROLE reader;
    ASSERT ARRAY(SELECT problem FROM append_delta.verify('t') ORDER BY 1) =
           ARRAY(SELECT format('index "%s" lacks the row at %s', indexrelid::regclass, t.ctid)
                 FROM pg_index, t WHERE indrelid = 't'::regclass AND id + 0 = 4000 ORDER BY 1);
END $$;

-- A role is told nothing of rows that a policy hides from it.
BEGIN;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SET ROLE reader;
DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM append_delta.verify('t')); END $$;
ROLLBACK;

REINDEX TABLE t;
CALL check_all('reindexed');

-- Rows that are indexed under other keys than they have.
CREATE OR REPLACE FUNCTION shifted(n int) RETURNS int IMMUTABLE LANGUAGE sql
AS 'SELECT CASE WHEN n IN (7, -3) THEN 0 ELSE n - 100 END';
\connect
DO $$
BEGIN
    ASSERT amcheck_finds('t_expression');
    ASSERT ARRAY(SELECT DISTINCT split_part(problem, '"', 2) FROM append_delta.verify('t') ORDER BY 1)
           = '{t_expression,t_hash_expression}';
    ASSERT (SELECT sum(coalesce(substring(problem FROM 'lacks (\d+) rows')::int, 1))
            FROM append_delta.verify('t')) = (SELECT 1 + count(*) FROM t WHERE small = -3);
END $$;
