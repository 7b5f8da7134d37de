# A random workload for the tests of logical decoding. Its effects do not depend on the order in
# which a table's rows are read.
package AppendDelta::Changes;

use strict;
use warnings;

use Exporter qw(import);

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(change_tables create_tables random_transaction);
## use critic

sub change_tables {
    return qw(keyed indexed whole parted);
}

# A table for each kind of replica identity, in the session's default access method.
sub create_tables {
    my ($method) = @_;
    my $columns = 'id int NOT NULL, gone int, k int, "naïve" text, price numeric, tags int[]';
    my $with =
      $method eq 'heap' ? q{} : 'WITH (cluster_by = k, segment_rows = 1024, overlap_threshold = 1)';
    return <<"SQL" . join q{}, map { "ALTER TABLE $_ DROP gone;" } change_tables();
SET default_table_access_method = $method;
CREATE TABLE keyed ($columns, PRIMARY KEY (id)) $with;
CREATE TABLE indexed ($columns, CONSTRAINT by_id UNIQUE (id)) $with;
ALTER TABLE indexed REPLICA IDENTITY USING INDEX by_id;
CREATE TABLE whole ($columns, PRIMARY KEY (id)) $with;
ALTER TABLE whole REPLICA IDENTITY FULL;
CREATE TABLE parted ($columns, PRIMARY KEY (id)) PARTITION BY HASH (id);
CREATE TABLE part_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0) $with;
CREATE TABLE part_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1) $with;
SQL
}

my $last_id  = 0;
my $prepared = 0;

sub _new_ids {
    my ($count) = @_;
    $last_id += $count;
    return ($last_id - $count + 1, $last_id);
}

sub _rows {
    my ($from, $to) = @_;
    return "SELECT i AS id, abs(hashint4(i)) % 50 AS k, nullif(repeat('żó', i % 90), '') AS note,
            nullif(i % 7, 0) * 1.50 AS price, ARRAY[i, NULL] AS tags
            FROM generate_series($from, $to) i";
}

sub _copy {
    my ($table, $from, $to) = @_;
    my $lines = join q{}, map { join("\t", $_, $_ % 50, "é$_", '\N', "{$_}") . "\n" } $from .. $to;
    return "COPY $table FROM STDIN;\n$lines\\.\n";
}

# Only a key that no later statement inserts again is negated.
sub _statement {
    my ($table) = @_;
    my ($k, $count) = (int rand 50, (1, 20, 1300)[ rand 3 ]);
    my ($from, $to) = _new_ids($count);
    my $overlapping = _rows($from - 200, $from + 9);
    my @statements  = (
        "INSERT INTO $table ${\ _rows($from, $to)};",
        _copy($table, $from, $to),
        "UPDATE $table SET k = (k + 7) % 50, price = price + 1 WHERE k = $k;",
        "UPDATE $table SET id = -id WHERE k = $k AND id BETWEEN 1 AND $from - 201;",
        "DELETE FROM $table WHERE k = $k;",
        "INSERT INTO $table $overlapping WHERE i > 0 AND i <= $to ON CONFLICT DO NOTHING;",
        "INSERT INTO $table $overlapping WHERE i > 0 AND i <= $to
         ON CONFLICT (id) DO UPDATE SET price = $k;",
        "MERGE INTO $table t USING ($overlapping WHERE i > 0 AND i <= $to) s ON t.id = s.id
         WHEN MATCHED AND t.k < 10 THEN DELETE WHEN MATCHED THEN UPDATE SET tags = NULL
         WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.k, s.note);");
    return rand() < 0.02 ? "TRUNCATE $table;" : $statements[ rand @statements ];
}

# A psql script. It may use savepoints, be prepared, or be rolled back.
sub random_transaction {
    my @tables = change_tables();
    my $script = "BEGIN;\n";
    for (0 .. rand 6) {
        my $statement = _statement($tables[ rand @tables ]);
        my $end       = (undef, undef, 'RELEASE', 'ROLLBACK TO')[ rand 4 ];
        $script .= $end ? "SAVEPOINT s;\n$statement\n$end s;\n" : "$statement\n";
    }
    my $end = rand() < 0.15 ? 'ROLLBACK' : 'COMMIT';
    return "$script$end;\n" if rand() < 0.7;
    $prepared++;
    return "${script}PREPARE TRANSACTION 'p$prepared';\n$end PREPARED 'p$prepared';\n";
}

1;
