-- DISTINCT ON in AppendDeltaAgg gives heap's answers. Every order here ends in a unique column.
\ir include/agg.sql
SELECT no_plan();

CREATE TABLE model USING heap AS
SELECT id, id / 3000 AS part, nullif(id % 7, 3) AS small, (id::int8 * id) % 9001 AS spread,
       (ARRAY['ant', 'Bee', NULL, 'cat'])[1 + id % 11 % 4] AS word,
       CASE WHEN id % 5 > 0 THEN md5(id::text) END AS hash,
       (ARRAY['-0', '0', 'Infinity', 'NaN', NULL, '-1.5', '2'])[1 + id % 97 % 7]::float8 AS f8,
       (ARRAY['1.0', '1.00', '2.500', NULL])[1 + id % 13 % 4]::numeric AS n,
       (id % 1009 / 4.0)::numeric(8, 2) AS price, json_build_array(id) AS body,
       CASE WHEN id % 6000 = 5999 THEN repeat(md5(id::text), 9000) END AS long
FROM generate_series(0, 23999) id;
CREATE TABLE ours USING append_delta WITH (segment_rows = 5000, auto_maintenance = off) AS TABLE model;
DELETE FROM model WHERE id % 17 = 0;
DELETE FROM ours WHERE id % 17 = 0;
UPDATE model SET word = 'dog' WHERE id % 499 = 0;
UPDATE ours SET word = 'dog' WHERE id % 499 = 0;
CREATE TABLE labels USING heap AS SELECT n % 5 AS small, n AS label FROM generate_series(0, 7) n;
ANALYZE model, ours, labels;

CREATE TABLE queries USING heap AS
SELECT format('SELECT DISTINCT ON (%s) * FROM @ ORDER BY %1$s, %s', keys, criteria) AS query
FROM unnest(ARRAY['part', 'small, word', 'spread', 'n', 'f8', 'left(hash, 2)']) keys,
     unnest(ARRAY['id', 'id DESC', 'hash DESC, id', 'f8 NULLS FIRST, n DESC, id DESC',
                  'price DESC, word || hash USING ~<~, -id']) criteria
UNION ALL
SELECT unnest(ARRAY[
    'SELECT DISTINCT ON (part) part FROM @',
    'SELECT DISTINCT ON (part) hash FROM @ WHERE id % 2 > 5 ORDER BY part, id',
    'SELECT DISTINCT ON (word) upper(hash), id + small, (SELECT max(label) FROM labels l WHERE l.small = t.small)
     FROM @ t ORDER BY word DESC, spread, id',
    'SELECT DISTINCT ON (spread) spread, id, word FROM @ ORDER BY spread DESC, id DESC LIMIT 7 OFFSET 2',
    'SELECT DISTINCT ON (spread) spread, generate_series(5000, spread) FROM @ ORDER BY spread LIMIT 3',
    'SELECT DISTINCT ON (label) label, id FROM @ LEFT JOIN labels USING (small) ORDER BY label, price, id',
    'SELECT DISTINCT ON (part) id, label FROM @ JOIN labels USING (small) ORDER BY part, label DESC, id',
    'SELECT DISTINCT ON (part) id FROM @ ORDER BY part, 1 / spread, id',
    'SELECT * FROM (SELECT DISTINCT ON (part) * FROM @ ORDER BY part, id DESC) latest WHERE word = ''ant''',
    'SELECT p, (SELECT sum(id) FROM (SELECT DISTINCT ON (part) id FROM @ ORDER BY part, abs(id - p), id) near)
     FROM generate_series(0, 20000, 10000) p',

    -- Whichever row is chosen, all the columns are its own.
    'SELECT count(*) FROM (SELECT DISTINCT ON (spread) id, hash, small FROM @) chosen JOIN model USING (id)
     WHERE (chosen.hash, chosen.small) IS NOT DISTINCT FROM (model.hash, model.small)']);

SET max_parallel_workers_per_gather = 0;
SELECT agrees(query, 'ours', 'model', query) FROM queries;
SET work_mem = '64kB';
CALL use_workers(2);
SELECT agrees(query, 'ours', 'model', 'in parallel, with little memory: ' || query) FROM queries;
SELECT cmp_ok((agg_node('SELECT DISTINCT ON (spread) * FROM @ ORDER BY spread, id', 'ours', true)
               ->> 'Disk Usage')::int, '>', 0, 'rows that do not fit go to a file');
RESET ALL;

SELECT results_eq('SELECT DISTINCT ON (part) id FROM ours WHERE part < 3 ORDER BY part DESC, id DESC',
                  'VALUES (8999), (5999), (2999)', 'the last row of each part, in order');

CREATE SEQUENCE calls;
SELECT count(*) FROM (SELECT DISTINCT ON (part) nextval('calls') FROM ours) numbered \gset
SELECT is(currval('calls'), count(*), 'a volatile function is called for each row, as on heap') FROM model;
SELECT finish();
