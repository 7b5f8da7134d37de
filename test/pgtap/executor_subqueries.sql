-- Subqueries become joins, and still give core's rows and core's errors.
\ir include/executor.sql
SELECT no_plan();

\set outer '''Left|Right'''
SELECT agrees(:outer, 'SELECT id, (SELECT count(*) FROM sale WHERE shop = s.shop) FROM shop s');
SELECT agrees(:outer, 'SELECT id FROM shop s WHERE (SELECT count(*) FROM sale WHERE shop = s.shop) = 0');
SELECT agrees(:outer, 'SELECT id, (SELECT count(*) + 1 FROM nothing WHERE shop = s.shop) FROM shop s');
SELECT agrees(:outer, 'SELECT id, (SELECT coalesce(sum(amount), -1) FROM sale WHERE shop = s.shop) FROM shop s');
SELECT agrees(:outer, 'SELECT id, (SELECT count(*) FROM sale WHERE shop = s.shop HAVING count(*) < 57) FROM shop s');
SELECT agrees('(Left|Right) Single', 'SELECT id, (SELECT count(*) FROM sale WHERE shop = s.shop GROUP BY amount / 100) FROM shop s');
SELECT agrees('Inner', 'SELECT id FROM sale s WHERE amount > (SELECT avg(amount) FROM sale WHERE shop = s.shop)');
SELECT agrees('Inner, (Left|Right)', 'SELECT id, (SELECT count(*) FROM sale WHERE shop = s.shop AND amount > s.size) FROM shop s');
SELECT agrees('Inner, Inner', $$
    SELECT id FROM shop s WHERE size < (
        SELECT max(amount) FROM sale a WHERE shop = s.shop AND id > (SELECT avg(id) FROM sale WHERE code = a.code))$$);

SELECT agrees('(Right )?Mark', 'SELECT id FROM shop s WHERE size = 1 OR EXISTS (SELECT FROM sale WHERE shop = s.shop AND id < 30)');
SELECT agrees('(Right )?Mark', 'SELECT sum(100 / size) FILTER (WHERE EXISTS (SELECT FROM sale WHERE shop = s.shop AND amount < s.size)) FROM shop s');
SELECT agrees('(Right )?Anti', 'SELECT id FROM shop s WHERE size NOT IN (SELECT nullif(amount, 9) FROM sale WHERE shop = s.shop AND id < 200)');
SELECT agrees('(Right )?Anti', 'SELECT id FROM shop s WHERE size <= ALL (SELECT nullif(amount, 9) FROM sale WHERE shop = s.shop AND id < 200)');
SELECT agrees(:outer, 'SELECT s.id, l.* FROM shop s, LATERAL (SELECT count(*), max(code) FROM sale WHERE shop = s.shop) l');
SELECT agrees(:outer, 'SELECT s.id, l.* FROM shop s LEFT JOIN LATERAL (SELECT count(*) FROM sale WHERE shop = s.shop) l ON count < 57');

-- A join does not lose its key because the subquery is correlated on that.
SELECT unnest(ARRAY[agrees('Inner, Inner, (Left|Right)', query),
                    ok((SELECT bool_and(node ? 'Hash Cond') FROM nodes(query) node WHERE node ? 'Join Type'), 'with keys')])
FROM unnest(ARRAY['shop', 'code']) key,
     format('SELECT id, (SELECT count(*) FROM sale a JOIN shop b USING (%1$s) JOIN shop c USING (%1$s) '
            'WHERE %1$s = s.%1$s AND c.size > 1) FROM shop s', key) query;

-- An order does not keep a subquery from becoming a join.
CREATE TABLE ours.ordered USING append_delta WITH (cluster_by = id) AS TABLE sale;
CREATE TABLE twin.ordered AS TABLE sale;
CALL append_delta.optimize('ours.ordered');
SELECT agrees('Left|Right|Inner', format(query, '(SELECT count(*) FROM shop WHERE id = o.id)'))
FROM unnest(ARRAY['SELECT id, %s FROM ordered o ORDER BY id',
                  'SELECT id, count(*) FROM ordered o WHERE amount > %s GROUP BY id',
                  'SELECT id, %s FROM ordered o GROUP BY id ORDER BY id',
                  'SELECT %s, rank() OVER (PARTITION BY shop ORDER BY amount) FROM ordered o']) query;
SELECT agrees('Inner', 'SELECT id FROM ordered o WHERE id = (SELECT max(id) FROM ordered WHERE shop = o.shop)');

-- A column that is declared NOT NULL is NULL above an anti join.
CALL in_both('ALTER TABLE shop ALTER id SET NOT NULL');
SELECT agrees('[^S]*', $$
    SELECT a.id, (SELECT count(*) FROM sale WHERE shop = a.shop AND amount > coalesce(b.id, 3))
    FROM (SELECT id, id AS shop FROM shop) a LEFT JOIN shop b ON a.id = b.shop WHERE b.shop IS NULL$$);

-- And in rows that the constraint was not checked for.
CREATE TABLE ours.history (shop int NOT NULL, size int) USING append_delta
WITH (merge_mode = replacing, cluster_by = shop, auto_maintenance = off);
CREATE TABLE twin.history AS SELECT shop, size FROM unnest('{NULL,3}'::int[]) size, generate_series(1, 40) shop;
INSERT INTO ours.history SELECT * FROM twin.history ORDER BY size NULLS FIRST;
ALTER TABLE ours.history ALTER size SET NOT NULL;
SET append_delta.final = off;
SELECT agrees('Inner, (Left|Right)', $$
    SELECT shop, (SELECT count(*) FROM sale WHERE shop = h.shop AND amount > coalesce(h.size, 0)) FROM history h$$);
RESET append_delta.final;

-- IN is NULL for a constant of a correlated subquery, as it is for a column.
SELECT agrees('.*Null-Aware.*', format($$
    SELECT id, (SELECT count(*) FROM (SELECT 99 AS c, amount FROM sale WHERE shop = s.shop GROUP BY amount) g
                WHERE %s) FROM shop s$$, test))
FROM unnest(ARRAY['(c IN (SELECT shop FROM shop)) IS NULL', 'c NOT IN (SELECT shop FROM shop)']) test;

-- Two rows are an error only for an outer row that asks for them.
\set lookup '(SELECT b.id FROM shop b WHERE b.shop = s.shop)'
SELECT throws_ok(format('SELECT %s FROM sale s', :'lookup'), '21000');
SELECT agrees('(Left|Right) Single', format(query, :'lookup'))
FROM unnest(ARRAY['SELECT %s FROM sale s', 'SELECT %s FROM sale s WHERE shop > 40',
                  'SELECT %s FROM nothing s', 'SELECT id FROM sale s WHERE shop > 40 AND %s > 25']) query;
SELECT agrees('SubPlan', format('SELECT CASE WHEN shop > 40 THEN %s END FROM sale s', :'lookup'));

-- Nor is a group computed that nobody asks for, if it can fail.
SELECT agrees('[^S]*', format('SELECT id, (SELECT sum(100 / (shop - %s)) FROM sale WHERE shop = s.shop) FROM shop s', zero))
FROM unnest(ARRAY[3, 23]) zero;

-- A volatile call is made as often as core makes it.
CREATE SEQUENCE public.calls;
SELECT count(c) FROM (SELECT (SELECT count(nextval('calls')) FROM shop WHERE size = s.size) FROM shop s) q (c) \g /dev/null
SELECT is(currval('calls'), 60::bigint * 12);

-- Of a CTE that core aggregates, only the second call is read.
SELECT agrees('Inner', $$
    WITH w AS MATERIALIZED (SELECT string_agg(code, '' ORDER BY id) AS a, max(id) AS b FROM shop)
    SELECT id FROM w JOIN sale ON id = b$$);

-- Of an incremental sort, only the second column is read.
SELECT unnest(ARRAY[agrees('Inner', query), ok('Incremental Sort' IN (SELECT node ->> 'Name' FROM nodes(query) node))])
FROM (VALUES ($$
    SELECT m, code FROM (SELECT id, amount AS m FROM (TABLE sale ORDER BY id LIMIT 2900) s ORDER BY 1, 2) q
    JOIN shop ON shop.id = m$$)) v (query);

-- The branches of a UNION ALL share a join only if they test columns of one type and scale.
CALL in_both($$
    CREATE TABLE price AS
    SELECT id, amount::numeric(6, 1) AS coarse, (amount / 8.0)::numeric(6, 3) AS fine FROM sale;
    ANALYZE price$$);
SELECT agrees(kinds, format($$
    SELECT id, (SELECT count(*) FROM (SELECT FROM price WHERE coarse = s.size
                                      UNION ALL SELECT FROM price WHERE %s = s.size) u) FROM shop s$$, other))
FROM (VALUES ('coarse', 'Left|Right'), ('fine', '.*')) v (other, kinds);

-- Planning takes no time that doubles with each CTE or subquery.
SET statement_timeout = '60s';
CALL use_workers(2);
SELECT agrees('Inner(, Inner){39}',
              'WITH c0 AS MATERIALIZED (SELECT id FROM shop)'
              || string_agg(format(', c%s AS (SELECT id FROM c%s a JOIN c%2$s b USING (id))', i, i - 1), '')
              || ' TABLE c40')
FROM generate_series(1, 40) i;
SELECT agrees('[^S]*', 'SELECT ' || string_agg(format('(SELECT count(*) FROM shop WHERE shop = s.shop AND id > s.size + %s)', i), ', ')
                       || ' FROM shop s')
FROM generate_series(1, 40) i;

-- Workers get the value of an init plan from the leader, and leave alone the CTE that it reads.
CALL use_workers(2);
SET parallel_leader_participation = off;
\set query 'WITH c AS MATERIALIZED (SELECT size FROM shop) SELECT count(*) FROM sale '
\set query :query 'JOIN (SELECT shop FROM shop WHERE EXISTS (SELECT FROM c WHERE size = 1) LIMIT 99) o USING (shop)'
SELECT ok(total(:'query', 'Gather', 'Workers Launched') > 0, 'a part of the statement has workers');
CREATE TABLE counted AS :query;
SELECT is(outcome('TABLE counted'), outcome(:'query', 'twin'), 'and has the right answer');

-- They get it for pruning partitions too, where the filter that has it stays in the leader.
CALL in_both($$
    CREATE TABLE parted (LIKE sale) PARTITION BY RANGE (shop);
    CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (25);
    CREATE TABLE parted_2 PARTITION OF parted DEFAULT;
    INSERT INTO parted TABLE sale;
    ANALYZE parted$$);
\set query 'SELECT count(*) FROM parted WHERE shop = (SELECT 30) AND amount NOT IN (SELECT size FROM shop) '
\set query :query 'OR shop = (SELECT 40) AND random() < 2'
SELECT ok(total(:'query', 'Gather', 'Workers Launched') > 0, 'workers prune');
SELECT is(joins(:'query'), 'Null-Aware Mark', 'below a join');
CREATE TABLE pruned AS :query;
SELECT is(outcome('TABLE pruned'), outcome(:'query', 'twin'), 'and keep the right partitions');

SELECT * FROM finish();
