-- A filter that is not leakproof sees no value of a row that a policy or a barrier view hides, or that
-- is deleted, though the value is in the segment's dictionary.
CREATE TABLE notes (id int, shown boolean, note text) USING append_delta WITH (auto_maintenance = off);
INSERT INTO notes
SELECT i, i % 100 <> 0, CASE WHEN i % 100 = 0 THEN repeat('ü', 3000) WHEN i % 100 = 1 THEN 'gelöscht'
                             ELSE (i % 100)::text END
FROM generate_series(1, 4000) AS i;
DELETE FROM notes WHERE note = 'gelöscht';
CREATE VIEW shown_notes WITH (security_barrier) AS SELECT * FROM notes WHERE shown;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_shown ON notes USING (shown);

CREATE FUNCTION peek(note text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.001 AS $$
BEGIN
    ASSERT length(note) < 3, 'saw a hidden value';
    RETURN note = '7';
END $$;

CREATE ROLE visitor;
GRANT SELECT ON notes, shown_notes TO visitor;

-- Matching the hidden value against the long pattern would run out of stack.
SET max_stack_depth = '100kB';
SET ROLE visitor;
DO $$
DECLARE
    relation text;
    test text;
    counted bigint;
BEGIN
    FOREACH relation IN ARRAY '{notes,shown_notes}'::text[] LOOP
        FOREACH test IN ARRAY ARRAY['peek(note)', 'note::int = 7', 'peek(lower(note))', 'id % 100 = 7 OR NOT peek(note) AND note = ''7''',
                                    '700 / (id % 100) = 100',
                                    format('note ILIKE ANY (ARRAY[%L, ''7''])', repeat('%_%ü', 1400) || '%')]
        LOOP
            EXECUTE format('SELECT count(*) FROM %I WHERE %s', relation, test) INTO counted;
            ASSERT counted = 40, format('%s rows of %s', counted, relation);
            EXECUTE format('SELECT count(*) FILTER (WHERE %s) FROM %I', test, relation) INTO counted;
            ASSERT counted = 40, format('%s rows of %s in an aggregate', counted, relation);
            EXECUTE format('SELECT count(*) FROM (SELECT FROM %I WHERE %s LIMIT 30) AS few', relation, test)
            INTO counted;
            ASSERT counted = 30, format('%s rows of %s under a limit', counted, relation);
        END LOOP;
    END LOOP;
END $$;
