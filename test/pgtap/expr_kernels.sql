-- Kernels whose results depend on fine points of their input give heap's, digit for digit.
SELECT no_plan();
SELECT setseed(coalesce(nullif(current_setting('test.seed', true), ''), '1')::bigint % 1000 / 1000.0);
SET max_parallel_workers_per_gather = 0;
SET jit = off;

-- Every length of number, and many that lie at the edge of a digit of base 10,000.
CREATE FUNCTION number(digits int, scale int) RETURNS numeric LANGUAGE sql
RETURN round(sign(random() - 0.3)::numeric * 0.1 ^ scale *
             CASE WHEN random() < 0.3 THEN 10::numeric ^ (1 + floor(random() * (digits - 1))::int)
                                           + floor(random() * 3)::int - 1
                  ELSE 1 + floor(10 ^ (random() * digits))::bigint END, scale);

CREATE TABLE plain USING heap AS
SELECT id, number(6, 0)::int AS small, number(18, 0) AS whole, number(9, 2) AS price,
       number(12, 7) AS rate, number(16, 16) AS tiny, number(7, id % 5) AS mixed,
       CASE WHEN id % 7 > 0 THEN number(3, 1) * (id % 7 > 1)::int END AS sparse,
       CASE WHEN id % 11 > 0
            THEN format('%s://site%s.example/%s/%s%s', CASE WHEN page % 50 = 0 THEN 'é' ELSE 'http' END,
                        page % 13, page % 5, md5(page::text), CASE WHEN page % 9 = 0 THEN 'ü' END)
       END AS url
FROM (SELECT id, floor(random() * 9000)::int AS page FROM generate_series(1, 16000) AS id) AS drawn;
CREATE TABLE ours (LIKE plain) USING append_delta WITH (auto_maintenance = off);
INSERT INTO ours TABLE plain;
ANALYZE plain, ours;

CREATE FUNCTION check_query(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    rows text := 'SELECT md5(string_agg(r::text, '''' ORDER BY r::text)) FROM (' || query || ') AS r';
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || replace(query, '$table', 'ours') INTO plan;
    RETURN NEXT ok(plan @? '$.**."Custom Plan Provider" ? (@ like_regex "Agg")', 'vectorised: ' || query);
    RETURN NEXT results_eq(replace(rows, '$table', 'ours'), replace(rows, '$table', 'plain'),
                           'as heap: ' || query);
END $$;

-- A sum of one row shows a quotient with its display scale.
SELECT check_query(format('SELECT id, sum(%s / %s) FROM $table WHERE id <= 2500 GROUP BY 1', a, b))
FROM unnest('{small::numeric,whole,price,rate,tiny,mixed,sparse}'::text[]) AS a,
     unnest('{small,whole,price,rate,tiny,mixed}'::text[]) AS b;
SELECT check_query(format('SELECT id %% 100, sum(%s), avg(%1$s), max(%1$s), var_pop(%1$s) FROM $table GROUP BY 1',
                          value))
FROM unnest(ARRAY['price / 3', 'price / nullif(sparse, 0)', 'round(price / small, 2)',
                  'trunc(rate / price, 9)', 'floor(small / mixed)', 'ceil(small / mixed)',
                  '(price / 7)::bigint', '(price / small)::numeric(12, 3)',
                  'price / small * 100', 'rate / 3 * mixed', 'small / mixed - price', 'whole * price',
                  'price / 3 + rate / 7', '(price / small > 1.5)::int', '(small / mixed <= rate)::int',
                  '(price / 4 = price * 0.25)::int',
                  'CASE WHEN sparse <> 0 THEN price / sparse ELSE 0 END']) AS value;
SELECT throws_ok('SELECT sum(price / sparse) FROM ours', '22012');

-- Functions of floats, and their errors.
SELECT check_query(format('SELECT id, sum(%s) FROM $table GROUP BY 1', value))
FROM unnest(ARRAY['sqrt(abs(small))', 'ln(abs(small))', 'log(abs(small))', 'exp(small % 700)',
                  'power(sparse::float8, 3)', 'abs(small) ^ (sparse::float8 / 100)']) AS value;
SELECT throws_ok(format('SELECT max(%s) FROM ours', value), code)
FROM (VALUES ('sqrt(small)', '2201F'), ('ln(small)', '2201E'), ('exp(-abs(small))', '22003'),
             ('small ^ 0.5::float8', '2201F'), ('0.5::float8 ^ abs(small)', '22003')) AS v (value, code);

-- What core computes is recalled for arguments that come again, NULL or not.
CREATE FUNCTION counted(a int, b numeric) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM set_config('test.calls', (current_setting('test.calls')::int + 1)::text, false);
    RETURN nullif(format('%L %L', a, b), 'NULL NULL');
END $$;
SET test.calls = 0;
SELECT is(count(counted(id % 5, (id % 2)::numeric)), 16000::bigint, 'a function of ten pairs') FROM ours;
SELECT is(current_setting('test.calls'), '10', 'is called ten times');
SELECT check_query(format('SELECT %s, count(*), sum(id) FROM $table GROUP BY 1', value))
FROM unnest(ARRAY['counted(nullif(id % 3, 1), sparse)', 'counted(id % 3, round(mixed % 2, id % 3))',
                  '(small % 6000)::text', 'left(url, 9) || id % 3', 'repeat(url, id % 2)',
                  'concat(url, id % 2, id % 3, id % 5)']) AS value;

-- Parts of the entries of a dictionary of several blocks: for few rows and for all, and with results
-- that outgrow work_mem.
CREATE FUNCTION check_slices() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT check_query(format('SELECT %s, count(*), sum(id) FROM $table WHERE %s GROUP BY 1', value, rows))
    FROM unnest(ARRAY['substr(url, 8, 6)', 'substr(url, 9)', 'right(url, 2)', 'left(url, -3)',
                      'split_part(url, ''/'', 4)', 'split_part(url, ''.ex'', 2)',
                      'coalesce(left(url, 1), ''none'')', 'nullif(left(url, 4), ''http'')',
                      'upper(url)', 'lower(upper(url))', 'strpos(url, ''e1'')', 'position(''ü'' IN url)',
                      'strpos(url, '''')', 'md5(url)', 'url']) AS value,
         unnest(ARRAY['true', 'id % 40 = 1']) AS rows
$$;
SELECT check_slices();
SET work_mem = '64kB';
SELECT check_slices();

SELECT * FROM finish();
