-- The scan node as a citizen of the executor and the planner.
\ir include/scan.sql
SET client_min_messages = warning;
SELECT no_plan();

CREATE TABLE item (id int, gone int, shelf int, scattered int, label text)
USING append_delta WITH (segment_rows = 65536, auto_maintenance = off);
INSERT INTO item SELECT i, 0, i / 1000, hashint4(i), 'item ' || i FROM generate_series(1, 200000) i;
INSERT INTO item VALUES (200001, 0, 200, 1, NULL);
ALTER TABLE item DROP gone;
SELECT make_twin('item') \g /dev/null

SELECT reads('item', 2049, 'SELECT t FROM @ t WHERE id < 10');
SELECT is((SELECT count(DISTINCT ctid) FROM item WHERE shelf = 7 AND tableoid = 'item'::regclass
           AND xmin::text <> '0'), 1000::int8, 'system columns');
SELECT is((SELECT id FROM item WHERE ctid = (SELECT ctid FROM item WHERE id = 4242)), 4242,
          'a ctid leads back to its row');

-- Writes find their rows by pruning.
SELECT cmp_ok(rows_read(statement), '<', 3 * 2048, statement) FROM (VALUES
    ('UPDATE item SET label = ''x'' WHERE id = 10'),
    ('DELETE FROM item WHERE id BETWEEN 5000 AND 5009'),
    ('SELECT FROM item WHERE id = 11 FOR UPDATE'),
    ('MERGE INTO item USING (VALUES (12), (13)) v (n) ON id = n WHEN MATCHED THEN UPDATE SET label = ''x'''))
    cases (statement);
SELECT results_eq('SELECT count(*), count(*) FILTER (WHERE label = ''x'') FROM item',
                  'VALUES (199991::int8, 3::int8)', 'and change those rows');

-- A cursor turns round anywhere: within a vector, between entries, and at both ends.
CREATE FUNCTION wander(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    walker refcursor;
    ids int[];
    place int := 0;
    step int;
    id int;
BEGIN
    EXECUTE format('SELECT ARRAY(%s)', query) INTO ids;
    OPEN walker SCROLL FOR EXECUTE query;
    FOR round IN 1..400 LOOP
        step := (hashint4(round) % 3) * (1 + abs(hashint4(-round)) % cardinality(ids) / (1 + round % 20));
        FETCH RELATIVE step FROM walker INTO id;
        place := greatest(0, least(place + step, cardinality(ids) + 1));
        IF id IS DISTINCT FROM ids[place] THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;
SELECT ok(wander('SELECT id FROM item WHERE id % 700 = 1 AND shelf NOT BETWEEN 60 AND 140 OR id > 199998'),
          'a scroll cursor');

BEGIN;
DECLARE editing CURSOR FOR SELECT FROM item WHERE shelf = 30;
MOVE 5 IN editing;
MOVE BACKWARD 1 IN editing;
SELECT results_eq('DELETE FROM item WHERE CURRENT OF editing RETURNING id', 'VALUES (30003)', 'WHERE CURRENT OF');
COMMIT;

-- Hidden rows reach no function, whether it is a filter or a sort key.
CREATE FUNCTION sees(shelf int) RETURNS int LANGUAGE plpgsql IMMUTABLE COST 0.001 AS $$
BEGIN
    ASSERT shelf = 8, 'a hidden row was seen';
    RETURN shelf;
END $$;
BEGIN;
CREATE ROLE scan_node_clerk;
GRANT SELECT ON item TO scan_node_clerk;
ALTER TABLE item ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON item USING (shelf % 1000 = 8);
SET ROLE scan_node_clerk;
SELECT is((SELECT count(*) FROM item WHERE sees(shelf) > 0), 1000::int8, 'a policy runs first');
SELECT is((SELECT id FROM item ORDER BY sees(shelf), id LIMIT 1), 8000, 'and before a sort key');
RESET ROLE;
ALTER POLICY own ON item USING (shelf IN (SELECT generate_series(8, 8)));
SET ROLE scan_node_clerk;
SELECT is((SELECT count(*) FROM item WHERE sees(shelf) > 0), 1000::int8, 'so does one that is not vectorised');
SELECT cmp_ok(rows_read('SELECT FROM item WHERE id = 8001'), '<', 4096, 'a leakproof qual overtakes it');
RESET ROLE;
ALTER TABLE item DISABLE ROW LEVEL SECURITY;
DROP OWNED BY scan_node_clerk;
DROP ROLE scan_node_clerk;
COMMIT;

-- An index serves a few rows, and the scan many.
CREATE UNIQUE INDEX ON item (id);
CREATE INDEX ON item (scattered);
SELECT make_twin('item') \g /dev/null
SELECT ok(has_node('SELECT * FROM item WHERE id = 77', 'Index Scan'), 'a lookup uses the index');
SELECT is(scan_of('SELECT * FROM item WHERE scattered = 1'), NULL, 'also where zone maps are of no use');
SELECT isnt(scan_of('SELECT sum(shelf) FROM item WHERE id < 50000'), NULL, 'a range that prunes does not');
SELECT isnt(scan_of('SELECT sum(scattered) FROM item WHERE scattered > 2000000000'), NULL,
            'nor do many scattered rows, though the index has the column');

-- With over 256 segments, block numbers in TIDs lie past the first gigabyte, which the file lacks.
CREATE TABLE spread USING append_delta WITH (segment_rows = 1024, auto_maintenance = off) AS
SELECT n FROM generate_series(1, 280000) n;
CREATE INDEX ON spread (n) WHERE n > 270000;
SET enable_seqscan = off;
SET enable_indexscan = off;
SET effective_io_concurrency = 16;
SELECT ok(has_node('SELECT n FROM spread WHERE n > 270000', 'Bitmap Heap Scan'), 'a bitmap scan');
SELECT is((SELECT count(n) FROM spread WHERE n > 270000), 10000::int8, 'does not prefetch them');
RESET enable_seqscan;
RESET enable_indexscan;

-- Workers read every row once, also when the gather above them is run again.
CALL use_workers(3);
SELECT like_heap('item', 'SELECT count(*), sum(id), max(label) FROM @ WHERE scattered > 0');
SELECT is(rows_read('SELECT sum(id) FROM item WHERE scattered % 2 = 0'),
          (SELECT 200000 + tail_rows::int FROM append_delta.clustering_info('item')), 'their rows add up');
SET enable_material = off;
SELECT like_heap('item', 'SELECT * FROM (SELECT sum(id) FROM @ WHERE scattered % 2 = 0) s '
                         'RIGHT JOIN (VALUES (1), (2), (3)) v ON true');

SELECT * FROM finish();
