# The leader sets a query up when a client binds it, and its workers when the client executes it.
# Settings that change in between must not change the answer.
use strict;
use warnings;

use AppendDelta::Test;
use IO::Socket::UNIX;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_quiet_node(
    'main',
    max_parallel_workers_per_gather => 2,
    parallel_setup_cost             => 0,
    parallel_tuple_cost             => 0,
    min_parallel_table_scan_size    => 0);

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE t USING append_delta WITH (segment_rows = 8192)
AS SELECT i, i % 50000 AS k FROM generate_series(1, 600000) i;
CREATE TABLE latest USING append_delta
WITH (cluster_by = 'k', merge_mode = 'replacing', version_column = 'i', segment_rows = 8192) AS TABLE t;
ANALYZE t, latest;
SQL

# No client program sends a statement between another's Bind and Execute.
my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port) or die "connect: $!";

sub post {
    my ($type, $body) = @_;
    print {$socket} $type, pack('N', 4 + length $body), $body;
    return;
}

# The first column of each row that comes before the server is ready again.
sub replies {
    my @values;
    while (read $socket, my $header, 5) {
        my ($type, $length) = unpack 'a N', $header;
        read $socket, my $body, $length - 4;
        die $body if $type eq 'E';
        push @values, substr $body, 6 if $type eq 'D';
        return join ' ', @values if $type eq 'Z';
    }
    die 'the server has closed the connection';
}

sub run {
    my ($statements) = @_;
    post('Q', "$statements\0");
    return replies();
}

sub answer {
    my ($query, $setting, $at_bind, $at_execute) = @_;
    run("BEGIN; SET LOCAL $setting = '$at_bind'");
    post('P', pack 'Z* Z* n', q{}, $query, 0);
    post('B', pack 'Z* Z* n3', 'bound', q{}, 0, 0, 0);
    post('S', q{});
    replies();
    run("SET LOCAL $setting = '$at_execute'");
    post('E', pack 'Z* N', 'bound', 0);
    post('S', q{});
    my $rows = replies();
    run('COMMIT');
    return $rows;
}

my $user = $node->safe_psql('postgres', 'SELECT current_user');
post(q{}, pack 'N (Z*)*', 3 << 16, user => $user, database => 'postgres', q{});
replies();

my $groups = 'SELECT count(*) FROM (SELECT k FROM t GROUP BY k) q';
like(run("EXPLAIN $groups"), qr/Gather.*AppendDeltaAgg.*AppendDeltaAgg/, 'processes share the groups');
is(answer($groups, 'work_mem', @$_), 50000, "each comes once if work_mem goes from $_->[0] to $_->[1]")
  for [ '4MB', '1MB' ], [ '1MB', '4MB' ];

my $even = 'SELECT count(*) FROM latest WHERE i % 2 = 0';
like(run("SET append_delta.final = $_; EXPLAIN ANALYZE $even"), qr/Workers Launched: [1-9]/,
    "workers read a merge mode with final $_")
  for qw(off on);
is(answer($even, 'append_delta.final', 'on', 'off'), 25000,  'a query that was bound with it on resolves all rows');
is(answer($even, 'append_delta.final', 'off', 'on'), 300000, 'and one that was bound with it off, none');

my $pairs = 'SELECT count(*) FROM t a JOIN t b USING (i) WHERE a.k < 5000 AND b.k < 25000';
run("SET work_mem = '64kB'");
like(run("EXPLAIN ANALYZE $pairs"), qr/Gather.*AppendDeltaJoin.*Disk Usage/, 'they share a join that spills');
is(answer($pairs, 'append_delta.enable_pruning', @$_), 60000, "it loses no row if pruning goes from $_->[0] to $_->[1]")
  for [qw(off on)], [qw(on off)];

close $socket;
done_testing();
