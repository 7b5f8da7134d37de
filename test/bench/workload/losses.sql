-- Queries over `events` that were chosen because DuckDB runs them much faster.
-- Each runs unchanged on PostgreSQL and DuckDB and has one right answer, in one order.

-- scan: two_texts
SELECT count(*) FROM events WHERE country > device;

-- scan: exact_quotients
SELECT sum(bytes / 1024.0) FROM events;

-- scan: loose_regex
SELECT count(*) FROM events WHERE url ~ '^.*/(help|blog)/1[0-9]+.*$';

-- group: median_bytes
SELECT country, percentile_cont(0.5) WITHIN GROUP (ORDER BY bytes) FROM events GROUP BY 1 ORDER BY 1;

-- group: listed_devices
SELECT country, string_agg(DISTINCT device, ',' ORDER BY device) FROM events GROUP BY 1 ORDER BY 1;

-- group: latest_of_each
SELECT DISTINCT ON (tenant_id) tenant_id, ts FROM events WHERE tenant_id > 100
ORDER BY tenant_id, ts DESC LIMIT 10;
