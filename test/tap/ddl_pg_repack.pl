# pg_repack keeps a table's method, options, rows and tokens. Any other swap of files between
# methods is refused, and a table that has suffered one is recovered.
use strict;
use warnings;

use AppendDelta::Test;
use IPC::Run;
use Test::More;

my $node = new_quiet_node('repack', wal_level => 'replica');

sub sql {
    my ($statements) = @_;
    return $node->safe_psql('postgres', $statements);
}

sub create_table {
    my ($table, $clauses) = @_;
    return sql(<<"SQL");
CREATE TABLE $table (id int PRIMARY KEY, gone int, ts timestamptz, "größe" text) $clauses;
ALTER TABLE $table DROP COLUMN gone;
ALTER TABLE $table OWNER TO owner;
INSERT INTO $table SELECT i, now(), CASE WHEN i = 7 THEN (SELECT string_agg(md5(n::text), 'ü')
    FROM generate_series(1, 500) n) ELSE 'ü' || i END FROM generate_series(1, 2000) i;
DELETE FROM $table WHERE id % 10 = 0;
SQL
}

# The rows, some of them by the index, and what the catalog says of the table.
sub state_of {
    my ($table) = @_;
    return sql(<<"SQL");
SELECT count(*), sum(hashtext(t::text)) FROM $table t;
SELECT amname, reloptions FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE relname = '$table';
SET enable_seqscan = off;
SELECT md5(t::text) FROM $table t WHERE id IN (7, 1999) ORDER BY id;
SQL
}

sql('CREATE ROLE owner; GRANT CREATE ON SCHEMA public TO owner');
create_table('ours',  q{USING append_delta WITH (cluster_by = 'ts, "größe"', segment_rows = 4096)});
create_table('plain', 'USING heap WITH (fillfactor = 70)');
my %before = map { $_ => state_of($_) } qw(ours plain);

my $swap = <<'SQL';
UPDATE pg_class c SET relfilenode = o.relfilenode FROM pg_class o
WHERE (c.relname, o.relname) IN (('ours', 'plain'), ('plain', 'ours'));
SQL
my %ways = (
    'alone'               => $swap,
    'before a query'      => "BEGIN; $swap SELECT count(*) FROM plain",
    'before an insert'    => "BEGIN; $swap INSERT INTO plain VALUES (0)",
    'before COPY'         => "BEGIN; $swap COPY plain TO STDOUT",
    'before PREPARE'      => "BEGIN; $swap PREPARE TRANSACTION 'swap'",
    'after a failed undo' => "BEGIN; $swap SAVEPOINT s; $swap TABLE plain; ROLLBACK TO s; COMMIT",
    'by a new method'     => q{UPDATE pg_class SET relam = 2 WHERE relname = 'ours'});
like(error_of($node, $ways{$_}), qr/cannot give table "\w+" a file of another access method/,
    "a swap is refused $_")
  for sort keys %ways;
is(state_of($_), $before{$_}, "$_ is untouched") for sort keys %before;

# With the library out of the way, each table gets the label of the other method.
$node->append_conf('postgresql.conf', q{shared_preload_libraries = ''});
my @recoveries = ([qw(heap heap)], [qw(heap append_delta)], [qw(append_delta heap)],
    [qw(append_delta append_delta)]);
create_table("$_->[0]_to_$_->[1]", "USING $_->[0]") for @recoveries;
my %sound = map { $_ => state_of($_) } map { "$_->[0]_to_$_->[1]" } @recoveries;
$node->restart;
sql(<<'SQL');
UPDATE pg_class SET relam = (SELECT oid FROM pg_am WHERE amname = 'append_delta'),
    reloptions = '{cluster_by=id}' WHERE relname LIKE 'heap\_to\_%' AND relkind = 'r';
UPDATE pg_class SET relam = 2 WHERE relname LIKE 'append\_delta\_to\_%' AND relkind = 'r';
SQL
$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'append_delta'});
$node->restart;

like(
    error_of($node, 'TABLE heap_to_heap'),
    qr/block 0 of table "heap_to_heap" is a heap page.*HINT.*SET ACCESS METHOD append_delta/s,
    'a heap page is named as one');
like(
    error_of($node, s/%/append_delta_to_heap/r),
    qr/uses access method heap, but its file is in the format of append_delta.*SET ACCESS METHOD/s,
    "heap's code is kept from our pages: $_")
  for 'TABLE %', 'INSERT INTO % VALUES (0)', 'COPY % TO STDOUT', 'VACUUM %', 'ANALYZE %', 'ANALYZE', 'VACUUM',
  'CREATE INDEX ON % (ts)', 'REINDEX INDEX %_pkey', 'CLUSTER % USING append_delta_to_heap_pkey',
  'ALTER TABLE % ALTER ts SET NOT NULL';
for (@recoveries) {
    my ($file, $wanted) = @{$_};
    my $table   = "${file}_to_$wanted";
    my $options = $table eq 'heap_to_append_delta' ? '{cluster_by=id}' : q{};
    sql("SET ROLE owner; ALTER TABLE $table SET ACCESS METHOD $wanted");
    is(state_of($table), $sound{$table} =~ s/^$file\|$/$wanted|$options/mr, "$table is recovered");
}

if (sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_repack'}) == 0) {
    unlike(sql('SELECT version()'), qr/^PostgreSQL \S+ [(](?:Debian|Ubuntu)/, 'pg_repack is not packaged for this server');
    done_testing();
    exit;
}
sql('CREATE EXTENSION pg_repack');

my $output;

sub start_repack {
    my (@arguments) = @_;
    $output = q{};
    my @server = ('-h', $node->host, '-p', $node->port, '-d', 'postgres');
    return IPC::Run::start([ 'pg_repack', @server, @arguments ], '>&', \$output);
}

for my $default (qw(heap append_delta)) {
    local $ENV{PGOPTIONS} = "-c default_table_access_method=$default";
    for my $table (qw(ours plain)) {
        my $file = sql("SELECT pg_relation_filenode('$table')");
        my $old  = sql("SELECT array_agg(ctid) FROM $table");
        ok(start_repack('-t', $table)->finish, "$table is repacked, the default being $default")
          or diag $output;
        isnt(sql("SELECT pg_relation_filenode('$table')"), $file, 'it has a new file');
        is(sql("SELECT count(*) FROM ours WHERE ctid = ANY ('$old')"), 0, 'with new TIDs')
          if $table eq 'ours';
        is(state_of($table), $before{$table}, 'and the same rows, method and options');
    }
}
ok(start_repack('-t', 'ours', '--only-indexes')->finish, 'indexes alone are repacked');

# The gate holds pg_repack in its index build, so that changes must go through its log.
my $load = q{SET append_delta.insert_token = 'once'; INSERT INTO ours SELECT max(id) + 1 FROM ours};
sql(<<"SQL");
SELECT append_delta.clone('ours', 'twin');
CREATE SEQUENCE gate;
GRANT SELECT ON gate TO owner;
CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS \$\$
BEGIN
    WHILE current_query() LIKE 'CREATE INDEX index%' AND NOT (SELECT is_called FROM public.gate) LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
    RETURN n;
END \$\$;
CREATE INDEX ON ours (gated(id));
SQL
my $twin   = state_of('twin');
my $repack = start_repack('-t', 'ours');
$node->poll_query_until('postgres',
    q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'})
  or BAIL_OUT('pg_repack did not reach the gate');
sql(<<"SQL");
UPDATE ours SET "größe" = 'neu' WHERE id % 50 = 1;
DELETE FROM ours WHERE id % 50 = 2;
INSERT INTO ours SELECT generate_series(3001, 4500);
CALL append_delta.optimize('ours');
$load;
SQL
like(
    error_of($node, q{SELECT append_delta.clone('twin', 'ours', true)}),
    qr/while pg_repack is copying it/,
    'a replacement, which fires no trigger, is refused meanwhile');
my $changed = state_of('ours');
sql('CREATE TABLE addresses AS SELECT ctid AS address, id FROM ours');
sql(q{SELECT nextval('gate')});
ok($repack->finish, 'a table is repacked while it is written') or diag $output;
is(state_of('ours'), $changed, 'no change is lost');
is(sql('SELECT count(*) FROM addresses a JOIN ours o ON o.ctid = address AND o.id <> a.id'),
    0, 'an old ctid finds no other row');
sql($load);
is(state_of('ours'), $changed, 'a token is still known');
is(state_of('twin'), $twin,    'a clone keeps its rows');
is(sql(q{SELECT * FROM append_delta.verify('ours')}), q{}, 'the table is sound');

sql(q{ALTER TABLE ours SET (expire_column = ts, expire_after = '90 days')});
$changed = state_of('ours');
ok(start_repack('-t', 'ours')->finish, 'an option may need quotes') or diag $output;
is(state_of('ours'), $changed, 'and stays as it was');
sql(q{UPDATE pg_class SET reloptions = '{"compact_within=1 day"}' WHERE relname = 'ours'});
start_repack('-t', 'ours')->finish;
like($output, qr/HINT.*ALTER EXTENSION/, 'what 1.0 stored is not pasted before the update');

# A merge mode allows no index, and pg_repack needs one.
sql(<<'SQL');
CREATE TABLE merged (id int NOT NULL, gone bool) USING append_delta
WITH (merge_mode = replacing, cluster_by = id, deleted_column = gone);
INSERT INTO merged VALUES (1, false), (1, true);
SQL
start_repack('-t', 'merged')->finish;
like($output, qr/must have a primary key/, 'a merge-mode table is passed over');
is(sql('SET append_delta.final = off; SELECT count(*) FROM merged'), 2, 'and keeps hidden rows');

done_testing();
