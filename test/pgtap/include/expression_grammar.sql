-- Random expressions over a table that has columns of every type with kernels.

-- The values of each type: ordinary ones, which kernels take, and those on the edges.
CREATE TABLE pool (type text, sql_type text, ordinary text[], edges text[]);
INSERT INTO pool VALUES
    ('i2', 'int2', '{0,1,-1,2,3,7,-12,100}', '{32767,-32768,181,182}'),
    ('i4', 'int4', '{0,1,-1,2,5,10,-7,60,999,-1000,40000}', '{2147483647,-2147483648,46341,16777217}'),
    ('i8', 'int8', '{0,1,-1,3,10,-25,86400,5000000000,-123456789012}',
     '{9223372036854775807,-9223372036854775808,9007199254740993,1125899906842624,3037000500}'),
    ('f4', 'float4', '{0,1,-1,0.5,2.5,-3.5,0.1,1000.25}', '{NaN,Infinity,-Infinity,-0,3e38,1e-44,32767.5}'),
    ('f8', 'float8', '{0,1,-1,0.5,1.5,-2.5,0.1,99.99,1e9}',
     '{NaN,Infinity,-Infinity,-0,1.7e308,5e-324,1e-200,2147483647.5,1e39}'),
    ('n', 'numeric', '{0.00,1.00,-1.00,0.50,-2.50,0.85,499.99,10.05,-0.05}',
     '{NaN,Infinity,-Infinity,0,1.0,2.555,1e-18,1e-25,1e30,92233720368547758.07,-9223372036854775808}'),
    ('d', 'date', '{2026-03-08,2026-03-07,2026-11-01,2025-12-31,2024-02-29,2018-11-04,2011-12-30,1999-12-31}',
     '{infinity,-infinity,4714-11-24 BC,5874897-12-31,294277-01-01,0001-01-01,1883-11-18}'),
    ('ts', 'timestamp',
     '{2026-03-08 02:30,2026-03-08 03:00,2026-11-01 01:30,2025-12-31 23:59:59.999999,2026-01-01,
       1999-12-31 12:34:56.789}',
     '{infinity,-infinity,4714-11-24 BC,294276-12-31 23:59:59,1900-02-28 06:00,0100-01-01}'),
    ('tz', 'timestamptz',
     '{2026-03-08 06:59:59.999999+00,2026-03-08 07:00+00,2026-11-01 05:30+00,2026-11-01 06:30+00,
       2026-04-04 15:00+00,2026-01-01 00:00+00,2026-07-01 12:34:56.789+00}',
     '{infinity,-infinity,4714-11-25 00:00+00 BC,294276-12-30 00:00+00,1883-11-18 17:00+00,
       2011-12-30 10:00+00,2018-11-04 03:00+00,1969-12-31 23:59:59.5+00,2500-06-01 00:00+00}'),
    ('t', 'text', '{a,ab,abc,B,"ab ",12,-5,https://shop.example.com/checkout/12?ref=Ab_c%d}',
     ARRAY['', 'é', 'aéc', 'ÉA', 'a\', '日本語のab', repeat('xa', 40) || 'bc', 'İ']),
    ('c', 'char(4)', '{a,ab,abc,B}', '{""," a",é}'),
    ('u', 'uuid', '{00000000-0000-0000-0000-000000000001,80000000-0000-0000-0000-000000000000}',
     '{ffffffff-ffff-ffff-ffff-ffffffffffff}'),
    ('y', 'bytea', '{a,ab,abc}', ARRAY['', '\x00', '\xff80', '\x61c3a963']),
    ('b', 'bool', '{t,f}', '{t,f}');

-- In a rule, <type> is any expression of a type, [type] a literal, and {a|b} one of the choices.
CREATE TABLE rule (type text, template text);
INSERT INTO rule
SELECT type, unnest(templates) FROM (VALUES
    ('int', ARRAY['<i2>', '<i4>', '<i8>']),
    ('float', ARRAY['<f4>', '<f8>']),
    ('time', ARRAY['<d>', '<ts>', '<tz>']),
    ('op', ARRAY['=', '<>', '<', '<=', '>', '>=']),
    ('unit', ARRAY['''{day|day|hour|minute|second|milliseconds|microseconds|week|month|quarter|year|century}''']),
    ('field', ARRAY['<unit>', '''{epoch|dow|isodow|doy|isoyear|decade|julian|timezone|hour|bogus}''']),
    ('zone', ARRAY['''{UTC|Asia/Kathmandu|America/Sao_Paulo|Europe/London|EST|No/Where}''']),
    ('interval', ARRAY['interval ''{15 min|1 day|7 days 3 sec|1 month|0|-1 hour|1 us}''']),
    ('pattern', ARRAY['''{|%|%|_|a|A}{|a|b|ab|é|_|/checkout/1|\_|\%|xab}{|%|_|%_|%b%}{|%|c|d|%|\}''']),
    ('i2', ARRAY['(<i2> {+|-|*|/|%|&} <i2>)', '{<i4>|<float>|<n>}::int2', 'abs(<i2>)', '(- <i2>)']),
    ('i4', ARRAY['(<i4> {+|-|*|/} {<i4>|<i2>})', '(<i2> {+|-|*|/} <i4>)', '(<i4> {%|/|&} [i4])',
                 '{<i8>|<i2>|<float>|<n>|<b>|<t>}::int4', '({abs|-}(<i4>))', '(<d> - <d>)',
                 '{length|octet_length}({<t>|<c>|<y>})', 'hashtext(<t>)', 'num_nulls(<i4>, <t>)',
                 'strpos(<t>, {<t>|[t]})', '(<i4> >> {0|3|30|31})']),
    ('i8', ARRAY['(<i8> {+|-|*|/} <int>)', '(<int> {+|-|*|/} <i8>)', '(<i8> {%|/|&} [i8])',
                 '{<int>|<float>|<n>}::int8', '({abs|-}(<i8>))', '(<i8> >> {1|16|62|<i4>})']),
    ('f4', ARRAY['(<f4> {+|-|*|/} <f4>)', '{<int>|<f8>|<n>}::float4', '({abs|-}(<f4>))']),
    ('f8', ARRAY['(<f8> {+|-|*|/} <float>)', '(<f4> {+|-|*|/} <f8>)', '{<int>|<f4>|<n>}::float8',
                 '({abs|-|floor|ceil|round|trunc}(<f8>))', 'date_part(<field>, <time>)',
                 '{sqrt|ln|log|exp}(<f8>)', '(<f8> ^ <f8>)']),
    ('n', ARRAY['(<n> {+|-|*} <n>)', '(<n> {+|-|*|/} {<n>|<int>})', '(<n> / {3|0.07|[n]})',
                '{<int>|<f8>}::numeric',
                '({abs|-|floor|ceil|round|trunc}(<n>))', '{round|trunc}(<n>, {0|1|3|-1|18|25})',
                '<n>::numeric({4,1|12,2|3|2,3|30,10|5,-1})', 'pg_catalog.extract(<field>, <time>)',
                '(CASE WHEN <b> THEN <n> ELSE {0|1.5|0.125} END)', 'coalesce(<n>, 0)']),
    ('d', ARRAY['{<ts>|<tz>}::date', '(<d> {+|-} <i4>)']),
    ('ts', ARRAY['{<d>|<tz>}::timestamp', 'date_trunc(<unit>, <ts>)', '(<tz> AT TIME ZONE <zone>)',
                 'date_bin(<interval>, <ts>, [ts])', '(<ts> {+|-} <interval>)']),
    ('tz', ARRAY['{<d>|<ts>}::timestamptz', 'date_trunc(<unit>, <tz>)', 'date_trunc(<field>, <tz>, <zone>)',
                 'date_bin(<interval>, <tz>, [tz])', '(<tz> {+|-} <interval>)']),
    ('t', ARRAY['{lower|upper}(<t>)', '(<t> || <t>)', '{<i4>|<c>|<n>}::text', 'substr(<t>, <i4>{|, <i2>|, 2})',
                '{left|right}(<t>, <i2>)', 'split_part(<t>, ''{/|b|ab|//|é|}'', {1|2|4|<i2>})',
                '<t>::varchar', '({<ts>|<tz>}::time)::text', '(CASE WHEN <b> THEN [t] WHEN <b> THEN [t] END)']),
    ('b', ARRAY['(<int> <op> <int>)', '(<float> <op> <float>)', '(<time> <op> <time>)',
                '(<int> <op> {[i2]|[i4]|[i8]|[n]|[f8]})', '(<time> <op> {[d]|[ts]|[tz]})',
                '(<b> AND <b>)', '(<b> OR <b>)', '(<b> {AND|OR} <b> {AND|OR} <b>)', '(NOT <b>)',
                '(<b> IS {|NOT} {TRUE|FALSE|UNKNOWN})', '(<t> COLLATE "C" <op> <t>)',
                '({<t>|<c>} {|NOT} {LIKE|ILIKE} <pattern>)', '(<t> {|NOT} LIKE <pattern>)',
                '(<y> LIKE <pattern>)', 'starts_with(<t>, [t])', '(<t> ~ ''b.?$'')',
                '(<t> LIKE {ANY|ALL} (ARRAY[<pattern>, <pattern>]))'])
) AS rules (type, templates);

-- What every type can do; @ is the type.
INSERT INTO rule
SELECT CASE WHEN result = '@' THEN type ELSE result END, replace(template, '@', type)
FROM pool, (VALUES
    ('@', '(CASE WHEN <b> THEN <@> {|WHEN <b> THEN <@>} {|ELSE <@>} END)'),
    ('@', '{coalesce|nullif|greatest|least}(<@>, <@>)'),
    ('@', '{(CASE <i4> WHEN [i4] THEN <@> WHEN <i2> THEN <@> END)|greatest(<@>, <@>, <@>)}'),
    ('b', '{(<@> <op> <@>)|(<@> <op> [@])|([@] <op> <@>)|(<@> <op> (SELECT [@]))}'),
    ('b', '(<@> {BETWEEN [@] AND [@]|NOT BETWEEN [@] AND [@]|BETWEEN [@] AND (SELECT [@])})'),
    ('b', '(<@> {IS NULL|IS NOT NULL|IS DISTINCT FROM <@>|IS NOT DISTINCT FROM <@>})'),
    ('b', '(<@> {IN|NOT IN} ([@], [@]{|, [@], [@], [@], [@], [@], [@], [@]}))'),
    ('b', '(<@> <op> {ANY|ALL} ({ARRAY[[@], [@]]|(ARRAY[[@]])[2:1]}))')
) AS generic (result, template);

CREATE FUNCTION pick(choices text[]) RETURNS text LANGUAGE sql
RETURN choices[1 + floor(random() * cardinality(choices))::int];

CREATE FUNCTION literal(of_type text) RETURNS text LANGUAGE sql
RETURN (SELECT format('(%L::%s)', CASE WHEN random() < 0.03 THEN NULL
                                       WHEN random() < 0.8 THEN pick(ordinary)
                                       ELSE pick(edges) END, sql_type)
        FROM pool WHERE type = of_type);

CREATE FUNCTION expression(of_type text, depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    is_value boolean := EXISTS (SELECT FROM pool WHERE type = of_type);
    result text;
    part text[];
BEGIN
    IF is_value AND depth <= 0 THEN
        RETURN CASE WHEN random() < 0.15 THEN literal(of_type) ELSE of_type || pick('{_a,_b}') END;
    END IF;
    SELECT pick(array_agg(template ORDER BY template COLLATE "C")) INTO result
    FROM rule WHERE type = of_type;
    LOOP
        part := regexp_match(result, '^([^{]*)\{([^}]*)\}(.*)$');
        EXIT WHEN part IS NULL;
        result := part[1] || pick(string_to_array(part[2], '|')) || part[3];
    END LOOP;
    LOOP
        part := regexp_match(result, '^(.*)(?:<([a-z][a-z0-9]*)>|\[([a-z][a-z0-9]?)\])(.*)$');
        EXIT WHEN part IS NULL;
        result := part[1] || coalesce(literal(part[3]), '') || CASE
            WHEN part[2] IS NULL THEN ''
            WHEN is_value THEN expression(part[2], depth - 1 - floor(random() * 2)::int)
            ELSE expression(part[2], depth) END || part[4];
    END LOOP;
    RETURN result;
END $$;
