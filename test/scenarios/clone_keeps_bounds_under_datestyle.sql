-- A clone has its source's bounds, defaults and checks, whatever the caller's settings.
CREATE TABLE source (k timestamptz) PARTITION BY RANGE (k);
CREATE TABLE source_1 PARTITION OF source
FOR VALUES FROM ('2026-01-01 00:00+00') TO ('2026-02-01 00:00+00') USING append_delta;

SET DateStyle = 'SQL, DMY';
SET TimeZone = 'Asia/Kolkata';
SELECT append_delta.clone('source', 'twin');
RESET ALL;

DO $$
DECLARE
    wanted text := (SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'source_1');
    got text := (SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'twin_1');
BEGIN
    ASSERT got = wanted, format('the clone''s partition is %s', got);
END $$;

CREATE SCHEMA lib;
CREATE TYPE lib.mood AS ENUM ('tief', 'höher');
CREATE FUNCTION lib.half(float8) RETURNS float8 IMMUTABLE RETURN $1 / 2;
CREATE FUNCTION public.lower(text) RETURNS text IMMUTABLE RETURN 'captured';
CREATE TABLE rich (
    id int GENERATED ALWAYS AS IDENTITY (START 7),
    n serial,
    gone int,
    f float8 DEFAULT '0.1234567890123456'::float8 CHECK (f <> '0.30000000000000004'::float8),
    at timestamptz DEFAULT '2026-03-04 05:06+00' CHECK (at > '2001-02-03 04:05+00'),
    span interval DEFAULT '-1 day +2 hours',
    words text[] DEFAULT '{a\\b,NULL}',
    "größe" lib.mood DEFAULT 'höher',
    word text COLLATE "C" CHECK ((word = NULL) IS NULL),
    g float8 GENERATED ALWAYS AS (lib.half(f) + '1.0000000000000002'::float8) STORED,
    label text
) PARTITION BY RANGE (f, lower(word));
ALTER TABLE rich DROP gone;
CREATE SEQUENCE labels OWNED BY rich.label;
ALTER TABLE rich ALTER label SET DEFAULT 'Nr. ' || nextval('labels');
CREATE TABLE rich_low PARTITION OF rich
FOR VALUES FROM ('0.1000000000000001', 'ä') TO ('0.1999999999999999', 'a\b') PARTITION BY LIST (span);
CREATE TABLE rich_low_a PARTITION OF rich_low FOR VALUES IN ('-1 day +2 hours', NULL) USING append_delta;
CREATE TABLE rich_rest PARTITION OF rich (CONSTRAINT own CHECK (n > 0)) DEFAULT USING append_delta;
INSERT INTO rich (word) VALUES ('x');
ALTER TABLE rich ADD CONSTRAINT later CHECK (id > 6) NOT VALID;

-- The definitions in a partition tree, with the name of its root left out.
CREATE FUNCTION definitions(root regclass) RETURNS text[] LANGUAGE sql AS $$
SELECT array_agg(regexp_replace(concat_ws(' ', relname, pg_get_partkeydef(c.oid), pg_get_expr(relpartbound, c.oid),
    ARRAY(SELECT (attname, atttypid, atttypmod, attcollation, attnotnull, attgenerated, attidentity,
                  regexp_replace(pg_get_expr(adbin, adrelid), 'labels|\w+_label_seq', root || '_labels'))
          FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
          WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attname),
    ARRAY(SELECT (pg_get_constraintdef(oid), conislocal, coninhcount)
          FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c' ORDER BY conname)),
    '(?<!lib\.)' || root, '@', 'g') ORDER BY relname)
FROM pg_partition_tree(root) JOIN pg_class c ON c.oid = relid
$$;

CREATE PROCEDURE set_odd_settings() LANGUAGE sql AS $$
SET DateStyle = 'SQL, DMY';
SET TimeZone = 'Asia/Kolkata';
SET IntervalStyle = sql_standard;
SET extra_float_digits = -14;
SET array_nulls = off;
SET transform_null_equals = on;
SET standard_conforming_strings = off;
SET search_path = public, lib, pg_catalog;
$$;
CALL set_odd_settings();
SELECT append_delta.clone('rich', 'mood');
SELECT append_delta.clone('rich', 'mood', replace => true);
RESET ALL;

DO $$
BEGIN
    ASSERT definitions('mood') = definitions('rich'), definitions('mood')::text;
    DROP TABLE rich;
    INSERT INTO mood (word) VALUES ('y');
    ASSERT (SELECT (id, n, label, g) = (8, 2, 'Nr. 2', f / 2 + '1.0000000000000002') FROM mood WHERE word = 'y');
END $$;

-- Definitions that print alike under the caller's settings are still told apart.
CREATE TABLE loose (f float8 CHECK (f < '1.04'::float8)) USING append_delta;
CREATE TABLE tight (f float8 CHECK (f < '1.01'::float8)) USING append_delta;
INSERT INTO loose VALUES (1.02);
CREATE TABLE wide (f float8) PARTITION BY RANGE (f);
CREATE TABLE wide_1 PARTITION OF wide FOR VALUES FROM (0) TO (1.04) USING append_delta;
CREATE TABLE narrow (f float8) PARTITION BY RANGE (f);
CREATE TABLE narrow_1 PARTITION OF narrow FOR VALUES FROM (0) TO (1.01) USING append_delta;
CALL set_odd_settings();
DO $$
BEGIN
    PERFORM append_delta.clone('loose', 'tight', replace => true);
    ASSERT false, 'a row broke the target''s check';
EXCEPTION WHEN check_violation THEN
END $$;
DO $$
BEGIN
    PERFORM append_delta.clone('wide', 'narrow', replace => true);
    ASSERT false, 'partitions with other bounds were paired';
EXCEPTION WHEN datatype_mismatch THEN
END $$;
