-- The server's own values, of which the codecs' unit tests build only likenesses, come back from
-- each encoding with the bytes that heap holds, under every build of the kernels.
SELECT plan(7);

CREATE TABLE twin USING heap AS
SELECT i AS id,
       (hashint4(i) % 100000 * 0.01)::numeric(12, 2) AS price,
       (hashint4(i) % 1000 * 10::numeric ^ (i % 15))::numeric(18, 0) AS round_sum,
       (hashint4(i) % 1000 * 0.1 ^ (i % 19))::numeric(22, 18) / 1000 AS any_scale,
       (hashint4(i) % 9 * 0.1 ^ (i % 19))::numeric(19, 18) AS fraction,
       CASE WHEN i = 77 THEN 'NaN'::numeric ELSE i % 5 END::numeric(5, 1) AS with_nan,
       CASE i % 500 WHEN 1 THEN 'NaN' WHEN 2 THEN '-0' WHEN 3 THEN '-Infinity'
                    ELSE hashint4(i) % 100000 / 1000::float8 END AS reading,
       (hashint4(i) % 10000 * 0.1)::float4 AS single,
       (4294967295 - abs(hashint4(i) % 100))::oid AS high_oid,
       timestamp '2026-01-01' + i * interval '1 second' AS moment,
       CASE WHEN i % 7 > 0 THEN 'https://example.org/page/' || hashint4(i) % 500 END AS address,
       md5(i::text) AS digest,
       md5((i % 10)::text)::uuid AS token,
       (i % 3 || ' 2 1')::int2vector AS never_short
FROM generate_series(1, 6000) AS i;
CREATE TABLE encoded USING append_delta WITH (compression_level = 0) AS TABLE twin;

SELECT set_has(
    $$SELECT column_name::text, encodings::text FROM append_delta.columns('encoded')$$,
    $$VALUES ('price', 'decimal+frame'), ('with_nan', 'dictionary'), ('reading', 'decimal+frame'),
             ('single', 'decimal+frame'), ('moment', 'delta'), ('address', 'dictionary+prefix'),
             ('digest', 'symbols'), ('token', 'dictionary')$$,
    'each column gets the encoding meant for it');
SELECT is(count(*), 2::bigint, 'numerics at the ends of the range are decimals')
FROM append_delta.columns('encoded')
WHERE column_name IN ('round_sum', 'fraction') AND encodings::text LIKE 'decimal%';

CREATE FUNCTION identical_rows(level text) RETURNS bigint LANGUAGE sql AS $$
    SELECT set_config('append_delta.cpu_level', level, true);
    SELECT count(*) FROM encoded AS e JOIN twin AS t USING (id)
    WHERE record_image_eq(ROW(e.*), ROW(t.*));
$$;
SELECT is(identical_rows(level), 6000::bigint, 'every row has its bytes at level ' || level)
FROM unnest(ARRAY['portable', 'avx2', 'avx512']) AS level;

CREATE TABLE relevelled USING append_delta WITH (compression_level = 0) AS
SELECT repeat(md5(i::text), 40) AS line FROM generate_series(1, 2000) AS i;
ALTER TABLE relevelled SET (compression_level = 3);
SELECT unalike(encodings, '%zstd%', 'a new level leaves stored segments alone')
FROM append_delta.columns('relevelled');
VACUUM FULL relevelled;
SELECT alike(encodings, '%zstd%', 'until they are written again')
FROM append_delta.columns('relevelled');

SELECT * FROM finish();
