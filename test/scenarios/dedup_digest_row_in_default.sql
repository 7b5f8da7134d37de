-- Only COPY's own call of digest_row() works. Any other is refused, wherever COPY meets it.
CREATE ROLE digest_user;
GRANT pg_execute_server_program TO digest_user;
SET ROLE digest_user;

CREATE DOMAIN pg_temp.checked AS int CHECK (append_delta.digest_row(NULL::record));
CREATE FUNCTION pg_temp.inlined() RETURNS boolean LANGUAGE sql STABLE
AS 'SELECT append_delta.digest_row(NULL::record)';
CREATE FUNCTION pg_temp.meddle() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM append_delta.digest_row(ROW(1, true)::t); RETURN NULL; END';

DO $$
DECLARE
    place text;
BEGIN
    FOREACH place IN ARRAY ARRAY[
        'ALTER TABLE t ALTER flag SET DEFAULT append_delta.digest_row(NULL::record)',
        'ALTER TABLE t ALTER flag SET DEFAULT pg_temp.inlined()',
        'ALTER TABLE t ADD CHECK (append_delta.digest_row(NULL::record))',
        'ALTER TABLE t ADD CHECK (append_delta.digest_row(t))',
        'ALTER TABLE t ALTER id TYPE pg_temp.checked',
        'CREATE TRIGGER meddle BEFORE INSERT ON t EXECUTE FUNCTION pg_temp.meddle()',
        $copy$COPY t (id) FROM PROGRAM 'echo 2' WHERE append_delta.digest_row(NULL::record)$copy$]
    LOOP
        BEGIN
            CREATE TEMP TABLE t (id int, flag boolean)
            USING append_delta WITH (deduplicate_inserts);
            EXECUTE place;
            COPY t (id) FROM PROGRAM 'echo 1';
            RAISE 'no error after: %', place;
        EXCEPTION WHEN feature_not_supported THEN
            ASSERT SQLERRM LIKE '%digest_row%', SQLERRM;
        END;
    END LOOP;

    -- Nothing of it stays in the domain's cached constraint.
    PERFORM 1::pg_temp.checked;
    RAISE 'no error from the domain';
EXCEPTION WHEN feature_not_supported THEN
END $$;
