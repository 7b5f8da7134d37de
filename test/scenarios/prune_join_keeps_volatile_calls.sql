-- A volatile expression in a scan below a hash join runs for every row of the table, as on heap.
CREATE TABLE facts (id int) USING append_delta;
CREATE TABLE wanted (id int) USING heap;
CREATE SEQUENCE calls;
INSERT INTO facts SELECT generate_series(1, 10000);
INSERT INTO wanted VALUES (1), (2), (3);
CALL append_delta.optimize('facts');
ANALYZE facts, wanted;
SET enable_nestloop = off;
SET enable_mergejoin = off;

SELECT facts.id FROM facts JOIN wanted USING (id) WHERE nextval('calls') + facts.id > 0;
DO $$
BEGIN
    ASSERT currval('calls') = 10000, format('nextval ran %s times, not 10000', currval('calls'));
END $$;

-- Nothing else that skips rows or groups skips a volatile call, be it in a subquery.
\ir include/heap_copies.sql
CREATE TABLE sorted (id int, kind int) USING append_delta
WITH (cluster_by = 'id', segment_rows = 2048);
INSERT INTO sorted SELECT i, i % 100 FROM generate_series(1, 6000) i;
CALL append_delta.optimize('sorted');
CREATE TABLE kinds USING heap AS SELECT generate_series(0, 99) AS kind;
CALL make_twins('sorted', 'wanted', 'kinds');

CALL like_heap('SELECT id FROM sorted JOIN wanted USING (id)', 'exists(@."Join Pruning")');
CALL like_heap($$SELECT id, nextval('calls') > 0 FROM sorted JOIN wanted USING (id)$$,
               'exists(@."Join Pruning")');
CALL like_heap('SELECT id FROM sorted JOIN wanted USING (id)
                WHERE kind NOT IN (SELECT generate_series(2, 3))', 'exists(@."Join Pruning")');
CALL like_heap($$SELECT id FROM sorted JOIN wanted USING (id)
                 WHERE (SELECT nextval('calls') + kind) > 0$$);
CALL like_heap($$SELECT count(*) FROM sorted JOIN wanted USING (id)
                 WHERE nextval('calls') + kind > 0$$);
CALL like_heap($$SELECT id, c > 0 FROM (SELECT id, nextval('calls') AS c FROM sorted) s
                 JOIN wanted USING (id)$$);

-- In a join that the keys would pass through, and on its inner side.
SET join_collapse_limit = 1;
CALL like_heap($$SELECT id FROM sorted s JOIN kinds k
                 ON s.kind = k.kind AND nextval('calls') + s.id + k.kind > 0 JOIN wanted USING (id)$$);
CALL like_heap($$SELECT id FROM sorted CROSS JOIN LATERAL (SELECT nextval('calls') + kind AS c) l
                 JOIN wanted USING (id) WHERE c > 0$$);
RESET ALL;

-- A nested loop's parameters.
SET enable_hashjoin = off;
SET enable_mergejoin = off;
CALL like_heap($$SELECT id FROM wanted LEFT JOIN (SELECT * FROM sorted WHERE nextval('calls') + kind > 0) s
                 USING (id) WHERE s.kind IS DISTINCT FROM 7$$);
CALL like_heap($$SELECT w.id, s.kind FROM wanted w LEFT JOIN sorted s
                 ON s.id = w.id AND nextval('calls') + s.kind + w.id > 0$$);
RESET ALL;

-- Quals that core runs afterwards.
CALL like_heap($$SELECT id FROM sorted WHERE nextval('calls') > kind - 100
                 AND id IN (1, 2, 3, 4, 5, 6, 7, 8)$$);
CALL like_heap($$SELECT id FROM sorted WHERE kind > (SELECT nextval('calls')) AND id = 0$$);
CALL like_heap($$SELECT count(*) FROM sorted WHERE kind > (SELECT nextval('calls')) OR id > 0$$);
CALL like_heap($$SELECT id FROM sorted WHERE id = (SELECT nextval('calls') * 0 + 5000)$$,
               '@."Segments Read" == 1');

-- Scans in order, which let a query stop early.
CALL like_heap($$SELECT id FROM sorted WHERE nextval('calls') + kind > 0 ORDER BY id LIMIT 3$$);
CALL like_heap($$SELECT id FROM sorted WHERE id IN (TABLE wanted) AND nextval('calls') + kind > 0$$);
CALL like_heap($$SELECT min(id) FROM sorted WHERE nextval('calls') + kind > 0$$);
CALL like_heap($$SELECT id FROM sorted ORDER BY id, nextval('calls') LIMIT 3$$);
CALL like_heap($$SELECT id, count(nextval('calls')) FROM sorted GROUP BY 1 ORDER BY 1 LIMIT 3$$);
CALL like_heap($$SELECT id FROM sorted s JOIN kinds k
                 ON s.kind = k.kind AND nextval('calls') + s.id + k.kind > 0 ORDER BY id LIMIT 3$$);
CALL like_heap($$SELECT id, nextval('calls') > 0 FROM sorted ORDER BY id LIMIT 3$$,
               '@."Order Method" == "top-N"');

-- Groups.
CALL like_heap($$SELECT kind FROM sorted GROUP BY 1 HAVING (SELECT nextval('calls') + sum(id)) > 0
                 ORDER BY sum(id) LIMIT 3$$, '@."Custom Plan Provider" == "AppendDeltaAgg"');
CALL like_heap($$SELECT kind FROM sorted GROUP BY 1
                 HAVING nextval('calls') + count(*) > 0 AND sum(id) > 182000$$,
               '@."Custom Plan Provider" == "AppendDeltaAgg"');
CALL like_heap($$SELECT DISTINCT ON (kind) id, (SELECT nextval('calls') + id > 0) FROM sorted
                 ORDER BY kind, id$$);
