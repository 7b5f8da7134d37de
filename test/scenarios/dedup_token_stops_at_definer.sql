-- The caller's insert token has no say over what runs with an owner's rights.
CREATE ROLE token_caller;
CREATE TABLE audit (action text) USING append_delta;
CREATE FUNCTION act(action text) RETURNS void LANGUAGE sql SECURITY DEFINER
AS 'INSERT INTO public.audit VALUES (action)';

SET ROLE token_caller;
SET append_delta.insert_token = 'same';
SELECT act('first');
SELECT act('second');
RESET append_delta.insert_token;
RESET ROLE;

DO $$
DECLARE
    got text[] := ARRAY(SELECT action FROM audit ORDER BY 1);
BEGIN
    ASSERT got = '{first,second}', format('the audit table holds %s', got);
END $$;

CREATE PROCEDURE expect(actions text[]) LANGUAGE plpgsql AS $$
DECLARE
    got text[] := ARRAY(SELECT action FROM audit ORDER BY 1);
BEGIN
    ASSERT got = actions, format('the audit table holds %s, not %s', got, actions);
END $$;

-- Nor when the caller is the definer, and the table has its token. The token returns afterwards.
CREATE FUNCTION wipe() RETURNS void LANGUAGE sql SECURITY DEFINER AS 'TRUNCATE public.audit';
CREATE FUNCTION fail() RETURNS int LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN RETURN 1 / 0; END';
CREATE FUNCTION relay(action text) RETURNS void LANGUAGE sql SET work_mem = '1MB'
AS 'INSERT INTO public.audit VALUES (action)';
CREATE FUNCTION act_by_relay(action text) RETURNS void LANGUAGE sql SECURITY DEFINER
AS 'SELECT public.relay(action)';
SET append_delta.insert_token = 'same';
SELECT wipe();
INSERT INTO audit VALUES ('a');
SELECT act('b'), act_by_relay('c'), relay('skipped');
DO $$ BEGIN
    BEGIN
        PERFORM fail();
    EXCEPTION WHEN division_by_zero THEN
    END;
    INSERT INTO audit VALUES ('skipped');
END $$;
CALL expect('{a,b,c}');
SELECT wipe();
CALL expect('{}');
RESET append_delta.insert_token;

-- A function may set a token of its own, which is its owner's and stops at the next such function.
CREATE FUNCTION load(token text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM set_config('append_delta.insert_token', token, true);
    INSERT INTO public.audit VALUES ('load');
    PERFORM public.act('nested');
END $$;
CREATE FUNCTION once() RETURNS void LANGUAGE sql SECURITY DEFINER
SET append_delta.insert_token = 'once' AS $$INSERT INTO public.audit VALUES ('once')$$;
SELECT load('x');
SELECT once();
SET ROLE token_caller;
SELECT load('x');
SELECT once();
RESET ROLE;
CALL expect('{load,nested,nested,once}');
TRUNCATE audit;

-- Triggers: one that is SECURITY DEFINER, and one that a cascade fires as the table's owner.
CREATE TABLE orders (id int PRIMARY KEY) USING heap;
CREATE TABLE lines (id int REFERENCES orders ON DELETE CASCADE) USING heap;
CREATE FUNCTION log_order() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
AS $$BEGIN INSERT INTO public.audit VALUES ('order'); RETURN OLD; END$$;
CREATE FUNCTION log_line() RETURNS trigger LANGUAGE plpgsql
AS $$BEGIN INSERT INTO public.audit VALUES ('line'); RETURN OLD; END$$;
CREATE TRIGGER log AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION log_order();
CREATE TRIGGER log BEFORE DELETE ON lines FOR EACH ROW EXECUTE FUNCTION log_line();
INSERT INTO orders VALUES (1), (2);
INSERT INTO lines VALUES (1), (2);
GRANT ALL ON orders TO token_caller;
SET ROLE token_caller;
SET append_delta.insert_token = 'same';
DELETE FROM orders WHERE id = 1;
DELETE FROM orders WHERE id = 2;
RESET append_delta.insert_token;
RESET ROLE;
CALL expect('{line,line,order,order}');
TRUNCATE audit;

-- A refresh, a rewrite and maintenance do their work under a token that every table has.
SET default_table_access_method = append_delta;
CREATE TABLE facts (k int) WITH (cluster_by = k);
CREATE MATERIALIZED VIEW copied AS SELECT k, relay('refresh')::text FROM facts;
CREATE UNIQUE INDEX ON copied (k);
SET append_delta.insert_token = 'same';
INSERT INTO audit VALUES ('a');
INSERT INTO facts VALUES (1);
REFRESH MATERIALIZED VIEW copied;
REFRESH MATERIALIZED VIEW CONCURRENTLY copied;
ALTER TABLE facts ADD noise float8 DEFAULT random();
VACUUM FULL facts;
CALL append_delta.optimize('facts');
CALL expect('{a,refresh,refresh}');
DO $$ BEGIN ASSERT ARRAY(SELECT k FROM facts) = '{1}' AND ARRAY(SELECT k FROM copied) = '{1}'; END $$;
