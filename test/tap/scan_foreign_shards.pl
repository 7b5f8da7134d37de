# The recipe of docs/scaling.md: a table partitioned over two other servers by postgres_fdw.
use strict;
use warnings;

use AppendDelta::Test;
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Utils;
use Test::More;

my $columns = 'ts timestamptz, day date, tenant_id int, user_id bigint, bytes bigint';
my $front   = new_node('front', enable_partitionwise_aggregate => 'on');
my @shards  = map {
    new_node(
        "shard$_",
        session_preload_libraries       => 'auto_explain',
        'auto_explain.log_min_duration' => 0,
        'auto_explain.log_analyze'      => 'on',
        'auto_explain.log_timing'       => 'off',
        parallel_setup_cost             => 0,
        parallel_tuple_cost             => 0,
        min_parallel_table_scan_size    => 0,
        'append_delta.max_workers'      => 0)
} 0, 1;

$front->safe_psql('postgres', <<"SQL");
CREATE EXTENSION postgres_fdw;
CREATE TABLE events ($columns) PARTITION BY HASH (tenant_id);
CREATE TABLE heap AS
SELECT timestamptz '2026-01-01' + i * interval '30 s' AS ts, date '2026-01-01' + i / 2880 AS day,
       i % 40 AS tenant_id, i::int8 % 997 AS user_id, nullif(i % 1000, 0)::int8 AS bytes
FROM generate_series(0, 28799) i;
SQL
for my $n (0, 1) {
    my ($host, $port) = ($shards[$n]->host, $shards[$n]->port);
    $shards[$n]->safe_psql('postgres', <<"SQL");
CREATE SCHEMA shard;
CREATE TABLE shard.events ($columns) USING append_delta
WITH (cluster_by = 'tenant_id, ts', segment_rows = 1024);
CREATE VIEW shard.daily AS
SELECT day, count(*) AS events, count(bytes) AS sized, sum(bytes) AS bytes, max(ts) AS latest
FROM shard.events GROUP BY day;
CREATE VIEW shard.users AS SELECT DISTINCT user_id FROM shard.events;
CREATE FUNCTION shard.in_parallel() RETURNS SETOF shard.daily LANGUAGE plpgsql STABLE
SET auto_explain.log_nested_statements = on
AS 'BEGIN RETURN QUERY SELECT * FROM shard.daily; END';
CREATE VIEW shard.daily_parallel AS SELECT * FROM shard.in_parallel();
SQL
    $front->safe_psql('postgres', <<"SQL");
CREATE SERVER shard$n FOREIGN DATA WRAPPER postgres_fdw
OPTIONS (host '$host', port '$port', dbname 'postgres', async_capable 'on', fetch_size '10000',
         batch_size '1000', options '-c cursor_tuple_fraction=1');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard$n;
CREATE FOREIGN TABLE events_$n PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER $n)
SERVER shard$n OPTIONS (schema_name 'shard', table_name 'events');
CREATE SCHEMA shard$n;
IMPORT FOREIGN SCHEMA shard EXCEPT (events) FROM SERVER shard$n INTO shard$n;
SQL
}
$front->safe_psql('postgres', "CREATE VIEW $_ AS TABLE shard0.$_ UNION ALL TABLE shard1.$_")
  for qw(daily users daily_parallel);
$front->safe_psql('postgres', 'INSERT INTO events TABLE heap');
$_->safe_psql('postgres', q{CALL append_delta.optimize('shard.events'); ANALYZE shard.events})
  for @shards;
$front->safe_psql('postgres', 'ANALYZE events');

sub foreign_scans {
    my ($plan) = @_;
    return $plan if $plan->{'Node Type'} eq 'Foreign Scan';
    return map { foreign_scans($_) } @{ $plan->{Plans} // [] };
}

# Checks a query's answer, and returns the rows that crossed the wire, the number of asynchronous
# scans, and the plans that the shards ran.
sub scatter {
    my ($query, $on_heap) = @_;
    same_rows($front, $query, $on_heap // $query =~ s/FROM events/FROM heap/r, $query);

    my @ends  = map { -s $_->logfile } @shards;
    my $json  = $front->safe_psql('postgres', "EXPLAIN (ANALYZE, FORMAT JSON) $query");
    my @scans = foreign_scans(decode_json($json)->[0]{Plan});
    my %run   = (rows => 0, async => scalar grep { $_->{'Async Capable'} } @scans);
    $run{rows} += $_->{'Actual Rows'} * $_->{'Actual Loops'} for @scans;
    $run{plans} = join q{}, map { slurp_file($shards[$_]->logfile, $ends[$_]) } 0, 1;
    return \%run;
}

sub only_groups_cross {
    my ($groups, @queries) = @_;
    my $run = scatter(@queries);
    is($run->{rows},  $groups, "$groups rows cross the wire");
    is($run->{async}, 2,       'both shards are asked at once');
    is(scalar(() = $run->{plans} =~ /AppendDeltaAgg/g), 2, 'both aggregate in our node')
      or diag $run->{plans};
    return $run;
}

my $run = scatter('SELECT * FROM events WHERE tenant_id = 7 AND bytes < 100');
is($run->{rows},
    $front->safe_psql('postgres', 'SELECT count(*) FROM heap WHERE tenant_id = 7 AND bytes < 100'),
    'a filter runs on the shard');
is(scalar(() = $run->{plans} =~ /AppendDeltaScan/g), 1, 'in our node, on one shard');
like($run->{plans}, qr/Segments Pruned: 1\d/, 'which prunes');

only_groups_cross(40, 'SELECT tenant_id, count(*), avg(bytes) FROM events GROUP BY 1');
only_groups_cross(80, q{SELECT tenant_id, day, count(DISTINCT user_id) FROM events
                        WHERE ts >= '2026-01-09' GROUP BY 1, 2});
only_groups_cross(1, 'SELECT tenant_id FROM events GROUP BY 1 HAVING count(bytes) < count(*)');
only_groups_cross(40, 'SELECT tenant_id, sum(bytes) FROM events GROUP BY 1 ORDER BY 2, 1 LIMIT 3');

my $by_day   = 'SELECT day, sum(events), sum(bytes) / sum(sized), max(latest) FROM';
my $expected = 'SELECT day, count(*), avg(bytes), max(ts) FROM heap';
only_groups_cross(20, "$by_day daily GROUP BY 1", "$expected GROUP BY 1");
only_groups_cross(4, map { "$_ WHERE day > '2026-01-08' GROUP BY 1" } "$by_day daily", $expected);
$run = only_groups_cross(
    $front->safe_psql('postgres', 'SELECT count(DISTINCT (tableoid, user_id)) FROM events'),
    'SELECT count(*) FROM (SELECT DISTINCT user_id FROM users) u',
    'SELECT count(DISTINCT user_id) FROM heap');
unlike($run->{plans}, qr/Workers Planned/, 'a cursor gets no parallel workers');
$run = only_groups_cross(20, "$by_day daily_parallel GROUP BY 1", "$expected GROUP BY 1");
like($run->{plans}, qr/Workers Launched: [1-9]/, 'a function behind the view does');

# The limits that the manual states.
is(scatter($_)->{rows}, 28_800, 'every row crosses the wire')
  for 'SELECT day, count(*) FROM events GROUP BY 1',
  q{SELECT tenant_id, date_trunc('day', ts), count(*) FROM events GROUP BY 1, 2};

$front->safe_psql('postgres',
    "UPDATE $_ SET bytes = 0 WHERE user_id = 5; DELETE FROM $_ WHERE user_id = 6")
  for qw(events heap);

# These are not shipped whole, so the front names each row by its ctid.
$front->safe_psql('postgres', <<"SQL") for qw(events heap);
UPDATE $_ SET bytes = 1 WHERE user_id = 7 AND random() < 2;
DELETE FROM $_ WHERE user_id = 8 AND random() < 2;
SQL
same_rows($front, 'TABLE events', 'TABLE heap', 'updates and deletes reach the shards');

# A local partition beside the foreign ones.
$front->safe_psql('postgres', <<"SQL");
CREATE TABLE mixed ($columns) PARTITION BY HASH (tenant_id);
ALTER TABLE events DETACH PARTITION events_0;
ALTER TABLE mixed ATTACH PARTITION events_0 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE here PARTITION OF mixed FOR VALUES WITH (MODULUS 2, REMAINDER 1) USING append_delta;
INSERT INTO mixed TABLE events;
ANALYZE mixed;
SQL
is( scatter(map { "SELECT tenant_id, sum(bytes) FROM $_ GROUP BY 1" } qw(mixed heap))->{rows},
    $front->safe_psql('postgres', 'SELECT count(DISTINCT tenant_id) FROM events_0'),
    'a local partition does not keep the others from aggregating');
scatter(map { "SELECT day, sum(bytes) FROM $_ GROUP BY 1" } qw(mixed heap));

done_testing();
