# A statement that waited for a row rechecks its newest version against the vectorised quals.

setup
{
    CREATE TABLE recheck (id int, stock int) USING append_delta
    WITH (segment_rows = 1024, auto_maintenance = off);
    INSERT INTO recheck SELECT i, i FROM generate_series(1, 20000) i;
}

teardown { DROP TABLE recheck; }

session first
setup         { BEGIN; }
step change   { UPDATE recheck SET stock = CASE id WHEN 1 THEN 100 ELSE 0 END WHERE id <= 2; }
step commit   { COMMIT; }

session second
step update   { WITH changed AS (UPDATE recheck SET stock = stock - 1 WHERE stock <= 3 RETURNING *)
                SELECT * FROM changed ORDER BY id; }
step lock     { SELECT * FROM recheck WHERE stock < 50 ORDER BY id LIMIT 2 FOR UPDATE; }
step join     { SELECT a.id, a.stock, b.stock FROM recheck a JOIN recheck b ON b.id = a.stock + 10
                WHERE a.id <= 3 ORDER BY 1 FOR UPDATE OF a; }

permutation change update commit
permutation change lock commit
permutation change join commit
