-- UNION, INTERSECT and EXCEPT run as aggregations, and give heap's rows.
\ir include/operators.sql
SELECT no_plan();

CREATE TABLE queries USING heap AS
SELECT array_agg(format('SELECT %s FROM @ WHERE id %% 5 > 1 AND part < 3 %s SELECT %1$s FROM @ WHERE %3$s ORDER BY 1, 2',
                        columns, operation, filter)) AS queries
FROM unnest(ARRAY['UNION', 'INTERSECT', 'EXCEPT', 'INTERSECT ALL', 'EXCEPT ALL']) operation,
     (VALUES ('small, word', 'small > 1 OR id % 50 = 3'), ('hash, f8', 'id > 2000'), ('n, part', 'id < 0')) v (columns, filter)
WHERE operation <> 'EXCEPT ALL' OR columns = 'small, word';
SELECT agree_in('AppendDeltaAgg', queries) FROM queries;
SET enable_hashagg = off;
SELECT agree_in('AppendDeltaAgg', queries) FROM queries;
RESET enable_hashagg;

SELECT agree_in('AppendDeltaAgg', ARRAY[
    'SELECT price FROM @ EXCEPT SELECT price + 0.001 * part FROM @ WHERE id % 3 = 0 ORDER BY 1',
    'SELECT price, hash FROM @ EXCEPT ALL SELECT price, hash FROM @ WHERE id > 2000 ORDER BY 1, 2',
    'SELECT spread FROM @ EXCEPT (SELECT small FROM @ UNION SELECT part FROM model INTERSECT SELECT id FROM @) ORDER BY 1',
    'SELECT part, count(*) OVER (PARTITION BY word) FROM @ EXCEPT SELECT small, id FROM @ ORDER BY 1, 2',
    'SELECT id FROM @ a WHERE id IN (SELECT spread FROM @ INTERSECT SELECT id / 2 FROM @ WHERE small = 1) ORDER BY 1']);
SELECT ok(NOT plan_of('SELECT word FROM @ EXCEPT ALL SELECT hash FROM @') @? 'strict $.** ? (@."Node Type" == "SetOp")',
          'no node of core''s is left');
SELECT is(in_order('SELECT FROM @ INTERSECT SELECT FROM @', 'ours'), in_order('SELECT FROM @ LIMIT 1', 'model'),
          'rows without columns are all alike');

-- EXCEPT ALL shows the values of its left input. In an aggregation, workers would race to give theirs.
CALL use_workers(2);
SELECT ok(in_order(query, 'ours') = in_order(query, 'model')
          AND plan_of(query) @? 'strict $.** ? (@."Node Type" == "SetOp")', query)
FROM (VALUES ('price', 'price::numeric(8, 3)'), ('price + 0.0', 'price + 0.000'),
             ('small * interval ''1 day''', 'small * interval ''24 hours''')) v (kept, removed),
     format('SELECT %s FROM @ EXCEPT ALL SELECT %s FROM @ WHERE id < 500 ORDER BY 1', kept, removed) query;

-- PostgreSQL 18 does not run the right input if the left is empty, and may sort by further columns.
CALL use_workers(0);
SELECT is(in_order(query, 'ours'), in_order(query, 'model'), query)
FROM format('SELECT id FROM @ WHERE id %% 7 = 9 EXCEPT SELECT 1 / part FROM @') query;
SET enable_hashagg = off;
SELECT is(in_order(query, 'ours'), in_order(query, 'model'), query)
FROM unnest(ARRAY[
    'SELECT id FROM @ WHERE id % 7 = 9 EXCEPT SELECT 1 / part FROM @',
    '(SELECT small FROM @ ORDER BY small, id, word, n) EXCEPT (SELECT part FROM @ ORDER BY part, id)
     UNION ALL SELECT 1::int8']) query;

SELECT finish();
