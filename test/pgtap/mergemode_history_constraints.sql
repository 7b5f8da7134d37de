-- A merge mode's history may break constraints that came later, and filters still find such rows.
SELECT no_plan();

CREATE TABLE items (id int, name text) PARTITION BY RANGE (id);
CREATE TABLE all_items PARTITION OF items DEFAULT USING append_delta
WITH (merge_mode = replacing, cluster_by = id, auto_maintenance = off);
INSERT INTO items SELECT i, NULL FROM generate_series(1, 1200) i;
INSERT INTO items VALUES (1300, 'old');
INSERT INTO items SELECT i, 'é' FROM generate_series(1, 1500) i;
ALTER TABLE items ALTER name SET NOT NULL, ADD CHECK (name <> 'old');

PREPARE unnamed AS SELECT count(*) FROM all_items WHERE name IS NULL;
SELECT results_eq('unnamed', 'VALUES (0::int8)', 'no row that shows has a NULL');
SET append_delta.final = off;
SELECT results_eq('unnamed', 'VALUES (1200::int8)', 'a prepared query finds those of the history');
SELECT is((SELECT count(*) FROM items WHERE name IS NULL), 1200::int8, 'so does one of the parent');
SELECT is((SELECT count(*) FROM items WHERE name IS NOT NULL), 1501::int8, 'and IS NOT NULL leaves them out');
SELECT is((SELECT count(*) FROM items WHERE name = 'old'), 1::int8, 'a check excludes no partition');
SELECT is(current_setting('constraint_exclusion'), 'partition', 'the session keeps its setting');

SELECT finish();
