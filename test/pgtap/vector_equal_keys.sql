-- Keys that can be equal and yet differ: char(n) by its padding, and numeric by its display scale.
\ir include/agg.sql
SELECT no_plan();
SET max_parallel_workers_per_gather = 0;
SET enable_sort = off;

CREATE DOMAIN rate AS numeric(3, 3);

-- Each part has one padding and one scale, and whole segments of its own, but for part 4, which
-- mixes them. The columns have few values or many, so that they get dictionaries or none.
CREATE VIEW source AS
SELECT id, part, k,
       (CASE WHEN k > 0 THEN 'key' || k % 40 END || pad)::bpchar AS few,
       ('key' || k || pad)::bpchar AS many,
       ((ARRAY['', 'a', E'a\t', E'a \t', 'a b', 'ab', 'ü', 'ü€', 'a        b'])[1 + k % 9] || pad)::bpchar AS odd,
       ('key' || k % 300)::char(12) AS fixed,
       round(CASE WHEN k > 0 THEN (k - 1500) * 1000003 / 10.0 END, 1 + form * 5) AS amount,
       CASE WHEN part = 3 AND k % 50 = 0 THEN (ARRAY['NaN', 'Infinity', '1e40'])[1 + k % 3]::numeric
            ELSE round(k % 70, form * 13) END AS wide,
       (CASE WHEN part IN (1, 5) AND k % 9 = 0 THEN 'NaN' WHEN part = 2 THEN 7
             WHEN k > 0 THEN (k - 1500) * 6666666666666.66 END)::numeric(18, 2) AS price,
       (k % 30 / 1000.0)::rate AS rate, (k * 10)::numeric(5, -2) AS hundreds
FROM generate_series(0, 20779) id,
     LATERAL (SELECT id / 4096 AS part, id * 7919 % 3001 AS k) a,
     LATERAL (SELECT CASE WHEN part = 4 THEN id % 4 ELSE part % 4 END AS form) b,
     LATERAL (SELECT repeat(' ', form * 5) AS pad) c;
CREATE TABLE model USING heap AS TABLE source;
CREATE TABLE keys USING append_delta WITH (segment_rows = 4096, auto_maintenance = off) AS
SELECT * FROM source WHERE part < 5;
INSERT INTO keys SELECT * FROM source WHERE part = 5;
ANALYZE model, keys;

CREATE VIEW key_columns AS SELECT unnest('{few,many,odd,fixed,amount,wide,price,rate,hundreds}'::text[]) AS name
    UNION ALL VALUES ('(amount / 1000)::numeric(12, 4)'), ('CASE WHEN k > 9 THEN price ELSE 1::numeric(18, 2) END');

-- Both tables are hashed in the order of their rows, so each group shows its first row's key.
SELECT agrees(format(query, name), 'keys', 'model', format(query, name))
FROM key_columns, unnest(ARRAY[
    'SELECT %1$s, count(*) FROM @ GROUP BY 1',
    'SELECT DISTINCT %1$s FROM @',
    'SELECT count(DISTINCT %1$s) FROM @',
    'SELECT %1$s, part, count(*) FROM @ GROUP BY 1, 2',
    'SELECT %1$s, count(*) FROM @ WHERE part = 1 GROUP BY 1',
    'SELECT %1$s, count(*) FROM @ WHERE id %% 7 = 0 GROUP BY 1',
    'SELECT %1$s, part, count(*) FROM @ GROUP BY GROUPING SETS ((1), (2), (1, 2))']) query;

-- Spilled and in parallel, the order is lost; but a part's groups can show only its own form.
SET work_mem = '64kB';
CALL use_workers(2);
SELECT agrees(format(query, name), 'keys', 'model', format(query, name) || ', spilled')
FROM key_columns, unnest(ARRAY[
    'SELECT %1$s, part, count(*) FROM @ WHERE part <> 4 GROUP BY 1, 2',
    'SELECT count(*), sum(n * n) FROM (SELECT count(*) AS n FROM @ GROUP BY %1$s) q',
    'SELECT part, count(DISTINCT %1$s) FROM @ GROUP BY 1']) query;
SELECT agrees('SELECT part, sum(DISTINCT amount), sum(DISTINCT wide) FROM @ WHERE part <> 4 GROUP BY 1',
              'keys', 'model', 'sums of distinct values have the scale of their own rows');
SELECT agrees('SELECT rate, sum(DISTINCT price), array_agg(DISTINCT price), mode() WITHIN GROUP (ORDER BY rate) '
              'FROM @ GROUP BY 1', 'keys', 'model', 'distinct values of a declared scale');
RESET work_mem;
SET max_parallel_workers_per_gather = 0;

SELECT agrees(format('SELECT count(*), sum(id) FROM @ WHERE %s %s', name, test), 'keys', 'model',
              name || ' ' || test)
FROM unnest('{few,many,odd,fixed,"many COLLATE \"POSIX\""}'::text[]) name,
     unnest(ARRAY[$$= 'key7'$$, $$= 'key7   '$$, $$<> 'key7'$$, $$= 'key2999'$$, $$= 'key'$$, $$= ''$$,
                  $$= 'a'$$, $$<> 'a'$$, $$= 'a '$$, $$= E'a\t'$$, $$= 'ü'$$, $$= 'ab'$$, $$< 'key2 '$$,
                  $$> 'a'$$, $$IN ('key1 ', 'a', 'key2999', 'nothing')$$, $$NOT IN ('key1', 'ü  ', '')$$,
                  $$NOT IN ('key1', NULL)$$,
                  $$= ANY (ARRAY(SELECT m.many FROM model m WHERE m.id % 5 = 0))$$]) test;

SELECT agrees(format('SELECT count(*), sum(id) FROM @ WHERE %s %s', name, test), 'keys', 'model',
              name || ' ' || test)
FROM unnest('{amount,wide,wide / 3}'::text[]) name,
     unnest(ARRAY[$$IN (0, 1.000, 100000.30, 3)$$, $$NOT IN (2.0, 'NaN', 1e40, 1e-30, -100000.3)$$,
                  $$IN (7.000000000000000000000000000000000000000000, 'Infinity')$$,
                  $$= ANY (ARRAY(SELECT m.amount FROM model m WHERE m.id % 5 = 0))$$]) test;

-- The catalog is edited here to stand in for C code that declares a scale and does not apply it.
CREATE TABLE misdeclared USING append_delta AS SELECT (id % 3 / 2.0)::numeric(9, 1) AS n FROM model;
ANALYZE misdeclared;
UPDATE pg_attribute SET atttypmod = atttypmod - 1 WHERE attrelid = 'misdeclared'::regclass AND attname = 'n';
SELECT is(outcome('SELECT n FROM @ GROUP BY 1', 'misdeclared'), 'error 22003',
          'values beyond their declared scale are not rounded into one group');
SELECT is(outcome('SELECT n::numeric FROM @ GROUP BY 1', 'misdeclared'), E'(0.0)\n(0.5)\n(1.0)',
          'and can be grouped as the hint says');

-- 'key3x' lies within every segment's bounds, so only the dictionaries can rule it out.
CREATE FUNCTION rows_read(test text) RETURNS int LANGUAGE sql
RETURN jsonb_path_query_first(agg_node('SELECT sum(id) FROM @ WHERE ' || test, 'keys', true),
                              'strict $.**."Rows Read"')::int;
SELECT cmp_ok(rows_read(test), '<=', 300, 'only the last rows are read for ' || test)
FROM unnest(ARRAY[$$fixed = 'key3x'$$, $$few IN ('key3x', 'key ')$$, $$many > 'key999  '$$]) test;
SELECT finish();
