-- What each kind of qual lets the scan skip, and what EXPLAIN says about it.
\ir include/scan.sql
SET client_min_messages = warning;
SELECT no_plan();

-- Ten segments of four vectors, in which all but `token` and `tag` rise with the row's number.
CREATE TABLE log (id int, at timestamptz, path text, price numeric(10, 2), load float8, note text,
                  token text, tag text, closed bool)
USING append_delta WITH (segment_rows = 8192, bloom_columns = 'token', auto_maintenance = off);
INSERT INTO log
SELECT i, now() - (81920 - i) * interval '1 minute', '/p/' || lpad(i::text, 6, '0'), i / 100.0, i / 3.0,
       CASE WHEN i BETWEEN 100 AND 200 THEN NULL ELSE 'n' END, md5(i::text),
       CASE WHEN i = 50000 THEN 'm' WHEN i % 2 = 0 THEN 'a' ELSE 'z' END, i < 2048
FROM generate_series(0, 81919) i;
SELECT make_twin('log') \g /dev/null

SELECT reads('log', most, 'SELECT id FROM @ WHERE ' || qual) FROM (VALUES
    (2048, 'id = 5000'), (2048, '5000 = id'), (2048, 'id = 5000::int8'), (2048, 'id < 10.5'),
    (0, 'id > 9000000000'), (4096, 'id BETWEEN 8000 AND 9000'), (4096, 'id IN (1, 2, 70000, NULL)'),
    (2048, 'id < ALL (ARRAY[100, 50000])'), (0, 'id NOT IN (1, NULL)'),
    (4096, 'id = 1 OR price = 700'), (2048, 'NOT (id > 5 OR load > 100)'),
    (2048, '(id, price) > (81000, 0)'), (2048, 'note IS NULL'), (0, 'note <> ''n'''),
    (2048, 'closed'), (2048, 'closed IS NOT FALSE'), (2048, 'load > 27000'),
    (2048, 'path LIKE ''/p/0001%'''), (2048, 'starts_with(path, ''/p/0001'')'),
    (0, 'path NOT LIKE ''/p/%'''), (2048, 'path < ''/p/000100'''),
    (2048, 'at > now() - interval ''1 day'''), (8192, 'at::date = current_date'),
    (2048, 'id = (SELECT 77)'), (2048, 'ctid IS NOT NULL AND price < 1'),
    (2048, 'ctid IS NOT NULL AND path LIKE ''/p/0001%''')) cases (most, qual);

-- hashint4 returns its negative results without extending their sign.
CREATE TABLE hashed USING append_delta WITH (auto_maintenance = off) AS
SELECT i, hashint4(i) AS h FROM generate_series(1, 20000) i ORDER BY 2;
SELECT make_twin('hashed') \g /dev/null
SELECT like_heap('hashed', query) FROM (VALUES
    ('SELECT i FROM @ WHERE h = hashint4(1)'), ('SELECT count(*) FROM @ WHERE h < (SELECT hashint4(1))'),
    ('SELECT i FROM @ ORDER BY hashint4(i) LIMIT 3'), ('SELECT i FROM @ ORDER BY h DESC LIMIT 3'))
    cases (query);

-- Bloom filters and dictionaries
SELECT reads('log', 8192, format('SELECT id FROM @ WHERE token = %L', md5('4242')));
SELECT reads('log', 16384, format('SELECT id FROM @ WHERE token IN (%L, %L)', md5('1'), md5('60000')));
SELECT cmp_ok(avg(rows_read(format('SELECT id FROM log WHERE token = %L', md5('x' || i)))), '<', 819.2,
              'a Bloom filter rarely admits a value that is not there') FROM generate_series(1, 200) i;
SELECT reads('log', 8192, 'SELECT id FROM @ WHERE tag = ''m''');
SELECT reads('log', 0, 'SELECT id FROM @ WHERE tag IN (''b'', ''c'')');

-- Parameters prune afresh in each execution and each rescan.
SET plan_cache_mode = force_generic_plan;
PREPARE lookup (int) AS SELECT price FROM log WHERE id = $1;
SELECT is(rows_read('EXECUTE lookup(9)'), 2048, 'a generic plan prunes');
SELECT is(rows_read('EXECUTE lookup(NULL)'), 0, 'a NULL parameter prunes everything');
PREPARE guarded (int) AS SELECT count(*) FROM log WHERE $1 = 0 OR id = 10 / $1;
SELECT results_eq('EXECUTE guarded(0)', 'VALUES (81920::int8)', 'a guarded operand is not computed');
RESET plan_cache_mode;
SELECT reads('log', 3 * 2048,
             'SELECT (SELECT path FROM @ WHERE id = n) FROM unnest(ARRAY[5, 40000, 5, -1]) n');

-- EXPLAIN
SELECT is(scan_of('SELECT price FROM log WHERE id < 9000 AND id % 2 < 1 AND random() < 2')
          - ARRAY(SELECT jsonb_object_keys(plan_of('SELECT FROM log_twin WHERE random() < 2') #> '{0,Plan}')),
          '{"Custom Plan Provider": "AppendDeltaScan", "Columns Read": ["id", "price"],
            "Pruning Filter": "(id < 9000)", "Vectorized Filter": "((id < 9000) AND ((id % 2) < 1))",
            "Buckets Read": 1, "Buckets Pruned": 0, "Segments Read": 2, "Segments Pruned": 8,
            "Rows Read": 10240, "Rows Removed by Vectorized Filter": 5740}', 'the fields of EXPLAIN');
SET append_delta.enable_pruning = off;
SELECT is(rows_read('SELECT FROM log WHERE id = 1'), 81920, 'enable_pruning switches it off');
RESET append_delta.enable_pruning;
SET append_delta.enable_scan = off;
SELECT ok(has_node('SELECT FROM log WHERE id = 1', 'Seq Scan'), 'enable_scan switches the node off');
RESET append_delta.enable_scan;

-- The tail has no zone maps, and a column added later has one value in older segments.
INSERT INTO log (id) VALUES (5), (6), (7);
ALTER TABLE log ADD region int DEFAULT 3;
ALTER TABLE log ALTER region SET DEFAULT 4;
SELECT make_twin('log') \g /dev/null
SELECT is(rows_read('SELECT FROM log WHERE id = 5'), 2048 + 3, 'the tail counts as read');
SELECT reads('log', 3, 'SELECT count(*) FROM @ WHERE region = 4 OR region IS NULL');
SELECT like_heap('log', 'SELECT count(*) FROM @ WHERE region = 3');

-- A change of type that rewrites nothing leaves bounds of another order, which must be ignored.
CREATE TABLE relabelled (n int, s varchar(9)) USING append_delta
WITH (segment_rows = 1024, bloom_columns = 'n', auto_maintenance = off);
INSERT INTO relabelled SELECT i, 's' || i + 20000 FROM generate_series(-10000, 10000) i;
ALTER TABLE relabelled ALTER n TYPE oid, ALTER s TYPE text COLLATE "C";
SELECT make_twin('relabelled') \g /dev/null
SELECT like_heap('relabelled', 'SELECT count(*) FROM @ WHERE n > 10000');
SELECT like_heap('relabelled', 'SELECT s FROM @ WHERE n = 4294967295');
SELECT like_heap('relabelled', 'SELECT n FROM @ ORDER BY n DESC LIMIT 3');
SELECT reads('relabelled', 2048, 'SELECT n FROM @ WHERE s < ''s10100''');

-- Buckets are pruned by their summaries, and counted once however many processes share them.
ALTER TABLE log SET (cluster_by = 'id', bucket_size = '400kB');
CALL append_delta.optimize('log');
CREATE VIEW totals AS
SELECT (scan ->> 'Buckets Read')::int AS buckets_read, (scan ->> 'Buckets Pruned')::int AS buckets_pruned,
       (scan ->> 'Segments Read')::int + (scan ->> 'Segments Pruned')::int AS segments,
       (scan ->> 'Rows Read')::int AS rows
FROM scan_of('SELECT count(*) FROM log WHERE id < 2000') scan;
CREATE TABLE expected AS
SELECT 1, buckets::int - 1 AS pruned, segments::int, 2048 AS rows FROM append_delta.clustering_info('log');
SELECT cmp_ok(pruned, '>', 1, 'the table has several buckets') FROM expected;
SELECT results_eq('TABLE totals', 'TABLE expected', 'all buckets but one are pruned');
CALL use_workers(2);
SELECT is(scan_of('SELECT count(*) FROM log WHERE id < 2000') -> 'Parallel Aware', 'true', 'in parallel');
SELECT results_eq('TABLE totals', 'TABLE expected', 'the counters are the same');
SET parallel_leader_participation = off;
SELECT results_eq('TABLE totals', 'TABLE expected', 'also when only workers read');

SELECT * FROM finish();
