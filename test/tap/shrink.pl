# Files shrink under readers, on a standby, and with a crash at any step of a relocation.
use strict;
use warnings;

use AppendDelta::Test;
use List::Util qw(shuffle);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

seed();
my $primary = new_quiet_node(
    'primary',
    init                        => { allows_streaming => 1, has_archiving => 1 },
    wal_keep_size               => '1GB',
    max_standby_streaming_delay => 0,
    'append_delta.naptime'      => '50ms');

sub sql {
    my ($statements, $node) = @_;
    return ($node // $primary)->safe_psql('postgres', $statements);
}

sql(<<'SQL');
CREATE FUNCTION digest(t regclass, OUT md5 text) LANGUAGE plpgsql AS
$$ BEGIN EXECUTE format('SELECT md5(string_agg(id || note, '''' ORDER BY id)) FROM %s', t) INTO md5; END $$;
CREATE FUNCTION is_tight(t regclass) RETURNS boolean LANGUAGE sql
RETURN (SELECT file_bytes <= 1.2 * own_bytes FROM append_delta.tables WHERE relation = t);
CREATE TABLE twin AS SELECT i AS id, 'é' || md5(i::text) AS note FROM generate_series(1, 30000) i;
SQL
my $expected = sql(q{SELECT digest('twin')});

# Makes a table whose data lies behind as much free space.
sub make_hollow {
    my ($table, $segment_rows) = @_;
    sql(<<"SQL");
CREATE TABLE $table (id int PRIMARY KEY, note text) USING append_delta
WITH (cluster_by = note, segment_rows = $segment_rows, vacuum_truncate = off);
INSERT INTO $table TABLE twin;
CALL append_delta.optimize('$table');
ALTER TABLE $table RESET (vacuum_truncate);
SQL
    return;
}

sub is_sound {
    my ($table, $tight, $name, $node) = @_;
    my $state = "SELECT problem FROM append_delta.verify('$table');"
      . "SELECT digest('$table'), is_tight('$table')";
    return is(sql($state, $node), "$expected|$tight", $name);
}

for my $segment_rows (1024, 131072) {
    my $table = "rows_$segment_rows";
    my $tids  = "SELECT md5(string_agg(ctid::text, '' ORDER BY id)) FROM $table";
    make_hollow($table, $segment_rows);
    is_sound($table, 'f', "$table: vacuum_truncate = off keeps the space");
    my $before = sql($tids);
    sql("CALL append_delta.optimize('$table')");
    is_sound($table, 't', "$table: optimize gives it back");
    is(sql($tids), $before, "$table: and changes no ctid");
}

sql(<<'SQL');
CREATE TABLE across (id int, note text) USING append_delta;
BEGIN; INSERT INTO across SELECT * FROM twin LIMIT 15000; PREPARE TRANSACTION 'gap';
INSERT INTO across TABLE twin;
ROLLBACK PREPARED 'gap';
CALL append_delta.optimize('across');
SQL
is_sound('across', 't', 'a segment that is larger than the gap before it comes down');

# With the gap still in use, marks, a dedup log and directory pages go to the end of the file.
sql(<<'SQL');
CREATE TABLE marked (id int, note text) USING append_delta WITH (segment_rows = 1024);
INSERT INTO marked SELECT i, md5(i::text) FROM generate_series(-300, -1) i UNION ALL TABLE twin;
BEGIN; INSERT INTO marked SELECT twin.* FROM twin, generate_series(1, 3); PREPARE TRANSACTION 'gap';
BEGIN; SET LOCAL append_delta.insert_token = 'once'; DELETE FROM marked WHERE id < -200; COMMIT;
ROLLBACK PREPARED 'gap';
ALTER TABLE marked SET (vacuum_truncate = off);
VACUUM marked;
ALTER TABLE marked RESET (vacuum_truncate);
SQL
my $marked = sql(q{SELECT digest('marked')});

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

sub open_cursor {
    my ($node, $table) = @_;
    my $session = $node->background_psql('postgres', on_error_stop => 0);
    $session->query_safe("BEGIN; DECLARE c CURSOR FOR SELECT id, note FROM $table; MOVE 1 IN c");
    return $session;
}

make_hollow('read', 1024);
my $rest   = sql('SELECT id, note FROM read OFFSET 1');
my $reader = open_cursor($primary, 'read');
sql(q{CALL append_delta.optimize('read')});
is(sql(q{SELECT count(*) FROM append_delta.history WHERE task = 'relocate' AND relation::text = 'read'}),
    1, 'segments are relocated under a cursor');
sql('BEGIN; INSERT INTO read SELECT -id, note FROM twin; ROLLBACK');
ok($reader->query_safe('FETCH ALL c') eq $rest, 'which reads on from their old copies');
$reader->quit;

make_hollow('waiting', 1024);
$reader = open_cursor($primary, 'twin');
sql(q{CALL append_delta.optimize('waiting')});
is_sound('waiting', 'f', 'old copies that wait for a snapshot stay where they are');
$reader->quit;
sql(q{CALL append_delta.optimize('waiting')});
is_sound('waiting', 't', 'but go when it has ended');

# The standby's reader holds no lock on the table, so only its snapshot can be in conflict.
make_hollow('conflict', 1024);
$primary->wait_for_catchup($standby);
$reader = open_cursor($standby, 'twin');
sql(q{CALL append_delta.optimize('conflict')});
$primary->wait_for_catchup($standby);
ok( $standby->poll_query_until('postgres', 'SELECT sum(confl_snapshot) > 0 FROM pg_stat_database_conflicts'),
    "a standby's older snapshot is cancelled before the old copies go");
is_sound('conflict', 't', 'and its file shrinks too', $standby);
$reader->{run}->kill_kill;
$standby->stop;

# Each record of a relocation and truncation that is no image of a page is a place to crash at.
make_hollow('crashed', 131072);
my ($file, $start, $end) = split /\n/, sql(<<'SQL');
SELECT dattablespace || '/' || oid || '/' || pg_relation_filenode('crashed') FROM pg_database
WHERE datname = current_database();
SELECT pg_current_wal_insert_lsn();
CALL append_delta.optimize('crashed');
CREATE TABLE reached ();
SELECT pg_current_wal_flush_lsn();
SQL
my ($records) = run_command([
    'pg_waldump', '--path', $primary->data_dir . '/pg_wal', '--rmgr', 'Generic',
    '--start', $start, '--end', $end, '--relation', $file ]);
my @records = $records =~ /lsn: (\S+), prev .* blk (\d+)/g;
my @places  = map { $records[ 2 * $_ ] } 0 .. $#records / 2;

# The copies change owners in the second and third changes to the space map.
my @in_map = grep { $records[ 2 * $_ + 1 ] == 1 } 0 .. $#places;
my @chosen = (@places[ $in_map[1] + 1, $in_map[2] ], shuffle @places);
my $last   = sql('SELECT pg_walfile_name(pg_switch_wal())');
$primary->poll_query_until('postgres', "SELECT last_archived_wal >= '$last' FROM pg_stat_archiver")
  or BAIL_OUT('the WAL was not archived');
for my $number (grep { $_ <= $#chosen } 0 .. rounds(1)) {
    my $node = PostgreSQL::Test::Cluster->new("crashed_$number");
    $node->init_from_backup($primary, 'base', has_restoring => 1, standby => 0);
    $node->append_conf('postgresql.conf', <<"CONF");
archive_mode = off
recovery_target_lsn = '$chosen[$number]'
recovery_target_inclusive = off
recovery_target_action = promote
CONF
    $node->start;
    $node->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()') or BAIL_OUT('no promotion');
    sql(q{CALL append_delta.optimize('crashed')}, $node);
    is_sound('crashed', 't', "no page is lost or kept after a crash at $chosen[$number]", $node);
    $node->stop('immediate');
}

sql('ALTER SYSTEM SET append_delta.max_workers = 1');
$primary->reload;
ok($primary->poll_query_until('postgres', q{SELECT is_tight('read')}),
    'the worker finishes what a reader kept optimize from');
is_sound('read', 't', 'with the rows intact');
ok($primary->poll_query_until('postgres', q{SELECT pg_relation_size('marked') < 1.5 * own_bytes
                                            FROM append_delta.tables WHERE relation::text = 'marked'}),
    'marks, a dedup log and the directory do not hold the end of the file');
is( sql(<<'SQL'), $marked, 'and still hide their rows and know their token');
SELECT problem FROM append_delta.verify('marked');
BEGIN; SET LOCAL append_delta.insert_token = 'once'; DELETE FROM marked; COMMIT;
SELECT digest('marked');
SQL

done_testing();
