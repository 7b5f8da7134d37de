-- A scan that stops early raises no error from a row that it did not get to, and does raise that of a
-- row that it did. Volatile functions are called for just the rows that heap calls them for.
CREATE TABLE plain (id int, divisor int, code text, digits text, doc jsonb) USING heap;
INSERT INTO plain
SELECT i, CASE WHEN i % 3000 <> 1500 THEN 1 + i % 7 ELSE 0 END,
       CASE WHEN i % 3000 <> 1500 THEN nullif(i % 50, 49)::text ELSE 'bad' END,
       CASE WHEN i % 3000 <> 1500 THEN i::text ELSE 'schlecht' END,
       jsonb_build_object('n', CASE WHEN i % 3000 <> 1500 THEN i::text ELSE 'ü' END)
FROM generate_series(1, 6000) AS i;
CREATE TABLE stored USING append_delta WITH (auto_maintenance = off) AS TABLE plain;
CREATE TABLE tail (LIKE plain) USING append_delta WITH (auto_maintenance = off);
SELECT format('INSERT INTO tail SELECT * FROM plain WHERE (id - 1) / 500 = %s', part)
FROM generate_series(0, 11) AS part \gexec
ANALYZE plain, stored, tail;

CREATE FUNCTION checked(divisor int) RETURNS int LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF divisor = 0 THEN RAISE 'no divisor'; END IF;
    RETURN divisor;
END $$;

CREATE FUNCTION noted(id int) RETURNS boolean LANGUAGE plpgsql VOLATILE COST 0.01 AS $$
BEGIN
    PERFORM set_config('test.calls', md5(current_setting('test.calls') || id), true);
    RETURN id % 2 = 0;
END $$;

-- The rows that a cursor fetches, or its error, and a digest of the volatile calls.
CREATE FUNCTION outcome(query text, relation text, fetches int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rows refcursor;
    one record;
    result text := '';
BEGIN
    SET LOCAL test.calls = '';
    OPEN rows FOR EXECUTE replace(query, '$table', relation);
    FOR i IN 1 .. fetches LOOP
        FETCH rows INTO one;
        EXIT WHEN NOT FOUND;
        result := md5(result || one::text);
    END LOOP;
    CLOSE rows;
    RETURN result || ' ' || current_setting('test.calls');
EXCEPTION WHEN data_exception OR raise_exception THEN
    RETURN 'error ' || SQLERRM;
END $$;

CREATE PROCEDURE as_heap(query text, fails boolean, fetches int DEFAULT 10000) LANGUAGE plpgsql AS $$
DECLARE
    expected text := outcome(query, 'plain', fetches);
    relation text;
    got text;
BEGIN
    ASSERT (expected LIKE 'error%') = fails, format('heap gives %s: %s', expected, query);
    FOREACH relation IN ARRAY '{stored,tail}'::text[] LOOP
        got := outcome(query, relation, fetches);
        ASSERT got = expected, format('%s gives %s, not %s: %s', relation, got, expected, query);
    END LOOP;
END $$;

DO $$
DECLARE
    test text;
    passing int;
    first int;
BEGIN
    -- Each fails at row 1500.
    FOREACH test IN ARRAY ARRAY[
        format('code LIKE ANY (%L)', 'ba\'::text || ARRAY(SELECT i || '_' FROM generate_series(4, 30) AS i)),
        'CASE WHEN divisor = 0 THEN code ~ ''('' ELSE divisor > 3 END',
        '100 / divisor > 30', '1.0 / divisor < 0.2', 'ln(divisor) > 1', 'code::int > 40', 'digits::int % 9 = 0',
        '(doc ->> ''n'')::int % 9 = 0', 'checked(divisor) = 3', 'substr(digits, 1, divisor - 1) > ''5''',
        'split_part(digits, ''1'', divisor) <> ''''', 'id % 3 = 0 AND code::int > 20 AND digits::int > 100',
        'id % 7 = 0 OR coalesce(code::int, 41) > 40', 'CASE WHEN id > 99 THEN lower(code::int::text) END > ''4''',
        'id % 9 = 0 OR divisor = 0 AND id > (SELECT 1 / (id - id) FROM plain LIMIT 1)',
        'id % 9 = 0 OR digits LIKE ''sch\''', '100 / divisor BETWEEN 20 AND (SELECT 40)',
        'id % 9 = 0 OR id > (SELECT 1490) AND digits::int > 0',
        '100 / divisor > 30 AND noted(id) = noted(id + 2)']
    LOOP
        EXECUTE format('WITH good AS MATERIALIZED (SELECT * FROM plain WHERE id < 1500) '
                       'SELECT count(*), min(id) FROM good WHERE %s', test) INTO passing, first;
        CALL as_heap(format('SELECT * FROM $table WHERE %s LIMIT 1', test), false);
        CALL as_heap(format('SELECT * FROM $table WHERE %s LIMIT %s', test, passing), false);
        CALL as_heap(format('SELECT * FROM $table WHERE %s LIMIT %s', test, passing + 1), true);
        CALL as_heap(format('SELECT * FROM $table WHERE %s', test), false, fetches => passing);
        CALL as_heap(format('SELECT * FROM $table WHERE %s', test), true, fetches => passing + 1);
        CALL as_heap(format('SELECT EXISTS (SELECT FROM $table WHERE %s)', test), false);
        CALL as_heap(format('SELECT sum(id) FROM (SELECT id FROM $table WHERE %s LIMIT 5) AS few', test), false);
        CALL as_heap(format('SELECT (SELECT id FROM $table WHERE (%s) AND id + 0 > low LIMIT 1) '
                            'FROM (VALUES (0), (900), (30)) AS v (low)', test), false);
        CALL as_heap(format('SELECT low FROM (VALUES (0), (900)) AS v (low) '
                            'WHERE EXISTS (SELECT FROM $table WHERE (%s) AND id > low)', test), false);
        CALL as_heap(format('SELECT * FROM (SELECT id, row_number() OVER () AS n FROM $table WHERE %s) AS w '
                            'WHERE n < 4', test), false);
        CALL as_heap(format('SELECT * FROM $table WHERE id %% 3000 <> 1500 AND (%s) LIMIT 5000', test), false);
    END LOOP;

    -- Other nodes between the scan and what stops it.
    FOREACH test IN ARRAY ARRAY[
        'SELECT id FROM @ UNION ALL SELECT id FROM @ LIMIT 9',
        'WITH found AS MATERIALIZED (SELECT id FROM @) SELECT * FROM found LIMIT 9',
        'SELECT 700 = ANY (SELECT id FROM @ AND id > low) FROM (VALUES (0), (90)) AS v (low)',
        'SELECT low FROM (VALUES (0), (90)) AS v (low) WHERE NOT EXISTS (SELECT FROM @ AND id > low)',
        'SELECT id, generate_series(1, 3) FROM @ LIMIT 9',
        'SELECT id FROM @ LIMIT 9 FOR UPDATE']
    LOOP
        CALL as_heap(replace(test, '@', '$table WHERE digits::int % 100 = 0'), false);
    END LOOP;

    FOREACH test IN ARRAY ARRAY['noted(id)', 'noted(id) AND divisor IN (1, 2, 3, 5)', 'divisor = 2 AND noted(id)',
                                'noted(id) AND id > 4000', 'noted(length(code)) AND code LIKE ''4%''', 'noted(2)']
    LOOP
        CALL as_heap(format('SELECT id FROM $table WHERE %s', test), false, fetches => 20);
        CALL as_heap(format('SELECT id, noted(-id) FROM $table WHERE %s LIMIT 7 OFFSET 3', test), false);
        CALL as_heap(format('SELECT EXISTS (SELECT FROM $table WHERE %s)', test), false);
        CALL as_heap(format('SELECT count(*) FROM $table WHERE %s', test), false);
    END LOOP;

    -- A statement that is asked for one row.
    SELECT id INTO first FROM stored WHERE code::int = 7;
    ASSERT first = 7;
END $$;

-- A cursor that turns back finds the same rows, and fails only when it gets to the bad one.
DO $$
DECLARE
    rows SCROLL CURSOR FOR SELECT id FROM stored WHERE digits::int % 100 = 0;
    id int;
BEGIN
    OPEN rows;
    FETCH ABSOLUTE 14 FROM rows INTO id;
    ASSERT id = 1400;
    FETCH RELATIVE -3 FROM rows INTO id;
    ASSERT id = 1100;
    MOVE FORWARD ALL FROM rows;
    ASSERT false, 'the bad row was passed over';
EXCEPTION WHEN invalid_text_representation THEN
    ASSERT id = 1100, 'the error came early';
END $$;
