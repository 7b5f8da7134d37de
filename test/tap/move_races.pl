# Runs races between two sessions with a swap opened before each step, and committed or rolled back
# before each later one. The sessions must see, and wait for, exactly what they do on heap.
use strict;
use warnings;

use AppendDelta::Test;
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;

my $repeatable   = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t';
my $serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE';
my $show         = 'SELECT * FROM t WHERE id <= 4 ORDER BY id';

# Each step is a session and its statements. Rows 1 and 2 start in a segment, 3 and 4 in the tail.
my %races = (
    'an update waits, and rechecks the new version' => [
        a => 'BEGIN; UPDATE t SET n = n + 1 WHERE id IN (1, 3)',
        b => 'UPDATE t SET n = n * 10 WHERE id <= 4',
        a => 'COMMIT',
        a => $show
    ],
    'a recheck passes the versions that its own statement made' => [
        a => 'BEGIN; UPDATE t SET n = 2 WHERE id = 1',
        b => 'WITH u AS (UPDATE t SET n = 3 WHERE id = 1 RETURNING bump()) UPDATE t SET n = 4 FROM u',
        a => 'COMMIT',
        a => $show
    ],
    'a delete that rolls back lets the waiter through' => [
        a => 'BEGIN; DELETE FROM t WHERE id IN (1, 3)',
        b => 'UPDATE t SET n = 7 WHERE id <= 4',
        a => 'ROLLBACK',
        a => $show
    ],
    'an old snapshot updates, sees its own change, and nothing newer' => [
        a => $repeatable,
        b => 'DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (0, 0)',
        a => "UPDATE t SET n = 5 WHERE id = 1; DELETE FROM t WHERE id = 3; $show",
        a => "SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; $show; COMMIT"
    ],
    'an old snapshot cannot update what has changed since' => [
        a => $repeatable,
        b => 'UPDATE t SET n = 9 WHERE id = 1',
        a => 'UPDATE t SET n = 5 WHERE id = 1',
        a => "COMMIT; $show"
    ],
    'locks stay on their rows' => [
        a => 'BEGIN; SELECT * FROM t WHERE id IN (1, 3) ORDER BY id FOR SHARE',
        b => "$show FOR UPDATE SKIP LOCKED",
        b => 'SELECT * FROM t WHERE id = 3 FOR NO KEY UPDATE NOWAIT',
        a => 'COMMIT'
    ],
    'a key stays unique' => [
        a => 'BEGIN; DELETE FROM t WHERE id = 1',
        b => 'INSERT INTO t VALUES (2, 0)',
        b => 'INSERT INTO t VALUES (1, 0)',
        a => "COMMIT"
    ],
    'an upsert meets a running update' => [
        a => 'BEGIN; UPDATE t SET n = 100 WHERE id = 2',
        b => 'INSERT INTO t VALUES (2, 1), (3, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1',
        a => 'COMMIT',
        a => $show
    ],
    'an old snapshot cannot upsert a row that it does not see' => [
        a => $repeatable,
        b => 'INSERT INTO t VALUES (0, 0)',
        a => 'INSERT INTO t VALUES (1, 1) ON CONFLICT DO NOTHING',
        a => 'INSERT INTO t VALUES (0, 1) ON CONFLICT DO NOTHING',
        a => 'COMMIT'
    ],
    'a key share lock passes to the next version' => [
        a => 'BEGIN; INSERT INTO child VALUES (1)',
        b => 'UPDATE t SET n = 2 WHERE id = 1',
        b => 'DELETE FROM t WHERE id = 1',
        a => 'COMMIT'
    ],
    'a key share lock follows a running update' => [
        b => 'BEGIN; UPDATE t SET n = 2 WHERE id = 1',
        a => 'BEGIN; INSERT INTO child VALUES (1)',
        b => 'COMMIT',
        b => 'UPDATE t SET id = -1 WHERE id = 1',
        a => 'COMMIT'
    ],
    'a deferred check finds its rows' => [
        a => 'BEGIN; SET CONSTRAINTS ALL DEFERRED; INSERT INTO child VALUES (1)',
        a => 'UPDATE t SET id = -1 WHERE id = 1',
        b => 'UPDATE t SET n = 2 WHERE id = 2',
        a => 'COMMIT'
    ],
    'a cursor keeps its place' => [
        a => 'BEGIN; DECLARE c CURSOR FOR SELECT * FROM t WHERE id = 1 FOR UPDATE; FETCH c',
        a => 'UPDATE t SET n = 8 WHERE CURRENT OF c',
        a => 'UPDATE t SET n = n + 1 WHERE CURRENT OF c',
        a => "COMMIT; $show"
    ],
    'a savepoint takes its marks back' => [
        a => 'BEGIN; SAVEPOINT s; DELETE FROM t WHERE id IN (1, 3)',
        b => 'UPDATE t SET n = 6 WHERE id = 1',
        a => 'ROLLBACK TO s',
        a => "$show; COMMIT"
    ],
    'a prepared transaction keeps its marks' => [
        a => q{BEGIN; UPDATE t SET n = 4 WHERE id = 1; PREPARE TRANSACTION 'p'},
        b => "$show FOR UPDATE SKIP LOCKED",
        a => q{COMMIT PREPARED 'p'},
        b => $show
    ],
    'write skew is caught' => [
        a => "$serializable; SELECT sum(n) FROM t",
        b => "$serializable; SELECT sum(n) FROM t; DELETE FROM t WHERE id = 1; COMMIT",
        a => 'DELETE FROM t WHERE id = 2',
        a => 'COMMIT'
    ],
    'write skew is caught when the read comes last' => [
        a => "$serializable; INSERT INTO t VALUES (0, 0)",
        b => "$serializable; SELECT sum(n) FROM t; DELETE FROM t WHERE id = 1; COMMIT",
        a => 'SELECT sum(n) FROM t',
        a => 'COMMIT'
    ],
    'a swap alone is no conflict' => [
        a => "$serializable; SELECT sum(n) FROM t",
        a => 'UPDATE t SET n = 0 WHERE id = 1',
        a => 'SELECT sum(n) FROM t; COMMIT'
    ]);

my $node = new_node('races', fsync => 'off', 'append_delta.max_workers' => 0, autovacuum => 'off');
my ($pgxs) = run_command([ 'pg_config', '--pgxs' ]);
my $tester = dirname($pgxs) . '/../test/isolation/isolationtester';

# The rows arrive out of order, so a swap always has work; it fails if it moved none.
$node->safe_psql('postgres', <<'SQL');
CREATE PROCEDURE swap() LANGUAGE plpgsql AS $$
BEGIN
    CALL append_delta.optimize('t');
    ASSERT (SELECT rows_rewritten > 1000 FROM append_delta.clustering_info('t'));
END $$;
CREATE FUNCTION bump() RETURNS void LANGUAGE plpgsql
AS 'BEGIN UPDATE t SET n = n + 1 WHERE id = 1; END';
SQL

sub run_spec {
    my ($using, $steps, @permutations) = @_;
    my $spec = <<"SPEC";
setup {
    CREATE TABLE t (id int, n int) USING $using;
    INSERT INTO t SELECT i, 1 FROM generate_series(1010, 1, -1) i WHERE i NOT IN (3, 4);
    INSERT INTO t VALUES (3, 1), (4, 1);
    ALTER TABLE t ADD PRIMARY KEY (id);
    CREATE TABLE child (id int REFERENCES t DEFERRABLE) USING heap;
}
teardown { DROP TABLE t, child }
session mover
step swap { BEGIN; CALL swap() }
step swap_commit { COMMIT }
step swap_abort { ROLLBACK }
SPEC
    for my $session (qw(a b)) {
        $spec .= "session $session\n";
        $spec .= "step s$_ { $steps->[2 * $_ + 1] }\n"
          for grep { $steps->[ 2 * $_ ] eq $session } 0 .. @{$steps} / 2 - 1;
        $spec .= "step unused_$session { SELECT }\n";
    }
    $spec .= "permutation @{$_}\n" for @permutations;

    my ($output, $errors);
    IPC::Run::run([ $tester, $node->connstr('postgres') ], '<', \$spec, '>', \$output, '2>', \$errors)
      or BAIL_OUT("isolationtester failed: $errors");
    $output =~ s/^step swap\w*: (?:BEGIN; CALL swap\(\)|COMMIT|ROLLBACK) *\n//mg;
    my (undef, @outputs) = split /^starting permutation: .*\n/m, $output;
    s/\s+\z// for @outputs;
    return @outputs;
}

for my $name (sort keys %races) {
    my @steps = map { "s$_" } 0 .. @{ $races{$name} } / 2 - 1;
    my @permutations;
    for my $opened (0 .. $#steps) {
        for my $ended ($opened .. @steps) {
            push @permutations, [
                @steps[ 0 .. $opened - 1 ], 'swap', @steps[ $opened .. $ended - 1 ],
                $_, @steps[ $ended .. $#steps ]
              ]
              for qw(swap_commit swap_abort);
        }
    }
    my ($expected) = run_spec('heap', $races{$name}, \@steps);
    my @outputs = run_spec(q{append_delta WITH (cluster_by = 'id')}, $races{$name}, @permutations);
    my ($wrong) = grep { ($outputs[$_] // q{}) ne $expected } 0 .. $#permutations;

    is($outputs[ $wrong // 0 ], $expected, "$name, in " . @permutations . ' orders')
      or diag "@{ $permutations[$wrong] }";
}

done_testing();
