-- Expressions in cluster_by and bloom_columns.
SELECT no_plan();
\ir include/scan.sql
SET client_min_messages = warning;

CREATE FUNCTION option_of(tab regclass, name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    value text := (SELECT option_value FROM pg_class, pg_options_to_table(reloptions)
                   WHERE oid = tab AND option_name = name);
BEGIN
    IF value LIKE '''%' THEN
        EXECUTE 'SELECT ' || value INTO value;
    END IF;
    RETURN value;
END $$;

CREATE TABLE visits (id int, "é, (x" text, doc jsonb) USING append_delta
    WITH (cluster_by = $$((doc->>'n')::int), (id)$$, segment_rows = 2048, auto_maintenance = off,
          bloom_columns = $$(doc->>'session'), lower("é, (x")$$);
SELECT is(option_of('visits', 'cluster_by'), $$(((doc ->> 'n'::text))::integer), id$$,
          'an expression is stored as an index would show it');
INSERT INTO visits
SELECT i, upper(md5(i::text)), jsonb_build_object('n', i * 7919 % 16384, 'session', md5('s' || i))
FROM generate_series(1, 16384) AS i;
INSERT INTO visits VALUES (0, NULL, '{"n": 5}'), (-1, '', NULL);
SELECT make_twin('visits');

CREATE TABLE lookups (query text) USING heap;
INSERT INTO lookups VALUES ($$SELECT id FROM @ WHERE doc->>'session' = md5('s77')$$),
                           ($$SELECT id FROM @ WHERE doc['session'] #>> '{}' IN (md5('s77'), 'x')$$),
                           ($$SELECT id FROM @ WHERE doc@>'{"session": "$$ || md5('s9') || $$"}'$$),
                           ($$SELECT id FROM @ WHERE lower("é, (x") = md5('99')$$);
SELECT reads('visits', 2050, query) FROM lookups;
CALL append_delta.optimize('visits');
SELECT reads('visits', 2048, query) FROM lookups;
SELECT reads('visits', 2048, $$SELECT sum(id) FROM @ WHERE (doc->>'n')::int BETWEEN 3000 AND 3100$$);
SELECT is(max_depth, 1, 'the table is clustered by it') FROM append_delta.clustering_info('visits');
SELECT matches(string_agg(line, ''), 'doc ->> ', 'and plotted') FROM append_delta.plot('visits') AS line;

CREATE TABLE quoted USING append_delta WITH (bloom_columns = $$((doc->>'n')::int)$$) AS
SELECT jsonb_build_object('n', i::text) AS doc FROM generate_series(1, 2000) AS i;
DELETE FROM quoted WHERE (doc->>'n')::int = 2000;
RESET append_delta.enable_agg;
SELECT is(ARRAY[sum((doc->>'n')::int), max((doc->>'n')::int)], '{1999000,1999}',
          'its zones give no deleted row to an aggregate') FROM quoted;

CREATE TEMP TABLE before USING heap AS SELECT * FROM append_delta.segments('visits');
ALTER TABLE visits RENAME doc TO "Doc";
ALTER TABLE visits RENAME "é, (x" TO lower;
SELECT is(option_of('visits', 'bloom_columns'), $$("Doc" ->> 'session'::text), (lower(lower))$$,
          'it follows a renamed column');
CALL append_delta.optimize('visits');
SELECT set_eq($$SELECT * FROM append_delta.segments('visits')$$, 'TABLE before', 'with no rewrite');
SELECT is(rows_read($$SELECT FROM visits WHERE lower(lower) = md5('99')$$), 2048, 'and still prunes');

SELECT format('CREATE TABLE pasted (LIKE visits) USING append_delta WITH (%s)',
              array_to_string(reloptions, ', '))
FROM pg_class WHERE relname = 'visits' \gexec
SELECT append_delta.clone('visits', 'cloned') \g /dev/null
SELECT is(option_of(tab, name), option_of('visits', name), format('%s has its %s', tab, name))
FROM unnest('{pasted,cloned}'::regclass[]) AS tab, unnest('{cluster_by,bloom_columns}'::text[]) AS name;

ALTER TABLE visits DROP COLUMN "Doc";
SELECT is(ARRAY[option_of('visits', 'cluster_by'), option_of('visits', 'bloom_columns')],
          '{id,(lower(lower))}', 'it goes with a dropped column');
SELECT throws_ok('ALTER TABLE visits ALTER lower TYPE int USING 1', '42883');

SELECT throws_ok(format('ALTER TABLE visits SET (cluster_by = %L)', value), code, NULL, value)
FROM (VALUES ('(id + random())', '42P17'), ('(1)', '42P17'), ('(nothing + 1)', '42703'),
             ('(sum(id))', '42803'), ('((SELECT id))', '0A000'), ('(id +)', '42601'), ('(id', '22023'),
             ('(id + 1), (id+1)', '42701'), ('(point(id, id))', '42804'), ('(ROW(id, 1))', '0A000'),
             ('(id = ''visits''::regclass::int)', '0A000'), ('(id) FROM t WHERE (true)', '42601'))
     AS refused (value, code);
SELECT throws_ok($$CREATE TABLE m (k int) USING append_delta
                   WITH (cluster_by = '(k + 1)', merge_mode = replacing)$$, '0A000');

-- A row for which it fails is stored and moved like any other, and fails only a query that asks.
CREATE TABLE mixed (id int, code text) USING append_delta
    WITH (cluster_by = '(code::int), (id / 10)', cluster_curve = hilbert, segment_rows = 1024,
          bloom_columns = '(code::int)', auto_maintenance = off);
INSERT INTO mixed SELECT i, CASE WHEN i % 1000 = 0 THEN 'x' ELSE (i % 97)::text END
FROM generate_series(1, 5000) AS i;
CALL append_delta.optimize('mixed');
ALTER TABLE mixed RESET (cluster_curve);
INSERT INTO mixed VALUES (0, 'y');
CALL append_delta.optimize('mixed');
SELECT is(count(*), 5001::bigint, 'rows that fail are kept') FROM mixed;
SELECT throws_ok('SELECT count(*) FROM mixed WHERE code::int = 500', '22P02');
DELETE FROM mixed WHERE code !~ '^\d';
SELECT cmp_ok(rows_read('SELECT FROM mixed WHERE code::int = 5'), '<=', 2048, 'the others are sorted');

-- Functions run as the owner, and are followed through renames and drops.
CREATE ROLE expression_owner;
CREATE ROLE expression_writer;
CREATE SCHEMA private AUTHORIZATION expression_owner;
GRANT CREATE ON SCHEMA public TO expression_owner;
SET ROLE expression_owner;
SET search_path = private, public;
CREATE FUNCTION shard(n int, day date) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    ASSERT current_user = 'expression_owner' OR n < 0;
    RETURN n % 8;
END $$;
SET DateStyle = 'SQL, DMY';
CREATE TABLE public.owned (n int) USING append_delta
    WITH (cluster_by = 'shard(n, ''02/03/2026'')', segment_rows = 1024, auto_maintenance = off);
RESET DateStyle;
RESET search_path;
GRANT INSERT, SELECT ON owned TO expression_writer;
SET ROLE expression_writer;
INSERT INTO owned SELECT -generate_series(1, 8192);
CREATE TEMP TABLE positive USING heap AS SELECT 8 * generate_series(1, 1024) AS n;
INSERT INTO owned TABLE positive;
RESET ROLE;
SELECT is(option_of('owned', 'cluster_by'), $$(private.shard(n, '2026-03-02'::date))$$,
          'names and constants are stored in full');
REVOKE USAGE ON SCHEMA private FROM expression_owner;
SELECT is(rows_read($$SELECT FROM owned WHERE private.shard(n, '2026-03-02') = 5$$), 0,
          'whoever inserts, it is computed as the owner');
DELETE FROM owned WHERE n > 0;
CALL append_delta.optimize('owned');
SELECT is(rows_read($$SELECT FROM owned WHERE private.shard(n, '2026-03-02') = -3$$), 1024,
          'a function prunes');
ALTER FUNCTION private.shard PARALLEL SAFE;
CALL use_workers(1);
SELECT is(count(*), 4096::bigint, 'in workers too') FROM owned WHERE private.shard(n, '2026-03-02') < -3;
CALL use_workers(0);
CREATE OR REPLACE FUNCTION private.shard(n int, day date) RETURNS int LANGUAGE plpgsql IMMUTABLE
AS 'BEGIN RETURN n % 4; END';
SELECT is(count(*), 2048::bigint, 'but not once it is replaced')
FROM owned WHERE private.shard(n, '2026-03-02') = -3;
ALTER FUNCTION private.shard RENAME TO "Part";
ALTER SCHEMA private RENAME TO hidden;
SELECT is(option_of('owned', 'cluster_by'), $$(hidden."Part"(n, '2026-03-02'::date))$$,
          'it follows a renamed function and schema');
SELECT throws_ok('DROP FUNCTION hidden."Part"', '2BP01');
DROP SCHEMA hidden CASCADE;
SELECT is(option_of('owned', 'cluster_by'), NULL, 'CASCADE takes the expression');
SELECT is(count(*), 8192::bigint, 'and leaves the table') FROM owned;
SET ROLE expression_owner;
SET check_function_bodies = off;
SET client_min_messages = error;
ALTER TABLE owned SET (cluster_by = '(public.missing(n) + forbidden.f(n)), n');
SET client_min_messages = warning;
RESET check_function_bodies;
RESET ROLE;
SELECT is(option_of('owned', 'cluster_by'), 'n', 'an ordinary role stores no unchecked expression');
DROP OWNED BY expression_owner, expression_writer;
DROP ROLE expression_owner, expression_writer;

-- A dump puts a table first if another function returns its rows.
SET check_function_bodies = off;
CREATE TABLE early (n int, doc jsonb) USING append_delta
    WITH (cluster_by = '(public.late(n))', bloom_columns = $$(doc ->> 'a'::text), (OPERATOR(public.!) n)$$,
          segment_rows = 1024, auto_maintenance = off);
RESET check_function_bodies;
INSERT INTO early VALUES (0);
CREATE FUNCTION late(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n % 4; END';
CREATE OPERATOR ! (FUNCTION = int4um, RIGHTARG = int);
INSERT INTO early SELECT generate_series(1, 4095);
CALL append_delta.optimize('early');
SELECT is(rows_read('SELECT FROM early WHERE late(n) = 1'), 1024, 'a function may be restored later');
CREATE FUNCTION late(n int, m int DEFAULT 0) RETURNS int RETURN 0;
SELECT is(count(*), 4096::bigint, 'a name that has become ambiguous keeps no one out') FROM early;
DROP FUNCTION late(int, int);

CREATE FUNCTION shifted(n int, m int DEFAULT 0) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT n + m';
CREATE TABLE shifts USING append_delta WITH (cluster_by = 'shifted(n)') AS
SELECT generate_series(1, 2000) AS n;
CREATE OR REPLACE FUNCTION shifted(n int, m int DEFAULT 5000) RETURNS int LANGUAGE sql IMMUTABLE
AS 'SELECT n + m';
SELECT is(count(*), 2000::bigint, 'a new default replaces a function too') FROM shifts WHERE shifted(n) > 5000;
CREATE FUNCTION day_of(timestamptz) RETURNS date LANGUAGE sql IMMUTABLE SET TimeZone = 'UTC'
AS 'SELECT $1::date';
CREATE TABLE evenings USING append_delta WITH (cluster_by = 'day_of(ts)') AS
SELECT timestamptz '2026-03-01 20:00+00' AS ts FROM generate_series(1, 2000);
ALTER FUNCTION day_of SET TimeZone = 'Asia/Tokyo';
SELECT is(count(*), 2000::bigint, 'and so does a new setting') FROM evenings WHERE day_of(ts) = '2026-03-02';
CREATE TYPE pair AS (x int, y int);
CREATE FUNCTION x_of(pairs pair[]) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT pairs[1].x';
CREATE TABLE paired USING append_delta WITH (cluster_by = 'x_of(pairs)') AS
SELECT ARRAY[(i, i)::pair] AS pairs FROM generate_series(1, 2000) i;
SELECT is(count(*), 0::bigint) FROM paired WHERE x_of(pairs) IS NULL;
ALTER TYPE pair DROP ATTRIBUTE x, ADD ATTRIBUTE x int;
SELECT is(count(*), 2000::bigint, 'a new field changes an expression') FROM paired WHERE x_of(pairs) IS NULL;

SET quote_all_identifiers = on;
SELECT throws_ok('DROP FUNCTION late', '2BP01');
ALTER TABLE early RENAME doc TO d;
RESET quote_all_identifiers;
SELECT is(option_of('early', 'bloom_columns'), $$(d ->> 'a'::text), (OPERATOR(public.!) n)$$,
          'quote_all_identifiers does not affect a rename');

CREATE FUNCTION loose(anyelement) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1';
CREATE FUNCTION many(VARIADIC int[]) RETURNS int IMMUTABLE RETURN 1;
SELECT throws_ok(format('ALTER TABLE early SET (cluster_by = %L)', value), '0A000', NULL, value)
FROM unnest('{loose(n),many(n)}'::text[]) AS value;

-- Reading a stored expression runs no user's code: this domain's check would divide by zero.
CREATE DOMAIN checked AS int CHECK (1 / VALUE > 0);
SET check_function_bodies = off;
ALTER TABLE early SET (cluster_by = $$(public.later(n, '{0}'))$$);
RESET check_function_bodies;
CREATE FUNCTION later(int, checked[]) RETURNS int IMMUTABLE RETURN 1;
SELECT throws_ok('INSERT INTO early SELECT generate_series(1, 2000)', '0A000');
DROP TABLE early;

CREATE TABLE parted (gone int, id int, note text) PARTITION BY RANGE (id)
    WITH (bloom_columns = '(upper(note))', segment_rows = 1024);
ALTER TABLE parted DROP gone;
CREATE TABLE parted_1 PARTITION OF parted DEFAULT;
ALTER TABLE parted RENAME note TO remark;
INSERT INTO parted SELECT i, md5(i::text) FROM generate_series(1, 8192) AS i;
SELECT is(rows_read($$SELECT FROM parted WHERE upper(remark) = upper(md5('5'))$$), 1024,
          'a partition takes it from its parent');

ALTER TABLE parted SET (bloom_columns = '(lower(added))'), ADD added text;
SELECT is(option_of('parted_1', 'bloom_columns'), '(lower(added))',
          'an expression may read a column that its statement adds');

CREATE DOMAIN word AS text;
CREATE FUNCTION initial(text) RETURNS text IMMUTABLE RETURN left($1, 1);
CREATE TABLE retyped (note text) USING append_delta WITH (cluster_by = '(initial(note))');
ALTER TABLE retyped ALTER note TYPE word;
CREATE FUNCTION initial(word) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE 'captured'; END$$;
SELECT lives_ok($$INSERT INTO retyped SELECT md5(i::text) FROM generate_series(1, 2000) i$$,
                'an overload for the new type of a column does not take the call');
SELECT is(option_of('retyped', 'cluster_by'), '(public.initial((note)::text))');

-- These changes rewrite no row and keep the order, but the expressions get other values.
CREATE TABLE hosts (name text COLLATE "C", net cidr) USING append_delta
    WITH (bloom_columns = 'lower(name), abbrev(net)', auto_maintenance = off);
INSERT INTO hosts SELECT 'É' || i, '10.1.0.0/16' FROM generate_series(1, 3000) AS i;
ALTER TABLE hosts ALTER name TYPE text, ALTER net TYPE inet;
SELECT make_twin('hosts');
SELECT like_heap('hosts', $$SELECT name FROM @ WHERE lower(name) = lower('É7')$$);
SELECT like_heap('hosts', $$SELECT count(*) FROM @ WHERE abbrev(net) = '10.1.0.0/16'$$);
SELECT is(rows_read($$SELECT FROM hosts WHERE lower(name) = 'x'$$), 3000, 'old zones are ignored');

-- A function that looks its result up runs queries while the waiting rows are being written.
CREATE TABLE codes USING append_delta AS SELECT i AS code, i % 7 AS kind FROM generate_series(0, 9) AS i;
CREATE FUNCTION kind_of(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN (SELECT max(kind) FROM public.codes WHERE code = $1 % 20); END';
CREATE TABLE coded (code int) USING append_delta WITH (bloom_columns = '(kind_of(code))');
CREATE FUNCTION load_coded() RETURNS boolean LANGUAGE sql AS 'INSERT INTO coded SELECT generate_series(1, 1000); SELECT false';
INSERT INTO codes SELECT i, 7 FROM generate_series(10, 20) AS i WHERE i < 20 OR load_coded();
SELECT is(count(*), 500::bigint, 'it finds the waiting rows of an outer INSERT') FROM coded WHERE kind_of(code) = 7;

CREATE TABLE heap_codes USING heap WITH (parallel_workers = 2) AS TABLE codes;
CREATE FUNCTION parallel_kind_of(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET max_parallel_workers_per_gather = 2
    AS 'BEGIN RETURN (SELECT max(kind) FROM public.heap_codes WHERE code = $1 % 20); END';
ALTER TABLE coded SET (bloom_columns = '(parallel_kind_of(code))');
SELECT lives_ok('INSERT INTO coded SELECT generate_series(1001, 2000)', 'its query may have a parallel plan');
SELECT is(count(*), 1::bigint, 'and its row is found') FROM coded WHERE code = 1010 AND parallel_kind_of(code) = 7;

-- Through a volatile function, it could change the table whose rows are being written or moved.
CREATE TABLE meddling (statement text) USING heap;
INSERT INTO meddling VALUES ('SELECT');
CREATE FUNCTION meddle() RETURNS void LANGUAGE plpgsql
    AS 'BEGIN EXECUTE (SELECT statement FROM public.meddling); END';
CREATE FUNCTION meddled_key(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN IF n = 7 THEN PERFORM public.meddle(); END IF; RETURN n; END';
CREATE TABLE meddled (n int) USING append_delta
    WITH (cluster_by = '(meddled_key(n))', segment_rows = 1024, auto_maintenance = off);
INSERT INTO meddled SELECT i * 7 % 2048 FROM generate_series(1, 2048) AS i;
CREATE FUNCTION refuses(meddles text, runs text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    UPDATE meddling SET statement = meddles;
    RETURN throws_ok(runs, '42P17', NULL, format('%s, during %s', meddles, runs));
END $$;
SELECT refuses(meddles, runs)
FROM unnest(ARRAY['INSERT INTO meddled VALUES (-1)', 'UPDATE meddled SET n = -n WHERE n = 9',
                  'WITH d AS (DELETE FROM meddled WHERE n = 9) SELECT', 'TRUNCATE meddled',
                  'ALTER TABLE meddled ADD m int', 'SELECT sum(n) FROM meddled', 'INSERT INTO codes VALUES (0)',
                  'SELECT FROM meddled WHERE n = 9 FOR UPDATE', 'DROP FUNCTION meddled_key CASCADE']) AS meddles,
     unnest(ARRAY['INSERT INTO meddled SELECT generate_series(1, 1500)', $$CALL append_delta.optimize('meddled')$$,
                  'CREATE INDEX meddled_n ON meddled (n); CLUSTER meddled USING meddled_n',
                  'ALTER TABLE meddled ALTER n TYPE int USING n + 0']) AS runs;
UPDATE meddling SET statement = 'SELECT';
CREATE OR REPLACE FUNCTION meddle() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CREATE FUNCTION public.meddled_key(n int, m int DEFAULT 0) RETURNS int RETURN 0;
    INSERT INTO public.meddled VALUES (-1);
EXCEPTION WHEN OTHERS THEN
END $$;
INSERT INTO meddled SELECT generate_series(1, 1500);
SELECT is(ARRAY[count(*), sum(n)], ARRAY[2048 + 1500, 2047 * 1024 + 1501 * 750]::bigint[],
          'no row comes or goes, even if it catches the error') FROM meddled;

-- Without CASCADE, a function may go only together with the tables that use it.
CREATE ROLE expression_author;
CREATE TABLE earlier (k int) USING append_delta;
CREATE TABLE outlasting (k int) USING append_delta;
CREATE FUNCTION first_of(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1;
CREATE FUNCTION second_of(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1;
ALTER TABLE earlier SET (cluster_by = '(first_of(k))');
ALTER TABLE outlasting SET (bloom_columns = '(first_of(k)), k, (second_of(k))');
ALTER TABLE earlier OWNER TO expression_author;
ALTER FUNCTION first_of OWNER TO expression_author;
ALTER FUNCTION second_of OWNER TO expression_author;
SELECT throws_ok('DROP OWNED BY expression_author', '2BP01');
DROP FUNCTION second_of CASCADE;
SELECT throws_ok('DROP OWNED BY expression_author', '2BP01');
ALTER TABLE outlasting RESET (bloom_columns);
SELECT lives_ok('DROP OWNED BY expression_author');
DROP ROLE expression_author;

CREATE FUNCTION first_of(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1;
CREATE FUNCTION second_of(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1;
ALTER TABLE outlasting SET (bloom_columns = '(first_of(k)), k, (second_of(k))');
DROP FUNCTION first_of, second_of CASCADE;
SELECT is(reloptions, '{bloom_columns=k}', 'one statement drops several')
FROM pg_class WHERE oid = 'outlasting'::regclass;

SELECT * FROM finish();
