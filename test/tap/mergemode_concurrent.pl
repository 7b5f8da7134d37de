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

# Inside a transaction, maintenance folds beside the resets that its own expiry has just written.
# Each change cancels and restates, so a key shows its last state whenever its history expires.
sql(<<'SQL');
CREATE TABLE states (k int, sign int, at date, n int) USING append_delta
WITH (cluster_by = k, merge_mode = collapsing, sign_column = sign, segment_rows = 1024,
      expire_column = at, expire_after = '1 day', auto_maintenance = off);
CREATE TABLE latest AS SELECT i AS k, date '3000-01-01' AS at, 0 AS n FROM generate_series(1, 1500) i;
INSERT INTO states SELECT k, 1, at, n FROM latest;
SQL

my $restate = <<'SQL';
\set k 1 + 100 * random(0, 14)
\set year 2000 + 1000 * random(0, 1)
BEGIN;
UPDATE latest SET at = make_date(:year, 1, 1), n = n + 1 WHERE k = :k RETURNING n \gset
INSERT INTO states VALUES (:k, -1, NULL, NULL), (:k, 1, make_date(:year, 1, 1), :n);
\sleep 1 ms
SQL
my $agrees = <<'SQL';
SELECT 1 / (count(*) = 0)::int
FROM (SELECT k, n FROM states WHERE at > now()) s
FULL JOIN (SELECT k, n FROM latest WHERE at > now()) l USING (k, n)
WHERE s.k IS NULL OR l.k IS NULL;
SQL
my %keep = map { $_ => "CALL append_delta.$_('states');\n$agrees" } qw(maintain optimize);
$node->pgbench(
    "--no-vacuum --client=5 --random-seed=$seed --transactions=" . rounds(150),
    0, [], [qr/\A[^\n]*random seed[^\n]*\n\z/],
    'expiry and folds in one transaction, under writers',
    {
        'restate@20'        => "${restate}COMMIT;",
        'restate_in_vain@2' => "${restate}ROLLBACK;",
        'compare@4'         => $agrees,
        'maintain@2'        => "BEGIN;\n$keep{maintain}$keep{maintain}COMMIT;",
        'both@1'            => "BEGIN;\n$keep{maintain}$keep{optimize}COMMIT;",
        'undone@1'          => "BEGIN;\n$keep{maintain}ROLLBACK;",
    });
is(sql(<<'SQL'), 't', 'both happened');
SELECT bool_or(task = 'expire' AND rows > 0) AND bool_or(task = 'recluster')
FROM append_delta.history WHERE relation = 'states'::regclass
SQL
sql(q{CALL append_delta.maintain('states')});
same_rows($node, 'SELECT k, at, n FROM states', 'SELECT * FROM latest WHERE at > now()',
    'and left the last state of each key that has not expired');

# A prepared transaction keeps its place in the order, and its lock, through a crash and a fold.
sql(<<'SQL');
CREATE TABLE feed (k int, note text) USING append_delta WITH (cluster_by = k, merge_mode = replacing);
INSERT INTO feed VALUES (1, 'first'), (2, 'first');
BEGIN;
INSERT INTO feed VALUES (1, 'prepared');
UPDATE feed SET note = 'updated' WHERE k = 2;
PREPARE TRANSACTION 'early';
CALL append_delta.maintain('feed');
INSERT INTO feed VALUES (1, 'later'), (2, 'later');
SQL
$node->backup('base');
$node->stop('immediate');
$node->start;
sql(q{CALL append_delta.optimize('feed')});
is(sql('SELECT * FROM feed WHERE k = 2 FOR UPDATE SKIP LOCKED'), q{}, 'the key is still locked');
sql(q{COMMIT PREPARED 'early'});
is(sql('SELECT * FROM feed ORDER BY k'), "1|later\n2|later", 'the later inserts win');
sql('DELETE FROM feed WHERE k = 1');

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
is( sql(q{SELECT count(*) FROM unnest('{counters,signed,states,feed}'::regclass[]) t, append_delta.verify(t)}),
    '0', 'all are sound');

done_testing();
