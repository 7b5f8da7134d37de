# Rows that are reached by the place that they had before a swap.

setup
{
    CREATE TABLE moved (id int PRIMARY KEY, body text) USING append_delta
    WITH (cluster_by = id, auto_maintenance = off, autovacuum_enabled = off);
    INSERT INTO moved SELECT i, md5(i::text) FROM generate_series(20000, 1, -1) i;
    CREATE TABLE kept USING heap AS SELECT ctid AS address FROM moved WHERE id = 7;
    CREATE FUNCTION pause(id int) RETURNS bool LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN true; END';
}

teardown { DROP TABLE moved, kept; DROP FUNCTION pause; }

session mover
step move { BEGIN; CALL append_delta.optimize('moved'); }
step delete { DELETE FROM moved WHERE id = 7; }
step commit { COMMIT; }
step hold { SELECT pg_advisory_lock(1); }
step vacuum { VACUUM moved; }
step reuse { INSERT INTO moved SELECT i, md5(i::text) FROM generate_series(-30000, -1) i; }
step release { SELECT pg_advisory_unlock(1); }

session other
setup { SET jit = off; SET enable_seqscan = off; SET append_delta.enable_scan = off; }
step fetch { SELECT body = md5('7') AS ok FROM moved WHERE ctid = (SELECT address FROM kept) AND pause(id); }
step overlap { DELETE FROM moved WHERE id = 7; INSERT INTO moved VALUES (7, 'late'); }
step insert { INSERT INTO moved VALUES (7, 'again') RETURNING *; }

session second
step begin { BEGIN; SELECT txid_current() > 0 AS has_xid; }
step move_again { CALL append_delta.optimize('moved'); }
step update { UPDATE moved SET body = 'changed' WHERE id = 8 RETURNING *; COMMIT; }

# A snapshot from after the swap does not keep the old pages, yet the fetch goes on to read them.
permutation move commit hold fetch vacuum reuse release

# The swap's own transaction marks only the new place. A unique check must wait for it all the same.
permutation move delete insert commit

# Its own check comes by the row's first place, two swaps away from the mark of its update.
permutation begin move commit overlap move_again update
