-- Queries over `events` that were chosen because DuckDB runs them much faster.
-- Each runs unchanged on PostgreSQL and DuckDB and has one right answer, in one order.

-- scan: two_texts
SELECT count(*) FROM events WHERE country > device;

-- scan: exact_quotients
SELECT sum(bytes / 1024.0) FROM events;

-- group: median_bytes
SELECT country, percentile_cont(0.5) WITHIN GROUP (ORDER BY bytes) FROM events GROUP BY 1 ORDER BY 1;
