-- Queries over `events` whose time goes to one costly function or aggregate.
-- Each runs unchanged on PostgreSQL and DuckDB and has one right answer, in one order.

-- scan: two_texts
SELECT count(*) FROM events WHERE country > device;

-- scan: exact_quotients
SELECT sum(bytes / 1024.0) FROM events;

-- group: median_bytes
SELECT country, percentile_cont(0.5) WITHIN GROUP (ORDER BY bytes) FROM events GROUP BY 1 ORDER BY 1;

-- scan: shifted_sums
SELECT sum(latency_ms), sum(latency_ms + 1), sum(latency_ms + 2), sum(latency_ms + 3), sum(latency_ms + 4),
       sum(latency_ms + 5), sum(latency_ms + 6), sum(latency_ms + 7), sum(latency_ms + 8), sum(latency_ms + 9)
FROM events;

-- scan: digits_of_users
SELECT count(*) FROM events WHERE CAST(user_id AS text) LIKE '%123%';

-- group: last_pages
SELECT tenant_id, (array_agg(url ORDER BY ts DESC, url))[1] FROM events GROUP BY 1 ORDER BY 1 LIMIT 20;

-- scan: chained_quotients
SELECT sum(bytes / 1024.0 / 1024.0) FROM events;

-- scan: digests
SELECT count(*) FROM events WHERE md5(CAST(bytes AS text)) LIKE '00%';
