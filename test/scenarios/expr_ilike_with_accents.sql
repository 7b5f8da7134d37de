-- ILIKE and NOT ILIKE fold letters outside ASCII, and a pattern that ends in its escape character is
-- an error, as on heap.
CREATE TABLE names (name text, padded char(6), address text) USING append_delta;
INSERT INTO names
SELECT name, name, name || '@' || md5(i::text)
FROM generate_series(1, 9000) AS i,
     LATERAL (SELECT (ARRAY['Müller', 'MÜLLER', 'Smith'])[1 + i % 3]) AS pick (name);
CALL append_delta.optimize('names');

DO $$
DECLARE
    test record;
    found_rows bigint;
BEGIN
    -- Whole values, prefixes and parts; in a dictionary and out of one.
    FOR test IN
        SELECT * FROM (VALUES ('name', 'müller', 6000), ('name', 'mü%', 6000), ('name', '%Ü%', 6000),
                              ('name', '%üLLER', 6000), ('name', 'é%', 0), ('padded', 'müller', 6000),
                              ('padded', '%ü%', 6000), ('address', 'MüLLER@%', 6000),
                              ('address', '%ü%', 6000)) AS tests (subject, pattern, matches)
    LOOP
        EXECUTE format('SELECT count(*) FROM names WHERE %I ILIKE %L', test.subject, test.pattern)
        INTO found_rows;
        ASSERT found_rows = test.matches, format('ILIKE finds %s rows for %s', found_rows, test);
        EXECUTE format('SELECT count(*) FROM names WHERE %I NOT ILIKE %L', test.subject, test.pattern)
        INTO found_rows;
        ASSERT found_rows = 9000 - test.matches, format('NOT ILIKE finds %s rows for %s', found_rows, test);
    END LOOP;

    BEGIN
        PERFORM count(*) FROM names WHERE name NOT LIKE 'Smi\';
        ASSERT false, 'a pattern may end in its escape character';
    EXCEPTION WHEN invalid_escape_sequence THEN
    END;

    DELETE FROM names WHERE name NOT ILIKE '%ü%';
    ASSERT ARRAY(SELECT DISTINCT name FROM names ORDER BY 1) = '{MÜLLER,Müller}', 'the wrong rows were deleted';
END $$;
