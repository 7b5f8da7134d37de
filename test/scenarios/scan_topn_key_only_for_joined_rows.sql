-- A sort key is computed only for the rows that a join keeps.
CREATE TABLE attributes (kind int, val text) USING append_delta;
CREATE TABLE numeric_kinds (kind int PRIMARY KEY) USING heap;
INSERT INTO attributes SELECT i % 10, CASE WHEN i % 10 = 0 THEN 'blue' ELSE i::text END
FROM generate_series(1, 20000) i;
INSERT INTO numeric_kinds SELECT generate_series(1, 9);
CALL append_delta.optimize('attributes');
ANALYZE attributes, numeric_kinds;

DO $$
DECLARE
    got text[] := ARRAY(SELECT val FROM attributes JOIN numeric_kinds USING (kind)
                        ORDER BY val::int LIMIT 3);
BEGIN
    ASSERT got = '{1,2,3}', format('the first three are %s', got);
END $$;

-- The same goes for whatever else may fail on a row that a join or a filter removes.
\ir include/heap_copies.sql
CREATE TABLE numbers USING heap AS SELECT n, n % 3 AS class FROM generate_series(1, 50) n;
CREATE TABLE clustered (id int, divisor int, val text) USING append_delta WITH (cluster_by = 'id');
INSERT INTO clustered SELECT i, i % 10, CASE WHEN i % 10 = 0 THEN 'grün' ELSE i::text END
FROM generate_series(1, 20000) i;
CALL append_delta.optimize('clustered');
CREATE FUNCTION is_number(val text) RETURNS bool LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RETURN val ~ '^\d+$'; END $$;
CALL make_twins('attributes', 'numeric_kinds', 'numbers', 'clustered');

CALL like_heap('SELECT val FROM attributes WHERE kind IN (TABLE numeric_kinds)
                ORDER BY val::int DESC LIMIT 3');
CALL like_heap('SELECT val FROM attributes JOIN numeric_kinds USING (kind)
                ORDER BY kind, val::int LIMIT 3');
CALL like_heap('SELECT val FROM attributes a
                WHERE NOT EXISTS (SELECT FROM numbers WHERE n - 1 = a.kind AND n = 1)
                ORDER BY 100 / kind, val LIMIT 3');
CALL like_heap('SELECT min(100 / kind), max(100 / kind) FROM attributes WHERE kind <> 0');
CALL like_heap('SELECT max(val::int) FROM attributes WHERE is_number(val)');

-- Top-N still serves a key that cannot fail below a join, and any key without one.
CALL like_heap('SELECT val FROM attributes JOIN numeric_kinds USING (kind) ORDER BY val LIMIT 3',
               '@."Order Method" == "top-N"');
CALL like_heap('SELECT val FROM attributes WHERE kind <> 0 ORDER BY val::int LIMIT 3',
               '@."Order Method" == "top-N"');

-- A join probes by a key that may fail last, and orders its conditions as core does.
DO $$
DECLARE
    query text := 'SELECT count(*) FROM attributes JOIN numeric_kinds USING (kind)
                   JOIN numbers ON n = val::int AND class = 1';
BEGIN
    ASSERT outcome(query, 'public') = '{(15)} after 0 calls';  -- 1, 4, ... 49, less 10 and 40
    ASSERT plan_of(query) @? 'strict $.** ? (@."Custom Plan Provider" == "AppendDeltaJoin")';
END $$;
CALL like_heap('SELECT count(*) FROM attributes JOIN numbers
                ON n % 10 = kind AND 100 / (n - kind) > 1 AND n <> kind', '@."Custom Plan Provider" == "AppendDeltaJoin"');

-- So does HAVING, also under a limit.
CALL like_heap('SELECT kind FROM attributes GROUP BY 1
                HAVING count(*) / sum(kind) >= 0 AND sum(kind) > 0 ORDER BY 1 LIMIT 3',
               '@."Groups Wanted" == 3');

-- A nested loop's condition comes after the table's own.
SET enable_hashjoin = off;
SET enable_mergejoin = off;
CALL like_heap('SELECT id FROM numbers JOIN clustered ON id = n AND val::int > class
                WHERE is_number(val) AND n IN (9, 10, 11)', '@."Pruning Filter" like_regex "numbers.n"');
RESET ALL;

-- A superseded row is not there to fail on.
CREATE TABLE latest (id int, divisor int) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing', auto_maintenance = off);
INSERT INTO latest SELECT i, (i <> 100)::int FROM generate_series(1, 5000) i;
CALL append_delta.optimize('latest');
INSERT INTO latest VALUES (100, 1);
CALL make_twins('latest');
CALL like_heap('SELECT id FROM latest WHERE 1 / divisor > 0 AND id IN (1, 2, 3, 4, 5, 6, 700)');
