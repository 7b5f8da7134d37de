-- A token that one role has used does not make another role's load a repeat.
CREATE ROLE token_ann;
CREATE ROLE token_bob;
CREATE TABLE loads (loader text) USING append_delta;
GRANT INSERT ON loads TO PUBLIC;

SET append_delta.insert_token = 'batch-1';
SET SESSION AUTHORIZATION token_ann;
INSERT INTO loads VALUES ('ann');
SET SESSION AUTHORIZATION token_bob;
INSERT INTO loads VALUES ('bob');
RESET SESSION AUTHORIZATION;
RESET append_delta.insert_token;

DO $$
DECLARE
    got text[] := ARRAY(SELECT loader FROM loads ORDER BY 1);
BEGIN
    ASSERT got = '{ann,bob}', format('the table holds the loads of %s', got);
END $$;

-- The same through a partitioned table, by COPY, and for writes that remove rows.
CREATE TABLE parted (loader text) PARTITION BY LIST (loader) WITH (auto_maintenance = on);
CREATE TABLE rest PARTITION OF parted DEFAULT;
GRANT ALL ON parted, loads TO PUBLIC;
SET append_delta.insert_token = 'partie-é';
SET ROLE token_ann;
\copy parted FROM PROGRAM 'echo ann'
DELETE FROM loads WHERE loader = 'ann';
SET ROLE token_bob;
\copy parted FROM PROGRAM 'echo bob'
\copy parted FROM PROGRAM 'echo bob'
DELETE FROM loads WHERE loader = 'bob';
RESET ROLE;
RESET append_delta.insert_token;

-- A rewrite keeps each token with its role.
VACUUM FULL loads;
SET append_delta.insert_token = 'batch-1';
SET ROLE token_ann;
INSERT INTO loads VALUES ('ann again');
RESET ROLE;
INSERT INTO loads VALUES ('owner');
RESET append_delta.insert_token;

DO $$ BEGIN
    ASSERT ARRAY(TABLE parted ORDER BY 1) = '{ann,bob}';
    ASSERT ARRAY(TABLE loads) = '{owner}';
END $$;

-- deduplicate_inserts compares all roles' rows, but tells nothing to a role under row security.
CREATE TABLE secrets (word text) USING append_delta WITH (deduplicate_inserts);
GRANT INSERT ON secrets TO PUBLIC;
INSERT INTO secrets VALUES ('swordfish');
SET ROLE token_ann;
INSERT INTO secrets VALUES ('swordfish');
RESET ROLE;
DO $$ BEGIN ASSERT (SELECT count(*) FROM secrets) = 1; END $$;
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone ON secrets FOR INSERT WITH CHECK (true);
SET ROLE token_ann;
INSERT INTO secrets VALUES ('swordfish');
INSERT INTO secrets VALUES ('swordfish');
RESET ROLE;
DO $$ BEGIN ASSERT (SELECT count(*) FROM secrets) = 2; END $$;
