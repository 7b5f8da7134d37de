-- No form of ALTER changes what the stored rows of a merge-mode table mean.
CREATE EXTENSION citext;
CREATE TYPE pair AS (a int, b int);
CREATE DOMAIN pairs AS pair[];
CREATE TABLE t (n int, key text, nested pairs, v int) USING append_delta
WITH (cluster_by = 'key, nested', merge_mode = 'replacing', version_column = 'v');
INSERT INTO t VALUES (1, 'A', '{"(1,1)"}', 1), (2, 'Ä', '{"(1,1)"}', 1), (3, 'a', '{"(1,1)"}', 1),
                     (4, 'a', '{"(1,2)"}', 1);

DO $$
DECLARE
    change text;
    method text;
BEGIN
    FOREACH change IN ARRAY ARRAY['ALTER key TYPE citext', 'ALTER key TYPE text COLLATE "C"',
                                  'ALTER key TYPE int USING 0', 'ALTER v TYPE oid',
                                  'ALTER n TYPE text', 'DROP key', 'DROP v, ADD v int']
    LOOP
        FOREACH method IN ARRAY ARRAY['%s', 'SET ACCESS METHOD append_delta, %s',
                                      '%s, SET ACCESS METHOD append_delta',
                                      'SET ACCESS METHOD heap, %s', 'SET UNLOGGED, %s',
                                      'SET (segment_rows = 2048), %s']
        LOOP
            BEGIN
                EXECUTE 'ALTER TABLE t ' || format(method, change);
                ASSERT false, 'accepted: ' || format(method, change);
            EXCEPTION WHEN feature_not_supported OR undefined_column THEN
                NULL;
            END;
        END LOOP;
    END LOOP;
    FOREACH change IN ARRAY ARRAY[
        'ALTER TYPE pair DROP ATTRIBUTE b', 'DROP DOMAIN pairs CASCADE',
        'ALTER TABLE t SET ACCESS METHOD append_delta, SET (cluster_by = key)',
        'ALTER TABLE t SET ACCESS METHOD append_delta, RESET (merge_mode, version_column)',
        'ALTER TABLE t SET ACCESS METHOD append_delta, ADD r float8 DEFAULT random()']
    LOOP
        BEGIN
            EXECUTE change;
            ASSERT false, 'accepted: ' || change;
        EXCEPTION WHEN feature_not_supported THEN
            NULL;
        END;
    END LOOP;
    ASSERT (SELECT count(*) FROM t) = 4;
END $$;

-- Nor one that reaches the table from a parent or a type.
CREATE TABLE parent (key text);
CREATE TABLE child (key text) USING append_delta WITH (cluster_by = key, merge_mode = replacing);
ALTER TABLE child INHERIT parent;
CREATE TYPE shape AS (key text);
CREATE TABLE typed OF shape USING append_delta WITH (cluster_by = key, merge_mode = replacing);
CREATE TABLE parts (n int, key text) PARTITION BY LIST (n)
WITH (cluster_by = 'n, key', merge_mode = replacing);
CREATE TABLE part PARTITION OF parts DEFAULT USING append_delta;
INSERT INTO child VALUES ('a'), ('A');
INSERT INTO typed VALUES ('a'), ('A');
INSERT INTO parts VALUES (1, 'a'), (1, 'A');

DO $$
DECLARE
    change text;
BEGIN
    FOREACH change IN ARRAY ARRAY[
        'ALTER TABLE parent ALTER key TYPE citext',
        'ALTER TABLE parent SET ACCESS METHOD append_delta, ALTER key TYPE citext',
        'ALTER TYPE shape ALTER ATTRIBUTE key TYPE citext CASCADE',
        'ALTER TYPE shape DROP ATTRIBUTE key CASCADE', 'ALTER TABLE parts ALTER key TYPE citext',
        'ALTER TABLE parts SET (cluster_by = n)', 'ALTER TABLE parts RESET (merge_mode)']
    LOOP
        BEGIN
            EXECUTE change;
            ASSERT false, 'accepted: ' || change;
        EXCEPTION WHEN feature_not_supported THEN
            NULL;
        END;
    END LOOP;
END $$;

-- An empty table may change, and so may a heap table on its way here.
TRUNCATE t;
ALTER TABLE t SET ACCESS METHOD append_delta, ALTER key TYPE citext;
ALTER TYPE pair DROP ATTRIBUTE b;
CREATE TABLE arriving AS SELECT unnest('{A,B,a}'::text[]) AS key;
ALTER TABLE arriving SET ACCESS METHOD append_delta, SET (cluster_by = key, merge_mode = replacing),
                     ALTER key TYPE citext;
DO $$ BEGIN ASSERT (SELECT count(*) FROM arriving) = 2; END $$;
