-- The caller's append_delta.final = off reaches neither another role's views and functions, nor
-- triggers, constraints and materialized views.
BEGIN;
CREATE ROLE final_caller;
CREATE TABLE notes (id int, gone boolean, body text) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing', deleted_column = 'gone', auto_maintenance = off);
INSERT INTO notes VALUES (1, false, 'superseded'), (2, false, 'deleted');
INSERT INTO notes VALUES (1, false, 'current'), (2, true, NULL);
CREATE TABLE parts (id int) PARTITION BY RANGE (id)
WITH (cluster_by = 'id', merge_mode = 'replacing', auto_maintenance = off);
CREATE TABLE part PARTITION OF parts DEFAULT USING append_delta;
INSERT INTO parts VALUES (1), (1);
CREATE FUNCTION published() RETURNS TABLE (body text) LANGUAGE sql SECURITY DEFINER PARALLEL SAFE
AS 'SELECT body FROM public.notes WHERE NOT gone';
CREATE FUNCTION opened() RETURNS refcursor LANGUAGE plpgsql SECURITY DEFINER
AS 'DECLARE c refcursor; BEGIN OPEN c FOR SELECT body FROM public.notes; RETURN c; END';
CREATE FUNCTION touch() RETURNS void LANGUAGE sql SECURITY DEFINER
AS 'UPDATE public.parts SET id = id';
CREATE VIEW shown AS TABLE notes;
CREATE VIEW shown_parts AS TABLE parts;
CREATE FUNCTION inlined() RETURNS SETOF notes LANGUAGE sql STABLE AS 'TABLE public.notes';
CREATE VIEW shown_by_function AS SELECT * FROM inlined();
GRANT SELECT ON shown, shown_parts, shown_by_function TO final_caller;
SET LOCAL append_delta.final = off;

SET LOCAL ROLE final_caller;
DO $$
DECLARE
    rows refcursor := opened();
    n int;
BEGIN
    MOVE ALL IN rows;
    GET DIAGNOSTICS n = ROW_COUNT;
    ASSERT n = 1, 'a cursor that the function opened';
    FOR way IN 0..3 LOOP
        PERFORM set_config('append_delta.enable_scan', (way % 2)::text, true),
                set_config(name, (way / 2)::text, true)
        FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
        DISCARD PLANS;
        ASSERT ARRAY(SELECT body FROM published()) = '{current}', 'a function';
        ASSERT ARRAY(SELECT body FROM shown) = '{current}', 'a view';
        ASSERT (SELECT count(*) FROM shown_parts) = 1, 'a view of partitions';
    END LOOP;
END $$;
RESET ROLE;

GRANT SELECT ON notes TO final_caller;
SET LOCAL ROLE final_caller;
DO $$
BEGIN
    ASSERT (SELECT count(*) FROM notes) = 4 AND (SELECT count(*) FROM shown) = 1,
        'the table and a view of it in one query';
    ASSERT (SELECT count(*) FROM shown_by_function) = 1, 'a function in a view';
    ASSERT (SELECT count(*) FROM inlined()) = 4, 'that function by itself';
    PERFORM touch();
END $$;
RESET ROLE;

-- From here on the role owns everything.
CREATE FUNCTION counted() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM public.notes';
CREATE FUNCTION for_check() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT public.counted()';
CREATE FUNCTION for_domain() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT public.counted()';
CREATE FUNCTION for_default() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT public.counted()';
CREATE FUNCTION for_trigger() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN NEW.triggered := (SELECT count(*) FROM public.notes); RETURN NEW; END';
CREATE DOMAIN tally AS bigint CHECK (VALUE = for_domain());
CREATE FUNCTION for_type() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT public.counted()';
CREATE DOMAIN preset AS bigint DEFAULT for_type();
CREATE TABLE log (preset preset,
                  checked bigint CHECK (checked = for_check()), typed tally,
                  defaulted bigint DEFAULT for_default(), triggered bigint, asked bigint);
CREATE TRIGGER counts BEFORE INSERT ON log FOR EACH ROW EXECUTE FUNCTION for_trigger();
INSERT INTO log (checked, typed, asked) VALUES (1, 1, counted());
ALTER TABLE log ADD altered bigint;
ALTER TABLE log ALTER altered TYPE bigint USING counted();
CREATE MATERIALIZED VIEW created AS TABLE notes;
CREATE MATERIALIZED VIEW refreshed AS TABLE notes WITH NO DATA;
REFRESH MATERIALIZED VIEW refreshed;
EXPLAIN ANALYZE CREATE MATERIALIZED VIEW explained AS TABLE notes;
ANALYZE notes;
DO $$
BEGIN
    ASSERT (SELECT (preset, defaulted, triggered, asked, altered) = (1, 1, 1, 4, 1) FROM log),
        (SELECT log::text FROM log);
    ASSERT (SELECT count(*) FROM shown) = 4, 'its own view';
    ASSERT (SELECT count(*) FROM shown_by_function) = 4, 'a function in its own view';
    ASSERT (SELECT count(*) FROM created) = 1;
    ASSERT (SELECT count(*) FROM refreshed) = 1;
    ASSERT (SELECT count(*) FROM explained) = 1;
    ASSERT (SELECT reltuples FROM pg_class WHERE oid = 'notes'::regclass) = 1;
END $$;
ROLLBACK;
