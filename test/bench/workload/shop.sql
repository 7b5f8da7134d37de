-- Queries over the tables of shop_tables.sql.
-- Each runs unchanged on PostgreSQL and DuckDB and has one right answer, in one order.

-- star: monthly_by_tier
SELECT month_start, tier, sum(amount)
FROM lines JOIN calendar USING (day) JOIN customers USING (customer_id)
GROUP BY 1, 2 ORDER BY 1, 2;

-- star: weekend_brands
SELECT brand, sum(quantity * grams)
FROM lines JOIN calendar USING (day) JOIN products USING (sku) JOIN customers USING (customer_id)
WHERE is_weekend AND tier = 'partner' AND list_price > 100 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- star: campaigns
SELECT coalesce(campaign, 'none'), count(*), sum(amount * coalesce(percent, 0))
FROM lines LEFT JOIN promotions USING (promotion_id) GROUP BY 1 ORDER BY 1;

-- star: largest_lines
SELECT amount, order_id, sku, brand, tier
FROM lines JOIN products USING (sku) JOIN customers USING (customer_id)
WHERE joined < date '2019-01-01' AND grams > 5000 ORDER BY 1 DESC, 2, 3 LIMIT 20;

-- star: promotion_days
SELECT campaign, count(*), sum(amount)
FROM promotions p JOIN calendar c ON c.day BETWEEN p.first_day AND p.last_day
JOIN lines l ON l.day = c.day AND l.promotion_id = p.promotion_id GROUP BY 1 ORDER BY 1;

-- snowflake: departments_by_continent
SELECT department, continent, sum(amount)
FROM lines JOIN products USING (sku) JOIN categories USING (category_id)
JOIN departments USING (department_id) JOIN customers USING (customer_id)
JOIN cities USING (city_id) JOIN countries USING (country) GROUP BY 1, 2 ORDER BY 1, 2;

-- snowflake: one_market
SELECT city, category, sum(amount)
FROM lines JOIN products USING (sku) JOIN categories USING (category_id)
JOIN departments USING (department_id) JOIN customers USING (customer_id) JOIN cities USING (city_id)
WHERE country = 'country-7' AND department = 'department-3'
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20;

-- snowflake: buyers_by_channel
SELECT continent, channel, count(DISTINCT customer_id)
FROM orders JOIN customers USING (customer_id) JOIN cities USING (city_id)
JOIN countries USING (country) GROUP BY 1, 2 ORDER BY 1, 2;

-- snowflake: unsold_lately
SELECT department, count(*)
FROM products p JOIN categories USING (category_id) JOIN departments USING (department_id)
WHERE NOT EXISTS (SELECT 1 FROM lines l WHERE l.sku = p.sku AND day >= date '2025-12-01')
GROUP BY 1 ORDER BY 1;

-- snowflake: bought_together
SELECT x.category_id, y.category_id, count(*)
FROM lines a JOIN lines b ON a.order_id = b.order_id AND a.sku < b.sku
JOIN products x ON x.sku = a.sku JOIN products y ON y.sku = b.sku
WHERE a.day >= date '2025-07-01' GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- snowflake: above_usual
SELECT country, count(*) FROM lines l JOIN customers USING (customer_id) JOIN cities USING (city_id)
WHERE amount > (SELECT 3 * avg(amount) FROM lines u WHERE u.sku = l.sku) GROUP BY 1 ORDER BY 1;

-- tracking: one_order
SELECT ts, status, depot FROM tracking WHERE order_id = 4900 ORDER BY 1, 2;

-- tracking: late_by_day
SELECT ts::date, count(*) FILTER (WHERE is_late), count(*) FROM tracking
WHERE ts >= '2025-03-01' AND ts < '2025-04-01' GROUP BY 1 ORDER BY 1;

-- tracking: busiest_depots
SELECT depot, count(DISTINCT order_id) FROM tracking
WHERE status IN ('shipped', 'sorted') AND ts >= '2025-01-01' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- tracking: current_status
SELECT status, count(*) FROM (
    SELECT DISTINCT ON (order_id) order_id, status FROM tracking WHERE ts < '2024-07-01'
    ORDER BY order_id, ts DESC, status) s
GROUP BY 1 ORDER BY 1;

-- tracking: never_delivered
SELECT channel, count(*) FROM orders o WHERE placed >= '2025-06-01'
AND NOT EXISTS (SELECT 1 FROM tracking t WHERE t.order_id = o.order_id AND status = 'delivered')
GROUP BY 1 ORDER BY 1;

-- tracking: days_to_deliver
SELECT channel, avg(ts::date - placed::date) FROM orders JOIN tracking USING (order_id)
WHERE status = 'delivered' GROUP BY 1 ORDER BY 1;

-- tracking: returned_brands
SELECT brand, sum(amount) FROM tracking JOIN lines USING (order_id) JOIN products USING (sku)
WHERE status = 'returned' AND ts >= '2025-10-01' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- tracking: often_let_down
SELECT customer_id, tier, count(*) FROM customers JOIN orders USING (customer_id)
WHERE order_id IN (SELECT order_id FROM tracking WHERE is_late)
GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT 10;
