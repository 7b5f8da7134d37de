-- The other side of a join prunes and filters the scan, and never costs it a row.
\ir include/scan.sql
SET client_min_messages = warning;
SELECT no_plan();

CREATE TABLE sale (shop int, code text, wide bigint, amount int)
USING append_delta WITH (segment_rows = 8192, auto_maintenance = off);
INSERT INTO sale
SELECT nullif(i / 8, 5), 'c' || lpad((i / 8)::text, 5, '0'), i / 8 * 1000000007::int8, i
FROM generate_series(0, 81919) i;
INSERT INTO sale VALUES (3, 'c00003', 3000000021, -1);
SELECT make_twin('sale') \g /dev/null
CREATE TABLE shop USING heap AS
SELECT nullif(i, 4)::int8 AS id, 'c' || lpad(i::text, 5, '0') AS code, i * 1000000007::int8 AS wide,
       CASE WHEN i IN (3, 4, 5, 9000) THEN 'few' WHEN i BETWEEN 3000 AND 6000 THEN 'many' END AS size
FROM generate_series(0, 11000) i;
ANALYZE shop;

SET enable_mergejoin = off;
SET enable_nestloop = off;
CREATE FUNCTION joined(kind text, condition text, size text) RETURNS text LANGUAGE sql
RETURN format('SELECT count(*), sum(amount), sum(id) FROM @ s %s JOIN (SELECT * FROM shop WHERE size = %L) d ON %s',
              kind, size, condition);

SELECT reads('sale', 2 * 2048 + 1, joined('INNER', condition, 'few'))
FROM unnest(ARRAY['shop = id', 's.code = d.code', 's.wide = d.wide', 'shop = id AND s.code = d.code']) condition;
SELECT reads('sale', 13 * 2048 + 1, joined('INNER', 'shop = id', 'many'));
SELECT reads('sale', 2 * 2048 + 1, joined('RIGHT', 'shop = id', 'few'));
SELECT reads('sale', 2 * 2048 + 1,
             'SELECT sum(amount) FROM @ WHERE shop IN (SELECT id FROM shop WHERE size = ''few'')');
SELECT is((scan_of(on_table(joined('INNER', 'shop = id', 'few'), 'sale')) ->> 'Actual Rows')::numeric, 17.0,
          'rows without a partner do not leave the scan');
SELECT like_heap('sale', joined(kind, 'shop = id', 'few')) FROM unnest('{LEFT,FULL}'::text[]) kind;
SELECT like_heap('sale', 'SELECT count(*) FROM @ s WHERE NOT EXISTS (SELECT FROM shop WHERE id = s.shop AND size = ''few'')');
SELECT like_heap('sale', joined('INNER', 'shop = id', 'none'));

-- The table is built anew for each outer row, or spills.
SELECT like_heap('sale', 'SELECT (SELECT sum(amount) FROM @ JOIN shop ON shop = id WHERE shop.code IN (c, ''c00100'')) '
                         'FROM unnest(ARRAY[''c00001'', ''c09000'', ''x'', ''c00001'']) c');
SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SELECT ok(plan_of('SELECT sum(amount), max(shop.code) FROM sale JOIN shop ON shop = id')
          @? 'strict $.** ? (@."Join Type" == "Inner" && @."Disk Usage" > 0)',
          'a table that spills');
SELECT reads('sale', 13 * 2048 + 1, joined('INNER', 'shop = id', 'many'));
SELECT like_heap('sale', joined('INNER', 's.code = d.code', 'many'));
SELECT like_heap('sale', 'SELECT sum(amount) FROM @ JOIN shop ON shop = id');

-- Half of the probe side has one key.
CREATE TABLE skewed USING append_delta WITH (auto_maintenance = off) AS
SELECT CASE WHEN i % 2 = 0 THEN 3000 ELSE i % 9000 END::int8 AS shop, i AS amount FROM generate_series(1, 40000) i;
SELECT make_twin('skewed') \g /dev/null
SELECT like_heap('skewed', joined('INNER', 'shop = id', 'many'));
RESET work_mem;

-- The keys of an upper join reach the scan through a lower one, and through partitions.
SELECT reads('sale', 2 * 2048 + 1, 'SELECT sum(amount), count(a.size) FROM @ s JOIN shop a ON a.code = s.code '
                                   'JOIN shop b ON b.id = s.shop WHERE b.size = ''few''');
CREATE TABLE parted (LIKE sale) PARTITION BY HASH (amount);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0) USING append_delta;
CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1) USING append_delta;
INSERT INTO parted TABLE sale;
SELECT make_twin('parted') \g /dev/null
SELECT reads('parted', 3 * 2048, joined('INNER', 'shop = id', 'few'));

CALL use_workers(2);
SET parallel_leader_participation = off;
SELECT reads('sale', 2 * 2048 + 1, joined('INNER', 'shop = id', 'few'));
SET min_parallel_table_scan_size = 0;
SELECT ok(plan_of(on_table(joined('INNER', 'shop = id', 'many'), 'sale'))
          @? 'strict $.** ? (@."Custom Plan Provider" == "AppendDeltaJoin" && @."Parallel Aware" == true)', 'a shared table');
SELECT reads('sale', 13 * 2048 + 1, joined('INNER', 'shop = id', 'many'));

-- A nested loop's parameters prune each rescan, and the counters add up, from workers too.
RESET enable_nestloop;
SET enable_hashjoin = off;
SELECT is(rows_read(on_table(joined('INNER', 'shop = id', 'few'), 'sale')), 3 * 2048 + 4,
          'workers count the inner side of a nested loop');
CALL use_workers(0);
SELECT reads('sale', 3 * 2048 + 4, joined('INNER', 'shop = id', 'few'));
SELECT reads('sale', 3 * 2048 + 4, joined('INNER', 'amount BETWEEN id AND id + 1', 'few'));
SELECT reads('parted', 5 * 2048, joined('INNER', 'shop = id', 'few'));

SELECT * FROM finish();
