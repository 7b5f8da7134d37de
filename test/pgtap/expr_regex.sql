-- Regular expressions, which may be rewritten with LIKE, give heap's rows and errors.
\ir include/agg.sql
SELECT no_plan();
SELECT setseed(coalesce(nullif(current_setting('test.seed', true), '')::int, 1) % 1000 / 1000.0) \gset
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION draw(pieces text[], most int) RETURNS text LANGUAGE sql
RETURN (SELECT coalesce(string_agg(pieces[1 + floor(random() * cardinality(pieces))], ''), '')
        FROM generate_series(1, (random() * most)::int));

CREATE TABLE model USING heap AS
SELECT id, nullif(draw(ARRAY['a', 'a', 'b', 'b', '1', 'é', '.', '%', '_', '\', '-', '$', E'\n'], 6), 'b') AS body
FROM generate_series(1, 1500) id;
CREATE TABLE ours USING append_delta WITH (auto_maintenance = off) AS TABLE model;

CREATE TABLE trials USING heap AS
SELECT format('SELECT sum(id), count(*) FROM @ WHERE ' || form, regex) AS query
FROM (SELECT draw('{^}', 1)
             || draw(ARRAY['a', 'a', 'a', 'b', 'b', 'ab', '1', 'é', '%', '_', '-', '.', '.', '.*', '\.', '\\', '\$',
                           '\d', '\W', '[ab]', '[^a]', '[0-9_-]', '(a|b1)', '(?:ab)', '(|a)', '*', '+', '?', '{2}',
                           '{0,1}', '{1,}', draw(ARRAY['|', '(', ')', '[b-a]', '[', ']', '{', '{2,1}', '^', '$', '\',
                                                       '\y', '\1', '(?i)', '(?=a)', '***=', '[[:alpha:]]'], 2)], 5)
             || draw('{$}', 1) AS regex,
             (ARRAY['body ~ %L', 'body !~ %L', 'regexp_like(body, %L)', '(body ~ %L) IS NULL',
                    'substr(body, id %% 2 + 1) ~ %L'])[1 + n % 5] AS form
      FROM generate_series(1, 1500 * coalesce(nullif(current_setting('test.soak', true), '')::int, 1)) n) drawn;

SELECT is_empty($$SELECT query FROM trials WHERE outcome(query, 'ours') <> outcome(query, 'model')$$,
                'random expressions');
SELECT ok(count(*) FILTER (WHERE result = 'error 2201B') > 50 AND count(DISTINCT result) > 200,
          'of which some are invalid, and many match different rows')
FROM trials, outcome(query, 'model') result;
SELECT is(agg_node($$SELECT count(*) FROM @ WHERE body ~ 'a.*b'$$, 'ours') ->> 'Vectorized Filter',
          $$(ours.body ~ 'a.*b'::text)$$, 'they run on vectors');
SELECT finish();
