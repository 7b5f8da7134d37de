-- Every type and size of value comes back, rows keep their order, and space is used again.
SET client_min_messages = warning;
SELECT no_plan();

CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TYPE pair AS (n int, s text);
CREATE DOMAIN price AS numeric(10, 2);
CREATE TABLE typed USING heap AS
SELECT i AS id, i % 2 = 0 AS bool, chr(32 + i % 90)::"char" AS "char", (i - 700)::int2 AS int2,
       -i::int8 * i * i * i * i AS int8, (4294967295 - i)::oid AS oid, (i / 7.0)::float4 AS float4,
       sqrt(i)::float8 AS float8, i / 3.0 AS numeric, (i / 4.0)::price AS price,
       (i * 0.25)::money AS money, i::text::name AS name, i::text::char(6) AS bpchar,
       int4send(i) AS bytea, i::bit(12) AS bit, i::bit(9)::varbit AS varbit,
       date '2000-01-01' - i AS date, time '12:00' + i * interval '1 s' AS time,
       timetz '12:00+05' + i * interval '1 s' AS timetz, i * interval '1 mon 1 us' AS interval,
       md5(i::text)::uuid AS uuid, inet '10.0.0.0' + i AS inet,
       lpad(to_hex(i), 12, '0')::macaddr AS macaddr, point(i, -i) AS point,
       polygon(box(point(0, 0), point(i, i))) AS polygon, to_json(i) AS json,
       jsonb_build_object('k', i) AS jsonb, to_tsvector('simple', 'w' || i) AS tsvector,
       ARRAY[i, NULL] AS "array", int4range(0, i) AS range, format('(%s,1)', i)::tid AS tid,
       (enum_range(NULL::mood))[1 + i % 2] AS mood, (i, 's')::pair AS pair, pg_lsn '0/0' + i AS lsn
FROM generate_series(1, 1500) AS i;
INSERT INTO typed (id) VALUES (0);
CREATE TABLE stored (LIKE typed) USING append_delta WITH (auto_maintenance = off);
INSERT INTO stored SELECT * FROM typed WHERE id <= 400;
INSERT INTO stored SELECT * FROM typed WHERE id > 400;
CREATE INDEX ON stored (id);
SELECT bag_eq('SELECT s::text FROM stored s', 'SELECT t::text FROM typed t',
              'every type comes back from the tail and from a segment');
CALL append_delta.optimize('stored');
SET enable_seqscan = off;
SET append_delta.enable_scan = off;
SELECT bag_eq('SELECT s::text FROM stored s WHERE id = ANY (ARRAY(SELECT generate_series(0, 1500)))',
              'SELECT t::text FROM typed t', 'and one row at a time, after a move');
RESET enable_seqscan;
RESET append_delta.enable_scan;

CREATE TABLE huge (id int, body text) USING append_delta WITH (auto_maintenance = off);
CREATE FUNCTION big_text(seed int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN repeat(md5(seed::text), 100 * 1024 * 1024 / 32);
INSERT INTO huge VALUES (1, big_text(1));
INSERT INTO huge VALUES (2, big_text(2)) RETURNING pass('RETURNING sends a huge row to the tail');
SELECT is((SELECT count(*) FROM huge WHERE body = big_text(id)), 2::bigint, 'values of 100 MB come back');
CALL append_delta.optimize('huge');
SELECT is((SELECT count(*) FROM huge WHERE body = big_text(id)), 2::bigint, 'also after a merge');
DROP TABLE huge;

CREATE TABLE ordered (n int) USING append_delta WITH (segment_rows = 1024, auto_maintenance = off);
DO $$
DECLARE size int; next int := 0;
BEGIN
    FOREACH size IN ARRAY ARRAY[3, 2500, 1, 1, 1200, 999, 4000, 2] LOOP
        INSERT INTO ordered SELECT generate_series(next, next + size - 1);
        next := next + size;
        COMMIT;
    END LOOP;
END $$;
SELECT results_eq('TABLE ordered', 'SELECT generate_series(0, 8705)', 'rows come in arrival order');
CALL append_delta.optimize('ordered');
SELECT results_eq('TABLE ordered', 'SELECT generate_series(0, 8705)', 'after merging too');
VACUUM FULL ordered;
SELECT results_eq('TABLE ordered', 'SELECT generate_series(0, 8705)', 'and after VACUUM FULL');

SELECT results_eq($$SELECT n FROM ordered
                    WHERE ctid BETWEEN (SELECT ctid FROM ordered WHERE n = 10)
                                   AND (SELECT ctid FROM ordered WHERE n = 259)$$,
                  'SELECT generate_series(10, 259)', 'a range of TIDs is a range of positions');

CREATE TABLE upserted (k int PRIMARY KEY) USING append_delta;
INSERT INTO upserted VALUES (1);
PREPARE upsert AS INSERT INTO upserted VALUES (1), (2) ON CONFLICT (k) DO UPDATE SET k = excluded.k
RETURNING k, xmax = 0;
SELECT results_eq('upsert', 'VALUES (1, false), (2, true)', 'xmax tells an upsert''s inserts, as on heap');

CREATE TABLE loaded (n int CHECK (n < 200000), filler text DEFAULT md5(random()::text))
USING append_delta WITH (segment_rows = 2048, auto_maintenance = off, autovacuum_enabled = off);
SELECT throws_ok($$COPY loaded (n) FROM PROGRAM 'seq 1 200000'$$, '23514', NULL, 'a COPY fails late');
SELECT is_empty('TABLE loaded', 'and leaves no rows');
SELECT cmp_ok(pg_relation_size('loaded'), '>', 3000000::bigint, 'though it wrote them');
VACUUM loaded;
SELECT cmp_ok(pg_relation_size('loaded'), '<=', 8192::bigint, 'VACUUM gives their space back');

SELECT * FROM finish();
