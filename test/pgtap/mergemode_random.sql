-- Random histories, well-formed or not, with deletes, updates and maintenance at random moments,
-- against each rule as plain SQL over a heap log.
\ir include/merge.sql

CREATE TABLE outcomes (rule text, key_type text, kind text, step int, wrong bigint);
CREATE SEQUENCE arrival;

CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql AS 'SELECT floor(random() * n)::int';

-- Keys that are equal but differ in their bytes, where the type has such.
CREATE FUNCTION key_of(type text, number text) RETURNS text LANGUAGE sql AS $$
    SELECT format(CASE type WHEN 'numeric' THEN 'round(%s, pick(2))'
                            WHEN 'text' THEN $q$lpad(%s::text, 6, '0')$q$
                            ELSE '%s' END, format('nullif(%s, 7)', number))
$$;

CREATE PROCEDURE add_rows(rule text, key_type text, step int) LANGUAGE plpgsql AS $$
DECLARE
    shape int := pick(5);
    size int := CASE WHEN shape < 2 THEN 1 + pick(40) ELSE 1000 + pick(2000) END;
    low int := pick(2000);
    number text := CASE shape WHEN 0 THEN format('%s + pick(6)', low)
                              WHEN 2 THEN format('%s + i', low / 2)
                              WHEN 3 THEN format('%s + pick(300)', low)
                              ELSE 'pick(4000)' END;
    tidy bool := pick(3) = 0;
BEGIN
    EXECUTE format($q$
        WITH new AS (INSERT INTO log
                     SELECT nextval('arrival'), %s, %s, %s, currval('arrival'), false
                     FROM generate_series(1, %s) AS i RETURNING *)
        INSERT INTO t SELECT k, v, flag, payload FROM new ORDER BY seq$q$,
        key_of(key_type, number),
        CASE WHEN tidy THEN step::text ELSE 'nullif(pick(5), 0)' END,
        CASE WHEN rule LIKE '%collapsing' THEN CASE WHEN tidy THEN '1' ELSE '1 - 2 * pick(2)' END
             ELSE CASE WHEN tidy THEN '0' ELSE 'nullif(pick(4), 3) % 2' END END,
        size);
END
$$;

CREATE PROCEDURE change_rows(rule text, key_type text) LANGUAGE plpgsql AS $$
DECLARE
    modulus int := (ARRAY[3, 50, 500])[1 + pick(3)];
    condition text := format('payload %% %s = %s', modulus, pick(modulus));
    action int := pick(3);
    new_key text := CASE action WHEN 1 THEN 'k' ELSE format('(%s)', key_of(key_type, 'k::int + 1')) END;
BEGIN
    -- The rows of one UPDATE arrive in no set order, so no two may get the same key.
    condition := condition || CASE action WHEN 2 THEN ' AND k::int <> 6' ELSE '' END;
    EXECUTE format('CREATE TEMP TABLE hit AS SELECT * FROM (%s) AS m WHERE %s',
                   model(rule, 'log'), condition);
    INSERT INTO log (seq, k, is_reset) SELECT nextval('arrival'), k, true FROM hit;
    IF action = 0 THEN
        EXECUTE format('DELETE FROM t WHERE %s', condition);
    ELSE
        EXECUTE format($q$INSERT INTO log SELECT nextval('arrival'), %s, v, flag, payload + 1, false
                          FROM hit$q$, new_key);
        EXECUTE format('UPDATE t SET k = %s, payload = payload + 1 WHERE %s', new_key, condition);
    END IF;
    DROP TABLE hit;
END
$$;

CREATE PROCEDURE compare(rule text, key_type text, step int) LANGUAGE plpgsql AS $$
DECLARE
    low int := pick(3000);
    bound text := CASE key_type WHEN 'text' THEN $q$lpad('%s', 6, '0')$q$ ELSE '%s' END;
    filter text := (ARRAY[format('k = ' || bound, low),
                          format(format('k BETWEEN %s AND %1$s', bound), low, low + 700),
                          format(format('k IS NULL OR k IN (%s, %1$s)', bound), low, low / 2),
                          'payload % 3 = 0', 'v < ''3'''])[1 + pick(5)];
BEGIN
    EXECUTE format('CREATE TEMP TABLE expected AS %s', model(rule, 'log'));
    PERFORM set_config('append_delta.enable_scan', (pick(4) > 0)::text, true);
    INSERT INTO outcomes VALUES
        (rule, key_type, 'all', step, differences('TABLE t', 'TABLE expected')),
        (rule, key_type, filter, step,
         differences('SELECT * FROM t WHERE ' || filter, 'SELECT * FROM expected WHERE ' || filter)),
        (rule, key_type, 'sums', step,
         differences('SELECT count(*), sum(payload), min(v) FROM t',
                     'SELECT count(*), sum(payload), min(v) FROM expected'));
    DROP TABLE expected;
END
$$;

-- `backlog` rows come first, so many that folding them takes several tasks.
CREATE PROCEDURE play(rule text, key_type text, steps int, backlog int) LANGUAGE plpgsql AS $$
DECLARE
    action int;
BEGIN
    EXECUTE format('CREATE TABLE log (seq bigint, k %s, v %1$s, flag int2, payload int, is_reset bool)',
                   key_type);
    EXECUTE format('CREATE TABLE t (k %s, v %1$s, flag int2, payload int) USING append_delta
                    WITH (cluster_by = k, %s, segment_rows = 1024, overlap_threshold = %s,
                          bucket_size = ''64kB'', auto_maintenance = off)',
                   key_type, rule_options(rule), 2 + pick(4));
    IF backlog > 0 THEN
        INSERT INTO log SELECT nextval('arrival'), pick(backlog / 3), pick(3),
                               CASE WHEN rule LIKE '%collapsing' THEN 1 - 2 * pick(2) ELSE pick(2) END,
                               i, false
        FROM generate_series(1, backlog) AS i;
        INSERT INTO t SELECT k, v, flag, payload FROM log ORDER BY seq;
        CALL change_rows(rule, key_type);
    END IF;
    FOR step IN 1 .. steps LOOP
        action := pick(12);
        IF action < 6 THEN
            CALL add_rows(rule, key_type, step);
        ELSIF action < 9 THEN
            CALL change_rows(rule, key_type);
        ELSIF action < 11 THEN
            CALL append_delta.maintain('t');
        ELSE
            CALL append_delta.optimize('t');
        END IF;
        CALL compare(rule, key_type, step);
        COMMIT;
    END LOOP;

    CALL append_delta.optimize('t');
    CALL compare(rule, key_type, 0);
    INSERT INTO outcomes
    SELECT rule, key_type, 'rows left by optimize', 0, greatest(stored_rows('t') - n, 0)
    FROM (SELECT count(*) FROM (SELECT DISTINCT k, CASE rule WHEN 'versioned_collapsing' THEN v END
                                FROM log) AS keys) AS most (n);
    INSERT INTO outcomes SELECT rule, key_type, 'verify', 0, count(*) FROM append_delta.verify('t');
    DROP TABLE t, log;
END
$$;

DO $$
DECLARE
    rule text;
    steps int := 14 * coalesce(current_setting('test.soak', true), '1')::int;
BEGIN
    PERFORM setseed(1.0 / (1 + coalesce(current_setting('test.seed', true), '1')::bigint));
    FOREACH rule IN ARRAY ARRAY['last', 'version', 'deleted', 'version and deleted', 'collapsing',
                                'versioned_collapsing'] LOOP
        CALL play(rule, 'int', steps, 0);
        CALL play(rule, (ARRAY['text', 'numeric'])[1 + pick(2)], steps, 0);
        IF rule IN ('version and deleted', 'collapsing', 'versioned_collapsing') THEN
            CALL play(rule, 'bigint', 1, 60000);
        END IF;
    END LOOP;
END
$$;

SELECT plan(15);
SELECT is(string_agg(format('step %s, %s: %s', step, kind, wrong), '; ') FILTER (WHERE wrong > 0),
          NULL, format('%s, with keys of type %s', rule, key_type))
FROM outcomes GROUP BY rule, key_type ORDER BY rule, key_type;
SELECT * FROM finish();
