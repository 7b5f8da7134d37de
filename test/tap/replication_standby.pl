# A standby's snapshot gets the primary's answer or a recovery conflict, while the primary moves
# rows and reuses their space. Then promotion, and recovery of a base backup to a point in time.
use strict;
use warnings;

use AppendDelta::Mirror;
use AppendDelta::Test;
use AppendDelta::Worker;
use PostgreSQL::Test::Cluster;
use Test::More;
use Time::HiRes qw(sleep time);

seed();
my $primary = new_node(
    'primary',
    init                         => { allows_streaming => 1, has_archiving => 1 },
    autovacuum                   => 'off',
    wal_consistency_checking     => 'generic',
    wal_keep_size                => '2GB',
    wal_receiver_status_interval => '1s',
    max_standby_streaming_delay  => 0,
    'append_delta.naptime'       => '1s');
create_mirror($primary);

sub sql {
    my ($statements) = @_;
    return $primary->safe_psql('postgres', $statements);
}

sub start_load {
    reconfigure($primary, max_workers => 2);
    start_writer($primary, 1);
    start_keeper($primary);
    return;
}

# A worker would cause conflicts of its own, and its snapshot would put off the expected ones.
sub stop_load {
    stop_clients($primary);
    reconfigure($primary, max_workers => 0);
    $primary->poll_query_until('postgres', no_worker_runs()) or BAIL_OUT('a worker goes on');
    return;
}

start_load();
$primary->backup('busy');
stop_load();

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'busy', has_streaming => 1);
$standby->start;
$primary->wait_for_catchup($standby);
is_mirrored($standby, 'a base backup taken under load is sound');

my $at_point = sql(q{SELECT digest('mirror') FROM pg_create_restore_point('point')});

sub set_feedback {
    my ($feedback) = @_;
    $standby->append_conf('postgresql.conf', "hot_standby_feedback = $feedback");
    $standby->reload;
    return becomes($primary,
        "SELECT (backend_xmin IS NOT NULL) = '$feedback' FROM pg_stat_replication",
        "feedback is $feedback");
}

# None of these leaves anything to prune in a heap table, whose conflicts would hide a lack of ours.
my $load    = 'INSERT INTO t SELECT i, hashint4(i), md5(i::text) FROM generate_series';
my %changes = (
    'a recluster'        => q{CALL append_delta.optimize('t')},
    'a delete'           => 'DELETE FROM t WHERE id % 3 = 0',
    'a small insert'     => "$load(9001, 9010) i",
    'a load'             => "$load(9001, 12000) i",
    'a replacing clone'  => q{SELECT append_delta.clone('nothing', 't', true)});
my $answer = q{SELECT digest('t'), (SELECT v FROM t WHERE id = 3000)};

sub answer_after_change {
    my ($change) = @_;
    my $expected = sql(<<"SQL");
DROP TABLE IF EXISTS t, nothing;
CREATE TABLE t (id int, k int, v text) USING append_delta
WITH (cluster_by = k, segment_rows = 1024, auto_maintenance = off);
CREATE TABLE nothing (LIKE t) USING append_delta;
$load(1, 5000) i;
CREATE INDEX ON t (id);
$answer;
SQL
    $primary->wait_for_catchup($standby);
    my $reader = $standby->background_psql('postgres', on_error_stop => 0);
    $reader->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $answer");

    sql("$change; VACUUM (TRUNCATE off) t; VACUUM (TRUNCATE off) t");
    sql("$load(20001, 25000) i");
    $primary->wait_for_catchup($standby);
    $reader->{stdin} .= "$answer;\n\\q\n";
    $reader->{run}->finish;
    return 'a conflict' if $reader->{stderr} =~ /conflict with recovery/;
    return 'the old answer' if $reader->{stdout} =~ /^\Q$expected\E$/m;
    return "$reader->{stdout} $reader->{stderr}";
}

sub read_under_load {
    my $deadline = time + rounds(2);
    my %outcomes;
    start_load();
    while (time < $deadline || !$outcomes{t}) {
        my (undef, $output, $error) = $standby->psql('postgres', <<'SQL');
BEGIN ISOLATION LEVEL REPEATABLE READ;
LOCK live IN ACCESS SHARE MODE;
SELECT digest('mirror') AS expected \gset
SELECT pg_sleep(random() / 10) \gset
SELECT digest('live') = :'expected' AND NOT EXISTS (SELECT FROM append_delta.verify('live'))
    AND digest('live', 'k = 5') = digest('mirror', 'k = 5') AND digest = digest('copy')
FROM copied;
SQL
        $outcomes{ $error || $output }++ if $error !~ /conflict with recovery|deadlock/;
    }
    stop_load();
    return join q{ }, keys %outcomes;
}

for my $feedback (qw(off on)) {
    my $expected = $feedback eq 'on' ? 'the old answer' : 'a conflict';
    set_feedback($feedback);
    is(answer_after_change($changes{$_}), $expected, "feedback $feedback, $_: $expected")
      for sort keys %changes;
    is(read_under_load(), 't', "feedback $feedback: readers under load get no wrong answer");
}

sql(make_table('pending', 3000) . 'SELECT pg_switch_wal()');
$primary->wait_for_catchup($standby);
$primary->stop;
$standby->promote;
becomes($standby, tail_is_merged('pending'), 'workers start after promotion');
$standby->safe_psql('postgres', 'SELECT step(1, kind) FROM generate_series(0, 9) kind');
is_mirrored($standby, 'and the promoted server takes writes');
$standby->stop;

my $restored = PostgreSQL::Test::Cluster->new('restored');
$restored->init_from_backup($primary, 'busy', has_restoring => 1, standby => 0);
$restored->append_conf('postgresql.conf', <<'CONF');
recovery_target_name = 'point'
recovery_target_timeline = 'current'
recovery_target_action = 'promote'
archive_mode = off
CONF
$restored->start;
becomes($restored, 'SELECT NOT pg_is_in_recovery()', 'recovery ends at the restore point');
is($restored->safe_psql('postgres', <<'SQL'), $at_point, 'with the rows of that moment');
CALL append_delta.optimize('live');
SELECT problem FROM append_delta.verify('live');
SELECT digest('live');
SQL

done_testing();
