# maintain and optimize beside other sessions: open inserters, steady writers, each other, DDL.
use strict;
use warnings;

use AppendDelta::Test;
use IPC::Run;
use Test::More;

my $node = new_node('node', 'append_delta.naptime' => '50ms', max_prepared_transactions => 2);

sub sql { my ($query) = @_; return $node->safe_psql('postgres', $query) }

sub info {
    my ($columns) = @_;
    return sql("SELECT $columns FROM append_delta.clustering_info('t')");
}

# Runs pgbench with one script in the background, with its arguments.
sub start_clients {
    my ($name, $script, @arguments) = @_;
    my $file = $node->basedir . "/$name.sql";
    PostgreSQL::Test::Utils::append_to_file($file, $script);
    my $output = q{};
    return IPC::Run::start([ 'pgbench', '-n', '-f', $file, @arguments, $node->connstr('postgres') ],
        '>', \$output, '2>', \$output);
}

sql(q{CREATE TABLE t (k int, id int) USING append_delta
      WITH (cluster_by = 'k', segment_rows = 1024, bucket_size = '64kB', auto_maintenance = off);
      INSERT INTO t SELECT hashint4(i), i FROM generate_series(1, 40 * 1024) i});

sql(q{BEGIN; INSERT INTO t VALUES (1, 0); PREPARE TRANSACTION 'open'});
sql(q{INSERT INTO t VALUES (2, 0)});
sql(q{CALL append_delta.optimize('t')});
is(info('max_depth, tail_rows'), '1|1', 'a tail slot with an open inserter is skipped');
sql(q{COMMIT PREPARED 'open'});
sql(q{CALL append_delta.maintain('t')});
is(info('tail_rows, live_rows'), '0|40962', 'and merged once that has ended');

# The writers keep the sum of `id`, and never stop by themselves.
my $sum = sql('SELECT sum(id) FROM t');
sql('ALTER TABLE t SET (auto_maintenance = on)');
my $writers = start_clients(
    'write', q{
    INSERT INTO t SELECT random() * 2e9, 0 FROM generate_series(1, 1100);
    INSERT INTO t VALUES (random() * 2e9, 0);
    DELETE FROM t WHERE id = 0 AND k % 2 = 0;
    }, '--rate=20', '--time=3600');
my $rekey = q{
    \set r random(1, 3)
    \if :r = 1
    ALTER TABLE t SET (cluster_by = 'k', cluster_curve = linear);
    \elif :r = 2
    ALTER TABLE t SET (cluster_by = 'id, k', cluster_curve = hilbert);
    \else
    ALTER TABLE t RESET (cluster_by, cluster_curve);
    \endif
    };
my $rounds  = rounds(6);
my @clients = (
    start_clients('optimize', q{CALL append_delta.optimize('t')}, '-c2', "-t$rounds"),
    start_clients('maintain', q{CALL append_delta.maintain('t')}, "-t$rounds"),
    start_clients('rekey',    $rekey, '--rate=4', "-t$rounds", '--random-seed=' . seed()));
ok($_->finish, 'procedures and changes of the key take turns, and end under steady writes')
  for @clients;
ok($writers->pumpable, 'no writer has failed');
$writers->kill_kill;

is(sql('SELECT sum(id) FROM t'), $sum, 'no row is lost or doubled');
sql(q{ALTER TABLE t SET (cluster_by = 'k', cluster_curve = linear)});
$node->poll_query_until('postgres',
    q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'});
sql(q{CALL append_delta.optimize('t')});
is(info('max_depth, incremental_buckets, tail_rows, deleted_rows'),
    '1|0|0|0', 'the table can be optimized from wherever that left it');
is(sql(q{SELECT count(*) FROM append_delta.history WHERE error NOT LIKE 'gave way%'}),
    0, 'no task has failed');
is(sql(q{SELECT count(*) FROM append_delta.verify('t')}), 0, 'and it is sound');

sql(q{CREATE TABLE trickle (k int) USING append_delta WITH (cluster_by = k, auto_maintenance = off)});
sql(qq{INSERT INTO trickle SELECT $_ + 5 * i FROM generate_series(1, 100) i;
       CALL append_delta.maintain('trickle')}) for 1 .. 5;
my $segments = q{SELECT segments FROM append_delta.clustering_info('trickle')};
is(sql($segments), 5, 'a trickle leaves small runs');
sql('ALTER TABLE trickle SET (auto_maintenance = on)');
ok($node->poll_query_until('postgres', $segments, 1), 'which the worker folds once it has stopped');

done_testing();
