# Expiry waits for nobody, leaves alone what others are using, and is a DELETE to snapshots.

setup
{
    CREATE TABLE aging (k int, at date) USING append_delta
    WITH (segment_rows = 1024, auto_maintenance = off, expire_column = at, expire_after = '1 day');
    INSERT INTO aging SELECT k, '2000-01-01' FROM generate_series(1, 2048) k;
    CREATE TABLE latest (k int, at date) USING append_delta
    WITH (cluster_by = k, merge_mode = replacing, auto_maintenance = off, expire_column = at,
          expire_after = '1 day');
    INSERT INTO latest VALUES (1, '2000-01-01'), (2, '2000-01-01');
    CREATE TABLE versions (k int, version int, at date) USING append_delta
    WITH (cluster_by = k, merge_mode = replacing, version_column = version, auto_maintenance = off,
          expire_column = at, expire_after = '1 day');
    INSERT INTO versions VALUES (1, 5, '2000-01-01');
}

teardown { DROP TABLE aging, latest, versions; }

session user
step begin { BEGIN; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM aging; }
step lock { SELECT k FROM aging WHERE k = 1 FOR KEY SHARE; }
step renew { UPDATE aging SET at = 'infinity' WHERE k = 1; }
step replace { INSERT INTO latest VALUES (1, 'infinity'); }
step other_key { INSERT INTO versions VALUES (2, 1, 'infinity'); }
step versions { SELECT k, version FROM versions; }
step count { SELECT count(*) FROM aging; }
step keys { SELECT k FROM latest; }
step commit { COMMIT; }

session keeper
step open { BEGIN; }
step expire { CALL append_delta.maintain('aging'); }
step expire_keys { CALL append_delta.maintain('latest'); }
step late { INSERT INTO versions VALUES (1, 3, 'infinity'); }
step expire_versions { CALL append_delta.maintain('versions'); }
step keep { COMMIT; }
step undo { ROLLBACK; }

permutation begin lock expire count commit expire count
permutation begin renew expire commit expire count
permutation snapshot expire count renew commit count
permutation open expire count renew keep count
permutation open expire renew undo expire count
permutation begin replace expire_keys commit keys

# A key's whole history goes, also what came while a writer of another key was open.
permutation begin other_key late expire_versions commit versions
