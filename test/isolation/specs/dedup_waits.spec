# A load waits for a running one with the same token or the same rows, and for no other.

setup
{
    CREATE TABLE plain (k int) USING append_delta;
    CREATE TABLE parted (k int) PARTITION BY LIST (k);
    CREATE TABLE part PARTITION OF parted DEFAULT USING append_delta;
    CREATE TABLE once (k int) USING append_delta WITH (deduplicate_inserts);
}

teardown { DROP TABLE plain, parted, once; }

session first
setup { BEGIN; SET LOCAL append_delta.insert_token = 'a'; }
step a_save { SAVEPOINT s; }
step a_plain { INSERT INTO plain VALUES (1); }
step a_parted { INSERT INTO parted VALUES (1); }
step a_once { SET LOCAL append_delta.insert_token = ''; INSERT INTO once VALUES (1); }
step a_delete { DELETE FROM plain; }
step a_clear { DELETE FROM part; }
step a_undo { ROLLBACK TO s; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session second
setup { SET append_delta.insert_token = 'a'; }
step b_snapshot { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM plain; }
step b_other { SET append_delta.insert_token = 'b'; }
step b_none { RESET append_delta.insert_token; }
step b_plain { INSERT INTO plain VALUES (2); }
step b_parted { COPY parted FROM PROGRAM 'echo 2'; }
step b_once { COPY once FROM PROGRAM 'echo 1'; }
step b_once_other { INSERT INTO once VALUES (2); }
step b_delete { DELETE FROM plain; }
step b_truncate { TRUNCATE plain; }
step b_clear { DELETE FROM part; }
step b_begin { BEGIN; }
step b_commit { COMMIT; }
step show { TABLE plain UNION ALL TABLE parted UNION ALL TABLE once ORDER BY k; }

permutation a_plain b_plain a_commit show
permutation a_plain b_plain a_rollback show
permutation a_parted b_parted a_commit show
permutation a_parted b_parted a_rollback show
permutation a_save a_plain b_plain a_undo a_plain a_commit show
permutation a_plain a_parted b_other b_plain b_parted a_commit show
permutation b_snapshot a_plain a_commit b_plain b_commit show
permutation a_once b_none b_once_other b_once a_commit show
permutation a_once b_none b_once a_rollback show

# Two attempts that delete and then insert: the second waits at its first write.
permutation a_delete b_begin b_delete a_plain a_commit b_plain b_commit show
permutation a_delete b_begin b_delete a_plain a_rollback b_plain b_commit show
permutation a_delete b_begin b_truncate a_plain a_commit b_plain b_commit show
permutation a_clear b_begin b_clear a_parted a_commit b_parted b_commit show
permutation a_parted b_begin b_clear a_commit b_parted b_commit show
