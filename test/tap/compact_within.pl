# Under compact_within the bytes of deleted rows leave the table's file, with no checkpoint.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use Digest::SHA qw(sha512);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $node = new_node('primary', 'append_delta.naptime' => '50ms', autovacuum => 'off');

sub sql { my ($query) = @_; return $node->safe_psql('postgres', $query) }

# No encoding shrinks a row's secret, so it is stored as it is.
sql(<<'SQL');
CREATE FUNCTION secret(id int) RETURNS bytea LANGUAGE sql
RETURN (SELECT string_agg(sha512((id || '-' || part)::bytea), '') FROM generate_series(1, 500) part);
SQL

sub create {
    my ($table, $options) = @_;
    return sql(<<"SQL");
CREATE TABLE $table (id int, at timestamptz, note bytea) USING append_delta
WITH (segment_rows = 1024, vacuum_truncate = off, $options);
INSERT INTO $table SELECT i, now(), CASE WHEN i IN (7, 2000) THEN secret(i) END
FROM generate_series(1, 3000) i;
CALL append_delta.optimize('$table');
CHECKPOINT;
SQL
}

sub in_file {
    my ($table, $id) = @_;
    my $path = $node->data_dir . q{/} . sql("SELECT pg_relation_filepath('$table')");
    my $file = slurp_file($path);
    return scalar grep { index($file, sha512("$id-$_")) >= 0 } 1 .. 500;
}

sub vanishes {
    my ($table, $id, $name) = @_;
    for (1 .. 600) {
        last if !in_file($table, $id);
        sleep 0.1;
    }
    return ok(!in_file($table, $id), $name);
}

my %cases = (
    plain     => q{compact_within = '1s'},
    clustered => q{compact_within = '1s', cluster_by = id},
    replacing => q{compact_within = '1s', cluster_by = id, merge_mode = replacing});
for my $table (sort keys %cases) {
    create($table, $cases{$table});
    ok(in_file($table, 7), "$table: a live row is in the file");
    sql("DELETE FROM $table WHERE id = 7");
    vanishes($table, 7, "$table: a deleted one goes");
    sql("UPDATE $table SET note = NULL WHERE id = 2000");
    vanishes($table, 2000, "$table: so does an old version, though no write follows");
    is(sql("SELECT problem FROM append_delta.verify('$table'); SELECT sum(id) FROM $table"),
        3000 * 3001 / 2 - 7, "$table: the others stay");
}

sql(q{BEGIN; INSERT INTO plain VALUES (9, now(), secret(9)); CHECKPOINT; ROLLBACK});
vanishes('plain', 9, 'a row that was rolled back goes');

create('expiring', q{compact_within = '1s', expire_column = at, expire_after = '1 day'});
sql(q{UPDATE expiring SET at = now() - interval '1 day -0.5s' WHERE id = 7; CHECKPOINT});
vanishes('expiring', 7, 'as does one that has expired');

create('held', q{compact_within = '1s'});
my $reader = $node->background_psql('postgres');
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
sql(q{DELETE FROM held WHERE id = 7; CALL append_delta.maintain('held')});
is($reader->query_safe('SELECT note = secret(7) FROM held WHERE id = 7'),
    't', 'a snapshot keeps the rows that it sees');
$reader->quit;
vanishes('held', 7, 'until it ends');

create('later', 'auto_maintenance = off');
sql(q{DELETE FROM later WHERE id = 7; CALL append_delta.optimize('later'); CHECKPOINT});
ok(in_file('later', 7), 'without the option, free pages keep their bytes');
sql(q{ALTER TABLE later SET (compact_within = '1 day'); CALL append_delta.maintain('later')});
ok(!in_file('later', 7), 'setting it wipes them');

sql(q{DELETE FROM later WHERE id = 2000; CALL append_delta.maintain('later')});
ok(!in_file('later', 2000), 'the first delete is erased at once');
is( sql(<<'SQL'), 1, 'and the next waits for half the interval');
DELETE FROM later WHERE id = 1; CALL append_delta.maintain('later');
SELECT deleted_rows FROM append_delta.clustering_info('later');
SQL

for my $value ('90', '-1 day', 'soon') {
    my (undef, undef, $error) =
      $node->psql('postgres', "ALTER TABLE later SET (compact_within = '$value')");
    like($error, qr/ERROR: .* option "compact_within"/, "'$value' is refused");
}

done_testing();
