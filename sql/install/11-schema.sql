
-- The owner of a schema that was made beforehand could put look-alikes beside our functions.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n
            JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) n.nspowner
            WHERE n.nspname OPERATOR(pg_catalog.=) 'append_delta')
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema "append_delta" belongs to a role that is not a superuser',
            HINT = 'Drop or rename the schema; CREATE EXTENSION makes its own.';
    END IF;
END
$$;
