# COPY in the Parquet format: every type comes back, and a load behaves as core's COPY does.
use strict;
use warnings;

use AppendDelta::Parquet;
use AppendDelta::Test;
use PostgreSQL::Test::Utils;
use Test::More;

seed();
my $node = new_quiet_node('parquet_copy');
my $lake = new_lake($node);

sub sql {
    my ($statements) = @_;
    return run_sql($node, $statements);
}

sub fails {
    my ($statements, $expected, $name) = @_;
    return like(error_of($node, $statements), $expected, $name);
}

create_every_type($node, rounds(3200));
sql(<<'SQL');
CREATE TABLE ours (LIKE every_type) USING append_delta;
CREATE TABLE plain (LIKE every_type) USING heap;
SQL

# Each file is written from the table that the last one was loaded into.
my $source = 'every_type';
for my $codec (qw(snappy zstd gzip lz4 uncompressed)) {
    my $target = $source eq 'ours'  ? 'plain' : 'ours';
    my $size   = $codec eq 'snappy' ? 122_880 : 300 + int rand 2000;
    sql(<<"SQL");
SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -3;
SET TimeZone = 'Asia/Kathmandu';
COPY $source TO '$lake/all' (FORMAT parquet, COMPRESSION $codec, ROW_GROUP_SIZE $size);
RESET ALL;
TRUNCATE $target;
COPY $target FROM '$lake/all' (FORMAT parquet);
SQL
    is(differences($node, 'every_type', $target), 0, "$source, by $codec, into $target");
    $source = $target;
}
is(sql(q{SELECT count(*) FROM append_delta.verify('ours')}), 0, 'the segments are sound');

sql(<<"SQL");
TRUNCATE ours;
\\copy every_type TO '$lake/client' (FORMAT parquet)
\\copy ours FROM '$lake/client' (FORMAT parquet)
TRUNCATE plain;
COPY ours TO PROGRAM 'cat > $lake/piped' (FORMAT parquet);
COPY plain FROM PROGRAM 'cat $lake/piped' (FORMAT parquet);
SQL
is(differences($node, 'every_type', 'plain'), 0, 'through the client and through programs');

# Several pages in a chunk, dictionaries, and a plan with workers.
sql(<<"SQL");
CREATE TABLE big USING append_delta AS
SELECT i, 'kind ' || i % 7 AS kind, md5(i::text) AS word,
nullif(i % 1000, 5) / 100::numeric(4, 0) AS n
FROM generate_series(1, 150000) i;
DELETE FROM big WHERE i % 97 = 0;
CREATE TABLE big_copy (LIKE big) USING append_delta;
COPY big TO '$lake/big.parquet';
COPY big_copy FROM '$lake/big.parquet';
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
COPY (SELECT upper(kind) AS kind, i % 3000 AS i, count(*) AS n FROM big GROUP BY 1, 2
ORDER BY min(i))
TO '$lake/groups.parquet';
CREATE TABLE groups (kind text, i int, n bigint);
COPY groups FROM '$lake/groups.parquet';
SQL
is(differences($node, 'big', 'big_copy'), 0, 'a table of several row groups');
is(
    differences($node, 'groups', '(SELECT upper(kind), i % 3000, count(*) FROM big GROUP BY 1, 2)'),
    0,
    'a parallel query');

mkdir $_ for "$lake/job", "$lake/job/_temporary";
append_to_file("$lake/job/$_", '') for qw(_SUCCESS _metadata _committed_17);
is(sql(<<"SQL"), "1\n2\n4", "a job's markers and unfinished files are read only by name");
COPY (SELECT 1 AS k) TO '$lake/job/a.parquet';
COPY (SELECT 2 AS k) TO '$lake/job/_b.parquet';
COPY (SELECT 4 AS k) TO '$lake/job/_temporary/c.parquet';
CREATE TEMP TABLE t (k int);
COPY t FROM '$lake/job/**' (FORMAT parquet);
COPY t FROM '$lake/job/_temporary/*.parquet';
SELECT k FROM t ORDER BY k;
SQL

# Files whose schemas have drifted.
mkdir $_ for "$lake/drift", "$lake/drift/day=3", "$lake/drift/day=3/deep", "$lake/drift/.hidden";
sql(<<"SQL");
COPY (SELECT 1::int2 AS k, 'one' AS "Nämé", 7 AS unused) TO '$lake/drift/a.parquet';
COPY (SELECT '2.6' AS amount, 2::int8 AS "K") TO '$lake/drift/day=3/b.parquet';
COPY (SELECT 3.4::numeric(5, 1) AS k, NULL AS "Nämé", 30 AS id)
TO '$lake/drift/day=3/deep/c.parquet';
COPY (SELECT 4 AS k WHERE false) TO '$lake/drift/empty.parquet';
COPY (SELECT 5 AS k) TO '$lake/drift/.hidden/d.parquet';
SQL
my $drift = "'$lake/drift/**/*.parquet'";
for my $method (qw(heap append_delta)) {
    is(sql(<<"SQL"), "1|1|one|0.5|\n2|2|none|2.6|3\n30|3||0.5|3", "names and defaults, $method");
CREATE TEMP TABLE t (id int GENERATED ALWAYS AS IDENTITY, gone int, k int NOT NULL,
                     "Nämé" text DEFAULT 'none', amount numeric(3, 1) DEFAULT 0.5, day int)
                     USING $method;
ALTER TABLE t DROP gone;
COPY t FROM $drift;
SELECT * FROM t ORDER BY k;
SQL
    is(sql(<<"SQL"), "9|one|1|7|2", "a column list, by position, and a generated column, $method");
CREATE TEMP TABLE t (a int DEFAULT 9, b text, c int, d int,
e int GENERATED ALWAYS AS (c * 2) STORED) USING $method;
COPY t (c, b, d) FROM '$lake/drift/a.parquet' (MATCH_BY position);
TABLE t;
SQL
    fails(
        "CREATE TEMP TABLE t (k int, amount text NOT NULL) USING $method; COPY t FROM $drift",
        qr/null value in column "amount".*drift\/a\.parquet/s,
        "NOT NULL, $method");
}

is(sql(<<"SQL"), "low|1\nhigh|13\n2", 'partitions, triggers, WHERE and the count');
CREATE TABLE parted (k int CHECK (k < 20)) PARTITION BY RANGE (k);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (2) USING append_delta;
CREATE TABLE high PARTITION OF parted DEFAULT USING append_delta;
CREATE UNIQUE INDEX ON low (k);
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN NEW.k = NEW.k + 10; RETURN NEW; END';
CREATE TRIGGER bump BEFORE INSERT ON high FOR EACH ROW EXECUTE FUNCTION bump();
COPY parted FROM $drift WHERE k <> 2;
SELECT tableoid::regclass, k FROM parted ORDER BY k;
COPY parted TO '$lake/parted.parquet';
\\echo :ROW_COUNT
SQL
fails("COPY low FROM '$lake/drift/a.parquet'", qr/duplicate key/, 'a unique index');
fails(
    "COPY low FROM $drift WHERE k = 3",
    qr/violates partition constraint/,
    'a partition by itself');

is(sql(<<"SQL"), "3\n6\n3\n3", 'tokens, digests of rows, FREEZE and a merge mode');
CREATE TABLE once (k int) USING append_delta;
SET append_delta.insert_token = 'first';
COPY once FROM $drift;
COPY once FROM $drift;
RESET append_delta.insert_token;
SELECT count(*) FROM once;
ALTER TABLE once SET (deduplicate_inserts = on);
COPY once FROM $drift;
COPY once FROM $drift;
SELECT count(*) FROM once;
BEGIN;
CREATE TABLE frozen (k int) USING append_delta;
COPY frozen FROM $drift (FREEZE);
COMMIT;
SELECT count(*) FROM frozen;
CREATE TABLE merged (k int) USING append_delta WITH (cluster_by = k, merge_mode = replacing);
COPY merged FROM $drift;
COPY merged FROM $drift;
SELECT count(*) FROM merged;
SQL
is(sql(<<"SQL"), "1\n3", 'a query exports history if it is asked to, but a table never does');
CREATE TABLE versions (k int, gone boolean) USING append_delta
WITH (cluster_by = k, merge_mode = replacing, deleted_column = gone, auto_maintenance = off);
INSERT INTO versions VALUES (1, false), (2, false), (2, true);
SET append_delta.final = off;
COPY versions TO '$lake/x.parquet';
\\echo :ROW_COUNT
COPY (TABLE versions) TO '$lake/x.parquet';
\\echo :ROW_COUNT
SQL

sql(<<'SQL');
CREATE ROLE clerk;
CREATE TABLE guarded (k int, secret int) USING append_delta;
INSERT INTO guarded VALUES (1, 1), (2, 2);
GRANT SELECT (k), INSERT (k) ON guarded TO clerk;
SQL
my $clerk = 'SET ROLE clerk;';
fails("$clerk COPY guarded (k) FROM $drift",          qr/pg_read_server_files/,  'reading a file');
fails("$clerk COPY guarded (k) TO '$lake/x.parquet'", qr/pg_write_server_files/, 'writing one');
fails("$clerk COPY guarded (k) TO PROGRAM 'cat' (FORMAT parquet)",
    qr/pg_execute_server/, 'a program');
sql('GRANT pg_read_server_files, pg_write_server_files TO clerk');
fails("$clerk COPY guarded $_", qr/permission denied for table/, "a column, $_")
  for "FROM $drift", "TO '$lake/x.parquet'";
sql("COPY (VALUES (3)) TO '$lake/three.csv'");
for my $file ($drift, "'$lake/three.csv'") {
    my $load = "$clerk COPY guarded (k) FROM $file WHERE";
    is(error_of($node, "$load k < -99"), q{}, 'WHERE may read a column that the role may');
    fails("$load $_", qr/permission denied for table/, "but not $_")
      for 'secret = 1', 'guarded IS NULL';
}
fails("BEGIN READ ONLY; COPY guarded FROM $drift", qr/read-only/, 'a read-only transaction');
is(sql(<<"SQL"), 2, 'an export obeys policies');
$clerk COPY guarded (k) FROM $drift; RESET ROLE;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON guarded USING (k = 1);
$clerk COPY guarded (k) TO '$lake/x.parquet';
\\echo :ROW_COUNT
SQL
fails("$clerk COPY guarded (k) FROM $drift", qr/row-level security/, 'a load cannot');

# Bad input names its place, and loads nothing.
my $whole = slurp_file("$lake/big.parquet");
my $size  = length $whole;
my %bad   = (
    empty     => [ q{},                                                   'is not a Parquet file' ],
    truncated => [ substr($whole, 0, $size - 100),                        'is truncated' ],
    encrypted => [ substr($whole, 0, $size - 4) . 'PARE',                 'is encrypted' ],
    boastful  => [ substr($whole, 0, $size - 8) . "\xff\xff\xff\x7fPAR1", 'longer than the file' ],
    flipped   => [ $whole ^ "\0" x ($size / 2) . "\1", 'does not match its checksum' ]);
sql('TRUNCATE big_copy');
for my $name (sort keys %bad) {
    append_to_file("$lake/$name", $bad{$name}[0]);
    my $column = $name eq 'flipped' ? 'column "word" of ' : q{};
    fails("COPY big_copy FROM '$lake/$name' (FORMAT parquet)",
        qr/could not read ${column}Parquet file "\Q$lake\E\/$name": .*$bad{$name}[1]/, $name);
}
is(sql('SELECT count(*) FROM big_copy'), 0, 'nothing was loaded');

# Footers that would take far more memory or time than their size, in Thrift's compact protocol.
sub varint {
    my ($number) = @_;
    return $number < 128 ? chr $number : chr(128 + $number % 128) . varint(int($number / 128));
}

# Its one column is a struct of that name, with so many members. Each row group is empty.
sub crafted_file {
    my ($name, $members, $groups, $chunk) = @_;
    my $struct = "\x48" . varint(length $name) . "$name\x15" . varint(2 * $members) . "\0";
    my $schema = "\x48\1r\x15\2\0$struct" . "\x15\2\x38\1m\0" x $members;
    my $group  = "\x19\xfc" . varint($members) . $chunk x $members . "\x26\0\0";
    my $footer = "\x29\xfc" . varint($members + 2) . "$schema\x29\xfc" . varint($groups);
    $footer .= $group x $groups . "\0";
    unlink "$lake/crafted";
    append_to_file("$lake/crafted", "PAR1$footer" . pack('V', length $footer) . 'PAR1');
    return "SELECT count(*) FROM append_delta.parquet_schema('$lake/crafted')";
}

# Only the fields that the format requires, and each as short as can be.
my $least_chunk = "\x26\0\x1c\x15\2\x19\x05\x19\x08\x15\0\x16\0\x16\0\x16\0\x26\0\0\0";
is(sql(crafted_file('s', 100, 100, $least_chunk)), 1, 'the shortest chunks that are valid');
fails(crafted_file('s', 100, 100, "\x26\0\x26\0\0"), qr/footer is damaged/, 'shorter ones');
fails(crafted_file('s', 1000, 4001, "\0"), qr/more than 4000000 column chunks/, 'too many chunks');
is(sql('SET statement_timeout = 60000;' . crafted_file('s' x 10_000_000, 90_000, 0, q{})),
    1, 'a long name is not handled anew for each member');

for my $case (
    [ 'i smallint',      'smallint out of range' ],
    [ 'i numeric(5, 1)', 'numeric field overflow' ],
    [ 'i date',          'type integer cannot be assigned to type date' ],
    [ 'kind varchar(5)', 'value too long' ],
    [ 'word uuid[]',     'malformed array literal' ],
    [ 'n positive',      'invalid input syntax' ])
{
    my ($definition, $cause) = @{$case};
    my ($column) = split / /, $definition;
    fails("CREATE TEMP TABLE t ($definition) USING append_delta; COPY t FROM '$lake/big.parquet'",
        qr/column "$column" of Parquet file ".*big\.parquet": $cause/, $definition);
}
fails("COPY guarded FROM '$lake/big.parquet'", qr/none of its columns matches/, 'no name matches');
fails(
    "COPY guarded FROM '$lake/big.parquet' (MATCH_BY position)",
    qr/"word".*no column is left/,
    'too many');
fails("COPY guarded FROM '$lake/none*.parquet'", qr/no file matches/, 'no file');
fails("COPY guarded FROM '$lake/' (FORMAT parquet)", qr{"\Q$lake\E/[*][*]/[*][.]parquet"}, 'a folder');
fails("COPY guarded FROM 'store://lake/x.parquet'", qr/object stores are not/, 'a URL');
fails("COPY guarded TO '$lake/x.parquet' ($_)",  qr/invalid value|does not apply|conflicting/, $_)
  for 'COMPRESSION lzo', 'ROW_GROUP_SIZE 0', 'HEADER', 'COMPRESSION_LEVEL 1',
  'FORMAT parquet, FORMAT csv';
fails("COPY (SELECT $_ AS v) TO '$lake/x.parquet'", qr/could not write column "v"/, "no loss of $_")
  for q{'NaN'::numeric(5, 2)}, q{'[0:0]={1}'::int[]}, q{unnest('{"{1}","{{1}}"}'::text[])::int[]},
  q{timestamp '294270-01-01'};

sub export_unrounded {
    my ($number) = @_;
    return "COPY (SELECT * FROM unnest(ARRAY[ROW($number)]) AS r (v numeric(3, 2))) TO '$lake/x.parquet'";
}
fails(export_unrounded($_), qr/column "v".*more digits than/, "nor of a record's $_") for qw(1.234 -10.00 1e40);
is(error_of($node, export_unrounded($_)), q{}, "but $_ fits") for qw(-9.99 0.5 1.2300);

# An export that is held up shows its progress, and leaves nothing behind when it is ended.
mkdir "$lake/held";
append_to_file("$lake/held/out.parquet", 'earlier');
my $holder = $node->background_psql('postgres');
$holder->query_safe('SELECT pg_advisory_lock(1)');
for my $stop (qw(pg_cancel_backend pg_terminate_backend)) {
    my $exporter = $node->background_psql('postgres', on_error_stop => 0);
    $exporter->query_until(qr/started/, <<"SQL");
\\echo started
COPY (SELECT i, CASE WHEN i = 9000 THEN pg_advisory_lock(1)::text END
FROM generate_series(1, 9000) i)
TO '$lake/held/out.parquet' (ROW_GROUP_SIZE 1000);
\\q
SQL
    ok($node->poll_query_until('postgres', <<'SQL'), 'the progress of an export');
SELECT command = 'COPY TO' AND type = 'FILE' AND tuples_processed > 6000 AND bytes_processed > 20000
FROM pg_stat_progress_copy
SQL
    sql("SELECT $stop(pid) FROM pg_stat_progress_copy");
    $node->poll_query_until('postgres', 'SELECT count(*) = 0 FROM pg_stat_progress_copy');
    $exporter->{run}->finish;
    is(join(q{ }, grep { /\w/ } slurp_dir("$lake/held")) . slurp_file("$lake/held/out.parquet"),
        'out.parquetearlier', "$stop leaves the folder as it was");
}
$holder->quit;

is(sql(<<"SQL"), 't', 'the progress of a load');
CREATE FUNCTION progress() RETURNS boolean LANGUAGE plpgsql AS \$\$
BEGIN
    PERFORM pg_stat_clear_snapshot();
    RETURN (SELECT type = 'FILE' AND bytes_total = $size AND tuples_processed > 0
                   AND bytes_processed BETWEEN $size / 2 AND $size FROM pg_stat_progress_copy);
END \$\$;
CREATE TABLE watched (i int) USING append_delta;
COPY watched FROM '$lake/big.parquet' WHERE CASE i WHEN 1 THEN true WHEN 100000 THEN progress() END;
SELECT count(*) = 2 FROM watched;
SQL

$node->safe_psql('postgres',
    q{CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0});
is($node->safe_psql('latin', <<"SQL"), 1, 'another encoding');
SET client_encoding = 'UTF8';
CREATE EXTENSION append_delta;
COPY (SELECT 'größe' AS "Nämé") TO '$lake/latin.parquet';
CREATE TABLE t ("Nämé" text) USING append_delta;
COPY t FROM '$lake/latin.parquet';
SELECT count(*) FROM t WHERE "Nämé" = 'größe';
SQL
is(sql("CREATE TEMP TABLE t (\"Nämé\" text); COPY t FROM '$lake/latin.parquet'; TABLE t"),
    'größe', 'is UTF-8 in the file');

sql(qq{COPY (SELECT 1 AS "ID", 2 AS xmin, 3 AS "ŞEHIR") TO '$lake/names.parquet'});
like(($node->psql('latin', "COPY t FROM '$lake/names.parquet'"))[2],
    qr/no equivalent.*columns of Parquet file ".*names[.]parquet"/s, 'a name that it lacks');

SKIP: {
    skip 'the server has no ICU', 1 if !sql(q{SELECT count(*) FROM pg_collation WHERE collname = 'tr-x-icu'});
    sql(q{CREATE DATABASE turkish LOCALE_PROVIDER icu ICU_LOCALE 'tr' TEMPLATE template0});
    is($node->safe_psql('turkish', <<"SQL"), "1|3\n1|2|3", 'I matches i in a Turkish database too');
CREATE EXTENSION append_delta;
CREATE TABLE t (id int, şehir int) USING append_delta;
COPY t FROM '$lake/names.parquet';
TABLE t;
CALL append_delta.attach_parquet('attached', '$lake/names.parquet');
TABLE attached;
SQL
}

done_testing();
