# One worker slot serves many tables in many databases, beside one that is always busy.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use PostgreSQL::Test::Utils;
use Test::More;

my ($databases, $tables) = rounds(1) > 1 ? (20, 50) : (4, 25);
my $node = new_node(
    'node',
    'append_delta.naptime' => '20ms',
    max_worker_processes   => 1,
    autovacuum             => 'off',
    max_logical_replication_workers => 0);

my @names = map { "db$_" } 1 .. $databases;
$node->safe_psql('postgres', join q{}, map { make_table("t$_", 3) } 1 .. $tables);
$node->safe_psql('template1', "CREATE DATABASE $_ TEMPLATE postgres") for @names;

# The launcher has the only slot.
$node->wait_for_log(qr/waiting for a background worker slot/);
my $unmerged = 'SELECT count(*) FROM append_delta.tables WHERE tail_rows > 0';
is($node->safe_psql('db1', $unmerged), $tables, 'with no free slot the work waits');
is(scalar(() = slurp_file($node->logfile) =~ /waiting for a background worker slot/g),
    1, 'and the log says so once');

$node->append_conf('postgresql.conf', "max_worker_processes = 2\nappend_delta.max_workers = 0");
$node->restart;

my @writer = ('psql', '-Xq', '-d', $node->connstr('postgres'), '-c', <<"SQL");
DO \$\$ BEGIN
    LOOP
        FOR i IN 1 .. $tables LOOP EXECUTE format('INSERT INTO t%s VALUES (1)', i); END LOOP;
        COMMIT;
        PERFORM pg_sleep(0.01);
    END LOOP;
END \$\$
SQL
my $output;
my $writer = IPC::Run::start(\@writer, '>&', \$output);
reconfigure($node, max_workers => 2);
for my $name (@names) {
    ok($node->poll_query_until($name, $unmerged, '0'), "every table of $name is served") or last;
}
becomes($node, 'SELECT count(*) > 0 FROM append_delta.history', 'and the busy database too');
is($node->safe_psql('postgres', q{SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity
                                  WHERE query LIKE 'DO%'}),
    1, 'which was written all along');
$writer->finish;

done_testing();
