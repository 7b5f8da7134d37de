-- Rows that are fetched one by one are heap's: in every encoding, from many open segments, with
-- columns left out, and after the transaction's own updates.
CREATE TABLE twin USING heap AS
SELECT i AS id, i * 7 + (i % 97 = 0)::int * 100000 AS stepped, i / 50 AS runs,
       CASE WHEN i % 211 = 0 THEN hashint8(i) ELSE i % 13 END AS patched,
       hashint8(abs(hashint4(i)) % 700) AS coded, nullif(i % 5, 0) * 0.25::float8 AS sparse,
       CASE WHEN i % 3 > 0 THEN 'é' || md5(i::text) END AS note, 'path/to/' || i % 900 AS word,
       NULL::int AS empty, 0 AS n
FROM generate_series(1, 40000) i;
CREATE TABLE ours USING append_delta WITH (segment_rows = 3000, auto_maintenance = off) AS TABLE twin;
ALTER TABLE ours ADD PRIMARY KEY (id);
ALTER TABLE twin ADD PRIMARY KEY (id);
CREATE INDEX ON ours (coded);
ANALYZE ours, twin;
SET enable_seqscan = off;

CREATE PROCEDURE compare(query text) LANGUAGE plpgsql AS $$
DECLARE
    digest text := 'SELECT md5(string_agg(q::text, '','' ORDER BY q::text)) FROM (%s) q';
    ours text;
    twin text;
BEGIN
    EXECUTE format(digest, format(query, 'ours')) INTO ours;
    EXECUTE format(digest, format(query, 'twin')) INTO twin;
    ASSERT ours = twin, query;
END $$;

CALL compare('SELECT (SELECT t FROM %I t WHERE id = i * 7919 %% 40000 + 1) FROM generate_series(1, 5000) i');
CALL compare('SELECT word, runs FROM %I WHERE id < 9000 AND sparse > 0.3');
SET enable_indexscan = off;
CALL compare('SELECT note FROM %I WHERE coded IN (hashint8(1), hashint8(2)) AND patched <> 3');
RESET enable_indexscan;

DO $$
DECLARE
    earlier CURSOR FOR SELECT n FROM ours WHERE id = 1;
    seen int;
BEGIN
    FOR i IN 1..20 LOOP
        UPDATE ours SET n = n + 1 WHERE id = 1;
        IF i = 10 THEN
            OPEN earlier;
        END IF;
    END LOOP;
    FETCH earlier INTO seen;
    ASSERT seen = 10, 'a cursor sees a version that later updates have passed over';
    CLOSE earlier;
    BEGIN
        FOR i IN 1..5 LOOP
            UPDATE ours SET n = n + 1 WHERE id = 1;
        END LOOP;
        RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN
        ASSERT (SELECT n FROM ours WHERE id = 1) = 20, 'a rollback brings its version back';
    END;
    BEGIN
        INSERT INTO ours (id) VALUES (1);
        ASSERT false, 'and the key is still taken';
    EXCEPTION WHEN unique_violation THEN
    END;
END $$;

-- The planner takes the index for a range join, and for a deep OFFSET into sorted batches.
RESET enable_seqscan;
CREATE TABLE batches USING append_delta AS
SELECT i AS id, md5(i::text) AS note FROM generate_series(1, 100000) i ORDER BY hashint4(i / 1000), i;
CREATE INDEX ON batches (id);
CREATE TABLE windows USING heap AS SELECT i * 90 AS lo, i * 90 + 5 AS hi FROM generate_series(1, 200) i;
ANALYZE batches, windows;
DO $$
DECLARE
    query text;
    plan jsonb;
BEGIN
    FOREACH query IN ARRAY ARRAY['SELECT max(note) FROM windows JOIN batches ON id BETWEEN lo AND hi',
                                 'SELECT * FROM batches ORDER BY id OFFSET 12000 LIMIT 10'] LOOP
        EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
        ASSERT plan @? '$.** ? (@."Node Type" == "Index Scan")', query;
    END LOOP;
END $$;
