# Crashes at chosen moments: in open transactions, after skipped WAL, with unlogged tables.
use strict;
use warnings;

use AppendDelta::Test;
use List::Util qw(pairs uniq);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_quiet_node('windows', wal_level => 'minimal', wal_writer_delay => '10s');

sub sql {
    my ($statements) = @_;
    return $node->safe_psql('postgres', $statements);
}

# Crashes while a session is in the middle of these statements, all of whose WAL is on disk.
sub crash_during {
    my ($statements) = @_;
    my $session = $node->background_psql('postgres');
    my $output  = $session->query_safe($statements);
    sql('SELECT pg_switch_wal()');
    $node->stop('immediate');
    $session->quit;
    $node->start;
    return $output;
}

my $rows = 'SELECT i AS id, md5(i::text) AS v FROM generate_series(1, 8000) i';
my $size = q{SELECT pg_relation_size('t')};

my $before = sql(<<"SQL");
CREATE TABLE t USING append_delta WITH (cluster_by = v, segment_rows = 2048) AS $rows;
$size;
SQL
cmp_ok(crash_during("BEGIN; INSERT INTO t $rows; $size"), '>', 1.5 * $before, 'a load takes space');
is(sql("VACUUM t; $size"), $before, 'which VACUUM gives back after a crash');

sql('CREATE INDEX t_id ON t (id)');
crash_during(q{BEGIN; CALL append_delta.optimize('t')});
same_rows($node, 'TABLE t', $rows, 'a swap that did not commit changes nothing');
is(sql("VACUUM t; $size"), $before, 'and leaves no page behind');

my $failed_swap = q{BEGIN; CALL append_delta.optimize('t'); ROLLBACK;};
my $settled     = sql($failed_swap x 3 . $size);
is(sql($failed_swap x 6 . $size), $settled, 'nor does one that fails again and again');
is(sql(<<'SQL'), '8000', 'and it can be done after all');
CALL append_delta.optimize('t');
SELECT rows_rewritten FROM append_delta.clustering_info('t');
SQL

# With a volatile default, COPY leaves its rows waiting in memory for a later command.
sql('CREATE TABLE waiting (a int, b float8 DEFAULT random()) USING append_delta');
my $copy = q{COPY waiting (a) FROM PROGRAM 'echo 1'};
for my $statements ("$copy; SAVEPOINT s", "SAVEPOINT s; $copy; RELEASE s") {
    crash_during("INSERT INTO waiting VALUES (0);\nBEGIN; $statements; TABLE waiting");
    is(sql('SELECT FROM txid_current();' x 5 . 'SELECT count(*) FROM waiting WHERE a = 1'),
        '0', 'later transactions do not inherit the rows of one that crashed');
}

is(sql(<<'SQL') =~ s/\s+/ /gr, '0 0 t', 'an index keeps a row until its deletion is on disk');
SET synchronous_commit = off;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET append_delta.enable_scan = off;
DELETE FROM t WHERE id = 7 RETURNING pg_current_wal_insert_lsn() AS deleted \gset
BEGIN;
SELECT count(*) FROM t WHERE id = 7;
SELECT pg_stat_get_xact_tuples_returned('t_id'::regclass) AS returned \gset
SELECT count(*) FROM t WHERE id = 7;
SELECT pg_stat_get_xact_tuples_returned('t_id'::regclass) > :returned
    OR pg_current_wal_flush_lsn() > :'deleted';
SQL

# Under wal_level = minimal a new file is synced at commit or, if it is small, logged then.
for my $threshold ('0', '1GB') {
    my @tables = qw(loaded truncated rewritten source twin made_logged);
    crash_during(<<"SQL");
SET wal_skip_threshold = '$threshold';
SET default_table_access_method = append_delta;
CREATE TABLE truncated (id int, v text);
CREATE TABLE rewritten AS $rows;
CREATE TABLE source AS $rows;
CREATE UNLOGGED TABLE made_logged AS $rows;
BEGIN;
CREATE TABLE loaded AS $rows;
TRUNCATE truncated;
INSERT INTO truncated $rows;
ALTER TABLE rewritten ALTER id TYPE bigint;
ALTER TABLE made_logged SET LOGGED;
SELECT append_delta.clone('source', 'twin');
@{[ map { "UPDATE $_ SET v = v WHERE id % 100 = 0;" } @tables ]}
COMMIT;
SQL
    for my $table (@tables) {
        is(sql(<<"SQL"), q{}, "$table survives with wal_skip_threshold = $threshold");
(TABLE $table EXCEPT ALL $rows) UNION ALL ($rows EXCEPT ALL TABLE $table) LIMIT 1;
SELECT problem FROM append_delta.verify('$table');
DROP TABLE $table;
SQL
    }
}

# Only an image in the WAL mends a torn write, and a synced file has none until its first change.
my ($start, $end, $file) = split /\|/, sql(<<"SQL");
SET wal_skip_threshold = 0;
CREATE TABLE source USING append_delta AS $rows;
INSERT INTO source VALUES (0, 'tail');
SELECT append_delta.clone('source', 'twin') \\gset
SELECT pg_current_wal_insert_lsn() AS start \\gset
UPDATE source SET v = v WHERE id < 2;
SELECT :'start', pg_current_wal_flush_lsn(), pg_relation_filenode('source');
SQL
my ($records) = run_command(
    [ 'pg_waldump', '--path', $node->data_dir . '/pg_wal', '--start', $start, '--end', $end ]);
my %first = reverse map { reverse @{$_} } pairs $records =~ m{/$file blk (\d+)( FPW|)}g;
is_deeply([ uniq values %first ], [' FPW'], 'pages that a clone copied are first logged whole');

sql(<<"SQL");
CREATE UNLOGGED TABLE scratch USING append_delta AS $rows;
CREATE INDEX ON scratch (id);
INSERT INTO scratch VALUES (0, 'tail');
SQL
$node->restart;
is(sql('SELECT count(*) FROM scratch'), 8001, 'an unlogged table outlasts a clean restart');
crash_during(q{BEGIN; DELETE FROM t WHERE id = 1; PREPARE TRANSACTION 'held'});
is(sql(<<'SQL'), '1|new', 'and is empty and usable after a crash');
INSERT INTO scratch VALUES (1, 'new');
SELECT problem FROM append_delta.verify('scratch');
TABLE scratch;
SQL

is(sql(<<'SQL') =~ s/\s+/ /gr, '1 0 0', 'a prepared delete outlasts a crash, and follows its row');
INSERT INTO t SELECT -i, md5(i::text) FROM generate_series(1, 5000) i;
CALL append_delta.optimize('t');
SELECT count(*) FROM t WHERE id = 1;
SELECT count(*) FROM (SELECT FROM t WHERE id = 1 FOR UPDATE SKIP LOCKED) s;
COMMIT PREPARED 'held';
SELECT count(*) FROM t WHERE id = 1;
SQL

done_testing();
