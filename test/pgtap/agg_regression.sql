-- Correlations and regressions in AppendDeltaAgg give heap's answers.
\ir include/agg.sql
SELECT no_plan();

CREATE TABLE model USING heap AS
SELECT id, id / 5000 AS part, id % 7 AS small, id % 8009 AS many, nullif(id % 101, 5) AS x,
       CASE WHEN id % 13 > 0 AND id / 5000 <> 2 THEN id % 101 * 0.7::float8 + sin(id) END AS y,
       (id % 1000 / 8.0)::numeric(8, 3) AS price
FROM generate_series(0, 29999) id;
CREATE TABLE ours USING append_delta WITH (segment_rows = 8192, auto_maintenance = off) AS TABLE model;
ANALYZE model, ours;

CREATE TABLE names USING heap AS
SELECT proname AS name FROM pg_proc JOIN pg_aggregate ON aggfnoid = oid
WHERE aggkind = 'n' AND proargtypes = '701 701' AND pronamespace = 'pg_catalog'::regnamespace;
SELECT is(count(*), 12::int8, 'every aggregate of two floats') FROM names;

CREATE TABLE queries USING heap AS
SELECT format('SELECT count(*), round((%s(%s) %s * pi())::numeric, 3) FROM @ %s', name, arguments, filter,
              clause) AS query
FROM names,
     (VALUES ('y, x', '', ''), ('x, y', '', 'GROUP BY part'), ('y, x', '', 'WHERE id % 2 > 5'),
             ('price, y', 'FILTER (WHERE x > 30)', 'GROUP BY small'), ('x, 2', '', 'GROUP BY ROLLUP (small)'),
             ('x, NULL', '', '')) shapes (arguments, filter, clause)
UNION ALL
SELECT unnest(ARRAY[
    'SELECT regr_count(y, x), count(y), regr_count(y, id), regr_count(x, x), sum(x) FROM @ GROUP BY part',
    'SELECT regr_count(y, y) FROM @',
    'SELECT many, regr_count(x, small), round(regr_sxy(x, small) * pi() * 100) + 0 FROM @ GROUP BY many',
    'SELECT corr(y, 1 / x) FROM @ WHERE y IS NULL',
    'SELECT part FROM @ GROUP BY part HAVING corr(y, x) > 0.5',
    'SELECT part FROM @ GROUP BY part ORDER BY regr_count(y, x), part LIMIT 2',
    'SELECT p, (SELECT round(regr_slope(y, x * p)::numeric, 6) FROM @) FROM generate_series(0, 2) p']);

SET enable_sort = off;
SET max_parallel_workers_per_gather = 0;
SELECT agrees(query, 'ours', 'model', query) FROM queries;
SET work_mem = '64kB';
CALL use_workers(2);
SELECT agrees(query, 'ours', 'model', 'in parallel, with little memory: ' || query)
FROM queries;
RESET ALL;

SELECT results_eq('SELECT round(regr_slope(3 * x + 4, x)::numeric, 9), round(regr_intercept(3 * x + 4, x)::numeric, 9),
                          round(corr(-x, x)::numeric, 9) FROM ours',
                  'VALUES (3.0, 4.0, -1.0)', 'a line');

-- Each odd value comes first, in the middle and last in a group, in either argument.
CREATE TABLE odd_model USING heap AS
SELECT kind, place, id::float8 AS plain, CASE WHEN id = place THEN kind ELSE id * id END AS odd
FROM unnest('{NaN,Infinity,-Infinity,1e140,1e200,-0}'::float8[]) kind, generate_series(1, 3) place,
     generate_series(1, 3) id;
CREATE TABLE odd_ours USING append_delta AS TABLE odd_model;
SET jit = off;
SET enable_sort = off;
SET enable_hashagg = off;
SELECT agrees(query, 'odd_ours', 'odd_model', query)
FROM names, unnest('{"odd, plain","plain, odd"}'::text[]) arguments, (SELECT DISTINCT kind FROM odd_model) kinds,
     format('SELECT place, %s(%s)::float4 FROM @ WHERE kind = %L GROUP BY place', name, arguments, kind) query;
RESET ALL;

SELECT is(agg_node('SELECT corr(DISTINCT x, small) FROM @', 'ours'), NULL, 'distinct pairs are left to core');
SELECT finish();
