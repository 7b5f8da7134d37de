-- Makes cases for every kernel in the registry and every aggregate of core's, and runs them on the
-- twin tables. What differs goes into "failure".

CREATE FUNCTION kernels(OUT function oid, OUT safe boolean, OUT runs bigint) RETURNS SETOF record
LANGUAGE c AS 'append_delta', 'append_delta_kernels';

CREATE TABLE failure (message text);

-- Arguments that need more than just any value of their type.
CREATE TABLE special (functions text, place int, choices text[]);
INSERT INTO special VALUES
    ('^(date_trunc|date_part|extract)$', 1,
     '{day,hour,minute,second,milliseconds,microseconds,week,month,quarter,year,decade,century,millennium,
       dow,isodow,doy,isoyear,epoch,julian,timezone,mm,m,d,j,HOURS,today,bogus}'),
    ('^date_trunc$', 3, '{Asia/Kathmandu,UTC,America/Sao_Paulo,Pacific/Apia,EST,No/Where,"A-100B,M3.2.0/2,M11.1.0"}'),
    ('^timezone$', 1, '{Asia/Kathmandu,UTC,America/Juneau,Pacific/Apia,EST,No/Where,"A-100B,M3.2.0/2,M11.1.0"}'),
    ('^(text|bpchar)(ic)?n?like$', 2,
     ARRAY['a%', 'ab', 'müller', 'MÜ%', '%ü%', '%Üller', 'iris', 'I%', '%ı%', 'İ%', 'M_ller%', '%_b', '%a%b_%',
           '', '%', '_', '\%%', 'a\', 'a\\', '%' || :'wide' || '%']),
    ('^bytean?like$', 2, ARRAY['a%', 'ab', '%b%', 'M__ller', '%\303%', '\377%', '', '_', 'a\\']),
    ('^split_part$', 2, ARRAY['/', 'b', 'll', 'ü', '']),
    ('regex|^substring$', 2,
     ARRAY['[a-z]+', '^(M.)l+(e|a)r', '(\w+)/(\d*)$', 'ü|ı', '[^b]$', '(x)?b', '\s*', 'i[[:alpha:]]', 'a.*?b', '(',
           '(a|ab)(.*)', '[' || :'wide' || ']', :'wide' || '?']),
    ('^regexp_like$', 3, '{i,"",c,g}'),
    ('^regexp_replace$', 3, ARRAY['-', '', '\2\\\1', 'ü\&\x\']),
    ('^regexp_replace$', 4, '{g,i,gi,"",n,?}'),
    ('^[lr]pad$', 2, '{6,0,1,-1,30}'),
    ('^replace$', 2, ARRAY['b', 'll', 'ü', 'ab', '']),
    ('^to_char$', 2,
     ARRAY['YYYY-MM-DD', 'YYYY-MM-DD"T"HH24:MI:SS.US', 'HH24:MI', 'YYYYMMDDHH24', 'FMDay, FMDD Mon YY', 'SS.MS',
           'IYYY-IW Q DDD WW', 'HH12 AM', 'HH:SS', 'SSSS', 'DDth', 'MONTH DY "ü"', 'HH24 TZ', 'YYYYY', 'MMM', '']),
    ('^(round|trunc)$', 2, '{1,0,2,3,-1,18,25}'),
    ('^int.sh[lr]$', 2, '{1,0,14,15,30,31,62,63,64,-1}'),
    -- The modifiers of numeric(12,2), (4,1), (3,0), (2,3), (30,10) and (5,-1).
    ('^numeric$', 2, '{786438,262149,196612,131079,1966094,329731,-1}');

-- A constant, or now and then a parameter.
CREATE FUNCTION constant(value text, type regtype) RETURNS text LANGUAGE sql
RETURN format(CASE WHEN random() < 0.8 THEN '(%L::%s)' ELSE '(SELECT %L::%s)' END, value, format_type(type, -1));

CREATE FUNCTION some_value(of_type regtype) RETURNS text LANGUAGE sql
RETURN (SELECT pick(CASE WHEN random() < 0.7 THEN ordinary ELSE edges END) FROM pool WHERE type = of_type);

-- The bits of "columns" say which arguments are columns. Round 1 has the plainest constants, and the
-- next ones go through the special choices. NULL if a type has no pool.
CREATE FUNCTION call_of(function oid, columns int, round int, collation_name text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    proc pg_proc := (SELECT p FROM pg_proc AS p WHERE oid = function);
    operator text := (SELECT min(oprname::text) FROM pg_operator WHERE oprcode = function);
    args text[];
    values pool;
    choices text[];
BEGIN
    -- These stand for casts. Text is read from a value's own spelling, with digits, and from any string.
    IF proc.prorettype = 'cstring'::regtype THEN
        RETURN (SELECT format('%s_1::text', name) FROM pool WHERE type = proc.proargtypes[0]);
    ELSIF proc.proargtypes[0] = 'cstring'::regtype THEN
        RETURN (SELECT format('(%s)::%s', (ARRAY[name || '_1::text', 'n_1::text', 'i8_1::text', 't_1',
                                                 'left(ts_1::text, 8) || right(i2_1::text, 2)',
                                                 $q$i2_1 || '.' || i2_2$q$, $q$'-0' || i2_1$q$])[round], type)
                FROM pool WHERE type = proc.prorettype);
    END IF;
    FOR i IN 1 .. proc.pronargs LOOP
        SELECT * INTO values FROM pool WHERE type = proc.proargtypes[i - 1];
        IF NOT FOUND THEN RETURN NULL; END IF;
        choices := (SELECT s.choices FROM special AS s WHERE proc.proname ~ functions AND place = i
                    AND (values.name = 't' OR proc.proname <> 'substring'));
        args[i] := CASE WHEN columns & (1 << (i - 1)) > 0 THEN values.name || '_' || least(i, 2)
                        ELSE constant(coalesce(choices[round], pick(choices),
                                               CASE WHEN round = 1 THEN values.ordinary[1] END,
                                               some_value(values.type)), values.type) END;
        IF values.name IN ('t', 'c') THEN
            args[i] := format('(%s COLLATE %I)', args[i], collation_name);
        END IF;
    END LOOP;
    RETURN CASE WHEN operator IS NULL THEN format('pg_catalog.%I(%s)', proc.proname, array_to_string(args, ', '))
                WHEN proc.pronargs = 1 THEN format('(%s %s)', operator, args[1])
                ELSE format('(%s %s %s)', args[1], operator, args[2]) END;
END $$;

CREATE TABLE kernel AS
SELECT function, safe, proname, pronargs,
       CASE prorettype WHEN 'cstring'::regtype THEN 'text' ELSE prorettype::regtype END AS result,
       proargtypes[0] = 'cstring'::regtype AS reads_text, proargtypes[1] = 'text'::regtype AS takes_pattern,
       proargtypes::oid[] && '{text,bpchar}'::regtype[]::oid[] AS has_text,
       'timestamptz'::regtype::oid = ANY (proargtypes::oid[] || prorettype) AS has_zone,
       proargtypes::oid[] && '{text,bpchar}'::regtype[]::oid[]
           AND NOT proargtypes::oid[] && '{date,timestamp,timestamptz}'::regtype[]::oid[] AS collates
FROM kernels() JOIN pg_proc ON oid = function;
DELETE FROM kernel WHERE :only_text AND NOT has_text;

-- Every mix of columns and constants. Under the default collation, every special choice too.
CREATE TABLE kernel_case AS
SELECT function, safe, result, round, call_of(function, columns, round, collation_name) AS call
FROM kernel, generate_series(1, (1 << pronargs) - 1) AS columns,
     unnest(CASE WHEN collates THEN :'collations'::text[] ELSE '{default}' END) AS collation_name,
     LATERAL (SELECT max(cardinality(choices)) AS choices, sum(1 << (place - 1)) AS places
              FROM special WHERE proname ~ functions AND (proname <> 'substring' OR takes_pattern)) AS specials,
     generate_series(1, 30 + :soak) AS round
WHERE CASE WHEN reads_text THEN columns = 1 AND round <= 7
           WHEN proname ~ '^[lr]pad$' AND columns & 2 > 0 THEN false
           WHEN pronargs = 1 AND has_zone THEN round <= 6 + :soak
           WHEN proname ~ 'regex' AND columns > 1 THEN round = 1 AND collation_name = 'default' AND columns IN (2, 5)
           WHEN columns = (1 << pronargs) - 1 OR columns & places > 0 THEN round = 1
           WHEN collation_name <> 'default' THEN random() < CASE WHEN choices > 0 THEN 0.12 ELSE 0.03 END
           ELSE round <= coalesce(choices, 1) + CASE WHEN columns = 1 THEN :soak ELSE :soak - 1 END END;

INSERT INTO failure
SELECT 'no case for ' || function::regprocedure FROM kernel
WHERE function NOT IN (SELECT function FROM kernel_case WHERE call IS NOT NULL);

-- What is compiled into kernels of other functions, or has terms of its own.
INSERT INTO kernel_case
SELECT NULL::oid, false, 'bool'::regtype, 1,
       format(template, format('(%s_1%s)', name, ' COLLATE ' || quote_ident(collation_name)), name || '_2',
              constant(some_value(type), type), constant(some_value(type), type), ordinary || edges)
FROM pool LEFT JOIN unnest(:'collations'::text[]) AS collation_name ON name IN ('t', 'c'),
     unnest(ARRAY['%s IN (%3$s, %4$s)', '%s = ANY (%5$L)', '%s < ALL (ARRAY[%3$s, %4$s])', '%s BETWEEN %3$s AND %4$s',
                  '%s IS DISTINCT FROM %s', 'greatest(%s, %s) = %s', 'nullif(%s, %3$s) IS NULL']) AS template
WHERE collation_name IS NOT NULL OR NOT :only_text
UNION ALL
SELECT NULL::oid, false, 'bool'::regtype, 1, format('t_1 COLLATE %I %s', collation_name, test)
FROM unnest(:'collations'::text[]) AS collation_name,
     unnest(ARRAY[$$~ 'ü'$$, $$~ '^M.ller$'$$, $$~ '^\w+ris/'$$, $$~* 'iris'$$,
                  $$|| c_1 > t_2$$, $$> concat(t_2, 'ü', i2_1, n_1, NULL::text)$$, $$= concat(c_1, t_2)$$,
                  $$|| i2_1 LIKE '%b1%'$$, $$= (regexp_match(t_2, '([a-z]+)/?'))[1]$$,
                  $$ILIKE ANY ('{mü%,iris}')$$]) AS test;

CREATE FUNCTION outcome(query text, relation text, scope text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE replace(replace(query, '$table', relation), '$scope', scope) INTO result;
    RETURN coalesce(result, 'none');
EXCEPTION WHEN data_exception OR feature_not_supported THEN
    RETURN 'error ' || SQLSTATE;
END $$;

-- One row's error hides the results of the others, so those are compared in smaller scopes: the
-- tiers, and then some single rows. A filter may be spared an error by pruning.
CREATE FUNCTION compare(query text, must_fail_too boolean, safe boolean, scope text DEFAULT 'true')
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    expected text := outcome(query, 'plain', scope);
    fails boolean := expected LIKE 'error%';
    got text := CASE WHEN fails AND NOT must_fail_too THEN expected ELSE outcome(query, 'ours', scope) END;
BEGIN
    IF got <> expected AND NOT (fails AND got LIKE 'error%' AND scope NOT LIKE 'id%') THEN
        INSERT INTO failure VALUES (format('%s, not %s, where %s, in zone %s: %s', got, expected, scope,
                                           current_setting('timezone'), query));
    ELSIF safe AND expected LIKE 'error 22%' THEN
        INSERT INTO failure VALUES (format('called safe, but gives %s: %s', expected, query));
    ELSIF fails AND scope = 'true' THEN
        PERFORM compare(query, must_fail_too, safe, 'tier = ' || tier) FROM generate_series(1, 3) AS tier;
    ELSIF fails AND scope LIKE 'tier%' AND must_fail_too AND expected <> 'error 0A000' THEN
        PERFORM compare(query, must_fail_too, safe, format('id = %s', part * 1000 + floor(random() * 40)))
        FROM (SELECT part FROM part, generate_series(1, 2) WHERE 'tier = ' || tier = scope
              ORDER BY random() LIMIT 3) AS parts;
    END IF;
END $$;

-- Round 1 must get to the kernel: it has no pruning, nor the last zone, which is left to core.
CREATE FUNCTION vary_settings(round int) RETURNS void LANGUAGE sql AS $$
    SELECT set_config('timezone', pick((ARRAY['UTC', 'America/New_York', 'America/Sao_Paulo', 'Pacific/Apia',
                                              'Australia/Lord_Howe', 'A-100B,M3.2.0,M11.1.0'])[:4 + round]), true),
           set_config('append_delta.cpu_level', pick(ARRAY['portable', 'avx2', 'avx512']), true),
           set_config('append_delta.enable_pruning', (round > 1 AND random() < 0.5)::text, true);
$$;

-- The form is "value", "filter" or "negated".
CREATE PROCEDURE check_kernels(form text) LANGUAGE plpgsql AS $$
DECLARE
    test record;
BEGIN
    CREATE TEMP TABLE before ON COMMIT DROP AS SELECT * FROM kernels();
    FOR test IN SELECT * FROM kernel_case WHERE call IS NOT NULL LOOP
        PERFORM vary_settings(test.round);
        IF form = 'value' THEN
            PERFORM compare(format('SELECT sum(hashtextextended(v::text COLLATE "C", id)) '
                                   'FROM (SELECT id, %s(%s) AS v FROM $table WHERE $scope GROUP BY id) AS q',
                                   CASE test.result WHEN 'bool'::regtype THEN 'bool_or' ELSE 'max' END,
                                   test.call), true, test.safe);
        ELSE
            PERFORM compare(format('SELECT sum(hashint4(id)) FROM $table WHERE $scope AND %s (%s %s)',
                                   CASE form WHEN 'negated' THEN 'NOT' END, test.call,
                                   CASE WHEN test.result <> 'bool'::regtype
                                        THEN '>= ' || constant(some_value(test.result), test.result) END),
                            false, test.safe);
        END IF;
    END LOOP;
    INSERT INTO failure
    SELECT format('%s did not run as %s', function::regprocedure, form)
    FROM kernel JOIN before USING (function) JOIN kernels() AS after USING (function)
    WHERE after.runs = before.runs;
END $$;

-- Aggregates also take types that no other kernel does.
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TABLE argument AS
SELECT type, name || '_1' AS first, name || '_2' AS second, name IN ('t', 'c') AS collates FROM pool
UNION ALL
SELECT type::regtype, expression, NULL, false
FROM (VALUES ('"any"', 'n_1'), ('anyarray', 'ARRAY[i4_1, i4_2]'), ('anyenum', '(enum_range(NULL::mood))[i4_1 & 3]'),
             ('record', 'ROW(i4_1, t_1)'), ('bit', 'i4_1::bit(12)'), ('oid', 'i4_1::oid'),
             ('inet', $$inet '10.0.0.0' + i2_1$$), ('timetz', $$(tm_1 || '+02')::timetz$$),
             ('tid', $$('(' || (i4_1 & 255) || ',1)')::tid$$), ('pg_lsn', $$pg_lsn '1/0' + i2_1$$),
             ('xid8', '(i4_1 & 255)::text::xid8')) AS others (type, expression);

CREATE FUNCTION is_vectorised(call text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (FORMAT JSON) SELECT part, %s FROM ours GROUP BY part', call) INTO plan;
    RETURN plan @? '$.**."Custom Plan Provider" ? (@ == "AppendDeltaAgg")';
END $$;

CREATE TABLE aggregate_case AS
SELECT * FROM (
    SELECT aggfnoid::oid AS function, proname,
           format('%I(%s)', proname,
                  concat_ws(', ', a.first || coalesce(' COLLATE ' || quote_ident(collation_name), ''), b.second,
                            CASE WHEN pronargs = 0 THEN '*' END)) AS call
    FROM pg_aggregate JOIN pg_proc ON oid = aggfnoid
    LEFT JOIN argument AS a ON a.type = proargtypes[0]
    LEFT JOIN pool AS second ON second.type = proargtypes[1]
    LEFT JOIN argument AS b ON b.type = second.type
    LEFT JOIN unnest(:'collations'::text[]) AS collation_name ON a.collates
    WHERE aggkind = 'n' AND pronargs = num_nonnulls(a.type, b.type) AND (a.collates OR NOT :only_text)
    UNION ALL
    SELECT NULL, NULL, format(template, first || coalesce(' COLLATE ' || quote_ident(collation_name), ''))
    FROM argument JOIN pool USING (type)
    LEFT JOIN unnest(:'collations'::text[]) AS collation_name ON collates,
    unnest(ARRAY['count(DISTINCT %s)', 'cardinality(array_agg(DISTINCT %s))']) AS template
    WHERE collates OR NOT :only_text
    OFFSET 0) AS candidates
WHERE is_vectorised(call);

-- The node knows aggregates by name, so one that has a known name needs a case.
INSERT INTO failure
SELECT 'no case for ' || oid::regprocedure FROM pg_proc
WHERE NOT :only_text AND prokind = 'a' AND proname IN (SELECT proname FROM aggregate_case)
  AND oid NOT IN (SELECT function FROM aggregate_case WHERE function IS NOT NULL);

-- Groups that are runs of rows, and groups that are scattered. Equal strings hash alike.
CREATE PROCEDURE check_aggregates() LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    test record;
BEGIN
    FOR test IN SELECT * FROM aggregate_case, unnest(ARRAY['part', 'part * 8 + (id & 7)']) AS key LOOP
        PERFORM vary_settings(1);
        PERFORM compare(format('SELECT sum(hashtextextended(v::text, key)) '
                               'FROM (SELECT %s AS key, %s AS v FROM $table WHERE $scope GROUP BY 1) AS q',
                               test.key, test.call), true, false);
    END LOOP;
END $$;
