# A clone and SET TABLESPACE give a table a new file, and leave it its indexes. Whatever the
# transaction then does to the table, they are right once the old file is back.
use strict;
use warnings;

use AppendDelta::Sessions;
use AppendDelta::Test;
use Test::More;

my $node = new_quiet_node('rollback', allow_in_place_tablespaces => 'on', wal_skip_threshold => 0);
run_sql($node, <<'SQL');
CREATE EXTENSION amcheck;
CREATE EXTENSION pgstattuple;
CREATE TABLESPACE other LOCATION '';
CREATE PROCEDURE put(low int, high int) LANGUAGE plpgsql
AS 'BEGIN INSERT INTO t SELECT generate_series(low, high); END';
SQL

my $clone  = q{DO $$ BEGIN PERFORM append_delta.clone('t', 'copy'); END $$};
my $move   = 'ALTER TABLE t SET TABLESPACE other';
my %writes = (
    'a few rows' => 'CALL put(5001, 5010)',
    'many rows'  => 'CALL put(5001, 9000)',
    'a move'     => q{DELETE FROM t WHERE k < 9; CALL append_delta.optimize('t')},
    'TRUNCATE'   => 'TRUNCATE t');

sub create {
    my ($kind) = @_;
    return "CREATE $kind TABLE t (k int PRIMARY KEY) USING append_delta WITH (cluster_by = k);
            CALL put(1, 2995); CALL put(2996, 3000);";
}

# Later rows would take the TIDs that the lost ones had.
my $check = <<'SQL';
CALL put(20001, 20010); CALL put(20011, 24000);
SET enable_seqscan = off; SET append_delta.enable_scan = off;
SELECT count(*) FROM t WHERE k BETWEEN 1 AND 10000;
SELECT bt_index_parent_check('t_pkey', true)::text || count(*) FROM append_delta.verify('t');
CALL put(5001, 9000);
DELETE FROM t WHERE k = 1;
VACUUM (INDEX_CLEANUP on) t;
SELECT tuple_count FROM pgstattuple('t_pkey');
DROP TABLE t;
SQL
my $expected = qr/\A3000\n0\n10999\z/;

for my $copy ([ q{}, $clone ], [ q{}, $move ], [ q{}, "$clone; $move" ], [ 'TEMP', $move ], [ 'UNLOGGED', $move ]) {
    my ($kind, $statement) = @{$copy};
    for my $write (sort keys %writes) {
        like(run_sql($node, create($kind) . "BEGIN; $statement; $writes{$write}; ROLLBACK; $check"),
            $expected, "$kind $statement; $write");
    }
}

like(run_sql($node, create(q{}) . <<"SQL"), $expected, 'in savepoints, one after another');
BEGIN; $clone; SAVEPOINT s;
$move; CALL put(5001, 9000); ROLLBACK TO s;
$move; CALL put(5001, 9000); ROLLBACK TO s;
CALL put(5001, 5010); ROLLBACK; $check
SQL

run_sql($node, create(q{}));
my $session = open_session($node, 'lost', 'BEGIN');
run_in($session, "$clone; CALL put(5001, 9000)");
run_sql($node, 'CREATE TABLE flushed ()');
$node->stop('immediate');
$node->start;
like(run_sql($node, $check), $expected, 'after a crash');

# The old file was made in the same transaction, and is not logged under wal_level = minimal.
run_sql($node, 'BEGIN;' . create(q{}) . "SAVEPOINT s; $move; CALL put(5001, 9000); ROLLBACK TO s; COMMIT");
$node->stop('immediate');
$node->start;
like(run_sql($node, $check), $expected, 'after a commit and a crash');

done_testing();
