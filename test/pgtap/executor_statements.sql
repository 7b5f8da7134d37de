-- Any input and any statement can have vector joins; an index keeps a short query; EXPLAIN says so.
\ir include/executor.sql
SELECT no_plan();

-- Inputs
CALL in_both($$
    CREATE TABLE plain USING heap AS TABLE shop;
    CREATE TABLE parted (LIKE sale) PARTITION BY RANGE (shop);
    CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (25);
    CREATE TABLE parted_2 PARTITION OF parted FOR VALUES FROM (25) TO (45);
    CREATE TABLE parted_3 PARTITION OF parted DEFAULT USING heap;
    INSERT INTO parted TABLE sale;
    ANALYZE plain, parted$$);
CREATE TABLE ours.merged (LIKE shop) USING append_delta WITH (cluster_by = id, merge_mode = replacing);
INSERT INTO merged SELECT id, 1, 1, 'old' FROM shop;
INSERT INTO merged TABLE shop;
CREATE TABLE twin.merged AS TABLE twin.shop;

SELECT agrees('Inner', format('SELECT s.id, o.id FROM sale s JOIN %s o USING (shop)', input))
FROM unnest(ARRAY['plain', 'parted', 'merged',
                  '(SELECT id, generate_series(1, size) AS shop FROM shop)',
                  '(WITH RECURSIVE r AS (SELECT 1 AS id, 1 AS shop UNION SELECT 2, shop + 1 FROM r WHERE shop < 9) TABLE r)']) input;
SELECT agrees('Left|Right', 'SELECT id, (SELECT sum(amount) FROM parted WHERE shop = m.shop) FROM merged m');

-- The keys of the build side prune the partitions' segments.
CALL append_delta.optimize('parted_1');
CALL append_delta.optimize('parted_2');
\set pruned '''SELECT p.id FROM parted p JOIN plain s USING (shop) WHERE s.id = 2'''
SELECT agrees('Inner', :pruned);
SELECT results_eq(format($$SELECT node ->> 'Relation Name', node -> 'Rows Read' > '0' FROM nodes(%L) node
                           WHERE node ? 'Join Pruning' ORDER BY 1$$, :pruned),
                  $$VALUES ('parted_1', true), ('parted_2', false)$$);

-- Statements
\set query 'SELECT s.id, s.shop::int, o.size, o.code::text FROM sale s JOIN shop o USING (shop)'
SELECT agrees('Inner', 'INSERT INTO sale ' || :'query' || ' RETURNING *');
SELECT agrees('Inner', 'UPDATE sale s SET amount = o.size FROM shop o WHERE o.id = s.shop RETURNING s.*');
SELECT agrees('Anti', 'DELETE FROM parted p WHERE NOT EXISTS (SELECT FROM shop WHERE shop = p.shop) RETURNING *');

-- A volatile call comes after all that is done for the rows before its own.
CALL in_both('CREATE TABLE ticket (number bigint, note text)');
CREATE FUNCTION public.next_number() RETURNS int LANGUAGE plpgsql
AS 'BEGIN RETURN (SELECT coalesce(max(number), 0) + 1 FROM ticket); END';
CREATE FUNCTION public.remember(value int) RETURNS text LANGUAGE sql RETURN set_config('test.last', value::text, true);
CREATE FUNCTION public.recall() RETURNS text LANGUAGE plpgsql AS $$BEGIN RETURN current_setting('test.last'); END$$;
\set pairs 'FROM sale s JOIN shop USING (shop) WHERE s.id < 100'
SELECT agrees('Inner', 'INSERT INTO ticket (number) SELECT next_number() ' || :'pairs' || rest || ' RETURNING *')
FROM unnest(ARRAY['', ' GROUP BY s.id', ' LIMIT 30']) rest;
SELECT agrees('Inner', 'INSERT INTO ticket (note) SELECT remember(s.id) ' || :'pairs' || ' RETURNING note = recall()');
CREATE TABLE recalled AS SELECT note, recall() FROM (SELECT remember(s.id) AS note :pairs) x;
SELECT ok(bool_and(note = recall), 'the select list sees the call of its own row') FROM recalled;
CALL in_both('WITH w AS (SELECT next_number() ' || :'pairs' || ') INSERT INTO ticket (number) TABLE w');
SELECT is(outcome('TABLE ticket'), outcome('TABLE ticket', 'twin'), 'in a CTE too');

SELECT is(joins(statement || :'query'), 'Inner', statement)
FROM unnest(ARRAY['CREATE TABLE copy AS ', 'CREATE MATERIALIZED VIEW copy AS ', 'DECLARE c CURSOR FOR ']) statement;

CREATE TABLE copy USING append_delta AS :query;
CREATE MATERIALIZED VIEW summary USING append_delta AS :query;
SELECT is(outcome('TABLE copy'), outcome(:'query', 'twin'), 'CREATE TABLE AS');
CALL in_both($$
    MERGE INTO sale s USING shop o ON s.id = o.id * 60
    WHEN MATCHED THEN UPDATE SET shop = 21 WHEN NOT MATCHED THEN INSERT VALUES (-o.id, 22)$$);
REFRESH MATERIALIZED VIEW summary;
SELECT is(outcome('TABLE summary'), outcome(:'query', 'twin'), 'MERGE, and REFRESH');

SET plan_cache_mode = force_generic_plan;
PREPARE sized (int) AS SELECT count(*) FROM sale JOIN shop USING (shop) WHERE size = $1;
CREATE FUNCTION public.sized(wanted int) RETURNS bigint LANGUAGE plpgsql
AS 'BEGIN RETURN (SELECT count(*) FROM sale JOIN shop USING (shop) WHERE size = wanted); END';
CREATE FUNCTION public.sizes(OUT n int, OUT count bigint) RETURNS SETOF record LANGUAGE sql
AS 'SELECT n, (SELECT count(*) FROM twin.sale JOIN twin.shop USING (shop) WHERE size = n) FROM generate_series(0, 5) n';
SELECT is(joins('EXECUTE sized (1)'), 'Inner');
SELECT results_eq(format('EXECUTE sized (%s)', n), ARRAY[count], 'a prepared statement') FROM sizes();
SELECT is(sized(n), count, 'PL/pgSQL') FROM sizes();
DROP MATERIALIZED VIEW summary;
CALL in_both('ALTER TABLE shop ALTER shop TYPE numeric USING shop + 1');
SELECT is(sized(n), count, 'a cached plan follows a changed table') FROM sizes();
RESET plan_cache_mode;

-- A cursor keeps its snapshot, scrolls, and outlives its transaction.
\set stored 'WITH w AS MATERIALIZED (' :query ') TABLE w'
SELECT is(joins('DECLARE c SCROLL CURSOR FOR ' || :'stored'), 'Inner');
CREATE FUNCTION public.rest(rows refcursor, backward boolean) RETURNS SETOF copy LANGUAGE plpgsql AS $$
DECLARE one copy;
BEGIN
    LOOP
        IF backward THEN FETCH PRIOR FROM rows INTO one; ELSE FETCH rows INTO one; END IF;
        EXIT WHEN NOT FOUND;
        RETURN NEXT one;
    END LOOP;
END $$;
BEGIN;
DECLARE scrolling SCROLL CURSOR FOR :stored;
DECLARE held CURSOR WITH HOLD FOR :query;
DELETE FROM sale;
SELECT is(outcome(format('SELECT * FROM rest(''scrolling'', %L)', backward)), outcome(:'query', 'twin'), 'a cursor')
FROM unnest(ARRAY[false, true]) backward;
INSERT INTO sale TABLE twin.sale;
COMMIT;
SELECT is(outcome($$SELECT * FROM rest('held', false)$$), outcome(:'query', 'twin'), 'WITH HOLD');
CLOSE held;

-- Indexes
CALL in_both($$
    CREATE TABLE item AS SELECT i AS id, i % 1000 AS kind, md5(i::text) AS name FROM generate_series(1, 100000) i;
    CREATE UNIQUE INDEX ON item (id);
    ANALYZE item$$);
\set few '''SELECT b.name FROM item a JOIN item b ON b.id = a.kind WHERE a.id = 77'''
SELECT agrees('Nested Loop', :few);
SELECT agrees('Inner', 'SELECT count(b.name) FROM item a JOIN item b ON b.id = a.kind');

-- The plans that compete here have marks.
SET append_delta.executor_above_cost = 0;
SELECT agrees('.*Mark.*', $$
    SELECT sum(l.found::int) FROM item a, LATERAL (
        SELECT b.kind IN (SELECT id FROM shop WHERE size <= a.kind) AS found, random() FROM item b WHERE b.id = a.id) l
    WHERE a.id < 4$$);
RESET append_delta.executor_above_cost;

-- Core does not round the numerics of a ready-made record to the scale that a definition list gives.
CREATE FUNCTION public.prices() RETURNS SETOF record LANGUAGE sql AS 'VALUES (ROW(1, 1.5)), (ROW(2, 1.234))';
SELECT is(outcome(statement), outcome(statement, 'twin'), statement)
FROM unnest(ARRAY['unnest(ARRAY[(1, 1.5), (2, 2.25)])', 'unnest(ARRAY[(1, 1.234)])', 'prices()',
                  'coalesce((1, 1.5))', 'jsonb_populate_record((1, 1.5), ''{}'')']) source,
     unnest(ARRAY['ORDER BY id', 'GROUP BY price']) step,
     format('SELECT price FROM sale JOIN %s p (amount int, price numeric(10, 2)) USING (amount) %s', source, step) statement;
SELECT agrees('Inner', $$
    SELECT price FROM sale JOIN jsonb_to_record('{"amount": 1, "price": 1.234}') p (amount int, price numeric(10, 2))
    USING (amount) ORDER BY id$$);

-- EXPLAIN
SELECT ok(node ?& ARRAY['Hash Cond', 'Actual Total Time', 'Disk Usage'] AND node -> 'Peak Memory Usage' > '0'
          AND (node ->> 'Actual Rows')::numeric = (SELECT count(*) FROM (:query) q), 'a join shows keys and figures')
FROM nodes(:'query') node WHERE node ->> 'Name' = 'AppendDeltaJoin';
CREATE FUNCTION public.reason(statement text) RETURNS text LANGUAGE sql
RETURN (SELECT min(node ->> 'Row Executor') FROM nodes(statement, false) node);
SELECT alike(reason(:'query' || ' FOR UPDATE'), '%locks rows%');
SELECT alike(reason(:'query' || ' WHERE s.id > o.id * random()'), '%volatile%');
SET append_delta.enable_executor = off;
SELECT agrees('Hash Join|Merge Join', :'query');
SELECT alike(reason(:'query'), '%setting%');

SELECT * FROM finish();
