-- A table of every kind, and for each a heap table that is given the same changes.
CREATE ROLE loader;
CREATE TABLE kinds (name text PRIMARY KEY, options text NOT NULL);
INSERT INTO kinds VALUES
    ('plain', 'auto_maintenance = on'),
    ('clustered', $$cluster_by = 'k, id', segment_rows = 1024, bucket_size = '64kB'$$),
    ('curved', $$cluster_by = 'k, id', cluster_curve = hilbert, segment_rows = 1024$$),
    ('filtered', $$bloom_columns = 'note', compression_level = 0$$),
    ('indexed', $$cluster_by = 'k'$$),
    ('unlogged', $$cluster_by = 'note'$$),
    ('expiring', $$expire_column = 'at', expire_after = '1000 years'$$),
    ('größe', $$cluster_by = 'code, price'$$),
    ('parted', $$cluster_by = 'k'$$),
    ('original', $$cluster_by = 'k'$$);

CREATE FUNCTION batch(first int, last int)
RETURNS TABLE (id int, k int, at timestamptz, price numeric(12, 2), code char(4), note text,
               doc jsonb)
LANGUAGE sql AS $$
    SELECT i, hashint4(i) & 255, timestamptz '2020-01-01 UTC' + i * interval '1 minute',
           (hashint4(i) & 4095) * 0.01, (ARRAY['a', 'é', E'a\t', 'ab'])[1 + i % 4],
           CASE WHEN i % 997 = 0 THEN repeat('ß', 20000) WHEN i % 7 > 0 THEN 'né ' || i % 900 END,
           jsonb_build_object('n', i % 5, 'tags', ARRAY[i % 3])
    FROM generate_series(first, last) i
$$;

CREATE TABLE model AS SELECT * FROM batch(1, 0);
SELECT format('CREATE %s TABLE %I (LIKE model) %s WITH (%s)',
              CASE name WHEN 'unlogged' THEN 'UNLOGGED' END, name,
              CASE name WHEN 'parted' THEN 'PARTITION BY HASH (id)' ELSE 'USING append_delta' END,
              options)
FROM kinds \gexec
CREATE TABLE part_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
ALTER TABLE indexed ADD PRIMARY KEY (id);
CREATE INDEX ON indexed ((k + 1)) WHERE id % 2 = 0;
CREATE MATERIALIZED VIEW summary USING append_delta WITH (cluster_by = 'id') AS
SELECT * FROM batch(1, 3000);

CREATE TABLE replaced (id int, version int, deleted boolean) USING append_delta
WITH (cluster_by = 'id', merge_mode = replacing, version_column = 'version',
      deleted_column = 'deleted');
CREATE TABLE collapsed (id int, version int, sign int) USING append_delta
WITH (cluster_by = 'id', merge_mode = collapsing, sign_column = 'sign');
CREATE TABLE versioned (id int, version int, sign int) USING append_delta
WITH (cluster_by = 'id', merge_mode = versioned_collapsing, sign_column = 'sign',
      version_column = 'version');
CREATE TABLE merged_model (id int, version int);

CREATE TABLE digested (id int) USING append_delta WITH (deduplicate_inserts = on);
GRANT INSERT ON plain, parted TO loader;

CREATE TABLE rounds (round int);
