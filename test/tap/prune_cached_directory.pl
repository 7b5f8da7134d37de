# A backend that has cached a large directory sees every change to it, on a standby too.
use strict;
use warnings;

use AppendDelta::Test;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = new_quiet_node('primary', init => { allows_streaming => 1 });

$primary->safe_psql('postgres', <<'SQL');
CREATE TABLE twin AS SELECT i AS k, 'é' || lpad((i / 100)::text, 5, '0') AS word FROM generate_series(1, 220000) i;
CREATE INDEX ON twin (k);
CREATE TABLE ours USING append_delta WITH (cluster_by = k, segment_rows = 1024) AS TABLE twin;
CALL append_delta.optimize('ours');
SQL
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

sub queries {
    my ($table) = @_;
    return join q{}, map { "SELECT count(*), sum(k), min(word) FROM $table WHERE $_;" } (
        'k = 5', 'k = 65537', 'k BETWEEN 65000 AND 66000', 'k < 0', 'k IS NULL',
        'k IN (7, 219999)', q{word = 'é01500'}, q{word LIKE 'é021%'}, 'k = (SELECT 9)');
}

my $cached = q{SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'append_delta cached entries'};
my %readers = (primary => $primary, standby => $standby);
$_ = $_->background_psql('postgres') for values %readers;

for my $change (
    'SELECT',
    q{INSERT INTO TABLE_NAME VALUES (5, 'tail')},
    q{INSERT INTO TABLE_NAME VALUES (-1, 'é01500'), (NULL, NULL)},
    'DELETE FROM TABLE_NAME WHERE k = 65537',
    q{INSERT INTO TABLE_NAME SELECT i, 'batch' FROM generate_series(64000, 66000) i},
    q{CALL append_delta.maintain('ours')},
    'BEGIN; DELETE FROM TABLE_NAME WHERE k < 70000; ROLLBACK')
{
    $primary->safe_psql('postgres', $change =~ s/TABLE_NAME/$_/r) for qw(ours twin);
    $primary->safe_psql('postgres', 'SELECT pg_current_xact_id(); CHECKPOINT');
    $primary->wait_for_catchup($standby);
    my $expected = $primary->safe_psql('postgres', queries('twin'));
    for my $name (sort keys %readers) {
        is($readers{$name}->query_safe(queries('ours') . $cached), "$expected\n1", "$name: $change");
    }
}

my $reader   = $readers{primary};
my $expected = $reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ;' . queries('twin'));
$primary->safe_psql('postgres', q{INSERT INTO ours SELECT 5, 'late' FROM generate_series(1, 2000)});
is($reader->query_safe(queries('ours')), $expected, 'an older snapshot sees no later segment');
$_->quit for values %readers;

done_testing();
