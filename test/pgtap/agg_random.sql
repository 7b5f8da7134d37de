-- Seeded random aggregate queries give heap's answers, and nearly all run in AppendDeltaAgg.
\ir include/agg.sql
SELECT no_plan();
SELECT setseed(coalesce(nullif(current_setting('test.seed', true), '')::int, 1) % 1000 / 1000.0) \gset

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
RETURN choices[1 + floor(random() * cardinality(choices))];

-- Each stretch of rows has its own texture, so that one column meets several encodings.
-- Floats are multiples of a quarter: their sums do not depend on the order of addition.
CREATE TABLE model USING heap AS
SELECT id, id / 1500 AS run, (random() * 6)::int2 - 3 AS small,
       CASE WHEN id / 4000 = 2 OR random() < 0.1 THEN NULL ELSE (random() * 300)::int END AS medium,
       (random() * 12000)::int8 * 1000003 - 5e9::int8 AS sparse,
       pick('9223372036854775807', '-9223372036854775808', '0', '1', NULL,
            '4611686018427387904')::int8 AS edge,
       CASE WHEN id / 4000 = 1 THEN true ELSE pick('t', 'f', NULL)::bool END AS flag,
       ((random() * 80)::int / 4.0 - 10)::float4 AS single,
       CASE WHEN random() < 0.002 THEN pick('NaN', 'Infinity', '-Infinity', '-0', NULL)::float8
            ELSE (random() * 4000)::int / 4.0 END AS double,
       CASE WHEN random() < 0.3 THEN NULL ELSE random() * 200 - 50 END::numeric(12, 2) AS price,
       CASE WHEN id / 4000 = 3 THEN round((random() * 9)::numeric, 3)
            WHEN random() < 0.002 THEN pick('NaN', 'Infinity', '1e30', '-1e-25', NULL)::numeric
            ELSE round((random() * 9)::numeric, (random() * 2)::int) END AS loose,
       CASE WHEN id / 4000 = 4 THEN 'one' ELSE pick('ant', 'Bee', 'cat', '', 'é', NULL) END AS word,
       'https://example.com/' || md5((random() ^ 2 * 15000)::int::text) AS url,
       pick('a', 'a ', 'b', 'b  ', NULL)::bpchar AS padded,
       md5((random() * 500)::int::text)::uuid AS token,
       timestamptz '2026-03-01 00:00+00' + id * interval '97 seconds' AS stamp,
       date '2026-01-01' + (random() * 400)::int AS day,
       (random() * 90)::int * interval '1 hour' AS span
FROM generate_series(1, 24000) id;

-- In arrival order with deletes, a tail and an added column; clustered; and partitioned.
CREATE TABLE arrived (LIKE model) USING append_delta WITH (segment_rows = 4000, auto_maintenance = off);
INSERT INTO arrived SELECT * FROM model WHERE id <= 23700;
INSERT INTO arrived SELECT * FROM model WHERE id > 23700;
ALTER TABLE model ADD COLUMN added int DEFAULT 7;
ALTER TABLE arrived ADD COLUMN added int DEFAULT 7;
DELETE FROM model WHERE id % 13 = 0 AND id < 9000;
DELETE FROM arrived WHERE id % 13 = 0 AND id < 9000;
UPDATE model SET added = id % 3 WHERE id % 401 = 0;
UPDATE arrived SET added = id % 3 WHERE id % 401 = 0;

CREATE TABLE clustered (LIKE model) USING append_delta
WITH (cluster_by = 'small, stamp', segment_rows = 1500, auto_maintenance = off);
INSERT INTO clustered SELECT * FROM model;
CALL append_delta.optimize('clustered');

CREATE TABLE parted (LIKE model) PARTITION BY RANGE (run);
CREATE TABLE parted_a PARTITION OF parted FOR VALUES FROM (0) TO (7) USING append_delta;
CREATE TABLE parted_b (dropped int, LIKE model) USING append_delta;
ALTER TABLE parted_b DROP COLUMN dropped;
ALTER TABLE parted ATTACH PARTITION parted_b FOR VALUES FROM (7) TO (14);
CREATE TABLE parted_c PARTITION OF parted DEFAULT USING heap;
INSERT INTO parted SELECT * FROM model;

CREATE TABLE sizes USING heap AS
SELECT nullif(n, 5)::int8 AS size, 'class ' || n % 7 AS class, nullif(n % 4, 0) AS weight
FROM generate_series(0, 200) n;
CREATE TABLE words (spelling text, kind text, score numeric) USING append_delta;
INSERT INTO words VALUES ('ant', 'insect', 1.5), ('Bee', 'insect', 2), ('Bee', NULL, 0.25),
                         ('one', 'number', NULL), (NULL, 'none', 3);
ANALYZE model, arrived, clustered, parted, sizes, words;

-- A key, and how it is shown: which of its equal spellings a group shows depends on row order.
CREATE TABLE keys (expr text, shown text DEFAULT '%s') USING heap;
INSERT INTO keys (expr)
SELECT unnest(ARRAY['id', 'run', 'small', 'small', 'medium', 'sparse', 'edge', 'flag', 'price', 'word',
    'word', 'url', 'token', 'day', 'span', 'added', 'single', 'id % 5000', 'medium / 10', 'small * run',
    'medium > 100', 'coalesce(medium, -1)', 'length(url) + length(word)', 'upper(word)',
    'substr(url, 21, 2)', 'word LIKE ''%a%''', 'word COLLATE "C"', 'date_trunc(''day'', stamp)',
    'date_trunc(''month'', stamp, ''Asia/Tokyo'')', 'extract(hour FROM stamp)', 'extract(dow FROM day)',
    'date_bin(''90 minutes'', stamp, ''2026-01-01'')', 'stamp::date', 'price::int', 'ARRAY[small, run]',
    'CASE WHEN small < 0 THEN ''low'' WHEN flag THEN word END']);
INSERT INTO keys VALUES ('double', '%s + 0'), ('loose', 'trim_scale(%s)'), ('padded', '%s::text');

CREATE FUNCTION random_condition() RETURNS text LANGUAGE sql
RETURN pick('small = 1', 'small <> 0', 'run BETWEEN 3 AND 8', 'medium IS NULL', 'medium < 150', 'flag',
            'word = ''ant''', 'url LIKE ''%/a%''', 'price > 100', 'id > 23000', 'id < 0',
            'stamp >= ''2026-03-10''', 'double < 500 OR NOT flag', 'small IN (-2, 3)');

CREATE FUNCTION random_aggregate() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    exact text := pick('small', 'medium', 'sparse', 'edge', 'price', 'loose', 'added', 'medium * 2 + small',
                       'price * 0.85', 'medium + 7', 'small - 1', 'price / 7', 'CASE WHEN flag THEN price ELSE 0 END', 'length(word)',
                       'CASE WHEN small <> 0 THEN 100 / small END');
    inexact text := pick('single', 'double', 'medium::float8');
    spread text := pick('variance', 'var_pop', 'stddev', 'stddev_pop');
    filter text := CASE WHEN random() < 0.2 THEN format(' FILTER (WHERE %s)', random_condition()) ELSE '' END;
BEGIN
    RETURN format(pick(
        'count(*)%s', 'count(*)%s',
        format('count(%s)%%s', pick(exact, 'word', 'flag')),
        format('count(DISTINCT %s)%%s', replace((SELECT expr FROM keys ORDER BY random() LIMIT 1), '%', '%%')),
        format('sum(%s)%%s', exact), format('sum(%s)%%s', exact), format('avg(%s)%%s', exact),
        format('%s(DISTINCT %s)%%s', pick('sum', 'avg'), pick('medium', 'edge', 'price')),
        format('%s(%s)%%s', spread, exact),
        format('count(DISTINCT (%s, %s))%%s', pick('word', 'medium', 'loose'), pick('small', 'double', 'url')),
        format('%s WITHIN GROUP (ORDER BY %s%s)%%s',
               pick('percentile_disc(0.3)', 'percentile_disc(ARRAY[1, 0, 0.99])', 'mode()'),
               pick('medium', 'edge', 'price', 'word', 'url', 'stamp', 'flag'), pick('', ' DESC')),
        format('percentile_cont(%s) WITHIN GROUP (ORDER BY %s%s)%%s', pick('0.5', '0.95', 'ARRAY[0.1, 0.7]'),
               pick('medium', 'sparse', 'price', 'span'), pick('', ' DESC')),
        format('(array_agg(%s ORDER BY %s%s, id%s)%%s)[1]', pick('word', 'url', 'loose', 'double', 'span', exact),
               pick('stamp', 'medium', 'word', 'double', 'loose'), pick('', ' DESC', ' NULLS FIRST'), pick('', ' DESC')),
        format('%s%%s', pick('array_agg(DISTINCT medium)', 'array_agg(DISTINCT word ORDER BY word DESC)',
                             'array_agg(DISTINCT price)', 'string_agg(DISTINCT left(url, 22), '' '')')),
        format('%s(%s)%%s', pick('sum', 'avg'), pick(inexact, 'span')),
        format('round((%s(%s)%%s * pi())::numeric, 2)', spread, inexact),
        format('round((%s(%s, %s)%%s * pi())::numeric, 2)', pick('covar_pop', 'regr_avgx', 'regr_count'),
               inexact, pick('small', 'price', 'single')),
        format('trim_scale(%s(%s)%%s::numeric)', pick('min', 'max'), pick(exact, inexact)),
        format('%s(%s)%%s', pick('min', 'max'),
               pick('medium', 'price', 'word', 'url', 'word COLLATE "C"', 'stamp', 'day', 'span')),
        format('%s%%s', pick('bool_and(flag)', 'bool_or(medium > 290)', 'bit_xor(sparse)')),
        CASE WHEN random() < 0.3 THEN format('sum(%s)%%s', pick('edge + 1', '10 / small'))
             ELSE 'sum(sparse)%s' END), filter);
END $$;

CREATE FUNCTION random_query() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    source text := '@';
    grouped text[];
    clause text;
    outputs text[];
    result text;
BEGIN
    SELECT coalesce(array_agg(expr), '{}'), coalesce(array_agg(format(shown, expr)), '{}')
    INTO grouped, outputs
    FROM (SELECT * FROM keys ORDER BY random() LIMIT pick('0', '1', '1', '1', '2', '2', '3')::int) chosen;
    IF random() < 0.15 THEN
        source := source || pick(' JOIN', ' LEFT JOIN') || ' sizes ON size = medium' || pick('', ' AND weight = 1');
        grouped := grouped || pick('class', 'weight');
        outputs := outputs || grouped[cardinality(grouped)];
    END IF;
    IF random() < 0.12 THEN
        source := source || pick(' JOIN', ' LEFT JOIN') || ' words ON spelling = word';
        outputs := outputs || pick('sum(score * small)', 'count(kind)', 'max(kind)');
    END IF;
    source := source || ' WHERE ' || pick('true', 'true', random_condition());
    IF random() < 0.08 THEN
        source := source || pick(' AND', ' AND NOT') || ' EXISTS (SELECT FROM sizes s WHERE s.weight = small)';
    END IF;

    IF grouped <> '{}' AND grouped = outputs AND random() < 0.12 THEN
        result := format('SELECT DISTINCT %s FROM %s', array_to_string(outputs, ', '), source);
    ELSIF grouped <> '{}' AND source NOT LIKE '%JOIN%' AND random() < 0.1 THEN
        RETURN format('SELECT DISTINCT ON (%s) * FROM %s ORDER BY %1$s, %3$s, (id + 0)',
                      array_to_string(grouped, ', '), source,
                      pick('stamp + span DESC', 'medium + 0', 'url || word DESC', 'loose * 1', 'double + 0 DESC'));
    ELSE
        outputs := ARRAY(SELECT random_aggregate() FROM generate_series(0, (random() * 3)::int)) || outputs;
        clause := array_to_string(grouped, ', ');
        IF grouped <> '{}' AND random() < 0.2 THEN
            outputs := outputs || format('grouping(%s)', clause);
            clause := format(pick('ROLLUP (%s)', 'CUBE (%s)', 'GROUPING SETS (%s)'), clause);
        END IF;
        result := format('SELECT %s FROM %s', array_to_string(outputs, ', '), source)
            || coalesce(' GROUP BY ' || nullif(clause, ''), '')
            || pick('', '', '', ' HAVING count(*) > 2', ' HAVING sum(medium) > 200 OR min(word) = ''ant''');
    END IF;
    IF random() < 0.35 THEN
        result := result || ' ORDER BY '
            || (SELECT string_agg(place || pick('', ' DESC', ' DESC NULLS LAST', ' NULLS FIRST'), ', ')
                FROM (SELECT generate_series(1, cardinality(outputs)) AS place ORDER BY random()) shuffled)
            || pick(' LIMIT 1', ' LIMIT 10', ' LIMIT 300 OFFSET 5');
    END IF;
    RETURN result;
END $$;

CREATE TABLE trials USING heap AS
SELECT random_query() AS query, pick('arrived', 'clustered', 'parted') AS source,
       pick('0', '0', '1', '4')::int AS workers, pick('64kB', '64MB') AS memory,
       pick('on', 'on', 'on', 'off') AS leader, pick('on', 'on', 'on', 'off') AS shuffle,
       pick('on', 'off', 'off') AS partitionwise, NULL::bool AS agreed, NULL::bool AS in_node
FROM generate_series(1, 250 * coalesce(nullif(current_setting('test.soak', true), '')::int, 1));

CREATE PROCEDURE run_trials() LANGUAGE plpgsql AS $$
DECLARE
    trial record;
    expected text;
    got text;
    used boolean;
BEGIN
    FOR trial IN SELECT ctid, * FROM trials LOOP
        CALL use_workers(0);
        SET work_mem = '64MB';
        expected := outcome(trial.query, 'model');
        CALL use_workers(trial.workers);
        PERFORM set_config('work_mem', trial.memory, false),
                set_config('parallel_leader_participation', trial.leader, false),
                set_config('append_delta.enable_shuffle', trial.shuffle, false),
                set_config('enable_partitionwise_aggregate', trial.partitionwise, false);
        got := outcome(trial.query, trial.source);
        used := agg_node(trial.query, trial.source) IS NOT NULL;

        -- Of two errors that a query could raise, either may come first.
        UPDATE trials SET agreed = got = expected OR (got LIKE 'error%' AND expected LIKE 'error%'),
                          in_node = used
        WHERE ctid = trial.ctid;
        COMMIT;
    END LOOP;
END $$;
CALL run_trials();

SELECT is_empty('SELECT * FROM trials WHERE agreed IS NOT TRUE', 'every query agrees with heap');
SELECT diag(format('%s%% of %s queries ran in AppendDeltaAgg', round(100 * avg(in_node::int)), count(*)))
FROM trials;
SELECT cmp_ok(avg(in_node::int), '>=', 0.9, 'nearly all ran in the node') FROM trials;
SELECT finish();
