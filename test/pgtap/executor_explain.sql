-- EXPLAIN VERBOSE follows a column to where it was made, also in plans that store rows for readers.
\ir include/executor.sql
SELECT no_plan();
SET append_delta.executor_above_cost = 0;

CREATE FUNCTION public.has_reader(statement text) RETURNS boolean LANGUAGE sql
RETURN EXISTS (SELECT FROM nodes(statement, false) node WHERE node ->> 'Name' = 'AppendDeltaCteScan');
CREATE FUNCTION public.fields(statement text) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(DISTINCT found[1], ', ')
        FROM nodes(statement) node, regexp_matches(node::text, '\)\.(low|high|f\d)', 'g') found);

-- A query's rows are stored for a reader if its function gives a named type, and not if a record.
CREATE TYPE public.half AS (low int, high int);
CREATE FUNCTION public.named(int) RETURNS half LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS 'BEGIN RETURN ($1 % 4, $1 / 4); END';
CREATE FUNCTION public.unnamed(int, OUT low int, OUT high int) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS 'BEGIN low := $1 % 4; high := $1 / 4; END';
CREATE FUNCTION public.names_field(query text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT ok(has_reader(replace(query, '@', 'named')), query)
    UNION ALL SELECT is(fields(replace(query, '@', 'unnamed')), 'high', 'the field of a record')
    UNION ALL SELECT is(outcome(replace(query, '@', 'unnamed')), outcome(replace(query, '@', 'unnamed'), 'twin'))
$$;

SELECT names_field('WITH c AS MATERIALIZED (SELECT shop, @(amount) r FROM sale) SELECT (r).high FROM c JOIN shop USING (shop)');
SELECT names_field($$
    SELECT (SELECT count(*) FROM shop WHERE shop = x.shop AND size < x.amount), (r).high
    FROM (SELECT shop, amount, @(id) r FROM sale OFFSET 0) x$$);
CALL use_workers(2);
SET min_parallel_table_scan_size = 0;
SET append_delta.enable_agg = off;
SELECT names_field($$
    SELECT bit_or((r).high), (SELECT count(*) FROM sale JOIN nothing USING (shop))
    FROM (SELECT @(amount) r FROM sale JOIN shop USING (shop) OFFSET 0) x$$);

-- Core's aggregation in two steps, run by one process.
CALL in_both($$
    CREATE TABLE parted (LIKE sale) PARTITION BY RANGE (shop);
    CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (25);
    CREATE TABLE parted_2 PARTITION OF parted DEFAULT;
    INSERT INTO parted TABLE sale;
    ANALYZE parted$$);
SET enable_partitionwise_aggregate = on;
SET parallel_leader_participation = off;
\set query 'SELECT s.id, (SELECT bit_or(amount) FROM parted) FROM sale s JOIN shop USING (shop)'
SELECT ok(has_reader(:'query'), 'the partial aggregates read stored rows');
SELECT alike(node ->> 'Output', '["bit_or(%.amount)"]', 'the aggregate that combines them shows its argument')
FROM nodes(:'query') node WHERE node ->> 'Partial Mode' = 'Finalize';
SELECT agrees('Inner', :'query');

SELECT * FROM finish();
