-- A hash join whose outer side turns out empty never reads its inner side. A foreign table can fail
-- without any expression of the query, so it must not be read ahead for the sake of pruning.
SELECT NOT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'file_fdw') AS lacks_fdw \gset
\if :lacks_fdw
\quit
\endif
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE malformed (id int) SERVER files OPTIONS (filename 'postgresql.conf', format 'csv');
CREATE TABLE plain USING heap AS SELECT i AS id, i % 10 AS digit FROM generate_series(1, 50000) AS i;
CREATE TABLE stored USING append_delta WITH (auto_maintenance = off) AS TABLE plain;
SET enable_nestloop = off;
SET enable_mergejoin = off;
SET max_parallel_workers_per_gather = 0;
ANALYZE plain, stored;

DO $$
DECLARE
    relation text;
    rows bigint;
BEGIN
    FOREACH relation IN ARRAY '{plain,stored}'::text[] LOOP
        EXECUTE format('SELECT t.id FROM %I t WHERE id IN (TABLE malformed) AND digit + 0 <> digit', relation);
        GET DIAGNOSTICS rows = ROW_COUNT;
        ASSERT rows = 0;
        EXECUTE format('SELECT count(*) FROM %I t WHERE id IN (TABLE malformed) AND digit + 0 <> digit', relation) INTO rows;
        ASSERT rows = 0;
    END LOOP;
END $$;
