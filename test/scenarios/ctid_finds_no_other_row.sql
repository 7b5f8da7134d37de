-- The ctid of a row that was never updated or deleted finds that row, or none.
CREATE TABLE seen (address tid, id int, PRIMARY KEY (address, id)) USING heap;
CREATE PROCEDURE note_addresses() LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO seen SELECT ctid, id FROM t ON CONFLICT DO NOTHING;
    ASSERT NOT EXISTS (SELECT FROM seen GROUP BY address HAVING count(*) > 1),
           'two rows have had the same ctid';
END $$;

CREATE TABLE t (id int) USING append_delta WITH (cluster_by = 'id', auto_maintenance = off);
INSERT INTO t SELECT generate_series(10, 1000, 10);
CALL append_delta.optimize('t');
INSERT INTO t SELECT generate_series(1, 1000, 10);
CALL append_delta.optimize('t');
SELECT ctid AS kept FROM t WHERE id = 70 \gset

-- Each round adds rows among the old ones, moves them all, and tries the old ctid on other rows.
SELECT format('INSERT INTO t SELECT generate_series(%s, 1000, 10)', round),
       'CALL note_addresses()', $$CALL append_delta.optimize('t')$$, 'CALL note_addresses()',
       'VACUUM t', format('DELETE FROM t WHERE ctid = %L AND id <> 70', :'kept')
FROM generate_series(2, 9) round \gexec

DO $$
DECLARE
    gone int[] := ARRAY(SELECT generate_series(1, 1000) EXCEPT SELECT id FROM t ORDER BY 1);
BEGIN
    ASSERT gone = '{}', format('the ctid of row 70 deleted rows %s', gone);
END $$;

-- The same goes for whatever gives the table another file.
DELETE FROM t WHERE id > 20;
DELETE FROM seen WHERE id > 20;
CREATE INDEX descending ON t (id DESC);
SELECT statement, 'CALL note_addresses()'
FROM unnest(ARRAY['VACUUM FULL t', 'CLUSTER t USING descending', 'DELETE FROM t WHERE id = 20',
                  'VACUUM FULL t', 'ALTER TABLE t ADD r float8 DEFAULT random()',
                  'ALTER TABLE t SET UNLOGGED', 'ALTER TABLE t SET LOGGED',
                  $$SELECT append_delta.clone('t', 'twin')$$, 'INSERT INTO t VALUES (0)',
                  $$CALL append_delta.optimize('t')$$]) statement \gexec

-- Many more slots than a page of the directory has: it reuses their places, and stays small.
SELECT format('INSERT INTO t VALUES (%s)', -round), 'CALL note_addresses()',
       $$CALL append_delta.optimize('t')$$, 'CALL note_addresses()', 'VACUUM t'
FROM generate_series(1, 80) round \gexec

-- And more live ones, among those that come and go.
CREATE PROCEDURE load(first int, last int) LANGUAGE plpgsql AS $$
BEGIN
    FOR batch IN first..last LOOP
        INSERT INTO t SELECT generate_series(batch * 1000, batch * 1000 + 999);
        IF batch % 3 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
    END LOOP;
END $$;
DO $$
BEGIN
    ASSERT (SELECT min(ctid) FROM t WHERE id = 1) >= '(76800,0)', 'slots were reused';
    ASSERT pg_relation_size('t') < 40 * 8192, 'the file grew with the slots';
END $$;
DROP INDEX descending;
CALL load(1, 90);
VACUUM t;
CALL load(91, 180);
SELECT append_delta.clone('t', 'second_twin');

SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET append_delta.enable_scan = off;
ALTER TABLE t SET (parallel_workers = 2);
CREATE UNIQUE INDEX built_in_parallel ON t (id);
DO $$
DECLARE
    stored int := 100 + 120 * 1000;
BEGIN
    ASSERT (SELECT count(*) FROM t) = stored AND (SELECT count(*) FROM second_twin) = stored;
    SET LOCAL enable_seqscan = off;
    ASSERT (SELECT count(*) FROM t WHERE id > -1000) = stored, 'the index lacks rows';
    ASSERT NOT EXISTS (SELECT FROM seen JOIN t ON t.ctid = address WHERE t.id <> seen.id);
    ASSERT NOT EXISTS (SELECT FROM append_delta.verify('t'));
END $$;
