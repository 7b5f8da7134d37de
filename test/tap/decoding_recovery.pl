# The records that are written for decoding replay without our library, and disturb none of core's
# tools.
use strict;
use warnings;

use AppendDelta::Changes;
use AppendDelta::Test;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

seed();
my $primary = new_node(
    'primary',
    init                     => { allows_streaming => 'logical', extra => ['--data-checksums'] },
    wal_consistency_checking => 'all',
    wal_keep_size            => '1GB',
    hot_standby_feedback     => 'on');
my $version = $primary->safe_psql('postgres', 'SHOW server_version_num');
$primary->append_conf('postgresql.conf', 'summarize_wal = on') if $version >= 170_000;
$primary->restart;
$primary->safe_psql('postgres', create_tables('append_delta'));
$primary->backup('base');

sub without_library {
    my ($node) = @_;
    return $node->append_conf('postgresql.conf', q{shared_preload_libraries = ''});
}

sub with_library {
    my ($node) = @_;
    return $node->append_conf('postgresql.conf', q{shared_preload_libraries = 'append_delta'});
}

my $large_id = 0;

sub work {
    my ($node) = @_;
    $large_id += 10_000_000;
    return $node->safe_psql('postgres', join(q{}, map { random_transaction() } 1 .. rounds(2)) . <<"SQL");
COPY whole (id) FROM STDIN;
${\ ($large_id + 1)}
${\ ($large_id + 2)}
\\.
INSERT INTO whole (id, "naïve")
SELECT $large_id, string_agg(md5(i::text), '') FROM generate_series(1, 4000) i;
UPDATE whole SET k = 1 WHERE id = $large_id;
DELETE FROM whole WHERE id = $large_id + 1;
SQL
}

sub contents {
    my ($node) = @_;
    return $node->safe_psql('postgres', join q{},
        map { "SELECT count(*), sum(hashtext(t::text)) FROM $_ t; SELECT append_delta.verify('$_');" }
          change_tables());
}

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
without_library($standby);
$standby->start;
my $start = $primary->lsn('insert');
work($primary);
$primary->wait_for_catchup($standby);
with_library($standby);
$standby->restart;
is(contents($standby), contents($primary), 'a standby replays without the library');
command_like([ 'pg_waldump', '-p', $primary->data_dir, '-s', $start, '-e', $primary->lsn('flush') ],
    qr/MULTI_INSERT.*fork fsm/, 'pg_waldump prints the records');

my $before = contents($primary);
$primary->stop('immediate');
without_library($primary);
$primary->start;
with_library($primary);
$primary->restart;
is(contents($primary), $before, 'so does crash recovery');

SKIP: {
    skip 'slots on a standby need PostgreSQL 16', 1 if $version < 160_000;
    $standby->restart;
    $primary->wait_for_catchup($standby);

    # On the standby this waits for a list of running transactions, which the primary's logs.
    my $create  = q{SELECT pg_create_logical_replication_slot('slot', 'test_decoding');};
    my $creator = $standby->background_psql('postgres');
    $creator->query_until(qr/sent/, "\\echo sent\n$create\n");
    $standby->poll_query_until('postgres', 'SELECT restart_lsn IS NOT NULL FROM pg_replication_slots')
      or die "the slot was not begun\n";
    $primary->safe_psql('postgres', $create);
    $creator->query_safe('SELECT 1');
    $creator->quit;
    work($primary);
    $primary->wait_for_catchup($standby);
    my ($got, $expected) = map { $_->safe_psql('postgres', <<'SQL') } $standby, $primary;
SELECT md5(string_agg(data, '')) FROM pg_logical_slot_get_changes('slot', NULL, NULL)
WHERE data LIKE 'table%';
SELECT pg_drop_replication_slot('slot');
SQL
    die "the primary has no changes\n" if $expected !~ /\w/;
    is($got, $expected, 'a slot on the standby gives the changes that the primary does');
}

SKIP: {
    skip 'incremental backups need PostgreSQL 17', 1 if $version < 170_000;
    my $backups = $primary->backup_dir;
    $primary->backup('increment', backup_options => [ '-i', "$backups/base/backup_manifest" ]);
    system_or_bail('pg_combinebackup', '-N', '-o', map { "$backups/$_" } qw(whole base increment));
    my $restored = PostgreSQL::Test::Cluster->new('restored');
    $restored->init_from_backup($primary, 'whole');
    $restored->start;
    is(contents($restored), contents($primary), 'an incremental backup');
    $restored->stop;
}

# Replay has given the standby's tables a free-space fork, which their new primary must put up with.
$primary->wait_for_catchup($standby);

# Without this restartpoint, the rewound server could meet a change that has no earlier page image,
# in a file that is dropped later. Replay passes over that, but wal_consistency_checking does not.
$standby->safe_psql('postgres', 'CHECKPOINT');
$standby->promote;
work($_) for $primary, $standby;
$standby->safe_psql('postgres', <<'SQL');
DELETE FROM keyed;
CALL append_delta.optimize('keyed');
VACUUM;
VACUUM keyed;
SELECT append_delta.clone('whole', 'copied');
CHECKPOINT;
SQL
$primary->stop;
command_ok([ 'pg_rewind', '-N', '-D', $primary->data_dir, '--source-server', $standby->connstr('postgres') ],
    'pg_rewind');
$primary->append_conf('postgresql.conf', 'port = ' . $primary->port);
$primary->enable_streaming($standby);
$primary->start;
work($standby);
$standby->wait_for_catchup($primary);
is(contents($primary), contents($standby), 'the rewound server follows the new primary');

$primary->stop;
command_ok([ 'pg_checksums', '--check', '-D', $primary->data_dir ], 'its checksums are right');

done_testing();
