-- A relation's options, sorted, and its access method.
CREATE FUNCTION options_of(t regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(o, '; ' ORDER BY o COLLATE "C")
        FROM pg_class, unnest(reloptions) o WHERE oid = t);

CREATE FUNCTION method_of(t regclass) RETURNS text LANGUAGE sql
RETURN (SELECT amname FROM pg_class c JOIN pg_am a ON a.oid = c.relam WHERE c.oid = t);

-- The statement must fail with this SQLSTATE, and a message that is LIKE the pattern.
CREATE FUNCTION refused(statement text, state text, pattern text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RETURN fail(statement);
EXCEPTION WHEN OTHERS THEN
    RETURN alike(SQLSTATE || ' ' || SQLERRM, state || ' ' || pattern, statement);
END $$;
