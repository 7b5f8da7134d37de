-- Further queries over `events`, of the reference queries' four kinds in other shapes.
-- Each runs unchanged on PostgreSQL and DuckDB and has one right answer, in one order.

-- prune: tenant_range
SELECT status, count(*), min(latency_ms), sum(bytes) FROM events
WHERE tenant_id BETWEEN 900 AND 920 GROUP BY 1 ORDER BY 1;

-- prune: tenant_hours
SELECT date_trunc('hour', ts), count(*), count(DISTINCT user_id) FROM events
WHERE tenant_id = 1 AND ts BETWEEN '2026-01-01 06:00' AND '2026-01-01 18:00' GROUP BY 1 ORDER BY 1;

-- prune: either_tenant
SELECT count(*), max(score) FROM events
WHERE (tenant_id = 55 AND status <> 200) OR (tenant_id = 1555 AND device = 'tv');

-- prune: tenant_first
SELECT * FROM events WHERE tenant_id = 250 AND revenue IS NOT NULL ORDER BY ts, user_id LIMIT 5;

-- prune: tenant_pages
SELECT url, count(*) FROM events WHERE tenant_id = 30 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;

-- scan: listed_values
SELECT count(*), avg(bytes) FROM events
WHERE country IN ('DE', 'FR', 'IT') AND device <> 'android' AND score BETWEEN 20 AND 60;

-- scan: url_prefix
SELECT count(*), max(latency_ms) FROM events WHERE url LIKE 'https://shop42.example.com/help/%';

-- scan: arithmetic
SELECT sum(bytes * latency_ms), max(bytes - latency_ms) FROM events WHERE bytes % 7 = 3;

-- scan: one_hour
SELECT count(*), sum(revenue), count(revenue) FROM events
WHERE ts >= '2026-01-01 12:00' AND ts < '2026-01-01 13:00';

-- scan: largest_orders
SELECT user_id, revenue, country FROM events WHERE revenue > 100 AND device = 'desktop'
ORDER BY revenue DESC, ts, user_id LIMIT 25;

-- scan: spread
SELECT round(stddev_samp(latency_ms)::numeric, 3), min(country), max(length(url)) FROM events;

-- group: by_tenant
SELECT tenant_id, count(*), avg(latency_ms), max(ts) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;

-- group: by_hour_of_day
SELECT extract(hour FROM ts), device, sum(bytes) FROM events GROUP BY 1, 2 ORDER BY 1, 2;

-- group: by_speed
SELECT CASE WHEN latency_ms < 20 THEN 'fast' WHEN latency_ms < 500 THEN 'fair' ELSE 'slow' END,
       count(*), bool_or(status = 503), sum(coalesce(revenue, 0))
FROM events GROUP BY 1 ORDER BY 1;

-- group: by_shop
SELECT substr(url, 9, 6), count(*), min(bytes) FROM events WHERE status < 400
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- group: combinations
SELECT DISTINCT country, device, status FROM events ORDER BY 1, 2, 3 LIMIT 50;

-- group: by_region
SELECT t.region, e.device, count(*), max(e.latency_ms) FROM events e JOIN tenants t USING (tenant_id)
WHERE t.plan <> 'free' GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- group: first_tenants
SELECT tenant_id, count(*), min(ts), max(ts) FROM events GROUP BY 1 ORDER BY 1 LIMIT 20;

-- group: subtotals
SELECT country, device, count(*), sum(bytes) FROM events GROUP BY ROLLUP (1, 2)
ORDER BY 3 DESC, 1, 2 LIMIT 20;

-- group: percentiles
SELECT device, percentile_cont(0.5) WITHIN GROUP (ORDER BY latency_ms),
       percentile_cont(0.99) WITHIN GROUP (ORDER BY latency_ms)
FROM events GROUP BY 1 ORDER BY 1;

-- group: correlations
SELECT device, round(corr(bytes, latency_ms) * 1000000) FROM events GROUP BY 1 ORDER BY 1;

-- group: listed_devices
SELECT country, string_agg(DISTINCT device, ',' ORDER BY device) FROM events GROUP BY 1 ORDER BY 1;

-- group: latest_of_each
SELECT DISTINCT ON (tenant_id) tenant_id, ts, user_id, url FROM events
ORDER BY tenant_id, ts DESC, user_id, url;

-- shuffle: user_spans
SELECT user_id, min(ts), max(ts), avg(score) FROM events WHERE event_type <> 'view'
GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 10;

-- shuffle: url_countries
SELECT url, country, sum(bytes) FROM events GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- shuffle: tenant_minutes
SELECT tenant_id, date_trunc('minute', ts), count(*) FROM events
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- shuffle: distinct_totals
SELECT count(DISTINCT user_id), count(DISTINCT url) FROM events;

-- shuffle: visits_histogram
SELECT visits, count(*) FROM (SELECT user_id, count(*) AS visits FROM events GROUP BY 1) AS users
GROUP BY 1 ORDER BY 1 LIMIT 20;

-- shuffle: distinct_pairs
SELECT count(DISTINCT (tenant_id, user_id)) FROM events;

-- shuffle: latest_of_users
SELECT device, count(*)
FROM (SELECT DISTINCT ON (user_id) device FROM events ORDER BY user_id, ts DESC, device) latest
GROUP BY 1 ORDER BY 1;
