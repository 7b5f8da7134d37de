-- An expire_after with no unit is refused.
DO $$
BEGIN
    CREATE TABLE visits (at timestamptz) USING append_delta
    WITH (expire_column = at, expire_after = 90);
    ASSERT false, 'expire_after = 90 was accepted';
EXCEPTION WHEN data_exception THEN  -- any of class 22, such as invalid_parameter_value
    NULL;
END $$;

CREATE FUNCTION is_refused(command text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE command;
    RETURN false;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN true;
END $$;
CREATE TABLE visits (at timestamptz) USING append_delta
WITH (expire_column = at, expire_after = '90 days', auto_maintenance = off);
CREATE TABLE parent (at timestamptz) PARTITION BY RANGE (at)
WITH (expire_column = at, expire_after = '90 days');

DO $$
DECLARE
    value text;
    command text;
BEGIN
    FOREACH value IN ARRAY $v${90, 1.5, '90', ' 90 ', '+90', '@ 90', '.5', '1 day 90', '-90 ago'}$v$::text[] LOOP
        FOREACH command IN ARRAY ARRAY[
            'ALTER TABLE visits SET (expire_after = %s)',
            'ALTER TABLE parent SET (expire_after = %s)',
            'CREATE TABLE part PARTITION OF parent DEFAULT WITH (expire_after = %s)',
            'CREATE TABLE t USING append_delta WITH (expire_column = now, expire_after = %s) AS SELECT now()']
        LOOP
            ASSERT is_refused(format(command, value)), format(command, value);
        END LOOP;
    END LOOP;
    FOREACH value IN ARRAY '{90 s, 90d, 1.5 years, 1 day 02:00:00, 3 12:00, 00:01:30, 1-6, P90D, PT90S}'::text[] LOOP
        ASSERT NOT is_refused(format('ALTER TABLE visits SET (expire_after = %L)', value)), value;
    END LOOP;
END $$;

-- A value means the same under every IntervalStyle. This one is a day, or else minus three.
ALTER TABLE visits SET (expire_after = '-1 day 48 hours');
INSERT INTO visits VALUES (now() - interval '20 hours'), (now() - interval '30 hours');
\connect
SET IntervalStyle = sql_standard;
CALL append_delta.maintain('visits');
DO $$
BEGIN
    ASSERT (SELECT count(*) FROM visits) = 1;
    ASSERT is_refused($c$ALTER TABLE visits SET (expire_after = '-1 day 50 hours')$c$);
END $$;

-- A dump that has a value with no unit restores, and the value counts seconds.
SET check_function_bodies = off;
SET client_min_messages = error;
CREATE TABLE restored (at timestamptz) PARTITION BY RANGE (at)
WITH (expire_column = 'at', expire_after = '3600', auto_maintenance = 'off');
RESET ALL;
CREATE TABLE restored_rest PARTITION OF restored DEFAULT;
ALTER TABLE restored SET (compression_level = 1);
INSERT INTO restored VALUES (now() - interval '50 minutes'), (now() - interval '70 minutes');
CALL append_delta.maintain('restored');
DO $$ BEGIN ASSERT (SELECT count(*) FROM restored) = 1; END $$;
