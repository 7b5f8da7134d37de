-- Percentiles by selection, first values, and sums of a column plus constants give heap's answers.
\ir include/agg.sql
SELECT no_plan();
SELECT setseed(coalesce(nullif(current_setting('test.seed', true), '')::int, 1) % 1000 / 1000.0) \gset

-- Half of the rows are in one group of "skewed", which has more values than 64 kB lets be collected.
CREATE TABLE model USING heap AS
SELECT id, id / 15000 AS part, CASE WHEN id % 2 = 0 THEN 0 ELSE id % 83 END AS skewed, id % 9001 AS spread,
       nullif((random() * 6)::int2, 3::int2) AS small, (random() ^ 6 * 2e9)::int AS large,
       CASE id WHEN 7 THEN 9223372036854775807 WHEN 8 THEN -9223372036854775807 - 1
               ELSE (random() * 1e6)::int8 END AS outliers,
       CASE WHEN random() < 0.05 THEN (ARRAY['NaN', '-NaN', 'Infinity', '-Infinity', NULL])[1 + id % 5]::float8
            WHEN random() < 0.6 THEN 0.1 ELSE (random() - 0.5) * 10 ^ (id % 30) END AS f8,
       (random() - 0.5)::float4 AS f4,
       CASE WHEN id % 999 = 0 THEN 'NaN' ELSE random() * 200 - 100 END::numeric(8, 2) AS price,
       timestamptz '2026-01-01' + id * 7919 % 45007 * interval '1 s' AS ts,
       CASE WHEN id % 5 > 0 THEN 'é' || id END AS word
FROM generate_series(0, 44999) id;
CREATE TABLE ours USING append_delta WITH (segment_rows = 6000, auto_maintenance = off) AS TABLE model;
ANALYZE model, ours;

CREATE TABLE queries USING heap AS
SELECT format('SELECT percentile_disc(ARRAY[0, 0.01, 0.5, 0.50001, 0.97, 1]) WITHIN GROUP (ORDER BY %s),
                      percentile_disc(0.3) WITHIN GROUP (ORDER BY %1$s DESC) %s FROM @ %s', input,
              CASE WHEN input <> 'ts' THEN format(', percentile_cont(0.37) WITHIN GROUP (ORDER BY %s)', input) END,
              clause) AS query
FROM unnest('{small,large,outliers,f8,f4,price,ts}'::text[]) input, unnest('{"",GROUP BY skewed}'::text[]) clause
UNION ALL
SELECT unnest(ARRAY[
    'SELECT spread, percentile_cont(0.5) WITHIN GROUP (ORDER BY large), count(DISTINCT small) FROM @ GROUP BY 1',
    'SELECT part, percentile_disc(0.5) WITHIN GROUP (ORDER BY large) FILTER (WHERE part <> 1), sum(large)
     FROM @ GROUP BY ROLLUP (part)',
    'SELECT CASE WHEN id % 4 > 0 THEN id % 3 ELSE id END, percentile_disc(0.5) WITHIN GROUP (ORDER BY large)
     FROM @ GROUP BY 1 HAVING percentile_disc(0.9) WITHIN GROUP (ORDER BY large) > 1e9',
    format('SELECT percentile_cont(%L::float8[]) WITHIN GROUP (ORDER BY large) FROM @',
           ARRAY(SELECT n / 1000.0 FROM generate_series(1000, 0, -1) n)),
    'SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY -0::float8 * part) FROM @',
    'SELECT p, (SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY f4) FROM @ WHERE part <> p) FROM generate_series(0, 2) p',

    -- Each order leaves no ties.
    'SELECT spread, (array_agg(word ORDER BY ts))[1], (array_agg(price ORDER BY ts))[1],
            (array_agg(word ORDER BY ts DESC))[1], max(word) FROM @ GROUP BY 1',
    'SELECT (array_agg(id ORDER BY small DESC, word NULLS FIRST, id))[1], (array_agg(id ORDER BY small, word, id))[1],
            (array_agg(id ORDER BY small NULLS FIRST, word, id))[1], (array_agg(DISTINCT word ORDER BY word))[1] FROM @',
    'SELECT part, skewed, (array_agg(upper(word) ORDER BY ts DESC) FILTER (WHERE small = 1 AND part > 0))[1], min(word)
     FROM @ GROUP BY ROLLUP (1, 2)',
    'SELECT skewed FROM @ GROUP BY 1 HAVING (array_agg(small ORDER BY ts))[1] > 2
     ORDER BY (array_agg(large ORDER BY id))[1] + 1 LIMIT 5',
    'SELECT (array_agg(word ORDER BY ts))[1], rank() OVER (ORDER BY (array_agg(DISTINCT id ORDER BY id DESC))[1]),
            (array_agg(price ORDER BY ts) FILTER (WHERE id < 40))[1]
     FROM @ GROUP BY skewed HAVING (array_agg(word ORDER BY ts))[1] <> ''''',
    'SELECT unnest(ARRAY[1, (array_agg(id ORDER BY ts DESC))[1]]) FROM @ GROUP BY part',
    'SELECT (array_agg(word ORDER BY ts))[1] FROM @ WHERE id % 2 > 5',
    'SELECT (array_agg(1 / (id - 44000) ORDER BY id))[1] FROM @',
    'SELECT (array_agg(id ORDER BY id, 1 / (id - 44000)))[1] FROM @',
    'SELECT sum((SELECT (array_agg(large ORDER BY ts))[1] FROM @ t WHERE t.spread = n)) FROM generate_series(8999, 9002) n',

    'SELECT sum(small + 1), sum(2 + small), sum(small - 3), sum(4 - small), avg(small + 5), sum(small),
            sum(small + 5000000000), sum(id + 6::int8), sum(small + 1::int2), sum(DISTINCT small + 1) FROM @',
    'SELECT sum(small + 1), avg(small - 7), sum(id + 2::int8) FROM @',
    'SELECT skewed, sum(small + 9) FILTER (WHERE skewed > 3), avg(large + 1) FROM @ GROUP BY 1',
    'SELECT skewed, sum(small - 3) FROM @ GROUP BY 1 HAVING sum(small - 3) < 10 ORDER BY 2, 1 LIMIT 5',
    'SELECT sum(large + 1), sum(large + 2000000000), sum(large + 2) FROM @',
    'SELECT sum(small + 40000), sum(small + 32767::int2) FROM @',
    'SELECT sum(small + 2147483647) FROM @',
    'SELECT sum(outliers + 1), sum(outliers - 1) FROM @ WHERE id <> 7',
    'SELECT sum(outliers + 1), sum(outliers - 0) FROM @ WHERE id <> 7']);

CREATE TABLE answers USING heap AS SELECT query, outcome(query, 'model') AS expected FROM queries;
CREATE VIEW failures AS
SELECT left(query, 200) FROM answers WHERE agg_node(query, 'ours') IS NULL OR outcome(query, 'ours') <> expected;

SET max_parallel_workers_per_gather = 0;
SELECT is_empty('TABLE failures', 'in one process');
SET work_mem = '64kB';
SELECT is_empty('TABLE failures', 'with little memory');
SELECT cmp_ok((agg_node('SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY f8) FROM @', 'ours', true)
               ->> 'Disk Usage')::int, '>', 0, 'values that do not fit go to a file');
CALL use_workers(2);
SELECT is_empty('TABLE failures', 'in parallel');
RESET work_mem;
SELECT is_empty('TABLE failures', 'in parallel, in memory');
RESET ALL;

SELECT results_eq('SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), (array_agg(word ORDER BY id DESC))[1], sum(id + 1)
                   FROM ours', $$VALUES (22499.5::float8, 'é44999', 45000::int8 * 45001 / 2)$$, 'known answers');
SELECT unnest(ARRAY[is(agg_node(query, 'ours'), NULL, query), is(outcome(query, 'ours'), outcome(query, 'model'), 'by core')])
FROM unnest(ARRAY['SELECT (array_agg(id ORDER BY ts))[2] FROM @',
                  'SELECT (array_agg(id ORDER BY ts))[1], rank() OVER (ORDER BY array_agg(id ORDER BY ts)) FROM @',
                  'SELECT (array_agg(id ORDER BY ts))[1:1] FROM @',
                  'SELECT (array_agg(ARRAY[id] ORDER BY ts))[1] FROM @',
                  'SELECT (array_agg(id ORDER BY ts))[1], cardinality(array_agg(id ORDER BY ts)) FROM @']) query;
SELECT finish();
