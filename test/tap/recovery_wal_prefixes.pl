# A server that has replayed only part of a table's first insert, in a file that has grown already.
use strict;
use warnings;

use AppendDelta::Test;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = new_quiet_node(
    'primary',
    init                  => { allows_streaming => 1 },
    wal_keep_size         => '1GB',
    bgwriter_lru_maxpages => 0);

sub sql {
    my ($node, $statements) = @_;
    return $node->safe_psql('postgres', $statements);
}

my ($file, $space, $database) = split /\|/, sql($primary, <<'SQL');
CREATE TABLE t (a int) USING append_delta;
SELECT pg_relation_filenode('t'), dattablespace, oid FROM pg_database WHERE datname = 'postgres';
SQL
$primary->backup('empty');

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'empty', has_streaming => 1);
$standby->start;

my ($start, $end) = split /\n/, sql($primary, <<'SQL');
CREATE TABLE reached ();
SELECT pg_current_wal_insert_lsn();
INSERT INTO t VALUES (1);
SELECT pg_current_wal_flush_lsn();
SQL
$primary->wait_for_catchup($standby);

# Where each block is first written.
my ($records) = run_command([
    'pg_waldump', '--path', $primary->data_dir . '/pg_wal',
    '--start', $start, '--end', $end, '--relation', "$space/$database/$file" ]);
my %written = reverse $records =~ /lsn: (\S+), prev .* blk (\d+) FPW/g;

# Crashes the standby, which has written none of its buffers, and replays up to that record.
sub replay_until_block {
    my ($block) = @_;
    $standby->stop('immediate');
    $standby->append_conf('postgresql.conf', <<"CONF");
recovery_target_lsn = '$written{$block}'
recovery_target_inclusive = off
CONF
    $standby->start;
    $standby->poll_query_until('postgres', q{SELECT pg_get_wal_replay_pause_state() = 'paused'})
      or BAIL_OUT('recovery did not pause');
    return;
}

my $state = q{SELECT problem FROM append_delta.verify('t'); SELECT count(*) FROM t};
my $pages = q{SELECT pg_relation_size('t') / 8192};

replay_until_block(0);
cmp_ok(sql($standby, $pages), '>', 2, 'the file keeps its size');
is(sql($standby, $state), '0', 'and without its metapage, is an empty table');

replay_until_block(1);
is(sql($standby, $state), '0', 'as it is without its space map');

replay_until_block(2);
$standby->promote;
is(sql($standby, $state), '0', 'and with a page that the directory has yet to list');
is(sql($standby, "VACUUM t; $pages"), '1', 'which VACUUM frees');
is(sql($standby, "INSERT INTO t VALUES (2); VACUUM t; $state"), '1', 'unlike one that it does list');

done_testing();
