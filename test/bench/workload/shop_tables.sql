-- An online shop: two tables of facts, `lines` and `tracking`, among dimensions that form a
-- snowflake. Keys are sparse, skewed, textual and now and then NULL, as TPC's are not.
-- The harness fills in the counts in braces, and writes each INSERT's rows to a file.

CREATE TABLE departments (department_id int, department text);
INSERT INTO departments
SELECT i, 'department-' || i FROM generate_series(1, 12) AS i;

CREATE TABLE categories (category_id int, department_id int, category text);
INSERT INTO categories
SELECT i, 1 + floor(draw(i, 40) * 12), 'category-' || i FROM generate_series(1, 400) AS i;

CREATE TABLE products (sku text, category_id int, brand text, list_price numeric(10, 2), grams int);
INSERT INTO products
SELECT 'SKU-' || left(md5(i::text), 12), 1 + floor(draw(i, 41) ^ 2 * 400),
       'brand-' || floor(draw(i, 42) ^ 2 * 900), (2 + draw(i, 43) ^ 3 * 500)::numeric(10, 2),
       10 + floor(draw(i, 44) ^ 4 * 20000)
FROM generate_series(1, {products}) AS i;

CREATE TABLE countries (country text, continent text);
INSERT INTO countries
SELECT 'country-' || i, 'continent-' || i % 6 FROM generate_series(1, 60) AS i;

CREATE TABLE cities (city_id int, country text, city text);
INSERT INTO cities
SELECT i, 'country-' || 1 + floor(draw(i, 45) ^ 2 * 60), 'Città ' || i
FROM generate_series(1, 5000) AS i;

CREATE TABLE customers (customer_id bigint, city_id int, tier text, joined date);
INSERT INTO customers
SELECT hashint8extended(i, 1), 1 + floor(draw(i, 46) ^ 2 * 5000),
       (ARRAY['basic', 'plus', 'business', 'partner'])[1 + floor(draw(i, 47) ^ 3 * 4)::int],
       date '2018-01-01' + floor(draw(i, 48) * 2190)::int
FROM generate_series(1, {customers}) AS i;

CREATE TABLE calendar (day date, month_start date, is_weekend boolean);
INSERT INTO calendar
SELECT day::date, date_trunc('month', day)::date, extract(isodow FROM day) > 5
FROM generate_series(timestamp '2024-01-01', '2026-12-31', '1 day') AS day;

CREATE TABLE promotions (promotion_id int, campaign text, percent int, first_day date, last_day date);
INSERT INTO promotions
SELECT i, 'campaign-' || i % 25, 5 * (1 + i % 8), date '2024-01-01' + 3 * i,
       date '2024-01-01' + 3 * i + i % 14
FROM generate_series(1, 240) AS i;

-- Orders arrive evenly over two years.
CREATE TABLE orders (order_id bigint, customer_id bigint, placed timestamp, channel text);
INSERT INTO orders
SELECT 7 * i, hashint8extended(1 + floor(draw(i, 50) ^ 2 * {customers})::bigint, 1),
       timestamp '2024-01-01' + 730 * 86400::bigint * i / {orders} * interval '1 second',
       (ARRAY['web', 'app', 'phone', 'market'])[1 + floor(draw(i, 51) ^ 2 * 4)::int]
FROM generate_series(1, {orders}) AS i;

-- An order has 1 to 7 lines, which repeat its customer and day.
CREATE TABLE lines (order_id bigint, customer_id bigint, day date, sku text, promotion_id int,
                    quantity int, amount numeric(12, 2));
INSERT INTO lines
SELECT 7 * i, hashint8extended(1 + floor(draw(i, 50) ^ 2 * {customers})::bigint, 1),
       date '2024-01-01' + (730::bigint * i / {orders})::int,
       'SKU-' || left(md5((1 + floor(draw(8 * i + n, 52) ^ 3 * {products}))::text), 12),
       CASE WHEN draw(8 * i + n, 53) < 0.2 THEN 1 + floor(draw(8 * i + n, 54) * 240) END,
       1 + floor(draw(8 * i + n, 55) ^ 4 * 10), (2 + draw(8 * i + n, 56) ^ 3 * 900)::numeric(12, 2)
FROM generate_series(1, {orders}) AS i, generate_series(1, 1 + floor(draw(i, 57) * 7)::int) AS n;

-- Most orders are delivered. Some stop on the way, and some come back.
CREATE TABLE tracking (order_id bigint, ts timestamp, status text, depot text, is_late boolean);
INSERT INTO tracking
SELECT 7 * i,
       timestamp '2024-01-01' + (730 * 86400::bigint * i / {orders}
                                 + floor((n - draw(8 * i + n, 58)) * 60000)) * interval '1 second',
       (ARRAY['paid', 'packed', 'shipped', 'sorted', 'delivered', 'returned'])[n],
       'depot-' || floor(draw(8 * i + n, 59) ^ 2 * 80), draw(8 * i + n, 60) < 0.03
FROM generate_series(1, {orders}) AS i,
     generate_series(1, CASE WHEN draw(i, 61) < 0.08 THEN 1 + floor(draw(i, 62) * 4)::int
                             WHEN draw(i, 61) < 0.95 THEN 5 ELSE 6 END) AS n;
