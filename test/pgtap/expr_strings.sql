-- Calls that build strings, or take several dictionaries, give heap's answers and errors.
\ir include/agg.sql
SELECT no_plan();
SET max_parallel_workers_per_gather = 0;

-- A vector of "page" has 3 MB. In no row are "digits" 0 and "unit" 'm', or "digits" empty and "unit" not.
CREATE TABLE model USING heap AS
SELECT id, (ARRAY['0', '12', '', NULL, '345'])[1 + id % 5] AS digits,
       (ARRAY['k', 'm', '', 'é', NULL, 'k', 'é', '', 'm', 'm'])[1 + id % 10]::varchar AS unit,
       (id % 7 / 4.0)::numeric(4, 2) AS price, date '2026-01-01' + id % 40 AS day, 'x'::char(3) AS padded,
       CASE WHEN id BETWEEN 2048 AND 4095 THEN repeat('é' || id % 10, 500) ELSE md5(id::text) END AS page
FROM generate_series(0, 6999) id;
CREATE TABLE ours USING append_delta WITH (segment_rows = 5000, auto_maintenance = off) AS TABLE model;

SELECT agrees(format(form, expression), 'ours', 'model', format(form, expression))
FROM unnest(ARRAY[
    'digits || unit', '(digits > unit)::text', 'digits || ''/'' || unit || digits', 'replace(digits, ''2'', unit)',
    'nullif(digits || unit, ''12m'')', '(1 / strpos(''0k12m'', digits || unit))::text', '(digits || unit)::int::text',
    '(1 / (length(digits || unit) - 4))::text', 'CASE WHEN digits <> '''' THEN (digits || length(unit))::int::text END',
    'concat(digits, ''é'', unit, price, day, id, NULL::int)', 'concat(unit)', 'concat(padded, unit, id > 5)',
    'concat(VARIADIC ARRAY[digits, unit])', 'concat(digits, NULL, unit)',
    'right(page || id || page, 9)', 'length(replace(page, ''é'', unit || id))::text', '(page || unit LIKE ''%3é'')::text',
    'left(regexp_replace(page, ''^(..)(.*)'', ''\2\2\1'') || id, 20)']) expression,
     unnest(ARRAY['SELECT %s, sum(id) FROM @ GROUP BY 1', 'SELECT sum(id) FROM @ WHERE %s > ''12''']) form;

-- Only the rows that are fetched may fail.
SELECT is(outcome(query, 'ours'), outcome(query, 'model'), 'a limit stops before the error')
FROM format($$SELECT id FROM @ WHERE 1 / length(left(page || id, 2100 - id)) = 0 AND id > 2060 LIMIT 3$$) query;

-- What the backend holds in the midst of 2,048 long rows, whose strings would take 50 MB.
CREATE FUNCTION note_memory(string text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF string LIKE '%/4000' THEN
        PERFORM set_config('test.bytes', sum(total_bytes)::text, false) FROM pg_backend_memory_contexts;
    END IF;
    RETURN true;
END $$;
SELECT count(*) FROM ours WHERE note_memory(page || page || page || page || '/' || id) \gset
SELECT cmp_ok(current_setting('test.bytes')::int8, '<', 25000000::int8, 'long strings are not held a vector at a time');
SELECT finish();
