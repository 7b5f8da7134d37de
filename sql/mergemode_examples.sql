-- Replacing: each post shows its last row.
CREATE TABLE posts (id int, title text, views int) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing', auto_maintenance = off);
INSERT INTO posts VALUES (1, 'Hello', 0), (2, 'Again', 0);
INSERT INTO posts VALUES (1, 'Hello', 100), (2, 'Again', 200);
INSERT INTO posts VALUES (1, 'Hello', 150), (2, 'Again', 250);
SELECT * FROM posts ORDER BY id;
SELECT * FROM posts WHERE views = 100;
COPY posts TO STDOUT;

-- The history is there until it is folded.
SET append_delta.final = off;
SELECT * FROM posts ORDER BY id, views;
DELETE FROM posts;
CALL append_delta.optimize('posts');
SELECT * FROM posts ORDER BY id, views;
RESET append_delta.final;

-- With a version, a late row loses. A tombstone hides the key, from late rows too, until a purge.
CREATE TABLE feed (id int, version int, deleted bool, price int) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing', version_column = 'version',
      deleted_column = 'deleted', auto_maintenance = off);
INSERT INTO feed VALUES (1, 2, false, 20), (2, 1, false, 10), (NULL, 1, false, 1);
INSERT INTO feed VALUES (1, 1, false, 10), (2, 3, true, NULL), (NULL, NULL, false, 2);
CALL append_delta.optimize('feed');
INSERT INTO feed VALUES (2, 2, false, 20);
SELECT * FROM feed ORDER BY id;
CALL append_delta.purge_deleted('feed');
SELECT live_rows FROM append_delta.clustering_info('feed');
INSERT INTO feed VALUES (2, 2, false, 20);
SELECT * FROM feed ORDER BY id;

-- DELETE and UPDATE remove the history, so any version may follow.
DELETE FROM feed WHERE id = 1;
INSERT INTO feed VALUES (1, 0, false, 5);
UPDATE feed SET version = 1, price = price + 1 WHERE id = 2 RETURNING *;
SELECT * FROM feed ORDER BY id;

-- Collapsing: a state, a cancelling row with only the key, and a new state.
CREATE TABLE visits (visitor int, pages int, seconds int, sign int2) USING append_delta
WITH (cluster_by = 'visitor', merge_mode = 'collapsing', sign_column = 'sign',
      auto_maintenance = off);
INSERT INTO visits VALUES (7, 5, 146, 1);
INSERT INTO visits (visitor, sign) VALUES (7, -1);
SELECT * FROM visits;
INSERT INTO visits VALUES (7, 6, 185, 1);
SELECT * FROM visits;
INSERT INTO visits VALUES (8, 1, 1, 1), (8, 1, 1, 0);
INSERT INTO visits VALUES (8, 1, 1, NULL);
CALL append_delta.purge_deleted('visits');
SELECT * FROM visits;

-- Versioned: the same four rows in each of their 24 orders, one order to a key.
CREATE TABLE versions (arrival int[], pages int, version int, sign int) USING append_delta
WITH (cluster_by = 'arrival', merge_mode = 'versioned_collapsing', sign_column = 'sign',
      version_column = 'version', auto_maintenance = off);
CREATE VIEW arrivals AS
SELECT ARRAY[a, b, c, d] AS arrival, pages, version, sign, array_position(ARRAY[a, b, c, d], n) AS turn
FROM generate_series(1, 4) a, generate_series(1, 4) b, generate_series(1, 4) c,
     generate_series(1, 4) d,
     (VALUES (1, 5, 1, 1), (2, NULL, 1, -1), (3, 6, 2, 1), (4, NULL, 3, -1)) r (n, pages, version, sign)
WHERE ARRAY[a, b, c, d] @> ARRAY[1, 2, 3, 4];
INSERT INTO versions SELECT arrival, pages, version, sign FROM arrivals WHERE turn < 3 ORDER BY turn;
CALL append_delta.optimize('versions');
INSERT INTO versions SELECT arrival, pages, version, sign FROM arrivals WHERE turn > 2 ORDER BY turn;
SELECT pages, version, count(*) FROM versions GROUP BY 1, 2;

DROP VIEW arrivals;
DROP TABLE posts, feed, visits, versions;
