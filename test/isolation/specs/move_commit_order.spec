# A transaction with an early xid moves rows that a later one has moved before it. The second place
# is then reclaimed ahead of the first, which must not bring a deleted row back.

setup
{
    CREATE TABLE moved (id int PRIMARY KEY, k int) USING append_delta
    WITH (cluster_by = k, auto_maintenance = off, autovacuum_enabled = off);
    INSERT INTO moved VALUES (1, 1), (2, 5), (3, 9);
}

teardown { DROP TABLE moved; }

session early
step early_begin { BEGIN; SELECT txid_current() > 0 AS has_xid; }
step early_move { CALL append_delta.optimize('moved'); COMMIT; }

session middle
step middle_begin { BEGIN; SELECT txid_current() > 0 AS has_xid; }
step middle_end { COMMIT; }

session late
step late_move { CALL append_delta.optimize('moved'); }
step late_insert { INSERT INTO moved VALUES (4, 4); }
step late_vacuum { VACUUM moved; }
step late_delete { DELETE FROM moved WHERE id = 1; }
step late_reinsert { INSERT INTO moved VALUES (1, 100); }
step late_upsert { INSERT INTO moved VALUES (2, 0) ON CONFLICT (id) DO UPDATE SET k = moved.k + 1; }
step late_show { SELECT * FROM moved ORDER BY id; }

permutation early_begin middle_begin late_move late_insert early_move late_vacuum late_delete
    late_reinsert late_upsert late_show middle_end
