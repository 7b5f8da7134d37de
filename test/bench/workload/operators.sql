-- Queries over `events` for the operators that hold many rows and that analyst.sql leaves out.
-- Each runs unchanged on PostgreSQL and DuckDB and has one right answer, in one order.

-- cte: above_average
WITH totals AS MATERIALIZED (SELECT user_id, sum(bytes) AS bytes FROM events GROUP BY 1)
SELECT count(*), max(bytes) FROM totals WHERE bytes > (SELECT avg(bytes) FROM totals);

-- set: on_both
SELECT count(*) FROM (SELECT user_id FROM events WHERE device = 'ios'
                      INTERSECT SELECT user_id FROM events WHERE device = 'desktop') s;

-- set: either_pages
SELECT count(*) FROM (SELECT url FROM events WHERE status = 404
                      UNION SELECT url FROM events WHERE event_type = 'cart') s;

-- group: user_subtotals
SELECT count(*), sum(hits) FROM (
    SELECT count(*) AS hits FROM events GROUP BY ROLLUP (device, user_id)) s;

-- group: first_devices
SELECT device, count(*) FROM (
    SELECT (array_agg(device ORDER BY ts, device))[1] AS device FROM events GROUP BY user_id) s
GROUP BY 1 ORDER BY 1;
