-- AppendDeltaAgg gives core's values, spellings, display scales and errors.
\ir include/agg.sql
SELECT no_plan();
SET max_parallel_workers_per_gather = 0;

-- Every edge value appears in its own stretch of rows, and so in a group of its own and with others.
CREATE TABLE model USING heap AS
SELECT id, id / 500 AS part,
       (ARRAY[0, 1, -1, 32767, -32768, NULL])[1 + id / 500 % 6]::int2 AS i2,
       (ARRAY[2147483647, -2147483648, 5, NULL, id])[1 + id / 700 % 5]::int4 AS i4,
       (ARRAY[9223372036854775807, -9223372036854775808, id, NULL])[1 + id / 900 % 4]::int8 AS i8,
       (ARRAY['-0', '0', '1.5', 'Infinity', '-Infinity', 'NaN', NULL, '-2'])[1 + id / 300 % 8]::float8 AS f8,
       (id / 7.0)::float4 AS f4, sqrt(id) AS root,
       (ARRAY['1.0', '1.00', '1', '-0.5', '123456789012345678.5', '0.000000000000000001', '1e40', 'NaN',
              'Infinity', '-Infinity', NULL, '999999999999999999'])[1 + id / 450 % 12]::numeric AS n,
       (id % 1000 / 8.0)::numeric(10, 3) AS fixed, (id % 50)::numeric::money AS cash,
       (ARRAY['a ', 'a', 'B'])[1 + id % 3]::bpchar AS padded,
       (ARRAY['24 hours', '1 day', '1 mon', '30 days', NULL])[1 + id % 5]::interval AS span,
       repeat(md5((id % 7)::text), 1 + id % 7 * 100) AS long, id % 3 = 0 AS flag,
       time '10:00' + id * interval '1 second' AS clock, (4294967295 - id % 3)::oid AS object
FROM generate_series(0, 5999) id;
CREATE TABLE edges USING append_delta WITH (segment_rows = 1024, auto_maintenance = off) AS TABLE model;
ANALYZE model, edges;

-- Both tables are hashed in the order of their rows, so even float sums must be the same.
SET enable_sort = off;
SELECT agrees(format('SELECT %s(%s), count(*) FROM @ %s', name, input, clause), 'edges', 'model',
              format('%s(%s) %s', name, input, clause))
FROM unnest('{count,sum,avg,min,max,var_samp,var_pop,stddev_samp,stddev_pop}'::text[]) name,
     unnest('{i2,i4,i8,f4,f8,root,n,fixed}'::text[]) input,
     unnest('{"",GROUP BY part,GROUP BY id % 700,WHERE id = 1,WHERE id < 0}'::text[]) clause;

SELECT agrees(query, 'edges', 'model', query) FROM unnest(ARRAY[
    'SELECT sum(span), avg(span), min(span), max(span), sum(cash), max(cash) FROM @ GROUP BY part',
    'SELECT min(padded), max(padded), min(long), max(long), min(clock), max(object) FROM @ GROUP BY flag',
    'SELECT bool_and(flag), bool_or(flag), every(id >= 0), bit_and(i4), bit_or(i2) FROM @ GROUP BY part',
    'SELECT max(ARRAY[i2, part]) FROM @ GROUP BY flag',
    'SELECT sum(CASE WHEN part = 3 THEN fixed ELSE 0 END), avg(coalesce(fixed * i2, 1)) FROM @ GROUP BY part',
    'SELECT n, count(*) FROM @ GROUP BY n',
    'SELECT n, part, count(*) FROM @ GROUP BY n, part',
    'SELECT f8, part, count(*) FROM @ GROUP BY f8, part',
    'SELECT padded, span, count(*) FROM @ GROUP BY padded, span',
    'SELECT long, count(DISTINCT long), count(DISTINCT f8), count(DISTINCT n) FROM @ GROUP BY long',
    'SELECT CASE WHEN flag THEN object ELSE 4294967294 END, count(*) FROM @ GROUP BY 1',
    'SELECT sum(last::int) FROM (SELECT max(object) AS last FROM @ GROUP BY part) parts',
    'SELECT part FROM @ GROUP BY part HAVING count(*) > hashint4(3)', -- negative, with high bits of 0
    'SELECT id / 150, sum(DISTINCT n), sum(DISTINCT f8), avg(DISTINCT n) FROM @ GROUP BY 1',
    'SELECT id % 5, sum(DISTINCT span) FROM @ GROUP BY 1',
    'SELECT DISTINCT i8, i2 FROM @',
    'SELECT count(*) FROM @ WHERE id < 0 GROUP BY part',
    'SELECT 1 FROM @ HAVING count(*) = 6000',
    'SELECT part FROM @ GROUP BY part HAVING max(id) > (SELECT count(*) FROM model m WHERE m.id < part * 600)',
    'SELECT part + 1, rank() OVER (ORDER BY sum(id) DESC) FROM @ GROUP BY part ORDER BY count(*), 1 LIMIT 2',
    'SELECT id % 100, max(i2) FROM @ GROUP BY 1 ORDER BY count(i4) FETCH FIRST 3 ROWS WITH TIES',
    'SELECT id, sum(i8) FROM @ GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 DESC LIMIT 3',
    'SELECT id + 9007199254740992 FROM @ GROUP BY 1 ORDER BY 1 DESC LIMIT 1',
    'SELECT id, max(f8) FROM @ GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 DESC LIMIT 3',
    'SELECT id, sum(n) FROM @ GROUP BY 1 ORDER BY 2, 1 DESC LIMIT 3',
    'SELECT id / 7, round(avg(root)::numeric) FROM @ GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3',
    'SELECT id / 2, round(sum(fixed), 1) FROM @ GROUP BY 1 ORDER BY 2, 1 DESC LIMIT 9',
    'SELECT count(*), sum(rows) FROM (SELECT count(*) AS rows FROM @ GROUP BY id / 3) q GROUP BY rows',
    'SELECT sum(1000 / i2) FILTER (WHERE i2 <> 0), sum(CASE WHEN i4 < 9 THEN i4 + 1 END) FROM @']) query;

SELECT agrees(format('SELECT id / 2 FROM @ GROUP BY 1 HAVING %s %s %s', value, test, bound), 'edges', 'model',
              format('HAVING %s %s %s', value, test, bound))
FROM (VALUES ('count(i2)', '2'), ('sum(i4)', '10'), ('sum(i8)', '4001'), ('sum(i8)', '4001.0000000000000001'),
             ('avg(fixed)', '0.0625'), ('max(f8)', '1.5'), ('sum(n)', '2')) bounds (value, bound),
     unnest('{<,<=,=,<>,>=,>}'::text[]) test;

SELECT unnest(ARRAY[is(outcome(query, 'edges'), 'error ' || state, query),
                    is(outcome(query, 'model'), 'error ' || state, 'and on heap')])
FROM (VALUES ('SELECT sum(1000 / i2) FROM @', '22012'),
             ('SELECT count(*) FROM @ GROUP BY i4 + 1', '22003'),
             ('SELECT sum(root * 1e305) FROM @', '22003'),
             ('SELECT sum(f4 * 1e35::float4) FROM @ GROUP BY flag', '22003'),
             ('SELECT avg(root * 1e200) FROM @', '22003'),
             ('SELECT stddev(root * 1e200) FROM @ GROUP BY flag', '22003'),
             ('SELECT sum(cash * 1000000000000000) FROM @', '22003')) errors (query, state);

-- Numerics whose sums or squares lie beyond what the type can hold.
CREATE TABLE outsize_model USING heap AS
SELECT 1 AS part, n * 1e-500 - (n = 4)::int * 1e-16383 AS value FROM unnest('{0,3,-3,4,-4}'::int[]) n
UNION ALL SELECT 2, 9e131071 + n FROM generate_series(1, 3) n
UNION ALL SELECT 3, unnest('{9e131071,9e131071,-9e131071,-9e131071,2.5}'::numeric[])
UNION ALL SELECT 4, unnest('{1e-9000,Infinity}'::numeric[]);
CREATE TABLE outsize USING append_delta AS TABLE outsize_model;
SELECT agrees(query, 'outsize', 'outsize_model', query) FROM unnest(ARRAY[
    'SELECT variance(value), stddev_pop(value) FROM @ WHERE part <> 3 GROUP BY part',
    'SELECT avg(value) FROM @ GROUP BY part',
    'SELECT sum(value) FROM @ WHERE part <> 2 GROUP BY part']) query;

SELECT agrees('SELECT bit_or(i4::bit(32)), bit_xor(i2) FROM @ GROUP BY part', 'edges', 'model', 'bit strings');
BEGIN;
CREATE ROLE agg_values_reader;
GRANT SELECT ON edges TO agg_values_reader;
REVOKE EXECUTE ON FUNCTION sum(int) FROM PUBLIC;
SELECT throws_ok('SET LOCAL ROLE agg_values_reader; SELECT sum(id) FROM edges', '42501',
                 'permission denied for aggregate sum', 'an aggregate needs EXECUTE');
DROP OWNED BY agg_values_reader;
DROP ROLE agg_values_reader;
COMMIT;

-- Columns that a primary key determines need no equality of their own.
CREATE TABLE keyed (id int PRIMARY KEY, body json, note text) USING append_delta;
INSERT INTO keyed SELECT id, json_build_array(id), nullif(id % 3, 0) FROM generate_series(1, 3000) id;
CREATE TABLE keyed_model (LIKE keyed INCLUDING INDEXES) USING heap;
INSERT INTO keyed_model TABLE keyed;
SELECT agrees('SELECT id, body, note, count(*) FROM @ GROUP BY id', 'keyed', 'keyed_model',
              'columns that depend on the key');

-- What the node does not know stays with core.
CREATE AGGREGATE sum(text) (sfunc = textcat, stype = text);
SELECT unnest(ARRAY[is(agg_node(query, 'edges'), NULL, query),
                    is(outcome(query, 'edges'), outcome(query, 'model'), 'by core')])
FROM unnest(ARRAY['SELECT length(sum(padded::text)) FROM @',
                  'SELECT string_agg(part::text, '''' ORDER BY id) FROM @ WHERE id % 999 = 0',
                  'SELECT count(random()) FROM @',
                  'SELECT range_intersect_agg(int4range(-id, 5)) FROM @',
                  'SELECT DISTINCT ON (part) part, id, random() < 2 FROM @ ORDER BY part, id, 3']) query;

SELECT getdatabaseencoding() = 'UTF8' AND EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS has_icu \gset
\if :has_icu
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
SELECT agrees('SELECT (CASE WHEN flag THEN upper(long) ELSE long END) COLLATE caseless, count(*), '
              'min(padded::text COLLATE caseless) FROM @ GROUP BY 1',
              'edges', 'model', 'a nondeterministic collation');
SELECT agrees('SELECT count(DISTINCT CASE WHEN flag THEN (ARRAY[''é'', ''É''])[1 + id % 2] '
              'ELSE NULL::text COLLATE caseless END) FROM @',
              'edges', 'model', 'which a CASE takes from its ELSE');
\endif
SELECT finish();
