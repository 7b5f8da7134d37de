# UPDATE, DELETE and FOR UPDATE lock the key, also when two of them see different rows of it.

setup
{
    CREATE TABLE stock (k int, n int) USING append_delta
    WITH (cluster_by = k, merge_mode = replacing, auto_maintenance = off);
    INSERT INTO stock VALUES (1, 10), (2, 20);
}

teardown { DROP TABLE stock; }

session a
setup             { BEGIN; }
step a_add        { UPDATE stock SET n = n + 1 WHERE k = 1; }
step a_delete     { DELETE FROM stock WHERE k = 1; }
step a_move       { UPDATE stock SET k = 3 WHERE k = 1; }
step a_lock       { SELECT n FROM stock WHERE k = 1 FOR UPDATE; }
step a_share      { SELECT n FROM stock WHERE k = 1 FOR SHARE; }
step a_insert     { INSERT INTO stock VALUES (1, 11); }
step a_add_all    { UPDATE stock SET n = n + 1; }
step a_serialize  { SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT sum(n) FROM stock; }
step a_commit     { COMMIT; }
step a_abort      { ROLLBACK; }

session b
step b_snapshot   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT n FROM stock WHERE k = 1; }
step b_serialize  { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(n) FROM stock; }
step b_add        { UPDATE stock SET n = n + 100 WHERE k = 1 RETURNING n; }
step b_add_small  { UPDATE stock SET n = n + 100 WHERE n = 10 RETURNING k, n; }
step b_add_other  { UPDATE stock SET n = n + 100 WHERE k = 2 RETURNING n; }
step b_add_all    { UPDATE stock SET n = n + 100; }
step b_merge      { MERGE INTO stock USING (VALUES (1)) AS s (k) ON stock.k = s.k
                    WHEN MATCHED THEN UPDATE SET n = n + 100; }
step b_delete     { DELETE FROM stock WHERE k = 1 RETURNING n; }
step b_lock       { SELECT n FROM stock WHERE k = 1 FOR UPDATE; }
step b_share      { SELECT n FROM stock WHERE k = 1 FOR SHARE; }
step b_nowait     { SELECT n FROM stock WHERE k = 1 FOR UPDATE NOWAIT; }
step b_skip       { SELECT k FROM stock FOR UPDATE SKIP LOCKED; }
step b_insert     { INSERT INTO stock VALUES (2, 21); }
step b_end        { COMMIT; }

session c
step blind        { INSERT INTO stock VALUES (1, 50); }
step fold         { CALL append_delta.optimize('stock'); }
step vacuum       { VACUUM stock; }
step many         { INSERT INTO stock SELECT i, 0 FROM generate_series(1, 5000) i; }
step count        { SELECT n, count(*) FROM stock GROUP BY n; }
step read         { SELECT * FROM stock ORDER BY k; }

# Both see the same row.
permutation a_add b_add_other b_add a_commit read
permutation a_add b_add a_abort read
permutation a_add b_add_small a_commit read
permutation a_delete b_add a_commit read
permutation a_move b_add_small a_commit read
permutation a_add b_delete a_commit read

# Thousands of keys are rechecked.
permutation many a_add_all b_add_all a_commit count

# An insert waits for nobody, and makes the second see another row.
permutation a_lock blind b_add a_add a_commit read
permutation a_lock blind b_merge a_add a_commit read
permutation a_lock blind fold vacuum b_lock a_add a_commit read
permutation a_lock blind b_add a_delete a_commit read
permutation a_lock blind b_nowait b_skip a_commit
permutation a_share blind b_share b_delete a_commit read

# A locker's insert is seen by whoever waited for it.
permutation a_lock b_add a_insert a_commit read

# One snapshot: the key was changed through a row that it does not see.
permutation b_snapshot blind a_add a_commit b_add b_end read
permutation b_snapshot blind a_add a_commit fold b_lock b_end read
permutation b_snapshot a_lock a_commit b_add b_end read

# Each reads the table and then inserts into it.
permutation a_serialize b_serialize a_insert b_insert a_commit b_end read
