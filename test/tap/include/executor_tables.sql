-- The relations that AppendDelta::RandomQuery reads, twice: in the schema "ours", and as heap tables
-- in "twin". The divisor z is 0 only where the key k is NULL, so an equality on k makes it safe.
CREATE ROLE reader;

DO $$ BEGIN
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
EXCEPTION WHEN feature_not_supported THEN
    CREATE COLLATION caseless FROM "C";
END $$;

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE FUNCTION below(bound int, null_share float8) RETURNS int LANGUAGE sql
RETURN CASE WHEN random() >= null_share THEN floor(random() * bound) END;

CREATE FUNCTION same_volatile(x bigint) RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE
AS 'BEGIN RETURN x; END';
CREATE FUNCTION same_in_leader(x anyelement) RETURNS anyelement LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
AS 'BEGIN RETURN x; END';
CREATE FUNCTION loop_over(query text) RETURNS SETOF text LANGUAGE plpgsql
AS 'DECLARE one record; BEGIN FOR one IN EXECUTE query LOOP RETURN NEXT one::text; END LOOP; END';
CREATE SEQUENCE calls;
GRANT ALL ON calls TO reader;

CREATE DOMAIN small AS int CHECK (VALUE < 9);
CREATE DOMAIN checked AS bigint CHECK (VALUE > -1000000);
CREATE DOMAIN amount AS numeric(12, 2);
CREATE DOMAIN label AS text CHECK (VALUE <> 'none');
CREATE DOMAIN word AS varchar(9);
CREATE DOMAIN folded AS text COLLATE caseless;
CREATE TYPE size AS ENUM ('small', 'medium', 'large');

CREATE TABLE shape (
    id int NOT NULL, k int, k8 bigint, a smallint, b int NOT NULL, z int, n numeric(8, 2),
    s text, w varchar(40), c text COLLATE "C", loose numeric, f4 real, f8 float8, padded bpchar,
    folded text COLLATE caseless, day date, stamp timestamp, list int[], span interval,
    tiny small, word word, size size, fixed char(3), whole numeric(20, 0));

CREATE FUNCTION make_rows(count int, keys int, hot_share float8) RETURNS SETOF shape LANGUAGE sql AS $$
    SELECT id, k, below(keys, 0.1) + CASE WHEN random() < 0.03 THEN 1::bigint << 32 ELSE 0 END,
           below(7, 0.15) - 1, below(5, 0), CASE WHEN k IS NULL THEN 0 ELSE 1 + below(9, 0) END,
           below(12, 0.1) / 4.0, pick('ant', 'Bee', 'é', '', NULL, repeat('long ', 7)),
           'w' || below(keys, 0.1), pick('ant', 'bee', 'é', 'w1', 'w2', NULL),
           pick('1', '1.0', '1.00', '2.5', '0', '1e30', 'NaN', NULL)::numeric,
           pick('0', '-0', '1', '2.5', 'NaN', NULL)::real,
           pick('0', '-0', '1', '2.5', '0.1', 'NaN', NULL)::float8,
           pick('a', 'a ', 'b  ', '', NULL), pick('ant', 'ANT', 'É', 'é', NULL),
           date '2026-01-01' + below(5, 0.1), date '2026-01-01' + below(10, 0.1) * interval '12 h',
           pick('{}', '{1}', '{1,NULL}', '{1,2}', NULL)::int[],
           pick('1 day', '24 h', '1 mon', '30 days', NULL)::interval,
           below(4, 0.1), pick('ant', 'w1', '', NULL), pick('small', 'medium', 'large', NULL)::size,
           pick('a', 'b ', 'w1', NULL), pick('0', '1', '2', '1e19', 'NaN', NULL)::numeric
    FROM (SELECT id, CASE WHEN random() < hot_share THEN 3 ELSE below(keys, 0.1) END AS k
          FROM generate_series(1, count) id) AS keyed
$$;

CREATE SCHEMA twin;
CREATE SCHEMA ours;
CREATE TABLE ours.parted (LIKE shape) PARTITION BY RANGE (k);
CREATE TABLE ours.parted_1 PARTITION OF ours.parted FOR VALUES FROM (0) TO (4) USING append_delta;
CREATE TABLE ours.parted_2 PARTITION OF ours.parted FOR VALUES FROM (4) TO (9) USING heap;
CREATE TABLE ours.parted_3 PARTITION OF ours.parted DEFAULT USING append_delta;
CREATE TABLE ours.layered (LIKE shape) PARTITION BY LIST (b);
CREATE TABLE ours.layered_1 PARTITION OF ours.layered FOR VALUES IN (0, 3) USING append_delta;
CREATE TABLE ours.layered_2 PARTITION OF ours.layered DEFAULT PARTITION BY HASH (k);
CREATE TABLE ours.layered_3 PARTITION OF ours.layered_2 FOR VALUES WITH (MODULUS 2, REMAINDER 0) USING append_delta;
CREATE TABLE ours.layered_4 PARTITION OF ours.layered_2 FOR VALUES WITH (MODULUS 2, REMAINDER 1) USING append_delta;
CREATE TABLE ours.plain (LIKE shape) USING heap;
CREATE TABLE ours.merged (LIKE shape) USING append_delta WITH (cluster_by = id, merge_mode = replacing);
INSERT INTO ours.merged SELECT * FROM make_rows(25, 9, 0);

DO $$
DECLARE
    t record;
    scale int;
BEGIN
    FOR t IN SELECT * FROM (VALUES
        ('empty', 0, 1, 0), ('single', 1, 3, 0), ('few', 6, 5, 0), ('dozens', 30, 12, 0),
        ('plain', 20, 12, 0), ('merged', 40, 30, 0), ('parted', 60, 14, 0), ('guarded', 50, 12, 0),
        ('later', 20, 12, 0), ('layered', 60, 12, 0),
        ('indexed', 80, 40, 0), ('skewed', 150, 60, 0.5), ('long', 2500, 40, 0),
        ('large', 9000, 9000, 0), ('larger', 14000, 9000, 0), ('hot', 9000, 9000, 0.4))
        AS v (name, count, keys, hot_share)
    LOOP
        scale := CASE WHEN t.count > 5000 THEN current_setting('test.scale')::int ELSE 1 END;
        EXECUTE format('CREATE TABLE twin.%I USING heap AS SELECT * FROM make_rows(%s, %s, %s)',
                       t.name, t.count * scale, t.keys * scale, t.hot_share);
        IF to_regclass('ours.' || t.name) IS NULL THEN
            EXECUTE format('CREATE TABLE ours.%I (LIKE shape) USING append_delta
                            WITH (cluster_by = k, segment_rows = 2048)', t.name);
        END IF;
        EXECUTE format('INSERT INTO ours.%I TABLE twin.%1$I', t.name);
        IF t.count > 5000 THEN
            EXECUTE format('CREATE INDEX ON twin.%I (id); CREATE INDEX ON twin.%1$I (k);
                            CREATE INDEX ON twin.%1$I (k8)', t.name);
        END IF;
    END LOOP;
END $$;
CALL append_delta.optimize('ours.dozens');
CALL append_delta.optimize('ours.skewed');
CALL append_delta.optimize('ours.long');
CALL append_delta.optimize('ours.large');
CREATE UNIQUE INDEX ON ours.indexed (id);
CREATE INDEX ON ours.indexed (k);

-- The columns of a branch of UNION ALL, some of which are given other values.
CREATE FUNCTION columns_with(changes jsonb) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(format('%s AS %I', coalesce(changes ->> attname::text, attname), attname), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = 'shape'::regclass AND attnum > 0);

DO $$
DECLARE schema text;
BEGIN
    FOREACH schema IN ARRAY ARRAY['twin', 'ours'] LOOP
        PERFORM set_config('search_path', schema, true);
        DELETE FROM long WHERE id % 11 = 0;
        UPDATE skewed SET b = 2 WHERE id % 7 = 0;
        UPDATE later SET id = id + 30;
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY divisible ON guarded USING (z <> 0 AND b IN (SELECT b FROM dozens WHERE id < 9));
        CREATE VIEW barrier WITH (security_barrier) AS
            SELECT * FROM dozens d WHERE EXISTS (SELECT FROM skewed s WHERE s.k = d.k);

        -- Core flattens branches that differ in scale and length, but not those that differ in type.
        EXECUTE format('CREATE VIEW united AS SELECT %s FROM dozens UNION ALL SELECT %s FROM later',
            public.columns_with('{"loose": "whole", "padded": "fixed", "w": "word::varchar"}'),
            public.columns_with('{"loose": "n", "whole": "loose", "fixed": "padded"}'));
        EXECUTE format('CREATE VIEW mixed AS SELECT %s FROM dozens UNION ALL SELECT %s FROM later',
            public.columns_with('{"k8": "k", "loose": "a", "f8": "f4", "s": "w", "stamp": "day"}'),
            public.columns_with('{"a": "b", "loose": "n", "tiny": "a", "word": "s"}'));
        EXECUTE format('GRANT USAGE ON SCHEMA %I TO reader;
                        GRANT ALL ON ALL TABLES IN SCHEMA %1$I TO reader', schema);
    END LOOP;
END $$;
ANALYZE;
