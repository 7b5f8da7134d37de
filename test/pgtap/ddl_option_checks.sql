-- What options rule out is refused, whichever comes first: the option or the other thing.
\ir include/options.sql
SET client_min_messages = error;
SELECT no_plan();

CREATE FUNCTION unsupported(statement text, pattern text) RETURNS text
RETURN refused(statement, '0A000', pattern);
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';

CREATE TABLE plain (k int, v int, ts date) USING append_delta;
CREATE TABLE merged (k int, v int, note varchar(5)) USING append_delta
WITH (merge_mode = replacing, cluster_by = k, version_column = v);
CREATE TABLE keys (k int PRIMARY KEY);

-- BRIN
CREATE TABLE heap_brin (k int);
CREATE INDEX ON heap_brin USING brin (k);
CREATE TABLE parent_brin (LIKE plain) PARTITION BY LIST (k);
CREATE INDEX ON parent_brin USING brin (k);
CREATE TABLE parent (LIKE plain) PARTITION BY LIST (k);
CREATE TABLE child PARTITION OF parent DEFAULT USING append_delta;
CREATE TABLE parent_with_defaults (k int) PARTITION BY LIST (k) WITH (cluster_by = k);
SELECT unsupported(statement, 'BRIN indexes are not supported%') FROM unnest(ARRAY[
    'CREATE INDEX ON plain USING brin (k)',
    'CREATE INDEX ON parent USING brin (k)',
    'CREATE INDEX ON parent_with_defaults USING brin (k)',
    'CREATE TABLE bad (LIKE heap_brin INCLUDING INDEXES) USING append_delta',
    'CREATE TABLE bad PARTITION OF parent_brin DEFAULT USING append_delta',
    'ALTER TABLE parent_brin ATTACH PARTITION plain DEFAULT',
    'ALTER TABLE parent_brin SET (cluster_by = k)',
    'ALTER TABLE heap_brin SET ACCESS METHOD append_delta']) statement;

-- Merge modes
CREATE TABLE indexed (k int UNIQUE, ts date) USING append_delta;
CREATE TABLE referring (k int REFERENCES indexed (k)) USING append_delta;
SELECT unsupported(statement, '%merge_mode "replacing" and an index') FROM unnest(ARRAY[
    'CREATE INDEX ON merged (v)',
    'ALTER TABLE merged ADD PRIMARY KEY (k)',
    'CREATE TABLE bad (k int UNIQUE) USING append_delta WITH (merge_mode=replacing, cluster_by=k)',
    'ALTER TABLE indexed SET (merge_mode = replacing, cluster_by = k)']) statement;
SELECT unsupported(statement, '%merge_mode "replacing" and a foreign key') FROM unnest(ARRAY[
    'ALTER TABLE merged ADD FOREIGN KEY (k) REFERENCES keys',
    'CREATE TABLE bad (k int REFERENCES keys) USING append_delta
     WITH (merge_mode = replacing, cluster_by = k)',
    'CREATE TABLE bad (k int REFERENCES keys) PARTITION BY LIST (k)
     WITH (merge_mode = replacing, cluster_by = k)',
    'ALTER TABLE referring SET (merge_mode = replacing, cluster_by = k)']) statement;
CREATE TABLE by_v (LIKE merged) PARTITION BY LIST (v);
SELECT unsupported(statement, '%must contain the partition key%') FROM unnest(ARRAY[
    'CREATE TABLE bad (k int, v int) PARTITION BY LIST (v)
     WITH (merge_mode = replacing, cluster_by = k)',
    'CREATE TABLE bad (k int, v int) PARTITION BY LIST ((k + v))
     WITH (merge_mode = replacing, cluster_by = k)',
    'CREATE TABLE bad PARTITION OF by_v DEFAULT USING append_delta
     WITH (merge_mode = replacing, cluster_by = k)',
    'ALTER TABLE by_v ATTACH PARTITION merged DEFAULT',
    'ALTER TABLE child SET (merge_mode = replacing, cluster_by = v)']) statement;
SELECT lives_ok('CREATE TABLE good (k int, v int) PARTITION BY LIST ((k % 2))
                 WITH (merge_mode = replacing, cluster_by = k)');
CREATE TYPE pair AS (a numeric, b int);
CREATE DOMAIN label AS text CHECK (VALUE <> '');
CREATE DOMAIN amount AS numeric(9, 2);
CREATE FUNCTION partitioned(type text, key text) RETURNS text
RETURN format('CREATE TABLE spread (k %s) PARTITION BY %s
               WITH (merge_mode = replacing, cluster_by = k); DROP TABLE spread', type, key);
SELECT unsupported(partitioned(type, key), 'equal keys % could reach different partitions')
FROM (VALUES ('numeric', 'LIST ((k::text))'),
             ('numeric', 'LIST ((k::varchar(20)))'),
             ('numeric', 'LIST ((k::label))'),
             ('float8', 'HASH ((k::text))'),
             ('numeric', 'RANGE (abs(k), (k::text COLLATE "C"))'),
             ('pair', 'RANGE (k record_image_ops)')) cases (type, key);
SELECT lives_ok(partitioned(type, key), type || ' by ' || key)
FROM (VALUES ('numeric', 'HASH (k)'),
             ('numeric', 'RANGE (floor(k))'),
             ('amount', 'LIST ((k::text))'),
             ('numeric', 'LIST ((k::int::text))'),
             ('char(3)', 'LIST ((k::int))'),
             ('char(3)', 'LIST ((k::text))'),
             ('uuid', 'LIST ((k::text))'),
             ('interval', 'HASH (k)'),
             ('pair', 'RANGE (k)'),
             ('text[]', 'LIST (k COLLATE "C")'),
             ('text', 'RANGE (k COLLATE "C" text_pattern_ops)')) cases (type, key);
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS has_icu \gset
\if :has_icu
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
SELECT unsupported(partitioned(type || ' COLLATE caseless', key), 'equal keys %')
FROM (VALUES ('varchar', 'LIST (k COLLATE "C")'),
             ('varchar', 'HASH ((k::text COLLATE "C"))'),
             ('text', 'LIST ((k::name) COLLATE "C")'),
             ('text', 'RANGE (k text_pattern_ops)'),
             ('char(3)', 'LIST (k bpchar_pattern_ops)'),
             ('char(3)', 'LIST ((k::text) COLLATE "C")'),
             ('text[]', 'LIST ((k::varchar[]) COLLATE "C")')) cases (type, key);
SELECT lives_ok(partitioned('varchar COLLATE caseless', 'HASH (k)'));
\endif
SELECT unsupported('ALTER TABLE merged DROP v', 'cannot drop column "v"%');
SELECT unsupported('ALTER TABLE merged DROP k, ADD k int', 'cannot drop column "k"%');
CREATE SCHEMA doomed;
CREATE TYPE doomed.kind AS ENUM ('one');
CREATE TABLE doomed.t (k doomed.kind) USING append_delta
WITH (merge_mode = replacing, cluster_by = k);
SELECT unsupported('DROP TYPE doomed.kind CASCADE', 'cannot drop column "k"%');
SELECT lives_ok('DROP SCHEMA doomed CASCADE');

SELECT lives_ok('ALTER TABLE merged ALTER v TYPE bigint', 'an empty table may change');
INSERT INTO merged VALUES (1, 1, 'a');
INSERT INTO plain VALUES (1, 1);
SELECT unsupported(statement, 'cannot % holds rows') FROM unnest(ARRAY[
    'ALTER TABLE plain SET (merge_mode = replacing, cluster_by = k)',
    'ALTER TABLE merged RESET (merge_mode, version_column)',
    'ALTER TABLE merged RESET (version_column)',
    'ALTER TABLE merged SET (cluster_by = ''k, note'')',
    'ALTER TABLE merged ADD gone boolean, SET (deleted_column = gone)',
    'ALTER TABLE merged ALTER k TYPE bigint',
    'ALTER TABLE merged ALTER k TYPE oid',
    'ALTER TABLE merged ALTER note TYPE varchar(2)',
    'ALTER TABLE merged ADD r float8 DEFAULT random()']) statement;
SELECT lives_ok(statement, statement) FROM unnest(ARRAY[
    'ALTER TABLE merged SET (cluster_by = ''K'', merge_mode = ''REPLACING'', segment_rows = 1024)',
    'ALTER TABLE merged ALTER note TYPE text',
    'ALTER TABLE merged ADD n int DEFAULT 1',
    'ALTER TABLE merged RENAME v TO version',
    'TRUNCATE merged',
    'ALTER TABLE merged RESET (merge_mode, version_column)']) statement;

-- deduplicate_inserts
CREATE TABLE once (k int) USING append_delta WITH (deduplicate_inserts);
CREATE TRIGGER nothing BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION nothing();
SELECT unsupported(statement, '%both deduplicate_inserts and%') FROM unnest(ARRAY[
    'CREATE UNIQUE INDEX ON once (k)',
    'ALTER TABLE once ADD EXCLUDE (k WITH =)',
    'CREATE TRIGGER nothing AFTER INSERT ON once FOR EACH ROW EXECUTE FUNCTION nothing()',
    'ALTER TABLE indexed SET (deduplicate_inserts = on)',
    'ALTER TABLE child SET (deduplicate_inserts = on)']) statement;
SELECT lives_ok('CREATE INDEX ON once (k)');
SELECT lives_ok('CREATE TRIGGER nothing AFTER INSERT ON once EXECUTE FUNCTION nothing()');

-- Expiry
CREATE TABLE expiring (k int PRIMARY KEY REFERENCES keys, ts date) USING append_delta
WITH (expire_column = ts, expire_after = '1 day');
SELECT unsupported(statement, '%expire_column and a foreign key%') FROM unnest(ARRAY[
    'CREATE TABLE bad (k int REFERENCES expiring)',
    'ALTER TABLE indexed SET (expire_column = ts, expire_after = ''1 day'')']) statement;

-- Publications
CREATE TABLE published (k int);
CREATE TABLE published_parent (LIKE plain) PARTITION BY LIST (k);
CREATE TABLE published_leaf PARTITION OF published_parent FOR VALUES IN (1) USING append_delta;
CREATE TABLE silent (LIKE plain) USING append_delta WITH (logical_decoding = off);
CREATE TABLE silent_parent (k int) PARTITION BY LIST (k) WITH (logical_decoding = off);
CREATE TABLE silent_leaf PARTITION OF silent_parent DEFAULT;
CREATE SCHEMA covered;
CREATE UNLOGGED TABLE covered.unlogged (k int) USING append_delta WITH (logical_decoding = off);
SELECT lives_ok('CREATE PUBLICATION p FOR TABLE published, published_parent, plain,
                 TABLES IN SCHEMA covered');
SELECT unsupported(statement, 'publication % cannot cover table % with logical_decoding off')
FROM unnest(ARRAY[
    'CREATE PUBLICATION bad FOR TABLE silent',
    'CREATE PUBLICATION bad FOR TABLE silent_parent',
    'CREATE PUBLICATION bad FOR ALL TABLES',
    'CREATE PUBLICATION bad FOR TABLES IN SCHEMA CURRENT_SCHEMA',
    'ALTER PUBLICATION p ADD TABLE silent',
    'ALTER PUBLICATION p SET TABLE keys, silent',
    'ALTER TABLE plain SET (logical_decoding = off)',
    'ALTER TABLE published_leaf SET (logical_decoding = off)',
    'ALTER TABLE published_parent SET (logical_decoding = off)',
    'ALTER TABLE published SET ACCESS METHOD append_delta, SET (logical_decoding = off)',
    'ALTER TABLE published_parent ATTACH PARTITION silent DEFAULT',
    'ALTER TABLE silent SET SCHEMA covered',
    'ALTER TABLE silent_parent SET SCHEMA covered',
    'ALTER TABLE covered.unlogged SET LOGGED',
    'SELECT append_delta.clone(''silent'', ''covered.bad'')',
    'CREATE TABLE covered.bad USING append_delta WITH (logical_decoding = off) AS SELECT 1',
    'CREATE TABLE bad PARTITION OF published_parent DEFAULT USING append_delta
     WITH (logical_decoding = off)']) statement;
SELECT lives_ok('ALTER TABLE silent RESET (logical_decoding);
                 ALTER PUBLICATION p ADD TABLE silent');
DROP PUBLICATION p;

-- A key does not get shorter when the operator class of one of its columns goes.
CREATE FUNCTION compare_x(a point, b point) RETURNS int IMMUTABLE RETURN btfloat8cmp(a[0], b[0]);
\set by_x 'CREATE OPERATOR CLASS by_x DEFAULT FOR TYPE point USING btree AS'
\set members 'OPERATOR 1 <<, OPERATOR 3 ?|, OPERATOR 5 >>, FUNCTION 1 compare_x(point, point)'
:by_x :members;
CREATE TABLE places USING append_delta
WITH (merge_mode = replacing, cluster_by = 'k, p', auto_maintenance = off) AS
SELECT 1 AS k, point(i, 0) AS p FROM generate_series(1, 2000) i;
DROP OPERATOR CLASS by_x USING btree;
SELECT refused(statement, '42704', '%cannot order column "p"')
FROM unnest(ARRAY['SELECT count(*) FROM places', $$CALL append_delta.optimize('places')$$]) statement;
:by_x :members;
SELECT is(count(*), 2000::bigint, 'its rows wait for the operator class') FROM places;

SELECT finish();
