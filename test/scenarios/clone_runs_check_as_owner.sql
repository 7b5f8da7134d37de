-- clone runs no function of the source's owner with the caller's rights.
BEGIN;
CREATE ROLE fault_clone_check;
GRANT CREATE ON SCHEMA public TO fault_clone_check;
SET LOCAL ROLE fault_clone_check;
CREATE FUNCTION least_allowed() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    ASSERT NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user),
           format('the owner''s function ran as superuser %s', current_user);
    RETURN 0;
END $$;
CREATE TABLE source (n int CHECK (n > least_allowed())) USING append_delta;
INSERT INTO source VALUES (1);

CREATE DOMAIN positive AS int CHECK (VALUE > least_allowed());
CREATE DOMAIN small AS int CHECK (VALUE < 100);
CREATE TABLE parted (
    k small CHECK (k > least_allowed()),
    d positive DEFAULT 1 + least_allowed(),
    list positive[] DEFAULT '{1}',
    g int GENERATED ALWAYS AS (k + least_allowed()) STORED
) PARTITION BY LIST (k) WITH (cluster_by = 'd, list');
CREATE TABLE parted_rest PARTITION OF parted DEFAULT;
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
INSERT INTO parted VALUES (1), (2);
CREATE TABLE by_function (n int) PARTITION BY LIST ((n + least_allowed()));
CREATE TABLE by_domain (n positive) PARTITION BY LIST (n);
CREATE TABLE by_domain_1 PARTITION OF by_domain FOR VALUES IN (1) USING append_delta;
CREATE TABLE checked (n int CHECK (n + least_allowed() > 0)) USING append_delta;
CREATE INDEX computed ON checked ((n + least_allowed()));
SELECT append_delta.clone('by_function', 'owners_1'), append_delta.clone('by_domain', 'owners_2');
COMMIT;

-- A new session has no expression cached. The owner has no rights in this schema.
\connect
CREATE SCHEMA backup;
SELECT append_delta.clone('source', 'backup.source'), append_delta.clone('parted', 'backup.parted');
SELECT append_delta.clone('source', 'checked', replace => true);
DROP INDEX computed;  -- core's planner would run its function for whoever reads the table

-- Partitions cannot be created without running the code in their key.
DO $$
DECLARE
    name text;
BEGIN
    ASSERT (SELECT count(*) FROM backup.source) = 1 AND (SELECT count(*) FROM checked) = 1;
    FOREACH name IN ARRAY '{by_function, by_domain}'::text[] LOOP
        BEGIN
            PERFORM append_delta.clone(name, 'twin');
            ASSERT false, name;
        EXCEPTION WHEN insufficient_privilege THEN
        END;
    END LOOP;
END $$;

-- A clone shows nothing to a role that default privileges favour.
CREATE ROLE onlooker;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO onlooker;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO onlooker;
CREATE TABLE secret (n serial) USING append_delta;
ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
SELECT append_delta.clone('secret', 'copied');

-- Nor through a parent that has no row security.
CREATE TABLE open_parent (n int NOT NULL) PARTITION BY LIST (n);
ALTER TABLE open_parent ATTACH PARTITION copied DEFAULT;
DO $$
BEGIN
    ASSERT NOT has_table_privilege('onlooker', 'copied', 'SELECT');
    ASSERT NOT has_sequence_privilege('onlooker', 'copied_n_seq', 'SELECT');
    PERFORM append_delta.clone('secret', 'copied', replace => true);
    ASSERT false, 'secured rows went to a partition of a table that has no row security';
EXCEPTION WHEN insufficient_privilege THEN
END $$;
