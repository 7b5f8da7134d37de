-- For tests of what maintenance does to a table.
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;

-- Creates a table that the worker leaves alone.
CREATE PROCEDURE make(tab text, columns text, options text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS %1$s; CREATE TABLE %1$s (%2$s) USING append_delta '
                   'WITH (auto_maintenance = off, %3$s)', tab, columns, options);
END $$;

CREATE FUNCTION info(t regclass, field text) RETURNS numeric LANGUAGE sql
RETURN (to_jsonb(append_delta.clustering_info(t)) ->> field)::numeric;

CREATE FUNCTION runs(t regclass) RETURNS int LANGUAGE sql
RETURN (SELECT count(DISTINCT run) FROM append_delta.buckets(t) WHERE kind = 'clustered');

-- A digest of a table's rows that does not depend on their order.
CREATE FUNCTION contents(tab text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE digest text;
BEGIN
    EXECUTE format('SELECT count(*) || '':'' || coalesce(sum(hashtextextended(r::text, 0)), 0) '
                   'FROM %s r', tab) INTO digest;
    RETURN digest;
END $$;

-- Whether a plain scan returns the rows in the order in which ORDER BY puts them.
CREATE FUNCTION scans_in_order(tab text, key text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE sorted bool;
BEGIN
    EXECUTE format('SELECT bool_and(place = ranked) FROM (SELECT place, row_number() OVER '
                   '(ORDER BY %2$s, place) ranked FROM (SELECT %2$s, row_number() OVER () place '
                   'FROM %1$s) scanned) compared', tab, key) INTO sorted;
    RETURN sorted;
END $$;

-- No bucket is due to be split, and no two neighbours in a run to be merged.
CREATE FUNCTION buckets_in_size(t regclass, size text) RETURNS bool LANGUAGE sql
RETURN (SELECT bool_and((bytes <= 1.5 * target OR segments = 1)
                        AND (least(bytes, next) >= target / 4 OR bytes + next > target
                             OR next IS NULL))
        FROM (SELECT bytes, segments, lead(bytes) OVER (PARTITION BY run ORDER BY ordinality) next
              FROM append_delta.buckets(t) WITH ORDINALITY) b, pg_size_bytes(size) target);
