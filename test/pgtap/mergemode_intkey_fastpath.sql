-- Batches that outrank a replacing table's whole sorted run skip most of resolution. A filter on
-- the key, here one that every row passes, makes a scan go the long way.
\ir include/merge.sql
\ir include/pages.sql
SELECT no_plan();
SET max_parallel_workers_per_gather = 0;

CREATE SEQUENCE arrival;
CREATE TABLE log (seq bigint, k bigint, v bigint, flag int2, payload int, is_reset bool);
CREATE TABLE t (k bigint, v bigint, flag int2, payload int) USING append_delta
WITH (cluster_by = k, merge_mode = replacing, version_column = v, deleted_column = flag,
      segment_rows = 8192, auto_maintenance = off);

CREATE PROCEDURE add_rows(size int, key text, version text, flag text DEFAULT '0')
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        WITH new AS (INSERT INTO log SELECT nextval('arrival'), %s, %s, %s, currval('arrival'), false
                     FROM generate_series(1::bigint, %s) AS i RETURNING *)
        INSERT INTO t SELECT k, v, flag, payload FROM new ORDER BY seq$q$, key, version, flag, size);
END $$;

CREATE FUNCTION both_ways(description text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT is(differences(query, model('version and deleted', 'log')), 0::bigint, description || way)
    FROM (VALUES ('TABLE t', ''),
                 ('SELECT * FROM t WHERE k IS NULL OR k IS NOT NULL', ', the long way')) AS v (query, way)
$$;

-- Consecutive keys, keys with gaps, a tombstone in every hundred, and both ends of the type.
CALL add_rows(40000, 'CASE WHEN i < 20000 THEN i - 10000 ELSE 3 * i END', 'i % 10', '(i % 100 = 0)::int');
CALL add_rows(3, '(ARRAY[-9223372036854775807 - 1, 9223372036854775807, NULL])[i]', '9');
CALL append_delta.optimize('t');

CALL add_rows(30000, 'i * 7919 % 130003 - 11000', '9 + abs(hashint8extended(i, 1) / 2)');
SELECT both_ways('new and replaced keys');
SELECT cmp_ok(pages('SELECT sum(payload) FROM t') + 20, '<',
              pages('SELECT sum(payload) FROM t WHERE k IS NULL OR k > -20000 OR k < 0'),
              'whose versions are not read');

CALL add_rows(2000, $$CASE i WHEN 1 THEN NULL WHEN 2 THEN 9223372036854775807
                             WHEN 3 THEN -9223372036854775807 - 1 ELSE i * 13 % 1500 END$$, '9');
SELECT both_ways('repeats within a batch and between batches, and ties with the run');
CALL add_rows(1500, '77', '10 + i % 3');
SELECT both_ways('one key many times');
CALL add_rows(1200, 'i * 7919 % 130003 - 11000', 'nullif(i % 12, 11)');
SELECT both_ways('a batch with older versions');
CALL add_rows(1200, 'i * 5', '100', 'i % 2');
SELECT both_ways('a batch with tombstones');
CALL add_rows(50, 'i * 11', '8 + i % 4');
SELECT both_ways('rows in the tail');

INSERT INTO log (seq, k, is_reset) SELECT nextval('arrival'), k, true FROM t WHERE k % 17 = 0;
DELETE FROM t WHERE k % 17 = 0;
SELECT both_ways('deletes');
CALL add_rows(3000, 'i * 17 - 3400', '9');
SELECT both_ways('deleted keys that come back');
SELECT finish();
