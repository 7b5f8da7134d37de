-- Twin tables, "plain" on heap and "ours", with two columns of each type that kernels take, in
-- every stored encoding and in the tail. The variable "wide" has letters that the database can hold.

CREATE FUNCTION pick(choices anyarray) RETURNS anyelement LANGUAGE plpgsql AS
'BEGIN RETURN choices[1 + floor(random() * cardinality(choices))::int]; END';

-- "series" makes a value of a small integer k and a string w. The first ordinary value is one that
-- every kernel takes.
CREATE TABLE pool (type regtype, name text, series text, ordinary text[], edges text[]);
INSERT INTO pool VALUES
    ('bool', 'b', 'k % 2 = 0', '{t,f}', '{t,f}'),
    ('int2', 'i2', 'k', '{2,0,1,-1,3,7,-12,100}', '{32767,-32768,-32767,181,182,-1,0,15,16}'),
    ('int4', 'i4', 'k', '{2,0,1,-1,5,10,-7,60,-100}',
     '{2147483647,-2147483648,46341,16777217,32768,-32769,-1,0,31,32,64}'),
    ('int8', 'i8', 'k', '{2,0,1,-1,10,-25,86400,5000000000,-123456789012}',
     '{9223372036854775807,-9223372036854775808,9007199254740993,1125899906842624,3037000500,
       2147483648,-1,0}'),
    ('money', 'm', 'k * 0.25', '{2,0,-1.50,99.99}', '{92233720368547758.07,-92233720368547758.08}'),
    ('float4', 'f4', 'k * 0.25', '{2,0,1,-1,0.5,2.5,-3.5,0.1,1000.25}',
     '{NaN,Infinity,-Infinity,-0,0,3e38,1e-44,32767.5,-32768.5,2147483648,-1}'),
    ('float8', 'f8', 'k * 0.1', '{2,0,1,-1,0.5,1.5,-2.5,0.1,99.99,1e9}',
     '{NaN,Infinity,-Infinity,-0,0,1.7e308,5e-324,1e-200,2147483647.5,1e39,9223372036854775807,
       0.30000000000000004,1e15,710,-746,-1}'),
    ('numeric', 'n', 'k * 0.25', '{2.00,0.00,1.00,-1.00,0.50,-2.50,0.85,499.99,10.05,-0.05}',
     '{NaN,Infinity,-Infinity,0,1.0,2.555,1e-18,1e-25,1e30,92233720368547758.07,-9223372036854775808,
       32767.5,9999.9999,10000,9007199254740993}'),
    ('date', 'd', $$date '2026-03-08' + k * 3$$,
     '{2026-03-08,2026-03-07,2026-11-01,2025-12-31,2024-02-29,2018-11-04,2011-12-30,1999-12-31}',
     '{infinity,-infinity,4714-11-24 BC,5874897-12-31,294277-01-01,0001-01-01,1883-11-18,3900-01-01}'),
    ('time', 'tm', $$time '12:00' + k * interval '7.1 min'$$, '{12:00,00:00,23:59:59.999999}', '{24:00}'),
    ('timestamp', 'ts', $$timestamp '2026-03-08 02:30' + k * interval '47 min 0.123457 s'$$,
     '{2026-03-08 02:30,2026-03-08 03:00,2026-11-01 01:30,2025-12-31 23:59:59.999999,2026-01-01,
       1999-12-31 12:34:56.789}',
     '{infinity,-infinity,4714-11-24 BC,294276-12-31 23:59:59,1900-02-28 06:00,0100-01-01}'),
    ('timestamptz', 'tz', $$timestamptz '2026-03-08 07:00+00' + k * interval '47 min 0.123457 s'$$,
     '{2026-03-08 06:59:59.999999+00,2026-03-08 07:00+00,2026-11-01 05:30+00,2026-11-01 06:30+00,
       2026-04-04 15:00+00,2011-12-30 10:00+00,2018-11-04 03:00+00,1969-12-31 23:59:59.5+00}',
     '{infinity,-infinity,4714-11-25 00:00+00 BC,294276-12-30 00:00+00,1883-11-18 17:00+00,
       1867-10-19 00:31+00,2500-06-01 00:00+00}'),
    ('interval', 'iv', $$k * interval '90 min'$$, '{15 min,1 day,7 days 3 sec,-1 hour,1 us}',
     '{1 month,0,24 hours,1 day -24 hours,699999 days,2562047788 hours}'),
    ('text', 't', 'w', ARRAY['a', 'ab', 'AB', 'ab ', 'Müller', 'MÜLLER', 'Iris', 'iris', 'ü', '/'],
     ARRAY['', 'İris', 'ırıs', 'Straße', 'ÉA', 'a\', '%_', E'a\nb', :'wide', 'ab' || :'wide' || 'ü/b']),
    ('bpchar', 'c', $$w || repeat(' ', k % 2)$$,
     ARRAY['a', 'ab', 'ab  ', 'AB', 'Müller', 'MÜLLER ', 'Iris', 'iris'],
     ARRAY['', ' ', ' a', E'a\t', 'İris ', 'ırıs', :'wide']),
    ('bytea', 'y', $$convert_to(w, 'UTF8')$$, '{a,ab,abc,AB}',
     ARRAY['', '\x00', '\xff', '\xff80', '\x61c3a963', '\x615c']),
    ('uuid', 'u', 'md5(w)',
     '{00000000-0000-0000-0000-000000000001,80000000-0000-0000-0000-000000000000}',
     '{ffffffff-ffff-ffff-ffff-ffffffffffff,00000000-0000-0000-0000-000000000000}');

-- Tier 1 has small positive numbers, for which nothing fails; tier 2 has signs, zeros and NULLs;
-- tier 3 has the edges of each type.
CREATE TABLE part AS
SELECT row_number() OVER ()::int AS part, *
FROM (VALUES (1, 'constant'), (1, 'runs'), (1, 'rising'), (1, 'words'), (1, 'tail'),
             (2, 'null'), (2, 'constant'), (2, 'few'), (2, 'rising'), (2, 'paths'), (2, 'long'), (2, 'tail'),
             (3, 'few'), (3, 'tail')) AS parts (tier, shape);

CREATE FUNCTION number(tier int, shape text, n int) RETURNS int LANGUAGE sql
RETURN CASE shape WHEN 'constant' THEN 3 WHEN 'runs' THEN 1 + n / 20 % 7 * 15
                  WHEN 'rising' THEN 1 + n / CASE tier WHEN 1 THEN 10 ELSE 1 END
                  ELSE 1 + floor(random() * 100)::int END - (tier - 1) * 40;

CREATE FUNCTION word(shape text, n int, stem text) RETURNS text LANGUAGE sql
RETURN CASE shape WHEN 'constant' THEN 'Müller' WHEN 'rising' THEN left(stem, 2) || n
                  WHEN 'words' THEN stem || '/' || md5(n::text) || stem
                  WHEN 'paths' THEN 'ab/Müller/' || stem || n % 40
                  WHEN 'long' THEN repeat(stem, 25) || n
                  ELSE stem END;

SELECT format('CREATE TABLE plain (id int, part int, tier int, %s) USING heap',
              string_agg(format('%s_1 %2$s, %1$s_2 %2$s', name, format_type(type, -1)), ', '))
FROM pool \gexec
CREATE TABLE ours (LIKE plain) USING append_delta WITH (auto_maintenance = off);

-- Each part is one segment, most of whose rows are then deleted.
SELECT format('ALTER TABLE ours SET (compression_level = %s)', CASE shape WHEN 'long' THEN 3 ELSE 0 END),
       format($$INSERT INTO ours
                SELECT %1$s * 1000 + n, %1$s, %2$s, %3$s
                FROM generate_series(0, %4$s) AS n,
                     LATERAL (SELECT number(%2$s, %5$L, n) AS k, word(%5$L, n, pick(%6$L::text[])) AS w OFFSET 0) AS row_1,
                     LATERAL (SELECT number(%2$s, %5$L, n) AS k, word(%5$L, n, pick(%6$L::text[])) AS w OFFSET 0) AS row_2$$,
              part, tier,
              (SELECT string_agg(format('CASE WHEN %s THEN (%s)::%s END',
                                        CASE WHEN shape = 'null' AND side = 1 THEN 'false'
                                             WHEN tier = 1 THEN 'true' ELSE 'random() < 0.9' END,
                                        CASE WHEN tier = 3 THEN format('pick(%L::text[])', edges || ordinary[:3])
                                             WHEN shape = 'few' THEN format('pick(%L::text[])', ordinary)
                                             ELSE regexp_replace(series, '\m[kw]\M', format('row_%s.\&', side), 'g') END,
                                        format_type(type, -1)), ', ' ORDER BY pool.ctid, side)
               FROM pool, generate_series(1, 2) AS side),
              CASE shape WHEN 'tail' THEN 39 ELSE 999 END, shape,
              (SELECT ordinary || CASE WHEN tier > 1 THEN edges END FROM pool WHERE name = 't'))
FROM part ORDER BY shape = 'tail', part \gexec
DELETE FROM ours WHERE id % 1000 >= CASE tier WHEN 3 THEN 128 ELSE 48 END AND id % 200 <> 0;
INSERT INTO plain TABLE ours;

-- Floats are then added in the same order on both sides.
CREATE INDEX plain_id ON plain (id);
CLUSTER plain USING plain_id;
ANALYZE plain, ours;
