-- append_delta.final = off shows history only to a role that may read all of the table, with no
-- policy in the way.
BEGIN;
CREATE ROLE final_reader;
CREATE TABLE notes (id int, gone boolean, body text) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing', deleted_column = 'gone', auto_maintenance = off);
INSERT INTO notes VALUES (1, false, 'überholt'), (2, false, 'deleted');
INSERT INTO notes VALUES (1, false, 'current'), (2, true, NULL);
CREATE TABLE parts (id int) PARTITION BY RANGE (id)
WITH (cluster_by = 'id', merge_mode = 'replacing', auto_maintenance = off);
CREATE TABLE part PARTITION OF parts DEFAULT USING append_delta;
INSERT INTO parts VALUES (1), (1);
SET LOCAL append_delta.final = off;
CREATE TABLE addresses AS SELECT ctid AS address FROM notes;
GRANT SELECT ON addresses TO final_reader;

CREATE PROCEDURE expect(query text, rows int) LANGUAGE plpgsql AS $$
DECLARE
    got int;
BEGIN
    FOR way IN 0..3 LOOP
        PERFORM set_config('append_delta.enable_scan', (way % 2)::text, true),
                set_config(name, (way / 2)::text, true)
        FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
        EXECUTE 'SELECT count(*) FROM ' || query INTO got;
        ASSERT got = rows, format('%s has %s rows, not %s', query, got, rows);
    END LOOP;
END $$;
CREATE PROCEDURE expect_notes(rows int) LANGUAGE plpgsql AS $$
BEGIN
    CALL expect('notes', rows);
    CALL expect('notes TABLESAMPLE system (100)', rows);
    IF has_table_privilege('notes', 'SELECT') THEN
        CALL expect('notes WHERE ctid = ANY (ARRAY(TABLE addresses))', rows);
    END IF;
END $$;

-- Some columns, all of them, the table.
GRANT SELECT (id, gone) ON notes TO final_reader;
SET LOCAL ROLE final_reader;
CALL expect_notes(1);
RESET ROLE;
GRANT SELECT (body) ON notes TO final_reader;
SET LOCAL ROLE final_reader;
CALL expect_notes(4);
RESET ROLE;
GRANT SELECT, UPDATE ON notes, parts TO final_reader;
SET LOCAL ROLE final_reader;
CALL expect_notes(4);
CALL expect('parts', 2);
RESET ROLE;

-- Policies on the table and on a parent. The owner is exempt.
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY not_gone ON notes USING (NOT gone);
ALTER TABLE parts ENABLE ROW LEVEL SECURITY;
CREATE POLICY everything ON parts USING (true);
CALL expect_notes(4);
SET LOCAL ROLE final_reader;
CALL expect_notes(1);
CALL expect('parts', 1);
UPDATE notes SET body = body || '!';
DO $$ BEGIN ASSERT ARRAY(SELECT body FROM notes) = '{current!}'; END $$;
RESET ROLE;

-- Policies of other tables that consult it, directly and through functions.
ALTER TABLE notes DISABLE ROW LEVEL SECURITY;
CREATE FUNCTION is_noted(int) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
AS 'SELECT EXISTS (SELECT FROM notes WHERE id = $1)';
CREATE FUNCTION wrapper(int) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
AS 'SELECT is_noted($1)';
CREATE TABLE by_query AS SELECT generate_series(1, 2) AS id;
CREATE TABLE by_function AS TABLE by_query;
ALTER TABLE by_query ENABLE ROW LEVEL SECURITY;
ALTER TABLE by_function ENABLE ROW LEVEL SECURITY;
CREATE POLICY noted ON by_query USING (id IN (SELECT id FROM notes));
CREATE POLICY noted ON by_function USING (wrapper(id));
GRANT SELECT ON by_query, by_function TO final_reader;
SET LOCAL ROLE final_reader;
CALL expect('by_query', 1);
CALL expect('by_function', 1);
SET LOCAL append_delta.final = on;
PREPARE cached AS SELECT count(*) FROM by_function;
EXECUTE cached;
SET LOCAL append_delta.final = off;
EXECUTE cached \gset
RESET ROLE;
CALL expect('generate_series(1, ' || :count || ')', 1);

-- Functions that no policy names, and a query that began before the setting changed.
CREATE FUNCTION noted_ids() RETURNS SETOF int LANGUAGE plpgsql STABLE PARALLEL SAFE
AS 'BEGIN RETURN QUERY SELECT id FROM notes; END';
CREATE VIEW noted AS SELECT noted_ids() AS id;
GRANT SELECT ON noted TO final_reader;
ALTER POLICY noted ON by_query USING (id IN (TABLE noted));
SET LOCAL ROLE final_reader;
CALL expect('by_query', 1);
SET LOCAL append_delta.final = on;
DO $$
DECLARE
    early CURSOR FOR TABLE by_function;
    n int;
BEGIN
    OPEN early;
    SET LOCAL append_delta.final = off;
    MOVE ALL IN early;
    GET DIAGNOSTICS n = ROW_COUNT;
    ASSERT n = 1, 'a cursor that was opened earlier';
END $$;
RESET ROLE;
ALTER POLICY noted ON by_query
USING (query_to_xml('SELECT FROM notes WHERE id = ' || id, true, true, '')::text <> '');
SET LOCAL ROLE final_reader;
CALL expect('by_query', 1);
ROLLBACK;
