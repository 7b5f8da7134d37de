-- Aggregates before and after rows are deleted: from zone maps, and from vectors with gaps.
\ir include/agg.sql
\ir include/pages.sql
SELECT no_plan();
SET max_parallel_workers_per_gather = 0;

CREATE TABLE model USING heap AS
SELECT id, id / 20000 AS part, hashint4(id) % 50000 AS many, (id % 3)::int2 AS few,
       hashint8(id)::bigint * 4000000000 AS huge, nullif(id % 7, 0) AS gaps,
       CASE WHEN id % 20000 = 77 THEN id END AS rare, NULL::int AS nothing,
       (id % 997 / 100.0)::numeric(8, 2) AS price, (hashint4(id) % 1000 + 0.5)::float8 AS score,
       'name ' || id % 40000 AS name, id % 5000 = 0 AS flag,
       timestamp '2026-01-01' + id * interval '1 second' AS ts
FROM generate_series(0, 159999) id;
CREATE TABLE facts USING append_delta
WITH (cluster_by = 'id', segment_rows = 10000, auto_maintenance = off) AS TABLE model;
CALL append_delta.optimize('facts');
ALTER TABLE model ADD added int DEFAULT 5, ADD fee numeric DEFAULT 1.50;
ALTER TABLE facts ADD added int DEFAULT 5, ADD fee numeric DEFAULT 1.50;
ANALYZE model, facts;

CREATE FUNCTION saves_reading(outputs text, description text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT %s FROM facts', outputs);
    zoned int := pages(query);
    read int;
BEGIN
    SET LOCAL append_delta.enable_pruning = off;
    read := pages(query);
    RESET append_delta.enable_pruning;
    RETURN cmp_ok(zoned * 1.5, '<', read::numeric, description);
END $$;

CREATE FUNCTION all_agree(description text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT agrees(format(shape, outputs), 'facts', 'model', description || ': ' || outputs)
    FROM unnest(ARRAY['count(*)',
                      'count(gaps), sum(gaps), avg(many), sum(few), sum(huge), count(nothing)',
                      'min(ts), max(ts), min(many), max(many), min(few), bool_or(flag)',
                      'count(rare), sum(rare), min(rare), max(nothing)',
                      'sum(price), min(price), max(price)', 'min(score), max(score)',
                      'count(name), min(name), max(name)', 'sum(added), max(added), sum(fee)']) outputs,
         unnest(ARRAY['SELECT %s FROM @',
                      'SELECT part, %s FROM @ WHERE id >= 15000 GROUP BY 1',
                      'SELECT gaps, %s FROM @ WHERE many < 48000 GROUP BY 1']) shape
$$;

CREATE PROCEDURE remove(condition text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DELETE FROM facts WHERE %1$s; DELETE FROM model WHERE %1$s', condition);
END $$;

SELECT saves_reading('count(many), sum(huge), min(many), avg(price)', 'whole segments are not read');
SELECT all_agree('no row deleted');

CALL remove('id % 10000 = 5001');
SELECT saves_reading('count(many), sum(huge), min(many), avg(price)', 'nor are those that lack a row');
SELECT all_agree('a row of each segment deleted');

CALL remove('hashint4(id + 1) % 100 = 0');
SELECT saves_reading('count(huge), max(many)', 'nor, for counts and extremes, those that lack many');
SELECT all_agree('scattered rows deleted');

CREATE TABLE kinds USING heap AS SELECT n % 5 AS gaps, 'kind ' || n AS kind FROM generate_series(1, 7) n;
ANALYZE kinds;
SELECT agrees(query, 'facts', 'model', query) FROM unnest(ARRAY[
    'SELECT date_trunc(''hour'', ts), sum(price), count(*) FILTER (WHERE few = 1) FROM @ GROUP BY 1',
    'SELECT sum(score / 3), sum(CASE WHEN gaps = 2 THEN length(name) END) FROM @',
    'SELECT count(DISTINCT name), sum(100 / (hashint4(id + 1) % 100)) FROM @',
    'SELECT kind, max(name), sum(fee) FROM @ JOIN kinds USING (gaps) GROUP BY 1']) query;

CALL remove('id < 3 OR id > 159990 OR abs(many) > 49900 OR rare < 100000 OR flag OR price > 9.9');
SELECT all_agree('the extremes deleted');

CALL remove('part = 2 OR part = 4 AND few > 0');
SELECT all_agree('whole segments and most of others deleted');
VACUUM facts;
CALL use_workers(2);
SELECT all_agree('after VACUUM, in parallel');
SELECT finish();
