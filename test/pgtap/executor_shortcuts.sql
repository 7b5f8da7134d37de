-- What operators do differently for runs of equal values, or for a certain form of expression.
\ir include/executor.sql
SELECT no_plan();

-- Long runs of one account, then short ones. A mean has more digits than fit in 64 bits.
CALL in_both($$
    CREATE TABLE entry AS
    SELECT i AS id, nullif(CASE WHEN i < 15000 THEN i / 5000 ELSE i / 4 END, 3800) AS account,
           nullif(hashint4(i) % 3000, 5) AS amount, (hashint4(-i) % 900 / 100.0)::numeric(6, 2) AS fee
    FROM generate_series(1, 20000) i;
    CREATE TABLE account AS
    SELECT i AS account, nullif('kontö ' || i % 7, 'kontö 1') AS name, round(i - 1.5, i % 3) AS credit,
           (ARRAY[2999, -7, 12.5, NULL])[i % 4 + 1]::numeric(40, 20) AS bound
    FROM generate_series(0, 4500) i;
    ANALYZE entry, account$$);

SELECT agrees('Inner|Left', format('SELECT id, name, credit, credit + fee, name || id FROM entry %s JOIN account USING (account)', kind))
FROM unnest('{INNER, LEFT}'::text[]) kind;

SELECT agrees('Inner', format('SELECT id FROM entry JOIN account USING (account) WHERE %s', format(test, operator)))
FROM unnest('{<, <=, =, <>, >=, >}'::text[]) operator,
     unnest(ARRAY['amount %s bound', 'bound %s fee', 'fee %s bound / 3']) test;
SELECT agrees('Inner', $$
    SELECT id FROM entry JOIN (SELECT account, avg(amount) FROM entry GROUP BY 1) a USING (account)
    WHERE fee < avg / 3$$);

SELECT agrees('none', format($$SELECT id %% 5, %s FROM entry GROUP BY 1$$, call))
FROM unnest(ARRAY['sum(CASE WHEN fee > 0 THEN amount END), count(CASE WHEN fee > 0 THEN amount END)',
                  'avg(CASE WHEN amount <> 0 THEN 100 / amount END), min(CASE WHEN id % 5 = 1 THEN fee END)',
                  'count(DISTINCT CASE WHEN amount > 0 THEN account END), sum(CASE WHEN id < 0 THEN 1 END)',
                  'sum(CASE WHEN fee > 0 THEN amount + 3 END) FILTER (WHERE id > 900)',
                  'sum(CASE WHEN fee > 8 THEN 100 / (amount - amount) END)',
                  'array_agg(CASE WHEN id < 9 THEN id END ORDER BY id) FILTER (WHERE id < 30)']) call;

-- So many short runs that their groups are passed on without a search.
CALL in_both('CREATE TABLE line AS SELECT i / 4 % 140000 AS basket, i % 9 AS count FROM generate_series(1, 640000) i');
SELECT agrees('none', 'SELECT total, count(*) FROM (SELECT sum(count) AS total FROM line GROUP BY basket) s GROUP BY 1');

-- Keys that share a word of the sort: whole, cut short, and not at all where one has NULLs.
SELECT agrees('none', format('SELECT id, row_number() OVER (ORDER BY %s, id) FROM entry', keys))
FROM unnest(ARRAY['id % 3, id % 1000 DESC', 'id % 2 DESC, hashint8extended(id % 700, 0)',
                  'account, id % 3, (id % 11)::float8 DESC', 'fee, id % 2, amount NULLS FIRST',
                  'id * 0, hashint8extended(id % 9, 0) DESC, id % 4']) keys;

-- Only groups that pass HAVING count towards a limit, also where it is tested row by row or in the leader.
SELECT agrees('none', $$
    SELECT account FROM entry WHERE account = 1 GROUP BY account, id HAVING sum(id) / count(*) > 9900
    ORDER BY account LIMIT 3$$);
CALL use_workers(2);
CREATE DOMAIN public.checked AS int CHECK (VALUE > 0);
\set query 'SELECT account FROM entry GROUP BY 1 HAVING min(id)::checked > 19000 ORDER BY 1 LIMIT 3'
SELECT ok(total(:'query', 'Gather', 'Workers Planned') > 0, 'a domain keeps only HAVING from the workers');
SELECT agrees('none', :'query');
SELECT is(total(replace(:'query', '::checked', ''), 'AppendDeltaAgg', 'Groups Wanted'), 3::numeric, 'a plain one is bounded');

-- Workers do not compute an input of core's join before it is asked for, if that could fail.
SET append_delta.executor_above_cost = 0;
SET min_parallel_table_scan_size = 0;
SET enable_hashjoin = off;
SET enable_nestloop = off;
CALL use_workers(2);
\set unread 'SELECT s.id, (SELECT count(*) FROM sale) FROM nothing n LEFT JOIN sale s ON s.shop = n.shop AND 100 / (s.shop - 30) <> 999'
SELECT is(count(*), 3::bigint, 'both inputs are stored') FROM nodes(:'unread', false) node WHERE node ->> 'Name' = 'AppendDeltaMaterialize';
SELECT agrees('Merge Join', :'unread');

SELECT * FROM finish();
