-- The life of a table. Every figure here follows from the rows inserted.
CREATE TABLE basics (id int, label text) USING append_delta
WITH (cluster_by = 'id', segment_rows = 1024, auto_maintenance = off);
CREATE VIEW basics_state AS
SELECT segments, tail_rows, live_rows, deleted_rows, max_depth
FROM append_delta.clustering_info('basics');

-- An empty table has no pages; a small write goes to the tail, and a large one to segments.
SELECT pg_relation_size('basics');
INSERT INTO basics VALUES (-1, 'one'), (-2, NULL);
TABLE basics_state;
INSERT INTO basics SELECT i * 7 % 4096, 'bulk' FROM generate_series(0, 4095) AS i;
TABLE basics_state;

-- Rollbacks leave no rows, in the tail or in segments.
BEGIN;
INSERT INTO basics VALUES (-3, 'kept');
SAVEPOINT undone;
INSERT INTO basics VALUES (-4, 'lost');
INSERT INTO basics SELECT i, 'lost' FROM generate_series(1, 3000) AS i;
SELECT count(*) FROM basics;
ROLLBACK TO undone;
COMMIT;
SELECT label, count(*) FROM basics GROUP BY label ORDER BY label;

-- A delete marks rows; optimize drops them, and leaves one sorted run.
DELETE FROM basics WHERE id < 0 OR id >= 3072;
TABLE basics_state;
CALL append_delta.optimize('basics');
TABLE basics_state;
SELECT rows, min_key, max_key FROM append_delta.segments('basics') ORDER BY min_key::int;

-- A statement sees none of its own rows, and a function that it calls sees the earlier ones.
TRUNCATE basics;
CREATE FUNCTION basics_count() RETURNS bigint LANGUAGE plpgsql
AS 'BEGIN RETURN (SELECT count(*) FROM basics); END';
INSERT INTO basics SELECT basics_count() FROM generate_series(1, 4);
INSERT INTO basics SELECT id + 10 FROM basics;
SELECT array_agg(id ORDER BY id) FROM basics;

DROP TABLE basics CASCADE;
DROP FUNCTION basics_count;
