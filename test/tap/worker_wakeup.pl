# The worker comes whenever work becomes due, and nothing runs when none is.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $node = new_node(
    'primary',
    'append_delta.naptime' => '50ms',
    autovacuum             => 'off',
    init                   => { allows_streaming => 1 });

sub sql { my ($query) = @_; return $node->safe_psql('postgres', $query) }

sub stays_unmerged {
    my ($table, $name) = @_;
    sleep 0.5;
    return is(sql(tail_is_merged($table)), 'f', $name);
}

# Lets pending visits pass, so that only a new signal can bring the next.
sub settle {
    sleep 0.7;
    return $node->poll_query_until('postgres', no_worker_runs());
}

sql(<<'SQL');
ALTER DATABASE postgres SET default_transaction_isolation = serializable;
ALTER DATABASE postgres SET default_transaction_read_only = on;
SQL
sql('SET default_transaction_read_only = off;' . make_table('events', 20_000));
becomes($node, tail_is_merged('events'), 'a commit brings the worker, whatever the defaults');
sql('SET default_transaction_read_only = off; ALTER DATABASE postgres RESET ALL');
is( sql('SELECT count(*), sum(k) FROM events'),
    sql('SELECT count(*) + 1, sum(hashint4(i)) FROM generate_series(2, 20000) i'),
    'the rows are the same');
is( sql(q{SELECT bool_and(trigger = 'worker' AND error IS NULL), max(depth_before) > 2
          FROM append_delta.history WHERE relation = 'events'::regclass}),
    't|t', 'history has its tasks');

sql(make_table('manual', 10, 'auto_maintenance = off'));
stays_unmerged('manual', 'auto_maintenance = off is obeyed');
sql('ALTER TABLE manual RESET (auto_maintenance)');
becomes($node, tail_is_merged('manual'), 'a change of options brings the worker');

sql('CREATE TABLE was_heap AS SELECT hashint4(i) AS k FROM generate_series(1, 10000) i');
sql('ALTER TABLE was_heap SET ACCESS METHOD append_delta,
     SET (cluster_by = k, segment_rows = 1024, overlap_threshold = 2)');
becomes($node, tail_is_merged('was_heap'), 'so does SET ACCESS METHOD');

sql(q{BEGIN; INSERT INTO manual VALUES (1); PREPARE TRANSACTION 'one'});
settle();
sql(q{COMMIT PREPARED 'one'});
becomes($node, tail_is_merged('manual'), 'and COMMIT PREPARED');

sql(q{BEGIN; INSERT INTO events SELECT i FROM generate_series(1, 8192) i;
      INSERT INTO events SELECT i FROM generate_series(1, 8192) i; PREPARE TRANSACTION 'two'});
reconfigure($node, max_workers => 0);
sql(make_table('waiting', 10));
stays_unmerged('waiting', 'max_workers = 0 switches the workers off');

$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->append_conf('postgresql.auto.conf', 'append_delta.max_workers = 2');
$standby->start;
$node->wait_for_catchup($standby);
for my $query (
    'SELECT relation, live_rows, own_bytes FROM append_delta.tables ORDER BY 1',
    map { "SELECT * FROM append_delta.$_('events')" }
    qw(clustering_info buckets segments columns plot))
{
    is($standby->safe_psql('postgres', $query), sql($query), "on a standby: $query");
}
$standby->promote;
becomes($standby, tail_is_merged('waiting'), 'promotion starts the workers');
$standby->stop;

sql('ALTER SYSTEM RESET append_delta.max_workers');
$node->stop('immediate');
$node->start;
becomes($node, tail_is_merged('waiting'), 'work that was due is found after a restart');
settle();
sql(q{COMMIT PREPARED 'two'});
becomes($node, tail_is_merged('events'), 'as is that of a transaction prepared before it');

SKIP: {
    my $pid =
      sql(q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'append_delta launcher'});
    skip 'needs /proc', 1 if !-r "/proc/$pid/status";

    my $wakings = sub { (slurp_file("/proc/$pid/status") =~ /^voluntary_ctxt_switches:\s*(\d+)/m)[0] };
    my $slept = 0;
    sql('CREATE TABLE plain (k int)');
    for (1 .. 30) {
        my $before = $wakings->();
        sql(q{INSERT INTO plain VALUES (1); SELECT count(*) FROM events; SELECT pg_sleep(1);
              BEGIN; INSERT INTO plain VALUES (1); PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'});
        last if $slept = $wakings->() == $before;
    }
    ok($slept, 'reads and heap writes never wake the launcher');
}
is(sql(no_worker_runs()), 't', 'no worker stays in an idle database');

done_testing();
