-- Queries over `wide`, clustered by (service, ts). scenarios/wide.py defines its columns.

-- prune: whole_rows
SELECT * FROM wide WHERE service = 77 ORDER BY ts DESC LIMIT 10;

-- prune: service_search
SELECT count(*), max(counter_12) FROM wide WHERE service = 3 AND message LIKE '%timeout socket%';

-- scan: message_search
SELECT count(*) FROM wide WHERE message LIKE '%expired delayed%';

-- scan: one_trace
SELECT id, service, message FROM wide WHERE trace_id = md5('1234') ORDER BY id;

-- scan: rare_values
SELECT count(gauge_39), avg(gauge_39), count(stack), max(length(stack)) FROM wide;

-- scan: many_columns
SELECT sum(counter_0), sum(counter_3), sum(counter_6), sum(counter_9), sum(counter_12),
       sum(counter_15), sum(counter_18), sum(counter_21), max(gauge_0), max(gauge_5), min(gauge_10),
       min(gauge_20)
FROM wide;

-- scan: highest_gauge
SELECT * FROM wide WHERE gauge_2 IS NOT NULL ORDER BY gauge_2 DESC, id LIMIT 10;

-- group: by_sparse_tags
SELECT coalesce(tag_0, 'none'), coalesce(tag_1, 'none'), count(*), avg(gauge_1) FROM wide
GROUP BY 1, 2 ORDER BY 1, 2;

-- group: by_service
SELECT service, count(stack), avg(length(message)) FROM wide GROUP BY 1 ORDER BY 1;

-- shuffle: by_trace
SELECT trace_id, sum(counter_20) FROM wide GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- shuffle: distinct_messages
SELECT count(DISTINCT message) FROM wide;
