-- Clones: shared, independent, replaceable, and freed with their last user.
\ir include/options.sql
SET client_min_messages = warning;
SELECT no_plan();

CREATE FUNCTION bases() RETURNS bigint LANGUAGE sql
RETURN (SELECT count(*) FROM pg_class c JOIN pg_am a ON a.oid = c.relam
        WHERE a.amname = 'append_delta_base');
CREATE FUNCTION shared_bytes(t regclass) RETURNS bigint LANGUAGE sql
RETURN (SELECT shared_bytes FROM append_delta.tables WHERE relation = t);

-- A source with a past: dropped and added columns, deletes, a tail with a large row, an index.
CREATE TABLE model (id serial PRIMARY KEY, junk int, label text DEFAULT 'none' CHECK (label <> ''))
USING heap;
CREATE TABLE source (id serial, junk int, label text DEFAULT 'none' CHECK (label <> ''))
USING append_delta WITH (cluster_by = 'label', segment_rows = 2048, auto_maintenance = off);
CREATE PROCEDURE on_each(statement text, VARIADIC tables text[]) LANGUAGE plpgsql AS $$
DECLARE t text;
BEGIN
    FOREACH t IN ARRAY tables LOOP EXECUTE replace(statement, '@', t); END LOOP;
END $$;
CALL on_each($$INSERT INTO @ (junk, label) SELECT i, md5(i::text) FROM generate_series(1, 9000) i;
               ALTER TABLE @ DROP junk, ADD tier int DEFAULT 3;
               ALTER TABLE @ ALTER tier SET DEFAULT 4;
               DELETE FROM @ WHERE id % 10 = 0$$, 'model', 'source');
ALTER TABLE source ADD PRIMARY KEY (id);
VACUUM source;
CALL on_each($$UPDATE @ SET tier = 9 WHERE id % 1000 = 1;
               INSERT INTO @ (label) SELECT string_agg(md5(i::text), '') FROM generate_series(1, 900) i$$,
             'model', 'source');

BEGIN;
SELECT append_delta.clone('source', 'copy');
ROLLBACK;
SELECT is(bases(), 0::bigint, 'a clone that is rolled back leaves no base');
SELECT bag_eq('TABLE source', 'TABLE model', 'and the source as it was');

SELECT is(append_delta.clone('source', 'copy')::text, 'copy', 'clone returns the new table');
SELECT bag_eq('TABLE copy', 'TABLE model', 'the clone has the rows');
SELECT bag_eq('TABLE source', 'TABLE model', 'and so has the source');
SELECT is(shared_bytes('copy'), shared_bytes('source'), 'they share the same bytes');
SELECT cmp_ok(shared_bytes('copy'), '>', 100000::bigint, 'which are the segments');
SELECT is_empty($$SELECT * FROM append_delta.verify('source')
                  UNION ALL SELECT * FROM append_delta.verify('copy')$$, 'both are sound');
SET enable_seqscan = off;
SET append_delta.enable_scan = off;
SELECT bag_eq('SELECT * FROM source WHERE id > 0', 'TABLE model', 'the source''s index survives');
RESET enable_seqscan;
RESET append_delta.enable_scan;
SELECT is((SELECT reloptions FROM pg_class WHERE oid = 'copy'::regclass),
          (SELECT reloptions FROM pg_class WHERE oid = 'source'::regclass), 'options are cloned');
SELECT throws_ok($$INSERT INTO copy (id, label) VALUES (0, '')$$, '23514', NULL, 'and checks');

SELECT append_delta.clone('copy', 'grandchild');
CREATE TABLE model_then USING heap AS TABLE model;
CALL on_each($$INSERT INTO @ DEFAULT VALUES; DELETE FROM @ WHERE id < 3000$$, 'model', 'copy');
SELECT bag_eq('TABLE copy', 'TABLE model', 'a clone takes writes, with defaults and its own sequence');
SELECT bag_eq('TABLE source', 'TABLE model_then', 'which the source does not see');
DROP TABLE source;
CALL append_delta.optimize('copy');
SELECT bag_eq('TABLE copy', 'TABLE model', 'a clone outlives its source, and reclusters');
VACUUM FULL;
ANALYZE;
SELECT bag_eq('TABLE grandchild', 'TABLE model_then', 'a clone of a clone stays as it was');
CALL append_delta.maintain('copy');
SELECT is(bases(), 0::bigint, 'bases go when every user has been rewritten');

SELECT append_delta.clone('copy', 'last');
SELECT throws_ok(format('SELECT count(*) FROM %s', oid::regclass), NULL, NULL, 'a base cannot be read')
FROM pg_class WHERE relkind = 'm' AND relnamespace = 'append_delta'::regnamespace;
SELECT throws_ok(format('REFRESH MATERIALIZED VIEW %s', oid::regclass), '0A000', NULL, 'nor emptied')
FROM pg_class WHERE relkind = 'm' AND relnamespace = 'append_delta'::regnamespace;
VACUUM (FREEZE, ANALYZE);
TRUNCATE copy;
SELECT bag_eq('TABLE last', 'TABLE model', 'truncating one side leaves the other');
SELECT is(bases(), 1::bigint, 'with its base');
DROP TABLE last;
SELECT is(bases(), 0::bigint, 'which goes with its last user');

-- Replacing.
CREATE TABLE staging (k int, v int) USING append_delta WITH (cluster_by = 'k', auto_maintenance = off);
CREATE TABLE target (old int, k int UNIQUE, v int CHECK (v >= 0))
USING append_delta WITH (auto_maintenance = off);
ALTER TABLE target DROP old;
CREATE TABLE plain (k int, v int) USING append_delta WITH (auto_maintenance = off);
CREATE VIEW total AS SELECT count(*), sum(v) FROM target;
INSERT INTO target VALUES (1, 1), (-1, 1);
INSERT INTO staging SELECT i, 2 FROM generate_series(5000, 1, -1) i;
SELECT append_delta.clone('staging', 'target', replace => true);
SELECT results_eq('TABLE total', 'VALUES (5000::bigint, 10000::bigint)', 'views see the new rows');
SELECT throws_ok('INSERT INTO target VALUES (77, 0)', '23505', NULL, 'the index has them');
SELECT lives_ok('INSERT INTO target VALUES (-1, 0)', 'and not the old ones');

INSERT INTO staging VALUES (0, -1);
SELECT throws_ok($$SELECT append_delta.clone('staging', 'target', true)$$, '23514', NULL,
                 'the target''s checks hold');
UPDATE staging SET k = 1, v = 0 WHERE k = 0;
SELECT throws_ok($$SELECT append_delta.clone('staging', 'target', true)$$, '23505', NULL,
                 'and its unique keys');
SELECT results_eq('TABLE total', 'VALUES (5001::bigint, 10000::bigint)', 'a failure changes nothing');

CREATE TABLE sizes (round int, bytes numeric) USING heap;
DO $$
BEGIN
    FOR round IN 1 .. 30 * coalesce(current_setting('test.soak', true), '1')::int LOOP
        UPDATE staging SET v = round WHERE k % 100 = 0;
        COMMIT;
        CALL append_delta.optimize('staging');
        PERFORM append_delta.clone('staging', 'plain', replace => true);
        COMMIT;
        INSERT INTO sizes SELECT round, sum(pg_relation_size(oid)) FROM pg_class
        WHERE relname IN ('staging', 'plain') OR relkind = 'm';
    END LOOP;
END $$;
SELECT bag_eq('TABLE plain', 'TABLE staging', 'many refreshes end with the last snapshot');
SELECT cmp_ok(bases(), '<=', 8::bigint, 'leave no chain of bases');
SELECT cmp_ok((SELECT min(bytes) FROM sizes WHERE round > (SELECT max(round) - 5 FROM sizes)), '<=',
              (SELECT max(bytes) FROM sizes WHERE round <= 10), 'and no growing files');

-- Partitioned tables.
CREATE TABLE whole (id int GENERATED ALWAYS AS IDENTITY, k int) PARTITION BY RANGE (k)
WITH (cluster_by = 'k');
CREATE TABLE whole_low PARTITION OF whole FOR VALUES FROM (0) TO (3000);
CREATE TABLE whole_rest PARTITION OF whole DEFAULT PARTITION BY HASH (k);
CREATE TABLE odd PARTITION OF whole_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE even PARTITION OF whole_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
INSERT INTO whole (k) SELECT generate_series(1, 9000);
SELECT append_delta.clone('whole', 'twin');
SELECT bag_eq('TABLE twin', 'TABLE whole', 'a partitioned table is cloned');
SELECT bag_eq('TABLE twin_low', 'TABLE whole_low', 'partition by partition');
CALL on_each('INSERT INTO @ (k) VALUES (5)', 'whole', 'twin');
SELECT bag_eq('TABLE twin', 'TABLE whole', 'with an identity that carries on');
DELETE FROM whole WHERE k % 3 = 0;
SELECT append_delta.clone('whole', 'twin', replace => true);
SELECT bag_eq('TABLE twin', 'TABLE whole', 'and replaced');
SELECT throws_ok($$SELECT append_delta.clone('odd', 'twin_low', true)$$, '23514', NULL,
                 'a partition keeps its bounds');

-- Refusals.
CREATE TEMP TABLE passing (k int, v int) USING append_delta;
CREATE TABLE merging (k int, v int) USING append_delta WITH (cluster_by = 'k', merge_mode = 'replacing');
CREATE TABLE doubled (k int, v int GENERATED ALWAYS AS (k * 2) STORED) USING append_delta;
CREATE TABLE tripled (k int, v int GENERATED ALWAYS AS (k * 3) STORED) USING append_delta;
CREATE TABLE referrer (k int REFERENCES target (k)) USING heap;
SELECT refused(format('SELECT append_delta.clone(%s)', arguments), state, message)
FROM (VALUES ($$'model', 'x'$$, '42809', '%not an append_delta table%'),
             ($$'passing', 'x'$$, '0A000', '%temporary%'),
             ($$'staging', 'pg_temp.x'$$, '0A000', '%temporary%'),
             ($$'staging', 'plain'$$, '42P07', '%already exists%'),
             ($$'staging', 'a b'$$, '42602', '%invalid name%'),
             ($$'staging', 'nowhere.x'$$, '3F000', '%nowhere%'),
             ($$'staging', 'staging', true$$, '22023', '%itself%'),
             ($$'staging', 'grandchild', true$$, '42804', '%cannot replace%'),
             ($$'doubled', 'tripled', true$$, '42804', '%cannot replace%'),
             ($$'staging', 'merging', true$$, '22023', '%cannot replace%'),
             ($$'staging', 'target', true$$, '0A000', '%cannot replace%'))
     AS refusal (arguments, state, message);

-- A clone claims no more about NULLs than its source does.
CREATE TABLE gaps (id serial, v int) USING append_delta;
ALTER TABLE gaps ALTER id DROP NOT NULL;
INSERT INTO gaps VALUES (NULL, NULL);
SELECT current_setting('server_version_num')::int >= 180000 AS has_18 \gset
\if :has_18
ALTER TABLE gaps ADD NOT NULL v NOT VALID, ADD twice int GENERATED ALWAYS AS (id * 2) VIRTUAL;
\endif
SELECT is(append_delta.clone('gaps', 'same_gaps')::text, 'same_gaps');
SELECT col_is_null('same_gaps', 'id', 'a serial column may allow NULLs');
SELECT isnt_empty('SELECT FROM same_gaps WHERE id IS NULL AND v IS NULL', 'the planner expects them');
\if :has_18
SELECT throws_ok('INSERT INTO same_gaps VALUES (1, NULL)', '23502', NULL, 'new rows are checked');
SELECT throws_ok($$SELECT append_delta.clone('gaps', 'same_gaps', true)$$, '23502', NULL,
                 'and so are those that replace the old');
\endif

CREATE ROLE clone_outsider;
GRANT SELECT ON staging TO clone_outsider;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO clone_outsider;
SELECT append_delta.clone('plain', 'private');
SELECT ok(NOT has_table_privilege('clone_outsider', 'private', 'SELECT'),
          'default privileges do not open a clone');
SET ROLE clone_outsider;
SELECT throws_ok($$SELECT append_delta.clone('staging', 'x')$$, '42501', NULL, 'only an owner clones');
RESET ROLE;
DROP OWNED BY clone_outsider;
DROP ROLE clone_outsider;

SELECT * FROM finish();
