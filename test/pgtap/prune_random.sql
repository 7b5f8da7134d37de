-- Pruning never changes an answer: random predicates and orders over many types give the same rows
-- with pruning on, with it off, and on heap.
\ir include/scan.sql
SET client_min_messages = warning;
SET timezone = 'America/New_York';
SELECT no_plan();
SELECT setseed(1.0 / (1 + coalesce(nullif(current_setting('test.seed', true), ''), '1')::int)) \g /dev/null

CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
ALTER TYPE mood ADD VALUE 'tense' BEFORE 'calm';
CREATE DOMAIN positive AS int CHECK (VALUE >= 0);
CREATE TYPE pair AS (a int, b text);

-- `value` makes a value from n, which drifts from 0 to about 1000 through the table. `odd` are the
-- type's edge cases, and `peers` the other types that it is compared with.
CREATE TABLE kind (name text, type text, value text, odd text[], peers text[]);
INSERT INTO kind VALUES
    ('i2', 'int2', 'n - 500', '{-32768,32767}', '{int4,int8,numeric,float8}'),
    ('i4', 'int4', 'n * 1000', '{-2147483648,2147483647}', '{int8,numeric,float8}'),
    ('i8', 'int8', '(n - 500) * 9007199254740993', '{-9223372036854775808,9223372036854775807}',
     '{numeric,float8}'),
    ('o', 'oid', 'n * 4000000::int8', '{0,4294967295}', '{}'),
    ('f4', 'float4', '(n - 500) / 10.0', '{NaN,Infinity,-Infinity,-0,0}', '{float8}'),
    ('f8', 'float8', '(n - 500) / 7.0', '{NaN,Infinity,-Infinity,-0,0}', '{float4}'),
    ('dec', 'numeric(12,2)', '(n - 500) / 4.0', '{NaN,0}', '{float8}'),
    ('num', 'numeric', 'round(n / 8.0, n % 4)', '{NaN,Infinity,-Infinity,1e40,1.0,1.00}', '{}'),
    ('b', 'bool', 'n > 500', '{t,f}', '{}'),
    ('d', 'date', 'date ''2026-01-01'' + n / 5', '{infinity,-infinity}', '{timestamp,timestamptz}'),
    ('ts', 'timestamp', 'timestamp ''2026-03-07 20:00'' + n * interval ''1 min''',
     '{infinity,-infinity}', '{date,timestamptz}'),
    ('tz', 'timestamptz', 'timestamptz ''2026-10-28'' + n * interval ''10 min''',
     '{infinity,-infinity}', '{date,timestamp}'),
    ('span', 'interval', 'n * interval ''1 hour''', '{1 mon,30 days,-1 year}', '{}'),
    ('t', 'text', 'chr(65 + n / 40 + n % 2 * 32) || n', '{"",é,_,%,"\\",€,😀}', '{name}'),
    ('tc', 'text COLLATE "C"', 'chr(65 + n / 40) || n', '{"",é,~}', '{}'),
    ('long', 'text', 'repeat(''é'', 27 + n / 200) || lpad(n::text, 4, ''0'') || repeat(''x'', n % 3 * 150)',
     '{""}', '{}'),
    ('v', 'varchar(10)', '''v'' || n / 100', '{""}', '{text}'),
    ('c', 'char(6)', 'lpad((n / 3)::text, 3, ''0'')', '{"","1  "}', '{}'),
    ('bytes', 'bytea', 'decode(repeat(''ff'', n / 15), ''hex'') || int4send(n)', '{"\\x","\\x00"}', '{}'),
    ('u', 'uuid', 'lpad(to_hex(n * 4), 3, ''0'') || repeat(''0'', 29)', '{}', '{}'),
    ('m', 'mood', '(enum_range(NULL::mood))[1 + n / 300]', '{tense}', '{}'),
    ('p', 'positive', 'n', '{0}', '{int8}'),
    ('ip', 'inet', 'inet ''10.0.0.0'' + n', '{::1,10.0.0.0/8}', '{}'),
    ('r', 'int4range', 'int4range(n, n + 5)', '{empty,"(,)"}', '{}'),
    ('j', 'jsonb', 'jsonb_build_object(''n'', n / 50)', '{null,1.0,1.00}', '{}'),
    ('two', 'pair', 'ROW(n / 50, NULL)', '{"(,)"}', '{}');

DO $$
BEGIN
    CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    INSERT INTO kind VALUES
        ('icu', 'text COLLATE "und-x-icu"', 'chr(65 + n / 40 + n % 2 * 32) || n', '{"",é,_}', '{}'),
        ('fold', 'text COLLATE folded', 'chr(65 + n / 40 + n % 2 * 32)', '{"",É}', '{}');
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- a server without ICU
END $$;

CREATE FUNCTION pick(choices anyarray) RETURNS anyelement LANGUAGE sql AS
'SELECT choices[1 + floor(random() * cardinality(choices))]';

CREATE FUNCTION plain(type text) RETURNS text LANGUAGE sql RETURN split_part(type, ' COLLATE', 1);

-- Each stretch of 1500 rows has, for each column, its own share of NULLs and of edge cases.
CREATE FUNCTION load(first int, last int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR start IN first..last BY 1500 LOOP
        EXECUTE format('INSERT INTO staged SELECT id, %s FROM (SELECT id, '
                       '(id / 24 + random() * 20)::int AS n FROM generate_series(%s, %s) id OFFSET 0) s',
            (SELECT string_agg(format('CASE WHEN random() < %s THEN NULL WHEN random() < %s '
                                      'THEN pick(%L::text[])::%s ELSE (%s)::%4$s END',
                                      pick('{0,0,0,0,0.01,1}'::float8[]),
                                      pick('{0,0,0,0,0,0,0,0.002}'::float8[]), odd, plain(type), value),
                               ', ' ORDER BY name) FROM kind),
            start, least(last, start + 1499));
    END LOOP;
END $$;

SELECT format('CREATE TABLE staged (id int, %s) USING heap', string_agg(name || ' ' || type, ', ' ORDER BY name))
FROM kind \gexec
SELECT load(1, 24300) \g /dev/null
CREATE TABLE mixed (LIKE staged) USING append_delta
WITH (segment_rows = 6144, bucket_size = '128kB', auto_maintenance = off,
      bloom_columns = 'i2, i8, f4, f8, num, d, t, c, u, m, span, j');
SELECT format('ALTER TABLE mixed SET (bloom_columns = %L)', 'i2, i8, f4, f8, num, d, t, c, u, m, span, j, fold')
FROM kind WHERE name = 'fold' \gexec
INSERT INTO mixed SELECT * FROM staged WHERE id <= 24000;
INSERT INTO mixed SELECT * FROM staged WHERE id > 24000;
DELETE FROM mixed WHERE id % 1000 = 7 AND id < 9000;
DELETE FROM staged WHERE id % 1000 = 7 AND id < 9000;
ALTER TABLE mixed ADD late int DEFAULT 7;
ALTER TABLE staged ADD late int DEFAULT 7;
INSERT INTO kind VALUES ('late', 'int4', '7', '{6,8}', '{int8}');
ALTER TABLE staged RENAME TO mixed_twin;
CREATE INDEX ON mixed_twin (id);
ANALYZE mixed, mixed_twin;

CREATE FUNCTION some_value(k kind) RETURNS text LANGUAGE plpgsql AS $$
DECLARE value text;
BEGIN
    IF random() < 0.15 THEN
        RETURN pick(k.odd || NULL::text);
    END IF;
    EXECUTE format('SELECT %I::text FROM mixed_twin WHERE id = %s', k.name, (random() * 24300)::int)
    INTO value;
    RETURN value;
END $$;

-- A constant, or something that is known only when the query runs.
CREATE FUNCTION operand(k kind, type text) RETURNS text LANGUAGE sql
RETURN format(pick(ARRAY['%L::%s::%s', '%L::%s::%s', '(SELECT %L::%s::%s)']), some_value(k),
              plain(k.type), type);

CREATE FUNCTION condition() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    k kind := (SELECT kind FROM kind ORDER BY random() LIMIT 1);
    type text := CASE WHEN random() < 0.3 THEN pick(k.peers) END;
    op text := pick('{=,=,<,<=,>,>=,<>}'::text[]);
    col text := k.name;
    choice float8 := random();
BEGIN
    type := coalesce(type, plain(k.type));
    IF type = 'name' OR (type = 'text' AND random() < 0.2) THEN
        col := col || pick(ARRAY[' COLLATE "C"', ' COLLATE "default"']);
    ELSIF k.name IN ('ts', 'tz') AND type = 'date' AND random() < 0.5 THEN
        col := col || '::date';
    END IF;
    RETURN CASE
        WHEN choice < 0.35 THEN format('%s %s %s', col, op, operand(k, type))
        WHEN choice < 0.45 THEN format('%s %s %s', operand(k, type), op, col)
        WHEN choice < 0.55 THEN format('%s BETWEEN SYMMETRIC %s AND %s', col, operand(k, type), operand(k, type))
        WHEN choice < 0.72 THEN format('%s %s %s (ARRAY[%s]::%s[])', col, op, pick('{ANY,ANY,ALL}'::text[]),
            (SELECT string_agg(operand(k, type), ', ') FROM generate_series(1, (random() * 4)::int)), type)
        WHEN choice < 0.78 THEN format('%s IS %s NULL', col, pick('{"",NOT}'::text[]))
        WHEN choice < 0.84 THEN format('(%s, id) %s (%s, %s)', col, op, operand(k, type), (random() * 24000)::int)
        WHEN k.name IN ('t', 'tc', 'long', 'v', 'icu') THEN
            format('%s %s %L', k.name, pick('{LIKE,LIKE,NOT LIKE,^@,~>=~}'::text[]),
                   left(some_value(k), (random() ^ 2 * 40)::int) || pick('{%,%,_%,%1,x}'::text[]))
        ELSE pick(ARRAY['b', 'NOT b', format('id %s %s', op, (random() * 24000)::int)])
    END;
END $$;

CREATE FUNCTION predicate(depth int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 OR random() < 0.3 THEN
        RETURN condition();
    END IF;
    RETURN format(pick(ARRAY['(%s) AND (%s)', '(%s) AND (%s)', '(%s) OR (%s)', '(%s) OR (%s)', 'NOT (%s)',
                             '(%s) IS NOT TRUE', '(%s) IS FALSE', '(%s) IS UNKNOWN']),
                  predicate(depth - 1), predicate(depth - 1));
END $$;

CREATE FUNCTION sort_key() RETURNS text LANGUAGE sql
RETURN (SELECT name FROM kind ORDER BY random() LIMIT 1) || pick('{""," DESC"}'::text[])
       || pick('{"",""," NULLS FIRST"," NULLS LAST"}'::text[]);

CREATE FUNCTION random_query() RETURNS text LANGUAGE sql
RETURN CASE WHEN random() < 0.75
            THEN format('SELECT count(*), sum(id) FROM @ WHERE %s', predicate(2))
            ELSE format('SELECT id, t FROM @ WHERE %s ORDER BY %s, %s, id LIMIT %s',
                        pick(ARRAY['true', predicate(1)]), sort_key(), sort_key(), pick('{1,10,300}'::int[]))
       END;

CREATE TABLE trial (query text, agrees bool, pruned bool);

CREATE PROCEDURE try_queries(rounds int) LANGUAGE plpgsql AS $$
DECLARE
    query text;
    expected text;
    unpruned text;
BEGIN
    TRUNCATE trial;
    FOR round IN 1..rounds * coalesce(nullif(current_setting('test.soak', true), ''), '1')::int LOOP
        query := random_query();
        expected := answer(query, 'mixed_twin');
        SET LOCAL append_delta.enable_pruning = off;
        unpruned := answer(query, 'mixed');
        SET LOCAL append_delta.enable_pruning = on;
        INSERT INTO trial VALUES (query, answer(query, 'mixed') = expected AND unpruned = expected,
                                  coalesce(rows_read(on_table(query, 'mixed')), 0) < 24000);
    END LOOP;
END $$;

CALL try_queries(500);
SELECT is_empty('SELECT query FROM trial WHERE NOT agrees', 'in arrival order, every answer is right');
SELECT cmp_ok(avg(pruned::int), '>', 0.4, 'and many of the queries pruned') FROM trial;

SELECT format('ALTER TABLE mixed SET (cluster_by = %L)', string_agg(name, ', '))
FROM (SELECT name FROM kind ORDER BY random() LIMIT 2) key \gexec
CALL append_delta.optimize('mixed');
CALL try_queries(250);
SELECT is_empty('SELECT query FROM trial WHERE NOT agrees', 'clustered, every answer is right');
SELECT cmp_ok(avg(pruned::int), '>', 0.15, 'and some of the queries pruned') FROM trial;

SELECT * FROM finish();
