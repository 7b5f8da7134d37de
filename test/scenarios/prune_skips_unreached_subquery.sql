-- A subquery in a condition that no row reaches is never run.
CREATE TABLE t (kind int, n int) USING append_delta;
INSERT INTO t SELECT i % 2 * 2, i FROM generate_series(1, 5000) i;  -- kinds 0 and 2
CALL append_delta.optimize('t');

DO $$
BEGIN
    ASSERT (SELECT count(*) FROM t WHERE kind = 1 AND n = (SELECT generate_series(1, 2))) = 0;
END $$;

-- Nor is any other operand computed that no row reaches.
\ir include/heap_copies.sql
CREATE TABLE events (kind int, n int, name text, at timestamptz) USING append_delta
WITH (segment_rows = 2048, auto_maintenance = off);
INSERT INTO events SELECT i % 2 * 2, i, 'né' || i, now() - i * interval '1 minute'
FROM generate_series(1, 20000) i;
CALL append_delta.optimize('events');
CREATE TABLE emptied USING append_delta AS TABLE t;
CALL append_delta.optimize('emptied');
DELETE FROM emptied;
CREATE TABLE latest (id int, kind int) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing', segment_rows = 2048, auto_maintenance = off);
INSERT INTO latest SELECT i, (i = 7)::int FROM generate_series(1, 9000) i;
CALL append_delta.optimize('latest');
INSERT INTO latest VALUES (7, 0);
CREATE TABLE small USING heap AS SELECT n AS id, n - 1 AS zero FROM generate_series(1, 3) n;
CREATE FUNCTION fails() RETURNS int LANGUAGE plpgsql STABLE COST 1 AS $$ BEGIN RETURN 1 / 0; END $$;
CALL make_twins('events', 'emptied', 'latest', 'small');

DO $$
DECLARE
    condition text;
    query text;
BEGIN
    FOREACH condition IN ARRAY ARRAY[
        'kind = 1 AND n = ?', 'kind BETWEEN 1 AND 1 AND ? > n',
        'kind % 2 = 1 AND n IN (1, 2, 3, 4, 5, 6, ?)',
        'kind BETWEEN 1 AND 1 AND n BETWEEN 1 AND ?', 'kind = 1 AND name LIKE ?::text',
        'kind <> 1 OR n = ?', 'kind % 2 = 0 OR ? = 1', 'n = 5 OR (kind = 1 AND n = ?)',
        '(kind, n) > (1, ?)', '(kind = 1 AND n = ?) IS NOT TRUE',
        'kind NOT IN (SELECT generate_series(0, 2)) AND n = ? + 1']
    LOOP
        FOREACH query IN ARRAY ARRAY[
            'SELECT count(*), max(n) FROM events WHERE @',
            'SELECT n FROM events WHERE @ ORDER BY n DESC LIMIT 2',
            'SELECT count(*) FROM (SELECT n FROM events WHERE @ OFFSET 0) q']
        LOOP
            CALL like_heap(replace(query, '@', replace(condition, '?', '(SELECT generate_series(1, 2))')));
        END LOOP;
    END LOOP;
END $$;
CALL like_heap('SELECT count(*) FROM emptied WHERE n = (SELECT generate_series(1, 2))');
CALL like_heap('SELECT count(*) FROM latest WHERE kind = 1 AND id = (SELECT generate_series(1, 2))');

-- Stable functions, at plan time too, and expressions over parameters.
CALL like_heap('SELECT count(*) FROM events WHERE kind <> 1 OR fails() = 1');
CALL like_heap('SELECT count(*) FROM events WHERE (kind, n) > (1, fails())');
CALL like_heap('SELECT n FROM small JOIN events ON n > id + fails() WHERE id + zero = 0');
CALL like_heap('SELECT (SELECT count(*) FROM events WHERE kind = 1 AND n = 1 / zero) FROM small');
CALL like_heap('SELECT (SELECT count(*) FROM events WHERE kind = id AND n = 2 / zero)
                FROM small');
SET plan_cache_mode = force_generic_plan;
DO $$
DECLARE
    zero int := 0;
BEGIN
    ASSERT (SELECT count(*) FROM events WHERE kind = 1 AND n = 1 / zero) = 0;
    ASSERT (SELECT count(*) FROM latest WHERE kind = 1 AND id = 1 / zero) = 0;
END $$;
RESET plan_cache_mode;

-- A join with no outer row does not run its inner side.
SET enable_nestloop = off;
SET enable_mergejoin = off;
CALL like_heap('SELECT n FROM events JOIN small ON n = id WHERE kind % 2 = 1 AND 1 / zero > 0',
               'exists(@."Join Pruning")');
CALL like_heap('SELECT count(*) FROM events JOIN small ON n = id WHERE kind % 2 = 1 AND 1 / zero > 0',
               '@."Custom Plan Provider" == "AppendDeltaJoin"');
CALL like_heap('SELECT count(*) FROM events JOIN small ON n = id / zero WHERE kind % 2 = 1',
               '@."Custom Plan Provider" == "AppendDeltaJoin"');

-- One that has some still prunes by such an inner side.
CALL like_heap('SELECT n FROM events JOIN small ON n = id WHERE 6 / id > 2', '@."Segments Read" == 1');
CALL like_heap('SELECT count(*) FROM events JOIN small ON n = id WHERE 6 / id > 2',
               '@."Segments Read" == 1');
RESET ALL;

-- An operand that a row does reach prunes, and raises its error.
CALL like_heap('SELECT n FROM events WHERE kind = 0 AND n = (SELECT 19000)', '@."Segments Read" == 1');
CALL like_heap('SELECT n FROM events WHERE n = 3 OR n = (SELECT 19000) + 1', '@."Segments Read" == 2');
CALL like_heap('SELECT id FROM latest WHERE id = (SELECT 8000)', '@."Segments Read" == 1');
CALL like_heap('SELECT * FROM latest WHERE id = (SELECT 7)');
CALL like_heap($$SELECT n FROM events WHERE kind = 1 AND at > now() - interval '1 hour'$$,
               '@."Segments Read" == 1');
DO $$
BEGIN
    PERFORM FROM events WHERE kind = 2 AND n = (SELECT generate_series(1, 2));
    ASSERT false, 'the subquery did not run';
EXCEPTION WHEN cardinality_violation THEN
END $$;
