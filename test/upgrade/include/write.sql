-- One more round of changes, which leaves sorted runs, unsorted segments, marks and a tail.
INSERT INTO rounds SELECT count(*) + 1 FROM rounds RETURNING round, round * 10000 AS base \gset
CREATE TEMP VIEW changing AS SELECT name FROM kinds UNION ALL VALUES ('model');

BEGIN;
SELECT set_config('append_delta.insert_token', 'load ' || :round, true);
SELECT format('INSERT INTO %I SELECT * FROM batch(%s, %s)', name, :base, :base + 4000)
FROM changing \gexec
COMMIT;
SELECT format('DELETE FROM %I WHERE id %% 50 = %s', name, :round) FROM changing \gexec
SELECT format('CALL append_delta.optimize(%L)', quote_ident(name)) FROM kinds \gexec
VACUUM;
SELECT format('INSERT INTO %I SELECT * FROM batch(%s, %s)', name, :base + 4001, :base + 6500),
       format('INSERT INTO %I SELECT * FROM batch(%s, %s)', name, :base + 6501, :base + 6520),
       format('UPDATE %I SET k = k + 1 WHERE id %% 90 = %s', name, :round),
       format('DELETE FROM %I WHERE id %% 70 = %s', name, :round)
FROM changing \gexec

SELECT append_delta.clone('original', 'clone_' || :round);
SELECT format('CREATE TABLE clone_%s_model AS TABLE model', :round) \gexec

-- Of this round's keys, a third keep version 1, a third get version 2, and a third are deleted.
CREATE TEMP VIEW keys AS SELECT id, id % 3 AS fate FROM generate_series(:base, :base + 4000) id;
INSERT INTO replaced SELECT id, 1, false FROM keys;
INSERT INTO collapsed SELECT id, 1, 1 FROM keys;
INSERT INTO versioned SELECT id, 1, 1 FROM keys;
SELECT format('CALL append_delta.optimize(%L)', name)
FROM unnest('{replaced,collapsed,versioned}'::text[]) name \gexec
INSERT INTO replaced SELECT id, 2, fate = 2 FROM keys WHERE fate > 0;
INSERT INTO collapsed SELECT id, 1, -1 FROM keys WHERE fate > 0;
INSERT INTO collapsed SELECT id, 2, 1 FROM keys WHERE fate = 1;
INSERT INTO versioned SELECT id, 2, 1 FROM keys WHERE fate = 1;
INSERT INTO versioned SELECT id, 1, -1 FROM keys WHERE fate > 0;
INSERT INTO merged_model SELECT id, 1 + fate FROM keys WHERE fate < 2;
SELECT format('DELETE FROM %I WHERE id %% 100 = 3', name)
FROM unnest('{replaced,collapsed,versioned,merged_model}'::text[]) name \gexec

INSERT INTO digested SELECT generate_series(:base, :base + 9);
