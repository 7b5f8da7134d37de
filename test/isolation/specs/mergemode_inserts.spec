# A DELETE or UPDATE treats an insert of its key that it does not see as heap treats an upsert: it
# waits, and then rechecks or fails. Under row security an insert does the same.

setup
{
    CREATE TABLE latest (k int, version int, note text) USING append_delta
    WITH (cluster_by = k, merge_mode = replacing, version_column = version, auto_maintenance = off);
    CREATE TABLE signed (k int, sign int, note text) USING append_delta
    WITH (cluster_by = k, merge_mode = collapsing, sign_column = sign, auto_maintenance = off);
    INSERT INTO latest VALUES (1, 5, 'old'), (2, 5, 'old');
    INSERT INTO signed VALUES (1, 1, 'old');
    CREATE ROLE regress_merge_tenant;
    GRANT ALL ON latest TO regress_merge_tenant;
    ALTER TABLE latest ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON latest USING (note = 'mine');
}

teardown
{
    DROP TABLE latest, signed;
    DROP ROLE regress_merge_tenant;
}

session feed
setup            { BEGIN; }
step newer       { INSERT INTO latest VALUES (1, 6, 'new'); }
step older       { INSERT INTO latest VALUES (1, 4, 'late'); }
step third       { INSERT INTO latest VALUES (3, 5, 'new'); }
step bulk        { INSERT INTO latest SELECT 1 + 2 * i, 6, 'new' FROM generate_series(0, 1999) i; }
step restate     { INSERT INTO signed VALUES (1, -1, NULL), (1, 1, 'new'); }
step cancel      { INSERT INTO signed VALUES (1, -1, NULL); }
step amend       { UPDATE latest SET note = 'amended' WHERE k = 1; }
step commit      { COMMIT; }
step abort       { ROLLBACK; }

session writer
step snapshot    { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step delete_old  { DELETE FROM latest WHERE k = 1 AND note = 'old' RETURNING note; }
step delete_two  { DELETE FROM latest WHERE k = 2 RETURNING note; }
step update      { UPDATE latest SET note = note || '!' WHERE k = 1 RETURNING note; }
step unsign_old  { DELETE FROM signed WHERE note = 'old' RETURNING note; }
step end         { COMMIT; }

session tenant
setup            { SET ROLE regress_merge_tenant; }
step take_third  { INSERT INTO latest VALUES (3, 9, 'mine'); }
teardown         { RESET ROLE; }

session other
step fold        { CALL append_delta.optimize('latest'); }
step full        { VACUUM FULL latest; }
step read        { SELECT k, note FROM latest WHERE k <= 3 ORDER BY k; }
step read_signed { SELECT note FROM signed; }

# Other keys do not wait.
permutation newer delete_two delete_old commit read
permutation bulk delete_two delete_old commit read
permutation newer delete_old abort read
permutation newer update commit read
permutation restate unsign_old commit read_signed
permutation cancel unsign_old commit read_signed

# The inserter can still take the key's lock.
permutation newer update amend commit read

# One snapshot, wherever the row has moved to, and even if a fold has dropped it.
permutation snapshot newer commit delete_two delete_old end read
permutation snapshot bulk commit fold delete_two update end read
permutation snapshot older commit fold delete_old end read
permutation snapshot older commit full delete_two delete_old end read

permutation third take_third commit read
permutation third take_third abort read
