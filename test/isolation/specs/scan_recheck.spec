# A statement that waited for a row rechecks its newest version against the vectorised quals.

setup
{
    CREATE TABLE recheck (id int, stock int) USING append_delta
    WITH (segment_rows = 1024, auto_maintenance = off);
    INSERT INTO recheck SELECT i, i FROM generate_series(1, 20000) i;
}

# In a recheck, a subquery's plan is set up anew. TIDs past the end of the file must not be prefetched.
setup
{
    CREATE TABLE spread USING append_delta WITH (segment_rows = 1024, auto_maintenance = off) AS
    SELECT n FROM generate_series(1, 280000) n;
    CREATE INDEX ON spread (n) WHERE n > 270000;
}

teardown { DROP TABLE recheck, spread; }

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
step subquery { SET enable_seqscan = off; SET enable_indexscan = off;
                UPDATE recheck SET stock = (SELECT count(n) FROM spread WHERE n > 270000 AND n > stock)
                WHERE id = 1 RETURNING *; }

permutation change update commit
permutation change lock commit
permutation change join commit
permutation change subquery commit
