# A statement that waited for rows runs its vector joins again on the newest version of each.

setup
{
    CREATE TABLE stock USING append_delta WITH (auto_maintenance = off) AS
    SELECT i AS id, i AS item, 10 AS amount FROM generate_series(1, 3000) i;
    CREATE TABLE delivery USING append_delta WITH (auto_maintenance = off) AS
    SELECT i AS item, 100 * i AS amount FROM generate_series(1, 6) i;
    ANALYZE stock, delivery;
}

teardown { DROP TABLE stock, delivery; }

# Rows 1, 3, 4 and 5 keep their items, row 2 gets one that has no delivery, and row 6 goes.
session first
setup         { BEGIN; }
step change   { UPDATE stock SET amount = 20, item = CASE id WHEN 2 THEN 99 ELSE item END WHERE id <= 5;
                DELETE FROM stock WHERE id = 6; }
step commit   { COMMIT; }

session second
step join     { UPDATE stock s SET amount = s.amount + d.amount FROM delivery d WHERE d.item = s.item; }
step semi     { DELETE FROM stock WHERE item IN (SELECT item FROM delivery WHERE amount > 100); }
step subquery { UPDATE stock s SET amount = amount + (SELECT count(*) FROM delivery WHERE item = s.item)
                WHERE id <= 6; }
step merge    { MERGE INTO stock s USING (SELECT item, sum(amount) FROM delivery GROUP BY 1) d ON d.item = s.item
                WHEN MATCHED THEN UPDATE SET amount = s.amount + d.sum; }
step show     { SELECT * FROM stock WHERE id <= 7 ORDER BY id; }

permutation change join commit show
permutation change semi commit show
permutation change subquery commit show
permutation change merge commit show
