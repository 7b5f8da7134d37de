-- ANALYZE needs little memory, however many large values a table holds, and its statistics are
-- those of heap. Linux only.
CREATE PROCEDURE check_peak(what text) LANGUAGE plpgsql AS $$
DECLARE
    peak_mb int := substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::int / 1024;
BEGIN
    ASSERT peak_mb < 150, format('%s took %s MB', what, peak_mb);
END $$;

CREATE TABLE documents (id int, body text) PARTITION BY RANGE (id);
CREATE TABLE documents_all PARTITION OF documents DEFAULT USING append_delta;
INSERT INTO documents SELECT i, repeat(md5(i::text), 3200) FROM generate_series(1, 2000) i;
\connect
ANALYZE documents;
CALL check_peak('ANALYZE of large values');

-- No value is large, but the rows are.
SELECT format('CREATE TABLE wide USING append_delta AS SELECT %s FROM generate_series(1, 2000) i',
              string_agg(format('repeat(md5(i::text), 40) AS c%s', n), ', '))
FROM generate_series(1, 80) n \gexec
\connect
ANALYZE wide;
CALL check_peak('ANALYZE of wide rows');

-- Statistics that need the values: of elements, lexemes, expressions, and values of middle size.
CREATE TABLE model (id int, body text, numbers int[], words tsvector, a text, b text, c text)
USING heap;
CREATE TABLE ours (LIKE model) USING append_delta;
CREATE INDEX model_index ON model (md5(body));
CREATE INDEX ours_index ON ours (md5(body));
INSERT INTO model
SELECT i, repeat('ü' || i % 7, 4000), ARRAY(SELECT n % (i % 5 + 2) FROM generate_series(1, 700) n),
       (SELECT string_agg('wört' || n, ' ') FROM generate_series(i % 3, 200) n)::tsvector,
       repeat((i % 3)::text, 900), repeat((i % 4)::text, 900), repeat((i % 5)::text, 900)
FROM generate_series(1, 1100) i;
INSERT INTO ours SELECT * FROM model WHERE id <= 1050;
INSERT INTO ours SELECT * FROM model WHERE id > 1050;
ALTER TABLE model ADD COLUMN added text DEFAULT repeat('x', 1000);
ALTER TABLE ours ADD COLUMN added text DEFAULT repeat('x', 1000);
ANALYZE model, ours;

CREATE VIEW figures AS
SELECT tablename, ARRAY(SELECT unnest(most_common_vals::text::text[]) ORDER BY 1)::text ||
       (attname, null_frac, n_distinct, most_common_freqs, most_common_elems, most_common_elem_freqs)::text
       AS figure
FROM pg_stats;
DO $$
BEGIN
    ASSERT (SELECT count(*) FROM figures WHERE tablename LIKE 'ours%') = 9;
    ASSERT ARRAY(SELECT figure FROM figures WHERE tablename LIKE 'ours%' ORDER BY 1) =
           ARRAY(SELECT figure FROM figures WHERE tablename LIKE 'model%' ORDER BY 1);
END $$;
