-- A retry changes nothing in the table, or is refused: it never deletes without inserting.
SET client_min_messages = warning;
SET default_table_access_method = append_delta;

CREATE FUNCTION contents() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT string_agg(day || ':' || amount, ' ' ORDER BY day, amount) FROM totals);
END $$;

-- Runs a script as one transaction under a token, and checks what it leaves and whether it fails.
CREATE PROCEDURE run(token text, script text, expected text, refused boolean DEFAULT false)
LANGUAGE plpgsql AS $$
DECLARE
    failed boolean := false;
BEGIN
    BEGIN
        PERFORM set_config('append_delta.insert_token', token, true);
        EXECUTE script;
    EXCEPTION WHEN feature_not_supported THEN
        failed := true;
    END;
    COMMIT;
    ASSERT failed = refused, format('refused is %s: %s', failed, script);
    ASSERT contents() = expected, format('%s, not %s, after: %s', contents(), expected, script);
END $$;

-- The first run leaves these rows, and the retry leaves them alone.
CREATE PROCEDURE twice(token text, script text, expected text, refused boolean DEFAULT false)
LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE totals;
    INSERT INTO totals VALUES (1, 10), (2, 20);
    COMMIT;
    CALL run(token, script, expected);
    CALL run(token, script, expected, refused);
END $$;

CREATE FUNCTION forward() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN DELETE FROM totals WHERE day = NEW.day; RETURN NEW; END';
CREATE TABLE by_trigger (day int) USING heap;
CREATE TRIGGER forward AFTER INSERT ON by_trigger FOR EACH ROW EXECUTE FUNCTION forward();
CREATE FUNCTION clear_day() RETURNS void LANGUAGE plpgsql SECURITY DEFINER
AS 'BEGIN DELETE FROM totals WHERE day = 1; END';

CREATE PROCEDURE every_write() LANGUAGE plpgsql AS $$
DECLARE
    load text := '; INSERT INTO totals VALUES (1, 11)';
    script text;
BEGIN
    CREATE VIEW seen AS TABLE totals;
    CREATE TABLE by_rule (day int) USING heap;
    CREATE RULE forward AS ON INSERT TO by_rule DO INSTEAD DELETE FROM totals WHERE day = NEW.day;
    FOREACH script IN ARRAY ARRAY[
        'DELETE FROM totals WHERE day = 1' || load,
        'DELETE FROM seen WHERE day = 1' || load,
        'INSERT INTO by_rule VALUES (1)' || load,
        'INSERT INTO by_trigger VALUES (1)' || load,
        'EXPLAIN ANALYZE DELETE FROM totals WHERE day = 1' || load,
        'WITH d AS (DELETE FROM totals WHERE day = 1) SELECT' || load,
        'WITH d AS (DELETE FROM totals WHERE day = 1) INSERT INTO totals VALUES (1, 11)',
        'MERGE INTO totals USING (SELECT 1 AS d) s ON day = d WHEN MATCHED THEN DELETE' || load,
        'MERGE INTO totals USING (SELECT 1 AS d) s ON day = d
         WHEN MATCHED THEN UPDATE SET amount = amount + 1',
        'UPDATE totals SET amount = amount + 1 WHERE day = 1',
        'TRUNCATE totals; INSERT INTO totals VALUES (2, 20)' || load,
        'INSERT INTO totals VALUES (1, 11);
         DELETE FROM totals WHERE (day, amount) = (SELECT 1, min(amount) FROM totals)',
        $copy$DELETE FROM totals WHERE day = 1; COPY totals FROM PROGRAM 'echo 1,11' CSV$copy$,
        'DO $do$ BEGIN
             BEGIN DELETE FROM totals; PERFORM 1 / 0; EXCEPTION WHEN division_by_zero THEN END;
             BEGIN DELETE FROM totals WHERE day = 1; EXCEPTION WHEN division_by_zero THEN END;
         END $do$' || load]
    LOOP
        CALL twice('día', script, '1:11 2:20');
    END LOOP;
    CALL run('día', 'TRUNCATE totals', '1:11 2:20');
    DROP VIEW seen;
    DROP TABLE by_rule;

    -- Deletes that the token does not reach
    CALL twice('t', 'SELECT clear_day()' || load, '1:11 2:20', refused => true);
    CALL twice('', 'DELETE FROM totals WHERE day = 1; SET LOCAL append_delta.insert_token = t'
                   || load, '1:11 2:20', refused => true);
END $$;

CREATE TABLE totals (day int, amount int);
CALL every_write();

-- A skipped statement runs no WITH query, whichever of its writes is the repeat.
CREATE TABLE staging USING heap AS SELECT 3 AS day, 30 AS amount;
CALL run('t', 'WITH d AS (DELETE FROM staging RETURNING *) INSERT INTO totals TABLE d', '1:11 2:20');
CALL run('t', 'WITH d AS (DELETE FROM staging RETURNING *), i AS (INSERT INTO totals TABLE d) SELECT',
         '1:11 2:20');
CALL run('t', 'WITH i AS (INSERT INTO totals TABLE staging) DELETE FROM staging', '1:11 2:20');
CALL run('t', 'WITH i AS (INSERT INTO staging VALUES (4, 40)) DELETE FROM totals', '1:11 2:20');
DO $$ BEGIN ASSERT ARRAY(SELECT day FROM staging) = '{3}'; END $$;

-- Each table of a TRUNCATE judges for itself.
CALL run('t', 'TRUNCATE totals, staging', '1:11 2:20');
DO $$ BEGIN ASSERT NOT EXISTS (TABLE staging); END $$;

CREATE TABLE other AS SELECT 5 AS day, 50 AS amount;
CALL twice('t', $$SELECT append_delta.clone('other', 'totals', replace => true);
                  INSERT INTO totals VALUES (1, 11)$$, '1:11 5:50');

CREATE UNIQUE INDEX ON totals (day);
CALL twice('t', 'INSERT INTO totals VALUES (1, 1)
                 ON CONFLICT (day) DO UPDATE SET amount = totals.amount + 1', '1:11 2:20');

-- Inheritance
CREATE TABLE ancestor (day int, amount int) USING heap;
ALTER TABLE totals INHERIT ancestor;
CALL twice('t', 'UPDATE ancestor SET amount = amount + 1', '1:11 2:21');
CALL twice('t', 'DELETE FROM ancestor; INSERT INTO totals VALUES (1, 11)', '1:11');
CALL twice('t', 'TRUNCATE ancestor; INSERT INTO totals VALUES (1, 11)', '1:11', refused => true);
DROP TABLE totals;

-- A cascade cannot be skipped by itself, for its rows would reference nothing.
CREATE TABLE days (day int PRIMARY KEY) USING heap;
INSERT INTO days VALUES (1), (2);
CREATE TABLE totals (day int REFERENCES days ON DELETE CASCADE, amount int);
\set again '; INSERT INTO days VALUES (1), (2); INSERT INTO totals VALUES (1, 11)'
CALL twice('t', 'DELETE FROM days' || :'again', '1:11', refused => true);
CALL twice('t', 'TRUNCATE days CASCADE' || :'again', '1:11', refused => true);
ALTER TABLE days SET ACCESS METHOD append_delta;
CALL twice('t', 'DELETE FROM days' || :'again', '1:11');
CALL twice('u', 'TRUNCATE days CASCADE' || :'again', '1:11');
DROP TABLE totals;

-- Partitions
CREATE TABLE totals (day int, amount int) PARTITION BY LIST (day);
CREATE TABLE first PARTITION OF totals FOR VALUES IN (1);
CREATE TABLE rest PARTITION OF totals DEFAULT USING heap;
CALL every_write();
CALL twice('t', 'DELETE FROM first; INSERT INTO totals VALUES (1, 11)', '1:11 2:20');
CALL twice('t', 'TRUNCATE first; INSERT INTO totals VALUES (1, 11)', '1:11 2:20');
CALL twice('t', 'TRUNCATE rest; INSERT INTO totals VALUES (2, 21)', '1:10 2:21');
CALL twice('t', 'DELETE FROM totals; INSERT INTO first VALUES (1, 11)', '1:11');
CALL twice('t', 'INSERT INTO totals VALUES (1, 11)', '1:10 1:11 2:20');
CALL run('t', 'DELETE FROM first; INSERT INTO first VALUES (1, 12)', '1:10 1:11 2:20');
CALL twice('t', 'INSERT INTO first VALUES (1, 11)', '1:10 1:11 2:20');
CALL run('t', 'TRUNCATE totals', '1:10 1:11 2:20', refused => true);
CALL run('t', 'DELETE FROM totals', '1:10 1:11');
\set again '; CREATE TABLE first PARTITION OF totals FOR VALUES IN (1); INSERT INTO totals VALUES (1, 11)'
CALL twice('t', 'DROP TABLE first' || :'again', '1:11 2:20', refused => true);
CALL twice('t', 'ALTER TABLE totals DETACH PARTITION first; DROP TABLE first' || :'again',
           '1:11 2:20', refused => true);

-- deduplicate_inserts knows a repeat too late to skip anything else.
CREATE PROCEDURE without_token() LANGUAGE plpgsql AS $$
DECLARE
    load text := 'INSERT INTO totals VALUES (1, 11);';
    clear text := 'DELETE FROM totals WHERE day = 1;';
    script text;
BEGIN
    FOREACH script IN ARRAY ARRAY[
        clear || load,
        clear || load || load,
        clear || $copy$COPY totals FROM PROGRAM 'echo 1,11' CSV$copy$,
        'WITH d AS (DELETE FROM totals WHERE day = 1)' || load,
        'MERGE INTO totals USING (SELECT 1 AS d) s ON day = d WHEN MATCHED THEN DELETE;' || load,
        load || 'DELETE FROM totals WHERE (day, amount) = (SELECT 1, min(amount) FROM totals)']
    LOOP
        CALL twice('', script, '1:11 2:20', refused => true);
    END LOOP;
    CALL twice('', 'UPDATE totals SET amount = 0 WHERE day = 1;' || load, '1:0 1:11 2:20', true);

    -- A delete that finds no row, or is rolled back, is no obstacle.
    CALL twice('', 'DELETE FROM totals WHERE amount = 10;' || load, '1:11 2:20');
    CALL run('', 'DO $do$ BEGIN DELETE FROM totals; PERFORM 1 / 0;
                  EXCEPTION WHEN division_by_zero THEN END $do$;' || load, '1:11 2:20');

    -- A retry within the transaction, and rows that are moved from another table
    script := clear || 'INSERT INTO totals VALUES (1, 12);';
    CALL run('', script || script, '1:11 2:20', refused => true);
    INSERT INTO staging VALUES (1, 11);
    CALL run('', 'WITH d AS (DELETE FROM staging RETURNING *) INSERT INTO totals TABLE d',
             '1:11 2:20', refused => true);
    TRUNCATE staging;
    CALL twice('t', clear || load, '1:11 2:20');
END $$;

ALTER TABLE totals SET (deduplicate_inserts);
CALL without_token();
CALL twice('', 'TRUNCATE first; INSERT INTO totals VALUES (1, 11)', '1:11 2:20', refused => true);
DROP TABLE totals;
CREATE TABLE totals (day int, amount int) WITH (deduplicate_inserts);
CALL without_token();
CALL twice('', 'TRUNCATE totals; INSERT INTO totals VALUES (1, 11)', '1:11');
