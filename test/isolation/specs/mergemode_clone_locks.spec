# A clone retires its source's idle key locks. Those that are taken afterwards outlast a VACUUM.

setup
{
    CREATE TABLE stock (k int) USING append_delta
    WITH (cluster_by = k, merge_mode = replacing, auto_maintenance = off, autovacuum_enabled = off);
    INSERT INTO stock SELECT generate_series(1, 2000);
    DELETE FROM stock WHERE k > 100;
}

teardown { DROP TABLE stock, stock_clone; }

session a
step clone  { SELECT append_delta.clone('stock', 'stock_clone'); }
step lock   { BEGIN; SELECT count(*) FROM (SELECT FROM stock FOR UPDATE) AS locked; }
step commit { COMMIT; }

# It sees other rows of the keys, so that only the keys' locks are in its way.
session b
step renew  { INSERT INTO stock SELECT generate_series(1, 100); }
step vacuum { VACUUM (TRUNCATE off) stock; }
step skip   { SELECT count(*) FROM (SELECT FROM stock FOR UPDATE SKIP LOCKED) AS locked; }
step verify { SELECT problem FROM append_delta.verify('stock'); }

permutation clone lock renew vacuum skip commit verify
