-- Expiry reads a timestamp in the database's time zone, whoever runs it.
ALTER DATABASE :"DBNAME" SET TimeZone = 'UTC';
SET TimeZone = 'UTC';
CREATE TABLE visits (at timestamp, label text) USING append_delta
WITH (expire_column = at, expire_after = '24 hours', auto_maintenance = off);
INSERT INTO visits VALUES (localtimestamp - interval '18 hours', 'young'),
                          (localtimestamp - interval '30 hours', 'old');

SET TimeZone = 'Etc/GMT-14';  -- 14 hours ahead
CALL append_delta.maintain('visits');

DO $$
DECLARE
    got text[] := ARRAY(SELECT label FROM visits);
BEGIN
    ASSERT got = '{young}', format('the rows left are %s, not {young}', got);
END $$;

CREATE TABLE days (day date) USING append_delta
WITH (expire_column = day, expire_after = '2 days', auto_maintenance = off);
CREATE PROCEDURE expires_as_in(zone text) LANGUAGE plpgsql AS $$
DECLARE
    callers text := current_setting('TimeZone');
    there timestamp := now() AT TIME ZONE zone;
BEGIN
    TRUNCATE visits, days;
    INSERT INTO visits VALUES (there - interval '23:30', 'young'), (there - interval '24:30', 'old');
    INSERT INTO days VALUES (there::date), (there::date - 2);
    CALL append_delta.maintain('visits');
    CALL append_delta.optimize('days');
    ASSERT ARRAY(SELECT label FROM visits) = '{young}', format('timestamps are not read in %s', zone);
    ASSERT ARRAY(TABLE days) = ARRAY[there::date], format('dates are not read in %s', zone);
    ASSERT current_setting('TimeZone') = callers;
END $$;

-- The database's zone counts at once, however it is written.
ALTER DATABASE :"DBNAME" SET timezone = -11;
CALL expires_as_in('Etc/GMT+11');

-- Without one, that of all databases counts, and then the server's. A role's or a client's never does.
ALTER DATABASE :"DBNAME" RESET TimeZone;
ALTER ROLE ALL SET TimeZone = 'Asia/Kolkata';
ALTER ROLE CURRENT_USER SET TimeZone = 'Etc/GMT-14';
\connect
CALL expires_as_in('Asia/Kolkata');
ALTER ROLE ALL RESET TimeZone;
CALL expires_as_in('UTC');
ALTER ROLE CURRENT_USER RESET TimeZone;
\setenv PGTZ Etc/GMT+12
\connect
CALL expires_as_in('UTC');
