# Foreign tables of Parquet files give heap's answers, and read no more than they must.
use strict;
use warnings;

use AppendDelta::Parquet;
use AppendDelta::Test;
use PostgreSQL::Test::Utils;
use Test::More;

seed();
my $node = new_quiet_node('parquet_foreign');
my $lake = new_lake($node);

sub sql {
    my ($statements) = @_;
    return run_sql($node, $statements);
}

sub counters {
    my ($query, @names) = @_;
    my $scan = explain_node($node, $query, 'Foreign Scan');
    return join q{ }, map { $scan->{$_} } @names;
}

sql(<<'SQL');
CREATE TABLE model USING heap AS
SELECT i, timestamptz '2024-01-01' + i * interval '1 min' AS ts,
       CASE WHEN i / 4000 % 5 <> 2 THEN (i / 10 - 3000) / 100.0 END::numeric(8, 2) AS amount,
       CASE WHEN i % 20000 = 7 THEN 'NaN' ELSE i / 8.0 - 100 END::float8 AS score,
       repeat('é', i / 30000 * 40) || lpad((i / 500)::text, 4, '0') AS word,
       nullif(i % 11, 0)::int2 AS small, ARRAY[i, NULL] AS list, i / 30000 AS part
FROM generate_series(0, 89999) i;
CREATE TABLE keys USING heap AS SELECT i, 'name ' || i AS name FROM generate_series(31000, 31009) i;
ANALYZE model, keys;
SQL
for my $part (0 .. 2) {
    mkdir "$lake/part=$part";
    sql(<<"SQL");
COPY (SELECT i, ts, amount, score, word, small, list FROM model WHERE part = $part ORDER BY i)
TO '$lake/part=$part/data.parquet' (ROW_GROUP_SIZE @{[ $part == 2 ? 30_000 : 3000 ]})
SQL
}
is(
    sql("SELECT * FROM append_delta.parquet_schema('$lake/*/*.parquet')"),
    <<'ROWS' =~ s/\n$//r, 'the schema');
i|INT32|integer
ts|INT64 (TIMESTAMP(MICROS, UTC))|timestamp with time zone
amount|INT32 (DECIMAL(8, 2))|numeric(8,2)
score|DOUBLE|double precision
word|BYTE_ARRAY (STRING)|text
small|INT32 (INT(16, signed))|smallint
list|LIST<INT32>|integer[]
part||bigint
ROWS
sql("CALL append_delta.attach_parquet('lake', '$lake/**/*.parquet')");
is(
    sql(
        q{SELECT reltuples, n_distinct FROM pg_class, pg_stats
         WHERE relname = 'lake' AND tablename = 'lake' AND attname = 'small'}
    ),
    '90000|10',
    'ANALYZE');

my @GROUPS = ('Row Groups Read', 'Row Groups Pruned');
is(counters('SELECT * FROM lake WHERE part = 1', 'Files Read', 'Files Pruned'), '1 2', 'by folder');
is(counters("SELECT * FROM lake WHERE $_", @GROUPS), '1 20', "by statistics: $_")
  for 'i = 5000', 'amount = -29.5', q{word LIKE '001%' AND i < 6000},
  'score < 300 AND i BETWEEN 3000 AND 15000',
  q{ts < timestamptz '2024-01-01' + interval '1 hour'};
is(counters('SELECT * FROM lake WHERE i = 89000', 'Rows Read'), 30_000 - 20_480, 'by page');
is(counters('SELECT count(name) FROM lake JOIN keys USING (i)', @GROUPS),
    '1 20', "by a join's keys");

# Whatever a group or a page is pruned or passed by, the rows are heap's.
sub random_qual {
    my $i     = int rand 90_000;
    my $op    = (qw(< <= = >= > <>))[ rand 6 ];
    my @quals = (
        "i $op $i",
        "ts $op date '2024-01-01' + $i / 1440",
        "amount $op $i / 1000.0 - 30",
        "score $op $i / 8.0",
        "score $op 'NaN'",
        "word $op (SELECT word FROM model WHERE i = $i) COLLATE \"C\"",
        "word $op '00$i'",
        "part $op $i % 3",
        "i IN ($i, $i + 2048, NULL)",
        "list[1] $op $i",
        'amount IS NULL',
        "small $op 10");
    return (rand() < 0.2 ? 'NOT ' : q{}) . $quals[ rand @quals ];
}
my $summary = 'count(*), sum(i), max(ts), sum(amount), min(word), count(small), sum(list[1])';
my $script  = join q{}, map {
        'SELECT '
      . $summary
      . ' FROM @ WHERE '
      . random_qual()
      . (rand() < 0.6 ? ' AND ' : ' OR ')
      . random_qual() . ";\n"
} 1 .. rounds(25);
$script .= <<'SQL';
SELECT i, word FROM @ ORDER BY small DESC NULLS LAST, i LIMIT 3;
SELECT part, small, count(DISTINCT word) FROM @ GROUP BY 1, 2 ORDER BY 1, 2;
SELECT k.i, (SELECT max(word) FROM @ t WHERE t.i BETWEEN k.i - 600 AND k.i) FROM keys k ORDER BY 1;
SELECT name, list FROM keys k, LATERAL (SELECT list FROM @ t WHERE t.i = k.i LIMIT 1) t ORDER BY 1;
SELECT t::text FROM @ t WHERE i % 40000 = 3 AND random() < 2 ORDER BY i;
SELECT count(*) FROM @ a JOIN @ b ON a.i = b.i + 1 WHERE a.small = 3 AND b.part > 0;
SELECT i FROM @ WHERE 10 / (5 - i) > 0 LIMIT 2;
SQL
my $expected = sql($script =~ s/@/model/gr);
my $PARALLEL =
  'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;';
$script =~ s/^(SELECT i FROM @ WHERE 10)/RESET ALL; $1/m;
for my $settings ('SET max_parallel_workers_per_gather = 0;',
    $PARALLEL, "$PARALLEL SET append_delta.enable_executor = off;")
{
    is(sql($settings . $script =~ s/@/lake/gr), $expected, "heap's answers after $settings");
}
like(
    sql("$PARALLEL EXPLAIN SELECT small, count(*) FROM lake GROUP BY 1"),
    qr/AppendDeltaAgg.*Parallel Foreign Scan/s,
    'a parallel source of the vector executor');

# A year moves to Parquet, as in the manual.
is(sql(<<"SQL"), "events_2024|90000\nevents_2025|1\n1\n89999", 'a partition beside ours');
CREATE TABLE events (i int, ts timestamptz, word text) PARTITION BY RANGE (ts);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01')
USING append_delta;
CREATE TABLE events_2025 PARTITION OF events FOR VALUES FROM ('2025-01-01') TO ('2026-01-01')
USING append_delta;
INSERT INTO events SELECT i, ts, word FROM model UNION ALL SELECT -1, '2025-02-01', 'new';
BEGIN;
LOCK events_2024 IN SHARE MODE;
COPY events_2024 TO '$lake/2024.events' (FORMAT parquet);
DROP TABLE events_2024;
CREATE FOREIGN TABLE events_2024 PARTITION OF events FOR VALUES
FROM ('2024-01-01') TO ('2025-01-01')
SERVER append_delta_parquet OPTIONS (files '$lake/*.events');
COMMIT;
ANALYZE events;
SELECT tableoid::regclass, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC;
$PARALLEL
SELECT count(*) FROM events WHERE word = 'new';
SELECT max(i) FROM events;
SQL
like(
    error_of($node, q{INSERT INTO events VALUES (1, '2024-05-01')}),
    qr/cannot insert into foreign/,
    'it is read-only');

# A row that changes under an UPDATE is joined again to the same row of the files.
my $first = $node->background_psql('postgres');
my $next  = $node->background_psql('postgres');
$first->query_safe(
    q{BEGIN; UPDATE keys SET name = 'a' WHERE i = 31000; UPDATE keys SET i = 5 WHERE i = 31001});
$next->query_until(qr/started/,
    "\\echo started\nUPDATE keys SET name = name || word FROM lake WHERE keys.i = lake.i AND part = 1 AND keys.i < 31002;\n"
);
$node->poll_query_until('postgres', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
$first->query_safe('COMMIT');
$_->quit for $first, $next;
is(sql('SELECT right(name, 4), left(name, 1) FROM keys WHERE i <= 31000 ORDER BY i'),
    "1001|n\n0062|a", 'a recheck');

# Drift, and names that need care.
mkdir $_
  for map { "$lake/$_" } 'odd', 'odd/on=2024-02-29', 'odd/on=NULL', 'odd/on=NULL/City=K%C3%B6ln';
is(sql(<<"SQL"), "1.00|1|7||2024-02-29|\n2.50|x||{3}||Köln", 'inferred columns');
COPY (SELECT 1 AS k, 1 AS v, 7 AS xmin) TO '$lake/odd/on=2024-02-29/a' (FORMAT parquet);
COPY (SELECT ARRAY[3] AS l, 'x' AS "V", 2.5::numeric(4, 2) AS "K")
TO '$lake/odd/on=NULL/City=K%C3%B6ln/b' (FORMAT parquet);
CALL append_delta.attach_parquet('public."Odd one"', '$lake/odd/**');
SELECT k, v, "XMIN", l, "on" + 0, "City" FROM "Odd one" ORDER BY k;
SQL

# A dictionary's entry that does not suit the column fails only the queries that need it.
sql(<<"SQL");
COPY (SELECT i, v AS n, v AS short, v AS padded, v AS j
      FROM generate_series(1, 6000) i, coalesce(CASE i WHEN 3000 THEN 'sécret' END, nullif(i % 5, 0)::text) v)
TO '$lake/coded' (FORMAT parquet);
CREATE FOREIGN TABLE coded (i int, n int, short varchar(2), padded char(2), j jsonb)
SERVER append_delta_parquet OPTIONS (files '$lake/coded');
SQL
is(sql('SELECT sum(n), count(n), max(short), min(padded), sum(j::int) FROM coded WHERE i <> 3000'),
    '12000|4800|4|1 |12000', 'an entry of no row that is read');
like(error_of($node, "SELECT max(${_}::text) FROM coded"), qr/column "$_" of Parquet/, "one of $_ that is")
  for qw(n short padded j);

# Attaches a query's export, with the footer that another writer might have given it.
sub attach_edited {
    my ($name, $query, $edit) = @_;
    sql("COPY ($query) TO '$lake/unedited' (FORMAT parquet)");
    my $file = slurp_file("$lake/unedited");
    my $size = unpack 'V', substr $file, -8;
    local $_ = substr $file, -8 - $size, $size;
    $edit->();
    append_to_file("$lake/$name", substr($file, 0, -8 - $size) . $_ . pack('V', length) . 'PAR1');
    return sql("CALL append_delta.attach_parquet('$name', '$lake/$name')");
}

my $long = 'é' x 31;
attach_edited(
    'renamed',
    qq{SELECT 1 AS "?", 2 AS name, 3 AS "NAME", 4 AS name_1, 5 AS "${long}a", 6 AS "${long}b"},
    sub { s/\x01\?/\0/g; s/NAME/name/g; s/\x3f$long/\x41${long}é/g });
is(
    sql('SELECT to_json(r) FROM renamed r'),
    qq({"C0":1,"name":2,"name_2":3,"name_1":4,"$long":5,"@{[ 'é' x 30 ]}_1":6}),
    'columns without a name of their own');

attach_edited('novel', q{SELECT md5('')::uuid AS novel}, sub { s/novel.\K\xec/\x0c\x7e/s });
is(counters(q{SELECT * FROM novel WHERE novel < '\x00'::bytea}, @GROUPS),
    '1 0', 'the bounds of an unknown logical type are not trusted');

# Each footer says that the least value is 5, in the column that its writer is known to get wrong.
for my $case ([ Polars => 'share', 'd<' ], [ fastparquet => 'category', 'q<' ]) {
    my ($writer, $column, $layout) = @{$case};
    my ($least, $claimed) = map { pack $layout, $_ } 3, 5;
    attach_edited(
        lc $writer,
        'SELECT i, 3.0::float8 + i % 2 * 4 AS share, 3::bigint + i % 2 * 4 AS category FROM generate_series(1, 1000) i',
        sub { s/\Q$least\E/$claimed/g; s/append_delta version/sprintf '%-20s', $writer/e });
    is(sql("SELECT count(*) FROM $writer WHERE $column < 4"), 500, "nor the wrong ones of $writer");
    is(counters("SELECT * FROM $writer WHERE i < 0", @GROUPS), '0 1', 'whose others still prune');
}

# As a required column, its levels are read as a value: a day of 1970 that the bounds leave out.
attach_edited(
    'timed',
    q{SELECT timestamp '1970-01-01' AS moment},
    sub { s/\x25\K\x02(?=\x18\x06moment)/\0/; s/append_delta version/fastparquet version /; });
is(sql(q{SELECT count(*) FROM timed WHERE moment > '1970-01-02'}), 1, 'nor its bounds where a time may be NaT');

like(error_of($node, <<"SQL"), qr/changed during the statement/, 'a file that is overwritten');
COPY (SELECT generate_series(1, 4) AS i) TO '$lake/old' (FORMAT parquet, ROW_GROUP_SIZE 2);
COPY (SELECT generate_series(5, 8) AS i) TO '$lake/new' (FORMAT parquet, ROW_GROUP_SIZE 2);
CALL append_delta.attach_parquet('overwritten', '$lake/old');
BEGIN;
DECLARE c CURSOR FOR TABLE overwritten;
FETCH c;
COPY (SELECT WHERE false) TO PROGRAM 'cat $lake/new > $lake/old';
FETCH ALL c;
SQL

mkdir "$lake/part=3";
append_to_file("$lake/part=3/data.parquet", 'PAR1 and no more');
is(sql('SELECT count(*) FROM lake WHERE part < 3'), 90_000, 'a pruned file is not opened');
like(
    error_of($node, 'SELECT count(*) FROM lake'),
    qr/part=3\/data.parquet": it is truncated/,
    'another is');

sql(<<'SQL');
CREATE ROLE reader;
GRANT CREATE ON SCHEMA public TO reader;
GRANT SELECT ON events TO reader;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON events USING (i BETWEEN 1 AND 10);
ALTER FOREIGN TABLE lake OWNER TO reader;
CREATE TYPE shape AS (list int[]);
ALTER TYPE shape OWNER TO reader;
CREATE TABLE parent OF shape;
ALTER TABLE parent OWNER TO reader;
ALTER FOREIGN TABLE lake INHERIT parent;
SQL
my $reader = 'SET ROLE reader;';
is(sql("$reader SELECT count(*) FROM events WHERE 10 / i > 0"), 10, 'a reader needs only SELECT');
unlike(sql("$reader EXPLAIN ANALYZE SELECT count(*) FROM events WHERE word = '0100'"),
    qr/Row Groups/, 'counters say nothing of hidden rows');
like(error_of($node, "$reader $_"), qr/pg_read_server_files/, "not for a reader: $_")
  for "CREATE FOREIGN TABLE mine (i int) SERVER append_delta_parquet OPTIONS (files '$lake/*')",
  "ALTER FOREIGN TABLE lake OPTIONS (SET files '$lake/*')",
  'ALTER TABLE lake ADD other int', 'ALTER TYPE shape ADD ATTRIBUTE other int CASCADE',
  'ALTER TYPE shape RENAME ATTRIBUTE list TO other CASCADE',
  (map { "BEGIN; ALTER TABLE parent NOT OF; ALTER TABLE parent $_" } 'ADD other int',
    'RENAME list TO other', 'ALTER list TYPE text'),
  'ALTER TABLE lake RENAME i TO other',
  "CALL append_delta.attach_parquet('mine', '$lake/*')",
  "SELECT append_delta.parquet_schema('$lake/*')";
is(sql("$reader ALTER TABLE parent ALTER list SET STATISTICS 7; SELECT 1"), 1, 'but that shows nothing');

# Each column reaches a row type of the reader's in another way. None of them has "secret".
sql(<<"SQL");
CREATE TYPE whole AS (shown int, secret text);
CREATE TYPE wrapped AS (inside whole);
COPY (SELECT w AS one, ARRAY[w] AS many, ROW(w)::wrapped AS deep FROM (SELECT (1, 'hush')::whole AS w) s)
TO '$lake/struct.parquet';
$reader
CREATE TYPE direct AS (shown int);
CREATE TYPE listed AS (shown int);
CREATE TYPE checked AS (shown int);
CREATE DOMAIN checked_domain AS checked;
CREATE TYPE nested AS (shown int);
CREATE TYPE nesting AS (inside nested);
CREATE TYPE twins AS (inside nested, "INSIDE" jsonb, spare int);
CREATE TYPE unused AS (shown int);
CREATE TABLE ancestor (shown int);
CREATE TABLE heir () INHERITS (ancestor);
CREATE VIEW viewed AS SELECT 1 AS shown;
CREATE TYPE of_parent AS (shown int);
CREATE TABLE parted (one of_parent, k int) PARTITION BY LIST (k);
RESET ROLE;
SQL
my $files = "SERVER append_delta_parquet OPTIONS (files '$lake/struct.parquet')";
my %uses = (
    'one direct'         => [ 'TYPE direct ADD ATTRIBUTE secret text', 'TYPE direct RENAME ATTRIBUTE shown TO secret' ],
    'many listed[]'      => ['TYPE listed ADD ATTRIBUTE secret text'],
    'one checked_domain' => ['TYPE checked ADD ATTRIBUTE secret text'],
    'deep nesting'       => ['TYPE nested ADD ATTRIBUTE secret text'],
    'deep twins'         => ['TYPE twins DROP ATTRIBUTE inside'],
    'one heir'           => [ 'TABLE ancestor ADD secret text', 'TABLE ancestor RENAME shown TO secret' ],
    'one viewed'         => ['VIEW viewed RENAME shown TO secret']);
for my $column (sort keys %uses) {
    sql(qq{CREATE FOREIGN TABLE "$column" ($column) $files});
    like(sql(qq{TABLE "$column"}), qr/^\W+1\W+$/, "$column shows one member");
    like(error_of($node, "$reader ALTER $_"), qr/pg_read_server_files/, "and no other after ALTER $_")
      for @{ $uses{$column} };
}
sql("CREATE FOREIGN TABLE part PARTITION OF parted DEFAULT $files");
like(error_of($node, "$reader $_"), qr/pg_read_server_files/, "nor after $_")
  for q{CREATE OR REPLACE VIEW viewed AS SELECT 1 AS shown, '' AS secret},
  'ALTER TYPE of_parent ADD ATTRIBUTE secret text';
is(sql("$reader ALTER TYPE unused ADD ATTRIBUTE secret text; ALTER TYPE twins DROP ATTRIBUTE spare;
        RESET ROLE; GRANT pg_read_server_files TO reader;
        $reader ALTER TYPE direct ADD ATTRIBUTE secret text; RESET ROLE; TABLE \"one direct\""),
    '(1,hush)', 'other changes need no right, and that role may make any');

# json takes a text that jsonb, by which nested JSON is read, would quote in an error.
sql(<<"SQL");
CREATE TYPE with_json AS (before json[], shown int, secret json);
COPY (SELECT one, array_fill(one, ARRAY[2]) AS many FROM generate_series(1, 5000) i,
      LATERAL (SELECT ROW(array_fill('1'::json, ARRAY[i % 3]), i, '["hush", "\\u0000"]')::with_json AS one) s)
TO '$lake/struct.parquet';
CREATE DOMAIN required AS int NOT NULL;
CREATE TYPE demanding AS (shown int, absent required);
CREATE FOREIGN TABLE lacking (one demanding) $files;
SQL
is(sql('SELECT sum((one).shown) FROM "one heir"'), 5000 * 5001 / 2, 'other members are not converted');
is(sql('SELECT sum(many[1].shown + many[2].shown) FROM "many listed[]"'), 5000 * 5001, 'nor within a list');
like(error_of($node, 'TABLE lacking'), qr/domain required does not allow null/, 'a missing one meets its domain');

like(error_of($node, "CREATE FOREIGN TABLE bad (i int) SERVER append_delta_parquet $_"),
    qr/"files"/, "options: $_")
  for q{}, q{OPTIONS (file 'x')}, q{OPTIONS (files '')};

done_testing();
