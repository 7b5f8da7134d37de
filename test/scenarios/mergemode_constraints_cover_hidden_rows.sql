-- A new constraint on a merge-mode table holds for every stored row that can still come to show,
-- and is not refused for the sake of rows that cannot.
CREATE DOMAIN remark AS text;
CREATE TABLE t (id int, version int, sign int, note remark) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'versioned_collapsing', version_column = 'version',
      sign_column = 'sign', auto_maintenance = off);
CREATE TABLE strict (id int, version int, sign int, note remark NOT NULL) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'versioned_collapsing', version_column = 'version',
      sign_column = 'sign');

CREATE PROCEDURE try_all(must_pass boolean) LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY[
        'ALTER TABLE t ALTER note SET NOT NULL',
        'ALTER TABLE t ADD CHECK (note IS NOT NULL)',
        'ALTER TABLE t ADD CONSTRAINT c CHECK (note IS NOT NULL) NOT VALID;
         ALTER TABLE t VALIDATE CONSTRAINT c',
        'ALTER TABLE t SET UNLOGGED, ALTER note SET NOT NULL',
        'ALTER TABLE t SET ACCESS METHOD append_delta, SET (segment_rows = 2048), ALTER note SET NOT NULL',
        'ALTER DOMAIN remark SET NOT NULL',
        'ALTER DOMAIN remark ADD CHECK (VALUE IS NOT NULL)',
        'ALTER DOMAIN remark ADD CONSTRAINT c CHECK (VALUE IS NOT NULL) NOT VALID;
         ALTER DOMAIN remark VALIDATE CONSTRAINT c',
        'SELECT append_delta.clone(''t'', ''strict'', true)']
    LOOP
        BEGIN
            EXECUTE statement;
            ASSERT must_pass, 'accepted: ' || statement;
            RAISE query_canceled;
        EXCEPTION
            WHEN not_null_violation OR check_violation THEN
                ASSERT NOT must_pass, 'refused: ' || statement;
            WHEN query_canceled THEN
                NULL;
        END;
    END LOOP;
END $$;

-- A cancelled version, a cancel that has met no state, a replaced state and a deleted key.
INSERT INTO t SELECT i, 2, 1, 'größer' FROM generate_series(1, 3000) i;
INSERT INTO t VALUES (1, 1, 1, NULL), (1, 1, -1, NULL), (2, 3, -1, NULL), (3, 1, 1, NULL),
                     (3, 1, 1, 'restated'), (4, 1, 1, NULL);
DELETE FROM t WHERE id = 4;
CALL try_all(true);
CALL append_delta.optimize('t');
CALL try_all(true);

-- A lower version that stands: in the tail, in the run, and in the run under a newer one.
INSERT INTO t VALUES (5, 1, 1, NULL);
CALL try_all(false);
CALL append_delta.optimize('t');
CALL try_all(false);
DELETE FROM t WHERE id = 5;
INSERT INTO t VALUES (0, 1, 1, NULL);
CALL append_delta.optimize('t');
INSERT INTO t VALUES (0, 2, 1, 'second');
CALL try_all(false);

-- A query that ALTER TABLE runs is no check, and sees only the rows that show.
BEGIN;
CREATE FUNCTION shown() RETURNS bigint LANGUAGE plpgsql STABLE
AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
CREATE TABLE tally AS SELECT 0 AS n;
ALTER TABLE t SET (parallel_workers = 2);
SET LOCAL append_delta.enable_scan = off;
SET LOCAL append_delta.enable_agg = off;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL max_parallel_workers = 0;
ALTER TABLE tally ALTER n TYPE bigint USING shown();
DO $$ BEGIN ASSERT (TABLE tally) = 2999, (TABLE tally); END $$;
ROLLBACK;

-- On heap, only the resolved rows remain.
BEGIN;
ALTER TABLE t SET ACCESS METHOD heap, ALTER note SET NOT NULL;
DO $$ BEGIN ASSERT (SELECT count(*) = count(DISTINCT id) AND count(*) = 2999 FROM t); END $$;
ROLLBACK;

-- Equal keys can lie on both sides of a partition's bound.
CREATE TABLE scaled (id numeric, version int, sign int) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'versioned_collapsing', version_column = 'version',
      sign_column = 'sign');
INSERT INTO scaled VALUES (1.0, 1, 1), (1, 2, 1);
CREATE TABLE parent (LIKE scaled) PARTITION BY LIST (scale(id));
DO $$
BEGIN
    ALTER TABLE parent ATTACH PARTITION scaled FOR VALUES IN (0);
    ASSERT false, 'attached';
EXCEPTION WHEN check_violation THEN
    ALTER TABLE parent ATTACH PARTITION scaled DEFAULT;
END $$;
DO $$
BEGIN
    CREATE TABLE tenths PARTITION OF parent FOR VALUES IN (1);
    ASSERT false, 'taken from the default partition';
EXCEPTION WHEN check_violation THEN
    NULL;
END $$;
