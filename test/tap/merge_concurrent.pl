# Merge modes under concurrent writers and maintenance, and across a crash, a standby and a dump.
use strict;
use warnings;

use AppendDelta::Test;
use Test::More;

my $node = new_node('primary', 'append_delta.naptime' => '100ms', init => { allows_streaming => 1 });
my $seed = seed();

sub sql {
    my ($statement) = @_;
    return $node->safe_psql('postgres', $statement);
}

# Every way to add 1 to a counter also logs it in heap. The blind inserts change no counter.
sql(<<'SQL');
CREATE TABLE counters (k int, version int, n int) USING append_delta
WITH (cluster_by = k, merge_mode = replacing, version_column = version, segment_rows = 1024);
CREATE TABLE signed (k int, version int, sign int, n int) USING append_delta
WITH (cluster_by = k, merge_mode = versioned_collapsing, version_column = version,
      sign_column = sign, segment_rows = 1024);
CREATE TABLE added (k int);
INSERT INTO counters SELECT i, 1, 0 FROM generate_series(1, 3000) i;
INSERT INTO signed SELECT i, 1, 1, 0 FROM generate_series(1, 3000) i;
SQL

my $pick = "\\set k 1 + 500 * random(0, 5)\n";
my $rest = "UPDATE signed SET n = n + 1 WHERE k = :k;\nINSERT INTO added VALUES (:k);\nCOMMIT;";
$node->pgbench(
    "--no-vacuum --client=5 --random-seed=$seed --transactions=" . rounds(150),
    0, [], [qr/\A[^\n]*random seed[^\n]*\n\z/],
    'writers, readers and maintenance',
    {
        'update@6' => "${pick}BEGIN;\nUPDATE counters SET n = n + 1 WHERE k = :k;\n$rest",
        'lock_and_insert@6' => <<"SQL",
${pick}BEGIN;
SELECT version, n FROM counters WHERE k = :k FOR UPDATE \\gset
INSERT INTO counters VALUES (:k, :version + 1, :n + 1);
$rest
SQL
        'rolled_back@1' => "${pick}BEGIN;\nDELETE FROM counters WHERE k = :k;\nROLLBACK;",
        'blind@3'       => <<"SQL",
${pick}INSERT INTO signed VALUES (:k, 2, -1, NULL), (:k, 2, 1, -1);
INSERT INTO counters VALUES (-:k, 0, 0);
SQL
        'read@3' => <<'SQL',
SELECT 1 / (c.n = a.n AND s.n = a.n AND c.keys = 3000 AND s.keys = 3000)::int
FROM (SELECT sum(n) AS n, count(*) AS keys FROM counters WHERE k > 0) c,
     (SELECT sum(n) AS n, count(*) AS keys FROM signed) s, (SELECT count(*) AS n FROM added) a;
SQL
        'optimize@1' => "CALL append_delta.optimize('counters');\nCALL append_delta.maintain('signed');",
    });
my $counts = 'SELECT k, count(*) FROM added GROUP BY k';
same_rows($node, "SELECT k, n FROM $_ WHERE n <> 0", $counts, "$_ lost no update")
  for qw(counters signed);

# A prepared transaction keeps its place in the order, and its lock, through a crash and a fold.
sql(<<'SQL');
CREATE TABLE feed (k int, note text) USING append_delta WITH (cluster_by = k, merge_mode = replacing);
INSERT INTO feed VALUES (1, 'first'), (2, 'first');
BEGIN;
INSERT INTO feed VALUES (1, 'prepared');
UPDATE feed SET note = 'updated' WHERE k = 2;
PREPARE TRANSACTION 'early';
CALL append_delta.maintain('feed');
DELETE FROM feed WHERE k = 1;
INSERT INTO feed VALUES (2, 'later');
SQL
$node->backup('base');
$node->stop('immediate');
$node->start;
sql(q{CALL append_delta.optimize('feed')});
is(sql('SELECT * FROM feed FOR UPDATE SKIP LOCKED'), q{}, 'the key is still locked');
sql(q{COMMIT PREPARED 'early'});
is(sql('TABLE feed'), '2|later', 'the later delete and insert win');

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
$node->wait_for_catchup($standby);
is($standby->safe_psql('postgres', 'TABLE feed'), '2|later', 'a standby resolves alike');
$standby->stop;

# The worker ends up with one row a key.
sql(q{INSERT INTO feed VALUES (3, 'last')});
ok( $node->poll_query_until(
        'postgres',
        q{SELECT live_rows + deleted_rows = 2 FROM append_delta.clustering_info('feed')}),
    'the worker folds');

sql(q{CREATE DATABASE restored; INSERT INTO feed VALUES (3, 'dumped')});
my $dump = $node->basedir . '/dump.sql';
$node->command_ok([ 'pg_dump', '-f', $dump, 'postgres' ], 'dump');
$node->command_ok([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', $dump, 'restored' ], 'restore');
is( $node->safe_psql('restored', 'SET append_delta.final = off; SELECT * FROM feed ORDER BY k'),
    "2|later\n3|dumped", 'a dump has the resolved rows');
is( sql(q{SELECT count(*) FROM unnest('{counters,signed,feed}'::regclass[]) t, append_delta.verify(t)}),
    '0', 'all are sound');

done_testing();
