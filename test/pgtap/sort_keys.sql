-- The external sort, as ordered scans use it, puts keys of every kind in the order that core does.
\ir include/scan.sql
SET client_min_messages = warning;
SELECT no_plan();

CREATE TYPE mood AS ENUM ('tense', 'calm', 'bright');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN label AS varchar(40);
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS has_icu \gset

-- Each column has NULLs and ties. Some have few distinct values, which are ranked, and some many.
CREATE TABLE mixed USING append_delta WITH (auto_maintenance = off, segment_rows = 8192) AS
SELECT i AS id, repeat('.', 130) AS ballast, v.*
FROM generate_series(1, 15000) i
CROSS JOIN LATERAL (SELECT nullif(abs(hashint4(i)) % 9000, i % 13 * 500) AS many,
                           nullif(abs(hashint4(-i)) % 12, 11) AS few) r
CROSS JOIN LATERAL (SELECT
    (few - 5)::int2 AS small,
    hashint8extended(many, 0) AS big,
    few % 2 = 0 AS flag,
    hashint4(many)::oid AS unsigned,
    ('{NaN, -0, 0, Infinity, -Infinity, -1.5}'::float4[] || (many / 7.0)::float4)[least(few + 1, 7)] AS single,
    ('{NaN, -0, 0, Infinity, -Infinity, 1e-320}'::float8[] || (-many / 7.0)::float8)[least(few + 1, 7)] AS double,
    round((many - 4000) / 7.0, few % 4) AS scaled,
    CASE few WHEN 0 THEN many * 1e14 ELSE many * -1e-9 END AS spread,
    CASE few WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' ELSE many * 1e30 END AS huge,
    (repeat('é', few * 7) || many) COLLATE "C" AS prefixed,
    (ARRAY['a', 'A', 'ä', 'B', 'b', '', 'ß', 'ss', 'Z'])[few] AS word,
    ((ARRAY['a', 'A', 'Ä', 'b'])[few % 4 + 1] || many)::label AS name,
    ((ARRAY['a', 'a ', E'a\t', 'ab', '', 'abcdefg', 'abcdefg  ', 'abcdefg h'])[few])::bpchar AS padded,
    decode(repeat('00', few) || repeat('ff', many % 9), 'hex') AS bytes,
    overlay(md5(many::text) PLACING repeat('0', few * 2) FROM 1)::uuid AS guid,
    make_interval(days => few, hours => many % 49) AS span,
    (enum_range(NULL::mood))[few % 4] AS mood,
    ARRAY[few, many] AS list,
    ROW(few % 3, many % 5)::pair AS pair,
    jsonb_build_array(few, many % 3 = 0) AS document) v;
SELECT make_twin('mixed') \g /dev/null

-- A LIMIT that the planner cannot see makes the scan sort all but its first rows at once.
CREATE FUNCTION ordered(keys text) RETURNS text LANGUAGE sql
RETURN format('SELECT id, ballast, word, scaled FROM @ ORDER BY %s, id LIMIT (SELECT 99999)', keys);

CREATE FUNCTION sorts_like_core(keys text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || on_table(ordered(keys), 'mixed') INTO plan;
    RETURN is((jsonb_path_query_first(plan, 'strict $.**."Order Method"') #>> '{}',
               answer(ordered(keys), 'mixed'))::text,
              ('top-N', answer(ordered(keys), 'mixed_twin'))::text, left(keys, 60));
END $$;

CREATE VIEW keys AS
SELECT quote_ident(attname) AS key, attnum FROM pg_attribute WHERE attrelid = 'mixed'::regclass AND attnum > 2;

SET work_mem = '64kB';
SET enable_sort = off;
SELECT sorts_like_core(key || direction)
FROM keys, LATERAL (VALUES (CASE attnum % 2 WHEN 0 THEN '' ELSE ' NULLS FIRST' END),
                           (CASE attnum % 2 WHEN 0 THEN ' DESC' ELSE ' DESC NULLS LAST' END)) d (direction);
SELECT sorts_like_core(keys) FROM (VALUES
    ('name USING ~>~'), ('padded USING ~<~'), ('name::bpchar DESC'), ('lower(name) DESC, -small'),
    ('flag DESC, mood NULLS FIRST, word DESC, padded, small DESC NULLS LAST, pair, span DESC, guid'),
    ('length(ballast), ballast DESC, ballast || word')) cases (keys);

-- Functions and subqueries may give values that are expanded, compressed or stored out of line.
CREATE TABLE toasted USING heap AS SELECT repeat('b', 5000) AS packed, string_agg(md5(n::text), '') AS apart
FROM generate_series(1, 100) n;
SELECT sorts_like_core(keys) FROM (VALUES
    ('array_append(list, small::int) DESC'), ('ROW(mood, word)'),
    ('coalesce(word, (SELECT packed FROM toasted))'), ('coalesce(word, (SELECT apart FROM toasted)) COLLATE "C"'))
    cases (keys);

\if :has_icu
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
SELECT sorts_like_core(format('%s COLLATE %I %s', key, name, direction))
FROM unnest('{word, name, padded}'::text[]) key, unnest('{und-x-icu, caseless}'::text[]) name,
     unnest('{ASC, DESC}'::text[]) direction;
\endif

-- Some rows are larger than a frame of a tape, and than a block of memory.
UPDATE mixed SET ballast = repeat(md5(id::text), id / 2) WHERE id % 1500 = 0;
SELECT make_twin('mixed') \g /dev/null
SELECT sorts_like_core('prefixed DESC');

-- Takes a cursor to both ends, beyond them and back, and returns how often it gave a wrong row.
CREATE FUNCTION wrong_steps(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    expected text[];
    walker refcursor;
    got record;
    place int := 0;
    step int;
    wrong int := 0;
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT id || md5(ballast) FROM (%s) q)', on_table(query, 'mixed_twin'))
    INTO expected;
    OPEN walker SCROLL FOR EXECUTE on_table(query, 'mixed');
    FOREACH step IN ARRAY '{1, -1, -1, 2, 99999, 1, -1, -1, 1, 1, -1, -99999, 1}'::int[] ||
                          ARRAY(SELECT hashint4(n) % 900 + 60 FROM generate_series(1, 400) n) LOOP
        FETCH RELATIVE step FROM walker INTO got;
        place := greatest(0, least(place + step, cardinality(expected) + 1));
        wrong := wrong + (got.id || md5(got.ballast) IS DISTINCT FROM expected[place])::int;
    END LOOP;
    CLOSE walker;
    RETURN wrong;
END $$;

CREATE FUNCTION spills(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || on_table(query, 'mixed') INTO plan;
    RETURN (plan #>> '{0, Plan, Temp Written Blocks}')::int > 0;
END $$;

SELECT ok(spills(ordered('big')), 'these sorts do not fit in memory');
SELECT is(wrong_steps(ordered('name DESC')), 0, 'a cursor scrolls through a sort on disk');
SET work_mem = '64MB';
SELECT ok(NOT spills(ordered('big')), 'and these do');
SELECT is(wrong_steps(ordered('name DESC')), 0, 'a cursor scrolls through a sort in memory');
SELECT sorts_like_core('mood DESC, scaled NULLS FIRST, prefixed DESC');
SELECT sorts_like_core(string_agg(format('id / %s %% 2 %s', n, CASE n % 3 WHEN 0 THEN 'DESC' END), ', '
                                  ORDER BY n DESC))
FROM generate_series(50, 2000, 50) n;

SELECT * FROM finish();
