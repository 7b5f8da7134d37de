-- Every table has its model's rows and is sound, and every load is remembered.
CREATE PROCEDURE pg_temp.same(got text, expected text) LANGUAGE plpgsql AS $$
DECLARE
    differing bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM (((%1$s) EXCEPT ALL (%2$s))
                                UNION ALL ((%2$s) EXCEPT ALL (%1$s))) d', got, expected)
    INTO differing;
    ASSERT differing = 0, format('%s differs from %s in %s rows', got, expected, differing);
END $$;

-- Each of these is a retry or a late row, and must change nothing.
SELECT 'BEGIN', format('SET LOCAL append_delta.insert_token = %L', 'load ' || round),
       -- Release 1.0 stored the first round's tokens, so they count for every role.
       CASE round WHEN 1 THEN 'SET LOCAL ROLE loader' END,
       'INSERT INTO plain SELECT * FROM batch(1, 5)',
       'INSERT INTO parted SELECT * FROM batch(1, 5)', 'COMMIT',
       format('INSERT INTO digested SELECT generate_series(%s, %s)', round * 10000,
              round * 10000 + 9),
       format('INSERT INTO replaced SELECT id, 0, false FROM generate_series(%s, %s) id
               WHERE id %% 3 = 2', round * 10000, round * 10000 + 30)
FROM rounds \gexec

SELECT format('CALL pg_temp.same(%L, %L)', format(query, quote_ident(name)), format(query, 'model'))
FROM kinds, unnest(ARRAY[
    'TABLE %s',
    'SELECT id FROM %s WHERE k BETWEEN 10 AND 12',
    $$SELECT id FROM %s WHERE note = 'né 77'$$,
    $$SELECT id FROM %s WHERE code > 'a' AND price < 1$$,
    'SELECT code, count(*), sum(price), min(at), max(note) FROM %s GROUP BY code',
    'SELECT count(*), min(code), max(code), min(price), max(k) FROM %s',
    'SELECT k, id FROM %s ORDER BY k, id LIMIT 20']) query \gexec
CALL pg_temp.same('TABLE summary', 'SELECT * FROM batch(1, 3000)');
SELECT format('CALL pg_temp.same(%L, %L)', 'TABLE clone_' || round,
              'TABLE clone_' || round || '_model')
FROM rounds \gexec
SELECT format('CALL pg_temp.same(%L, %L)', 'SELECT id, version FROM ' || name, 'TABLE merged_model')
FROM unnest('{replaced,collapsed,versioned}'::text[]) name \gexec
CALL pg_temp.same('SELECT count(*) FROM digested', 'SELECT 10 * count(*) FROM rounds');

SET enable_seqscan = off;
SET append_delta.enable_scan = off;
CALL pg_temp.same('SELECT * FROM indexed WHERE id > 0', 'TABLE model');
CALL pg_temp.same('SELECT id FROM indexed WHERE k + 1 > 0 AND id % 2 = 0',
                  'SELECT id FROM model WHERE id % 2 = 0');
RESET ALL;

DO $$
DECLARE
    problems text := (SELECT string_agg(v::text, E'\n')
                      FROM append_delta.tables t, append_delta.verify(t.relation) v);
BEGIN
    ASSERT problems IS NULL, problems;
    ASSERT (SELECT count(*) FROM append_delta.tables) > (SELECT count(*) FROM kinds),
        'the view lacks tables';
END $$;
