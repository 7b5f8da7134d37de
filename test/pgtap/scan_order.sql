-- Top-N and sorted output: the right rows in the right order, from little reading.
\ir include/scan.sql
SET client_min_messages = warning;
SELECT no_plan();

CREATE FUNCTION orders_by(method text, query text) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT like_heap('visit', query)
    UNION ALL
    SELECT is(scan_of(on_table(query, 'visit')) ->> 'Order Method', method, method || ': ' || query);
END;

CREATE TABLE visit (site int, at int, id int, cost int, page text, price numeric(8, 2))
USING append_delta WITH (cluster_by = 'site, at', segment_rows = 8192, auto_maintenance = off,
                         overlap_threshold = 100);
CREATE PROCEDURE add_visits(first int, last int) LANGUAGE sql AS $$
    INSERT INTO visit
    SELECT * FROM (SELECT nullif(i % 5, 4), nullif(i, 77), i, hashint4(i), 'page ' || hashint4(i) % 50, i % 977 / 4.0
                   FROM generate_series(first, last) i) rows ORDER BY 1, 2
$$;
CALL add_visits(1, 80000);
CALL append_delta.optimize('visit');
SELECT make_twin('visit') \g /dev/null

SELECT reads('visit', 3 * 2048, 'SELECT * FROM @ WHERE site = 2 ORDER BY at DESC, cost LIMIT 20');
SELECT reads('visit', 16 * 2048, 'SELECT * FROM @ ORDER BY cost DESC LIMIT 3');
SELECT reads('visit', 3 * 2048, 'SELECT * FROM @ ORDER BY site, at LIMIT 5');
SELECT reads('visit', 2 * 2048, 'SELECT max(cost) FROM @');

CREATE TABLE sparse USING append_delta WITH (auto_maintenance = off) AS
SELECT CASE WHEN i % 9 = 0 THEN i END AS n, (repeat('é', 29) || 99999 - i) COLLATE "C" AS s
FROM generate_series(1, 20000) i;
SELECT make_twin('sparse') \g /dev/null
SELECT reads('sparse', 2048, 'SELECT n FROM @ WHERE n > 0 ORDER BY n DESC LIMIT 3');
SELECT like_heap('sparse', 'SELECT n FROM @ WHERE n > 0 OR s > '''' ORDER BY n DESC LIMIT 3');
SELECT like_heap('sparse', 'SELECT s FROM @ ORDER BY s DESC LIMIT 3');

-- Overlapping runs, an unsorted segment, a tail and deleted rows
CALL add_visits(80001, 100000);
CALL add_visits(100001, 120000);
INSERT INTO visit SELECT i % 5, -i, -i, i, 'other', 0 FROM generate_series(1, 20000) i;
CALL add_visits(120001, 120050);
DELETE FROM visit WHERE id % 7 = 0 OR cost > 2147000000;
SELECT make_twin('visit') \g /dev/null

SELECT orders_by('top-N', query) FROM (VALUES
    ('SELECT * FROM @ ORDER BY cost DESC LIMIT 10'),
    ('SELECT * FROM @ ORDER BY at NULLS FIRST LIMIT 10 OFFSET 5'),
    ('SELECT id FROM @ ORDER BY site DESC, price, id LIMIT 2000'),
    ('SELECT id FROM @ ORDER BY page DESC, id LIMIT 10'),
    ('SELECT id FROM @ WHERE page LIKE ''%7'' ORDER BY cost % 1000, lower(page), id LIMIT 10'),
    ('SELECT id FROM @ WHERE cost % 50000 = 0 ORDER BY id LIMIT 100'),
    ('SELECT price FROM @ ORDER BY price DESC FETCH FIRST 2 ROWS WITH TIES'),
    ('SELECT id FROM @ ORDER BY cost, id LIMIT (SELECT 3000)'),
    ('SELECT id FROM @ ORDER BY cost, id LIMIT (SELECT 200000)'),
    ('SELECT l.* FROM generate_series(0, 4) s, LATERAL (SELECT id FROM @ WHERE site = s ORDER BY at DESC LIMIT 2) l'))
    cases (query);

SET enable_sort = off;
SELECT orders_by('merge', query) FROM (VALUES
    ('SELECT * FROM @ ORDER BY site, at'),
    ('SELECT * FROM @ ORDER BY site DESC, at DESC'),
    ('SELECT site FROM @ ORDER BY site'),
    ('SELECT at, page FROM @ WHERE site = 3 AND cost > 0 ORDER BY at DESC'),
    ('SELECT at FROM @ WHERE site < 2 AND random() < 2 ORDER BY site, at'),
    ('SELECT (SELECT sum(at * n) FROM (SELECT at, row_number() OVER (ORDER BY at) n FROM @ WHERE site = s) w) '
     'FROM generate_series(0, 2) s')) cases (query);
SELECT isnt(scan_of('SELECT * FROM visit ORDER BY site NULLS FIRST') ->> 'Order Method', 'merge',
            'the key has its NULLs last');

-- More runs than can be open at once, and more winners than fit in memory
SELECT format('CALL add_visits(%s, %s)', n, n + 8191) FROM generate_series(200000, 250000, 10000) n \gexec
UPDATE visit SET page = repeat(page, 2000) WHERE id BETWEEN 1 AND 40;
SELECT make_twin('visit') \g /dev/null
SET work_mem = '64kB';
SELECT orders_by('merge', 'SELECT id FROM @ ORDER BY site, at');
SELECT orders_by('top-N', 'SELECT id FROM @ WHERE id < 3000 ORDER BY length(page) DESC, page, id LIMIT 30');
RESET work_mem;

-- Cursors may step back through an ordered scan.
BEGIN;
DECLARE sorted SCROLL CURSOR FOR SELECT at FROM visit WHERE site = 1 AND at > 0 ORDER BY at;
DECLARE best SCROLL CURSOR FOR SELECT id FROM visit WHERE id > 0 ORDER BY id LIMIT 5;
MOVE 3 IN sorted;
MOVE ALL IN best;
SELECT results_eq('FETCH BACKWARD 2 FROM sorted', 'VALUES (6), (1)', 'backward in sorted output');
SELECT results_eq('FETCH BACKWARD 2 FROM best', 'VALUES (5), (4)', 'backward in a top-N');
COMMIT;

CREATE FUNCTION is_wanted(id int) RETURNS bool STABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN id <> current_setting('test.unwanted')::int; END $$;
BEGIN;
SET LOCAL test.unwanted = 0;
DECLARE passes NO SCROLL CURSOR FOR
SELECT n FROM sparse WHERE is_wanted(n) ORDER BY n LIMIT (SELECT 500);
MOVE 100 IN passes;
SET LOCAL test.unwanted = 9;
SELECT results_eq('FETCH 2 FROM passes', 'VALUES (909), (918)',
                  'a later pass repeats no row, though an earlier one now fails the qual');
COMMIT;
RESET enable_sort;

SELECT is((SELECT ctid FROM visit ORDER BY id DESC LIMIT 1),
          (SELECT ctid FROM visit WHERE id = 258191), 'an ordered scan keeps the address of a row');

CREATE TABLE parted (LIKE visit) PARTITION BY HASH (id)
WITH (cluster_by = 'site, at', auto_maintenance = off);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT * FROM visit WHERE id BETWEEN 100 AND 40000;
CALL append_delta.optimize('parted');
SELECT make_twin('parted') \g /dev/null
SELECT reads('parted', 3 * 2048, 'SELECT * FROM @ ORDER BY cost LIMIT 2');
SELECT like_heap('parted', 'SELECT id FROM @ ORDER BY site DESC, at DESC');
SELECT ok(NOT has_node('SELECT id FROM parted ORDER BY site DESC, at DESC', 'Sort'),
          'the sorted output of partitions is merged');

CALL use_workers(2);
SELECT orders_by('top-N', 'SELECT id FROM @ ORDER BY cost % 1000, id LIMIT 10');
SELECT orders_by('top-N', 'SELECT id FROM @ ORDER BY cost % 1000, id LIMIT (SELECT 50000)');
SELECT ok(has_node('SELECT id FROM visit ORDER BY cost % 1000, id LIMIT 10', 'Gather Merge'),
          'workers share a top-N that zone maps cannot guide');

SELECT * FROM finish();
