-- Random expressions and filters give heap's results and errors, under each instruction set.
SELECT no_plan();
SELECT setseed(coalesce(nullif(current_setting('test.seed', true), ''), '1')::bigint % 1000 / 1000.0);
\ir include/expression_grammar.sql

-- Part 1 has ordinary values; 2 adds NULLs, 3 edges; 4 has one value a column; 5 stays in the tail.
SELECT format('CREATE TABLE plain USING heap AS SELECT part, id, id %% 50 AS lot, %s
               FROM unnest(''{2200,700,300,100,70}''::int[]) WITH ORDINALITY AS p (size, part),
                    generate_series(1, size) AS id',
              string_agg(format('(CASE WHEN part = 4 THEN %L
                                       WHEN part > 1 AND random() < 0.15 THEN NULL
                                       WHEN part > 2 AND random() < 0.3 THEN pick(%L)
                                       ELSE pick(%L) END)::%s AS %s',
                                CASE WHEN random() < 0.9 THEN pick(ordinary || edges) END,
                                edges, ordinary, sql_type, type || suffix), ', '))
FROM pool, unnest('{_a,_b}'::text[]) AS suffix \gexec

-- Many distinct values too, close together in time.
UPDATE plain SET t_b = t_b || id % 300, i4_b = i4_b + id, n_b = n_b + id, f8_b = f8_b + id / 7.0,
                 tz_b = timestamptz '2026-03-01 00:00+00' + (part - 1) * interval '100 days'
                            + id * interval '7 min 1.5 sec'
WHERE part <= 2;

SELECT format('CREATE TABLE plain_%s USING heap AS SELECT * FROM plain WHERE part = %1$s ORDER BY id', part),
       format('CREATE TABLE ours_%s (LIKE plain) USING append_delta WITH (auto_maintenance = off)', part),
       format('INSERT INTO ours_%s SELECT * FROM plain_%1$s', part),
       CASE WHEN part < 5 THEN format('CALL append_delta.optimize(''ours_%s'')', part) END
FROM generate_series(1, 5) AS part \gexec

CREATE FUNCTION outcome(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE query INTO result;
    RETURN coalesce(result, 'none');
EXCEPTION WHEN OTHERS THEN
    RETURN 'error ' || SQLSTATE;
END $$;

-- Where rows fail in different ways, which of them is met first is a matter of row order.
CREATE FUNCTION some_row_gives(error text, query text, part int) RETURNS boolean LANGUAGE sql
RETURN EXISTS (SELECT FROM plain WHERE plain.part = some_row_gives.part AND error = outcome(
    replace(query, '$table', format('(SELECT * FROM plain_%s WHERE id = %s OFFSET 0) AS one', part, id))));

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan;
END $$;

-- Brings a value into a filter, where a wrong one changes the answer in half the rows.
CREATE FUNCTION coin(value anyelement, id int) RETURNS boolean LANGUAGE plpgsql STABLE
AS $$ BEGIN RETURN hashtext(format('%L %s', value, id)) > 0; END $$;

CREATE FUNCTION random_query() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    depth int := 1 + floor(random() * 3);
    value text := expression(pick('{i2,i4,i8,f4,f8,n,n,n,d,ts,tz,tz,t,c,b}'), depth);
    rows text := pick('{true,true,lot < 30,lot = 7,id = 33}');
BEGIN
    RETURN CASE pick('{sum,key,argument,value,value,value,filter,filter,filter}')
        WHEN 'sum' THEN format('SELECT (sum(%s), count(*))::text FROM $table WHERE %s',
                           expression('n', depth), rows)
        WHEN 'key' THEN format('SELECT md5(string_agg((id, v)::text, '''' ORDER BY id))
                            FROM (SELECT id, %s AS v, count(*) FROM $table WHERE %s GROUP BY 1, 2) AS g',
                           value, rows)
        WHEN 'argument' THEN format('SELECT (count(%s) FILTER (WHERE %s), max(%s))::text
                                     FROM $table WHERE %s',
                                    value, expression('b', 1), expression('i8', depth), rows)
        WHEN 'value' THEN format('SELECT sum(hashint4(id)) FROM $table WHERE %s AND coin(%s, id)',
                                 rows, value)
        ELSE format('SELECT (count(*), sum(hashint4(id)))::text FROM $table WHERE %s AND %s',
                    rows, expression('b', depth))
    END;
END $$;

CREATE TABLE trial (query text, part int, level text, zone text, expected text, got text, plan jsonb);

CREATE PROCEDURE run_trials(level text, count int) LANGUAGE plpgsql AS $$
DECLARE
    query text;
    expected text;
BEGIN
    PERFORM set_config('append_delta.cpu_level', level, true);
    FOR i IN 1 .. count LOOP
        query := random_query();
        PERFORM set_config('TimeZone', pick('{UTC,America/New_York,America/Sao_Paulo,
                                              Australia/Lord_Howe,Pacific/Apia}'), true);
        FOR part IN 1 .. 5 LOOP
            expected := outcome(replace(query, '$table', 'plain_' || part));
            INSERT INTO trial
            VALUES (query, part, level, current_setting('TimeZone'), expected,
                    outcome(replace(query, '$table', 'ours_' || part)),
                    CASE WHEN part = 1 AND expected !~ '^error'
                         THEN plan_of(replace(query, '$table', 'ours_1')) END);
        END LOOP;
    END LOOP;
END $$;

-- Pruning rightly skips rows, and with them their errors. A level that the machine lacks falls
-- back to the best it has.
SET append_delta.enable_pruning = off;
SET jit = off;
SELECT format('CALL run_trials(%L, %s)', level,
              250 * coalesce(nullif(current_setting('test.soak', true), ''), '1')::int)
FROM unnest('{portable,avx2,avx512}'::text[]) AS level \gexec

SELECT is_empty($$
    SELECT regexp_replace(query, '\s+', ' ', 'g'), part, level, zone, expected, got FROM trial
    WHERE CASE WHEN got = expected THEN false
               WHEN got ~ '^error' AND expected ~ '^error'
                   THEN set_config('TimeZone', zone, true) IS NULL OR NOT some_row_gives(got, query, part)
               ELSE true END
    ORDER BY length(query) LIMIT 20
$$, 'results and errors are those of heap');

SELECT is_empty($$SELECT query, expected FROM trial WHERE expected ~ '^error 42' LIMIT 5$$,
                'the queries are well formed');
SELECT cmp_ok(avg((expected !~ '^error')::int), '>', 0.6, 'most queries have a result') FROM trial;
SELECT cmp_ok(avg((expected ~ '^error')::int), '>', 0.03, 'some queries fail') FROM trial;
SELECT cmp_ok(avg((plan::text ~ 'Vectori[sz]ed Filter')::int), '>', 0.6, 'most filters are vectorised')
FROM trial WHERE query ~ 'hashint4' AND plan IS NOT NULL;

SELECT * FROM finish();
