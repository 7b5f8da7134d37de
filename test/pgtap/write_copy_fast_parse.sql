-- COPY's shortcuts for floats, dates and times give what core's parsers give heap.
SET client_min_messages = warning;
SET timezone = 'America/New_York';
SET datestyle = 'ISO, DMY';
SELECT no_plan();
SELECT setseed(coalesce(current_setting('test.seed', true), '1')::int % 1000 / 1000.0) \gset

CREATE TABLE ours (f float8, d date, t timestamp, z timestamptz, rounded timestamptz(2))
USING append_delta;
CREATE TABLE theirs (LIKE ours) USING heap;
CREATE TABLE spelled (f text, d text, t text, z text, rounded text) USING heap;
SELECT current_setting('data_directory') || '/spelled.txt' AS file \gset

-- The shortcuts start after COPY's first batch, so the odd spellings come last.
INSERT INTO spelled
SELECT round(((random() - 0.5) * 10 ^ (i % 18))::numeric, i % 11), day, day || clock,
       day || clock || zone, day || clock || zone
FROM (SELECT i, to_char(date '0001-01-01' + (random() * 3652000)::int, 'YYYY-MM-DD') AS day,
             (ARRAY[' ', 'T'])[1 + i % 2] || to_char(random() * interval '1 day', 'HH24:MI:SS')
                 || (ARRAY['', '.' || (random() * 10 ^ (i % 9))::int])[1 + i / 2 % 2] AS clock,
             (ARRAY['', '+00', '-08', '+05:30', '-15:59', 'Z', '+0130', ' UTC'])[1 + i / 4 % 8] AS zone
      FROM generate_series(1, 20000) AS i) AS parts;
INSERT INTO spelled VALUES
    ('-0', '2024-02-29', '2024-02-29 24:00:00', '2016-12-31 23:59:60+00', NULL),
    ('.5', '0001-01-01 BC', '2024-01-01 00:00:00+03', '0001-01-01 00:00:00+15', NULL),
    ('5.', 'infinity', '-infinity', '2024-01-01 00:00:00-00:00:30', NULL),
    (' 1e3 ', '02-03-2024', '2024-01-01 00:00', '2024-03-10 02:30:00', NULL),
    ('NaN', '20240102', '12024-01-01 00:00:00', '9999-12-31 23:59:59.999999-15', NULL);
COPY spelled TO :'file';
COPY ours FROM :'file';
COPY theirs FROM :'file';
SELECT bag_eq('SELECT o::text FROM ours o', 'SELECT h::text FROM theirs h', 'the values are the same');

CREATE FUNCTION outcome(t text, name text, good text, bad text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE file text := current_setting('data_directory') || '/spelled.txt';
BEGIN
    EXECUTE format('COPY (SELECT %L FROM generate_series(1, 1100) UNION ALL SELECT %L) TO %L',
                   good, bad, file);
    EXECUTE format('COPY %I (%I) FROM %L', t, name, file);
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || SQLERRM;
END $$;

SELECT is(outcome('ours', name, good, bad), outcome('theirs', name, good, bad), 'and so for ' || bad)
FROM (VALUES ('f', '1', ARRAY['-', '.', '1.2.3', '1x']),
             ('d', '2024-01-01', ARRAY['2023-02-29', '0000-01-01', '2024-13-01', '2024-01-00']),
             ('t', '2024-01-01', ARRAY['2024-01-01 25:00:00', '2024-01-01 00:60:00',
                                       '2024-01-01 00:00:00.']),
             ('z', '2024-01-01', ARRAY['2024-01-01 00:00:00+16', '2024-01-01 00:00:00+01:60',
                                       '2024-01-01 00:00:00+01:'])) AS cases (name, good, bads),
     unnest(bads) AS bad;

SELECT * FROM finish();
