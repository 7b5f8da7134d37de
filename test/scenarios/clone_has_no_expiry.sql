-- A new clone has no expiry, so one that is taken as a backup keeps its rows.
CREATE TABLE visits (at timestamptz) USING append_delta
WITH (expire_column = at, expire_after = '30 days', auto_maintenance = off);
INSERT INTO visits VALUES (now() - interval '1 year'), (now());
SELECT append_delta.clone('visits', 'backup');
CALL append_delta.maintain('backup');

DO $$
BEGIN
    ASSERT (SELECT count(*) FROM backup) = 2,
           format('the clone has %s of its 2 rows', (SELECT count(*) FROM backup));
END $$;

-- Nor have its partitions, present or future, which are append_delta tables all the same.
CREATE TABLE parted (k int, at date) PARTITION BY LIST (k) WITH (expire_column = at, expire_after = '1 day');
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1) WITH (compression_level = 1);
SELECT append_delta.clone('parted', 'archive', replace => true);
CREATE TABLE archive_2 PARTITION OF archive FOR VALUES IN (2);
INSERT INTO archive VALUES (1, '2000-01-01'), (2, '2000-01-01');
CALL append_delta.maintain('archive_2');
CALL append_delta.maintain('archive');

-- A table that is replaced keeps its own options.
SELECT append_delta.clone('visits', 'backup', replace => true);
CALL append_delta.maintain('backup');
SELECT append_delta.clone('backup', 'visits', replace => true);
CALL append_delta.maintain('visits');

DO $$
BEGIN
    ASSERT (SELECT count(*) FROM archive) = 2;
    ASSERT (SELECT reloptions FROM pg_class WHERE relname = 'archive_1') = '{compression_level=1}';
    ASSERT (SELECT count(*) FROM backup) = 2;
    ASSERT (SELECT count(*) FROM visits) = 1;
END $$;
