# Logical replication from heap tables into append_delta tables, which are reclustered meanwhile.
use strict;
use warnings;

use AppendDelta::Test;
use PostgreSQL::Test::Utils;
use Test::More;

seed();
my $publisher = new_node(
    'publisher',
    init                      => { allows_streaming => 'logical' },
    logical_decoding_work_mem => '64kB');
my $subscriber = new_node(
    'subscriber',
    'append_delta.naptime'      => '100ms',
    'append_delta.cost_delay'   => 0,
    wal_retrieve_retry_interval => '100ms');

# "loose" has duplicate rows and NULLs. "latest" has a key only on the publisher.
my @tables  = qw(keyed loose latest parted);
my $columns = 'id int, k int, note text';
$publisher->safe_psql('postgres', <<"SQL");
CREATE TABLE keyed ($columns, PRIMARY KEY (id));
CREATE TABLE loose ($columns);
CREATE TABLE latest ($columns, PRIMARY KEY (id));
CREATE TABLE parted ($columns, PRIMARY KEY (id));
ALTER TABLE keyed ALTER note SET STORAGE EXTERNAL;
ALTER TABLE loose REPLICA IDENTITY FULL;
ALTER TABLE latest REPLICA IDENTITY FULL;
CREATE SEQUENCE ids;
CREATE PUBLICATION feed FOR ALL TABLES;
SQL
my $small = 'segment_rows = 1024, overlap_threshold = 1';
$subscriber->safe_psql('postgres', <<"SQL");
SET default_table_access_method = append_delta;
CREATE TABLE keyed ($columns, PRIMARY KEY (id), own int DEFAULT 7) WITH (cluster_by = k, $small);
CREATE TABLE loose ($columns) WITH (cluster_by = k, deduplicate_inserts, $small);
CREATE TABLE latest ($columns) WITH (cluster_by = id, merge_mode = replacing, $small);
CREATE TABLE parted ($columns, PRIMARY KEY (id)) PARTITION BY HASH (id)
WITH (cluster_by = k, $small);
CREATE TABLE part_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
SQL

sub on_each {
    my ($statements) = @_;
    return join q{}, map { "$statements;\n" =~ s/@/$_/gr } @tables;
}

sub insert {
    my ($rows) = @_;
    return "INSERT INTO @ SELECT id, abs(hashint8(id)) % 500, nullif(id % 7, 0)
            FROM (SELECT nextval('ids') id FROM generate_series(1, $rows)) ids";
}

sub arrives {
    my ($name) = @_;
    my $digest = on_each(q{SELECT '@', count(*), sum(hashtext((id, k, note)::text)) FROM @});
    $publisher->wait_for_catchup('copy');
    return is($subscriber->safe_psql('postgres', $digest),
        $publisher->safe_psql('postgres', $digest), $name);
}

sub publish {
    my ($statements) = @_;
    return $publisher->safe_psql('postgres', $statements);
}

publish(on_each(insert(3000)) . 'INSERT INTO loose SELECT * FROM loose WHERE k < 100');
my $connection = $publisher->connstr('postgres') =~ s/'/''/gr;
$subscriber->safe_psql('postgres', "CREATE SUBSCRIPTION copy CONNECTION '$connection'
    PUBLICATION feed WITH (streaming = on, two_phase = on)");
$subscriber->wait_for_subscription_sync($publisher, 'copy');
arrives('the initial copy');

publish(<<'SQL');
INSERT INTO keyed VALUES (-1, 1, repeat('long', 10000));
UPDATE keyed SET k = 2 WHERE id = -1;
SQL
arrives('an update that leaves out an unchanged long value');

publish('INSERT INTO loose VALUES (0, 0);' x 2);
arrives('equal transactions are not taken for repeated loads');

publish('BEGIN;' . on_each(insert(1200) . q{; UPDATE @ SET k = -k WHERE id > currval('ids') - 5})
      . 'SAVEPOINT s;' . on_each(insert(600)) . 'ROLLBACK TO s;'
      . on_each('DELETE FROM @ WHERE k = 3') . 'COMMIT');
arrives('a streamed transaction that changes its own rows');

# Prepared changes wait on the subscriber while their rows are moved.
my $optimize = on_each(q{CALL append_delta.optimize('@')});
for my $end (qw(ROLLBACK COMMIT)) {
    publish('BEGIN;' . on_each(insert(5) . '; UPDATE @ SET k = 600 WHERE k = 4')
          . q{PREPARE TRANSACTION 'p'});
    $publisher->wait_for_catchup('copy');
    $subscriber->safe_psql('postgres', $optimize);
    publish("$end PREPARED 'p'");
    arrives("$end PREPARED");
}

my $rewritten = q{SELECT sum(rows_rewritten) FROM append_delta.tables};
my $before    = $subscriber->safe_psql('postgres', $rewritten);
for my $round (1 .. rounds(6)) {
    my ($x, $y, $z) = map { int rand 500 } 1 .. 3;
    publish(on_each(<<"SQL") . "INSERT INTO loose SELECT * FROM loose WHERE k = $y LIMIT 3");
${\ insert(50)};
UPDATE @ SET k = $y, note = 'round $round' WHERE k = $x;
UPDATE @ SET id = nextval('ids') WHERE k = $y;
DELETE FROM @ WHERE k = $z
SQL
    $subscriber->safe_psql('postgres', $optimize);
}
arrives('inserts, updates and deletes during maintenance');
cmp_ok($subscriber->safe_psql('postgres', $rewritten), '>', $before, 'rows were moved meanwhile');
is( $subscriber->safe_psql('postgres', on_each(q{SELECT * FROM append_delta.verify('@')})
          . 'SELECT DISTINCT own FROM keyed'),
    7, q{the tables are sound, and updates kept the subscriber's own column});

publish('BEGIN;' . on_each(insert(5) . '; TRUNCATE @;' . insert(10)) . 'COMMIT');
arrives('truncation');

# Core's apply worker restarts to enable two_phase, and may find its predecessor still there.
unlike(
    slurp_file($subscriber->logfile),
    qr/(?:ERROR|WARNING):(?!.*(?:already active|is active) for PID)/,
    'no change had to be tried twice');

done_testing();
