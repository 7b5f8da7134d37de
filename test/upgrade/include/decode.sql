-- The same changes to rows of every round, in tables of the release and in their heap twin.
CREATE TEMP VIEW twins AS SELECT unnest('{model,plain,clustered,indexed,original}'::text[]) AS name;
SELECT pg_create_logical_replication_slot('upgraded', 'test_decoding', temporary => true);
SELECT format($$INSERT INTO %I (id, note)
                SELECT 0, string_agg(md5(i::text), '') FROM generate_series(1, 4000) i$$, name),
       format('ALTER TABLE %I REPLICA IDENTITY FULL', name),
       format('UPDATE %I SET k = -k WHERE id %% 1000 = 11', name),
       format('DELETE FROM %I WHERE id %% 1000 = 12', name)
FROM twins \gexec

CREATE TEMP TABLE changes AS
SELECT substring(data FROM '^table public\.(\w+)') AS name, substr(data, strpos(data, ':')) AS change
FROM pg_logical_slot_get_changes('upgraded', NULL, NULL);
DO $$
BEGIN
    ASSERT (SELECT count(*) > 20 FROM changes WHERE name = 'model');
    ASSERT (SELECT count(DISTINCT ARRAY(SELECT change FROM changes c WHERE c.name = t.name
                                        ORDER BY 1)) = 1 FROM twins t);
END $$;
