# A fold changes no result: not for an old snapshot, nor when a row that was inserted earlier than
# the folded ones commits after them.

setup
{
    CREATE TABLE latest (k int, version int, note text) USING append_delta
    WITH (cluster_by = k, merge_mode = replacing, version_column = version, auto_maintenance = off);
    CREATE TABLE signed (k int, sign int, note text) USING append_delta
    WITH (cluster_by = k, merge_mode = collapsing, sign_column = sign, auto_maintenance = off);
    INSERT INTO latest VALUES (1, 5, 'first');
    INSERT INTO signed VALUES (1, 1, 'first');
}

teardown { DROP TABLE latest, signed; }

# Its rows go to a segment, or to a tail slot that `seal` closes, so that later ones can be folded.
session slow
step slow_insert { BEGIN; INSERT INTO latest VALUES (1, 9, 'slow'); }
step slow_bulk   { BEGIN; INSERT INTO latest SELECT 1, 9, 'slow' FROM generate_series(1, 2000); }
step slow_delete { BEGIN; DELETE FROM latest; }
step slow_state  { BEGIN; INSERT INTO signed VALUES (1, 1, 'slow'); }
step slow_commit { COMMIT; }
step slow_abort  { ROLLBACK; }
step prepare     { PREPARE TRANSACTION 'merge_fold'; }

session old
step old_begin  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step old_read   { SELECT note FROM latest UNION ALL SELECT note FROM signed; }
step old_update { UPDATE latest SET note = note || ', updated' RETURNING note; }
step old_delete { DELETE FROM latest RETURNING note; }
step old_commit { COMMIT; }

session oldest
step oldest_begin  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step oldest_read   { SELECT note FROM signed; }
step oldest_commit { COMMIT; }

session other
step seal_latest { CALL append_delta.maintain('latest'); }
step seal_signed { CALL append_delta.maintain('signed'); }
step lower       { INSERT INTO latest VALUES (1, 3, 'lower'); }
step higher      { INSERT INTO latest VALUES (1, 7, 'higher'); }
step pair        { INSERT INTO signed VALUES (1, 1, 'second'), (1, -1, NULL); }
step fold_latest { CALL append_delta.optimize('latest'); }
step fold_signed { CALL append_delta.optimize('signed'); }
step full_latest { VACUUM FULL latest; }
step full_signed { VACUUM FULL signed; }
step finish      { COMMIT PREPARED 'merge_fold'; }
step cancel      { INSERT INTO signed VALUES (1, -1, NULL); }
step read_latest { SELECT note, (SELECT live_rows FROM append_delta.clustering_info('latest')) AS stored
                   FROM (SELECT max(note) AS note FROM latest) AS shown; }
step read_signed { SELECT note FROM signed; }

# An old snapshot reads the row that a fold has dropped, and cannot void its successor.
permutation old_begin higher pair fold_latest fold_signed old_read read_latest read_signed
            old_update old_commit read_latest

# The same across VACUUM FULL. The signs are not counted twice: one cancel then ends the key.
permutation old_begin higher pair fold_latest fold_signed full_latest full_signed old_read
            read_latest read_signed old_commit cancel read_signed
permutation old_begin lower fold_latest full_latest old_update old_commit read_latest

# A delete waits for an earlier insert that commits after the fold, and deletes that row.
permutation slow_insert seal_latest old_delete fold_latest slow_commit read_latest
            fold_latest read_latest

# An earlier insert of a higher version wins when it commits after the fold.
permutation slow_bulk higher fold_latest prepare fold_latest finish read_latest
            fold_latest read_latest

# A lower version is kept while a delete of the higher may still commit.
permutation slow_delete seal_latest lower fold_latest read_latest slow_commit read_latest
permutation slow_delete seal_latest lower fold_latest slow_abort fold_latest read_latest
permutation slow_delete prepare seal_latest lower fold_latest finish read_latest

# A cancelled pair is kept while an earlier state may still commit: its state is the last one.
permutation cancel fold_signed slow_state seal_signed pair fold_signed read_signed
            slow_commit read_signed
permutation cancel fold_signed slow_state prepare seal_signed pair fold_signed finish read_signed

# A row that VACUUM FULL kept for the oldest snapshot stays gone for a later one when it is folded
# and copied again: to that one the key is cancelled.
permutation oldest_begin fold_signed full_signed cancel old_begin fold_signed full_signed
            full_signed old_read oldest_read old_commit oldest_commit
