# test_decoding prints the same changes for our tables as for heap's.
use strict;
use warnings;

use AppendDelta::Changes;
use AppendDelta::Test;
use Test::More;

seed();
my $node = new_node(
    'source',
    init                      => { allows_streaming => 1 },
    'append_delta.naptime'    => '100ms',
    'append_delta.cost_delay' => 0);
my @methods = qw(heap append_delta);

# Each method has a database of its name. Tables from before the change of wal_level have no TOAST
# tables, like those of release 1.0.
for my $method (@methods) {
    $node->safe_psql('postgres', "CREATE DATABASE $method");
    $node->safe_psql($method, 'CREATE EXTENSION append_delta;' . create_tables($method) . <<"SQL");
ALTER DATABASE $method SET default_table_access_method = $method;
CREATE FUNCTION noise(bytes int) RETURNS text
RETURN (SELECT string_agg(md5(i::text), '' ORDER BY i) FROM generate_series(1, bytes / 32) i);
CREATE TABLE late (id int, a text, b text);
ALTER TABLE late REPLICA IDENTITY FULL;
CREATE TABLE raced (id int, a text);
CREATE TABLE prepared (id int, a text);
SQL
}
$node->append_conf('postgresql.conf', 'wal_level = logical');
$node->restart;
$node->safe_psql($_,
    "SELECT pg_create_logical_replication_slot('$_', 'test_decoding', twophase => true)")
  for @methods;

is($node->safe_psql('append_delta', <<'SQL'), 'indexed,keyed', 'DDL makes TOAST tables ahead of need');
CREATE PUBLICATION named FOR TABLE keyed;
ALTER TABLE indexed ALTER k SET STATISTICS 10;
SELECT string_agg(relname, ',' ORDER BY relname) FROM pg_class
WHERE relnamespace = 'public'::regnamespace AND reltoastrelid <> 0;
SQL

sub changes_of {
    my ($method, @options) = @_;
    my $options = join ', ', map { "'$_'" } 'include-xids', 0, 'skip-empty-xacts', 1, @options;
    return $node->safe_psql($method,
        "SELECT CASE WHEN length(data) > 2000 THEN left(data, 60) || md5(data) ELSE data END
         FROM pg_logical_slot_get_changes('$method', NULL, NULL, $options)
         WHERE data <> '' AND data !~ '^(BEGIN|COMMIT)\$'") =~ s/ '$method'$//gmr;
}

sub same_changes {
    my ($name, $script, @options) = @_;
    $node->safe_psql($_, $script) for @methods;
    my ($expected, $got) = map { [ split /\n/, changes_of($_, @options) ] } @methods;
    die "heap has no changes for $name\n" if !@{$expected};
    return is_deeply($got, $expected, $name);
}

same_changes('one row at a time, in order, with every replica identity', <<'SQL');
CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL UNIQUE, n numeric,
                twice int GENERATED ALWAYS AS (id * 2) STORED);
SELECT format($$ALTER TABLE t REPLICA IDENTITY %s; INSERT INTO t VALUES (1, 'ü', 1.0);
                UPDATE t SET n = 1.00; UPDATE t SET id = 2; UPDATE t SET code = '語', n = NULL;
                DELETE FROM t$$, kind)
FROM unnest('{DEFAULT,FULL,NOTHING,USING INDEX t_code_key}'::text[]) kind \gexec
CREATE TABLE empty ();
ALTER TABLE empty REPLICA IDENTITY FULL;
INSERT INTO empty DEFAULT VALUES;
SQL

same_changes('triggers, foreign keys and DDL in the middle of a transaction', <<'SQL');
BEGIN;
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE, note text);
CREATE FUNCTION adopt() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO parent VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER adopt BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION adopt();
INSERT INTO child SELECT i, i FROM generate_series(1, 1100) i;
ALTER TABLE child REPLICA IDENTITY FULL, ADD added int DEFAULT 7;
DELETE FROM parent WHERE id IN (5);
ALTER TABLE child DROP note, ALTER added TYPE bigint;
UPDATE child SET added = 8 WHERE id = 1050;
TRUNCATE parent CASCADE;
INSERT INTO child VALUES (1);
COMMIT;
CREATE TABLE made AS SELECT i, 'x' || i AS x FROM generate_series(1, 3) i;
CREATE UNLOGGED TABLE unlogged AS SELECT 1;
CREATE TEMPORARY TABLE temporary AS SELECT 1;
SQL

# "late" has no TOAST table when its first large row comes, from a role that does not own it.
$node->safe_psql('postgres', 'CREATE ROLE loader');
same_changes('rows of any size', <<'SQL');
CREATE TABLE source (id int, a text, b text) USING heap;
INSERT INTO source SELECT size, noise(size), repeat('ß', size)
FROM unnest('{1000,3000,9000,65400,65500,65600,400000}'::int[]) size;
INSERT INTO source VALUES (1, repeat(noise(1500), 9000), noise(70000));
CREATE TABLE large AS SELECT * FROM source;
GRANT ALL ON late, source TO loader;
SET ROLE loader;
BEGIN;
INSERT INTO late VALUES (0, noise(99000));
ROLLBACK;
\set file `mktemp`
\o :file
COPY source TO STDOUT;
\o
\set load '\\copy late FROM ' :file
:load
\set done `rm :file`
UPDATE late SET a = a || 'x', b = noise(80000) WHERE id = 400000;
DELETE FROM late WHERE id = 1;
RESET ROLE;
VACUUM FULL large;
ALTER TABLE large SET (autovacuum_enabled = off);
INSERT INTO large SELECT * FROM source WHERE id = 400000;
SELECT format('CREATE TABLE wide AS SELECT %s', string_agg(format('noise(704) AS c%s', i), ', '))
FROM generate_series(1, 200) i \gexec
SQL
is($node->safe_psql('append_delta', <<'SQL'), '0', 'the TOAST tables stay empty');
SELECT sum(pg_relation_size(reltoastrelid)) FROM pg_class WHERE relname IN ('large', 'late', 'wide')
SQL

for my $method (@methods) {
    like(($node->psql($method, <<'SQL'))[2], qr/too big/, "$method refuses 500 large values in a row");
SELECT format('CREATE TABLE wider AS SELECT %s', string_agg(format('noise(704) AS c%s', i), ', '))
FROM generate_series(1, 500) i \gexec
SQL
}

# The loader's transaction spans the one that gives the table its TOAST table.
for my $method (@methods) {
    my $loader = $node->background_psql($method);
    $loader->query_safe(q{BEGIN; INSERT INTO raced VALUES (1, 'small')});
    $node->safe_psql($method, 'INSERT INTO raced VALUES (2, noise(99000))');
    $loader->query_safe('INSERT INTO raced VALUES (3, noise(99000)); COMMIT');
    $loader->quit;
}
same_changes('the first large rows, from two sessions', 'INSERT INTO raced VALUES (4, noise(99000))');

same_changes('the first large row, in a prepared transaction', <<'SQL');
BEGIN;
INSERT INTO prepared VALUES (1, 'small'), (2, noise(99000));
SELECT format('PREPARE TRANSACTION %L', current_database()) \gexec
SQL
same_changes('which is rolled back', <<'SQL');
SELECT format('ROLLBACK PREPARED %L', current_database()) \gexec
INSERT INTO prepared VALUES (3, noise(99000));
SQL

SKIP: {
    skip 'virtual columns need PostgreSQL 18', 1 if $node->pg_version < 18;
    same_changes('virtual columns', <<'SQL');
CREATE TABLE computed (id int, twice int GENERATED ALWAYS AS (id * 2) VIRTUAL, note text);
ALTER TABLE computed REPLICA IDENTITY FULL;
INSERT INTO computed (id) SELECT generate_series(1, 1100);
UPDATE computed SET note = 'é' WHERE id = 1;
DELETE FROM computed WHERE id = 1;
SQL
}

same_changes('a session stores what it decodes', <<'SQL');
CREATE TABLE audit (round int, change text);
INSERT INTO t VALUES (9, 'audited');
INSERT INTO audit SELECT round, data FROM generate_series(1, 2) round,
    pg_logical_slot_peek_changes(current_database(), NULL, round * 1000) WHERE data LIKE 'table%';
SQL

same_changes('changes of an origin can be left out', <<'SQL', 'only-local', 1);
SELECT pg_replication_origin_create(current_database());
INSERT INTO t VALUES (1, 'local');
SELECT pg_replication_origin_session_setup(current_database());
INSERT INTO t VALUES (2, 'remote');
INSERT INTO large VALUES (2, noise(99000));
COPY t (id, code) FROM STDIN;
3	a
4	b
\.
UPDATE t SET n = 1;
DELETE FROM t;
SQL

# A statement meets its rows in another order than on heap, so each transaction's are sorted.
for my $round (1 .. rounds(3)) {
    my $script = join q{}, map { random_transaction() . marker() } 1 .. 8;
    $node->safe_psql($_, $script) for @methods;
    $node->safe_psql('append_delta', join q{},
        map { "CALL append_delta.optimize('$_');" } change_tables());
    my ($expected, $got) = map {
        [ map { sort split /\n/ } split /^message: .*$/m, changes_of($_) ]
    } @methods;
    is_deeply($got, $expected, "random transactions, round $round");
}

sub marker {
    return "SELECT pg_logical_emit_message(true, 'end', '');\n";
}

sub ours_sends {
    my ($script) = @_;
    $node->safe_psql('append_delta', $script);
    return changes_of('append_delta') =~ s/^table public\.//gmr =~ s/\[[\w ]+\]//gr;
}

cmp_ok($node->safe_psql('append_delta', 'SELECT sum(rows_rewritten) FROM append_delta.tables'),
    '>', 0, 'rows were moved meanwhile');
is(ours_sends(<<'SQL'), q{}, 'maintenance and rewrites send nothing');
VACUUM FULL keyed;
CLUSTER whole USING whole_pkey;
ALTER TABLE indexed ALTER k TYPE bigint;
ALTER TABLE large SET ACCESS METHOD heap;
ALTER TABLE large SET ACCESS METHOD append_delta;
ALTER TABLE parted SET (cluster_by = id);
CALL append_delta.optimize('parted');
VACUUM FREEZE parted;
SQL

is(ours_sends(<<'SQL'), 'silent: INSERT: id:3', 'logical_decoding = off');
CREATE TABLE silent (id int) WITH (logical_decoding = off);
INSERT INTO silent VALUES (1);
UPDATE silent SET id = 2;
DELETE FROM silent;
ALTER TABLE silent RESET (logical_decoding);
INSERT INTO silent VALUES (3);
SQL

is(ours_sends(<<'SQL'), 'once: INSERT: id:1', 'a repeated load is not sent again');
CREATE TABLE once (id int) WITH (deduplicate_inserts);
INSERT INTO once VALUES (1);
INSERT INTO once VALUES (1);
COPY once FROM STDIN;
1
\.
SQL

is(ours_sends(<<'SQL') . "\n", <<'CHANGES', "a clone's source, which gets a new file");
CREATE TABLE original (id int) WITH (logical_decoding = off, auto_maintenance = off);
INSERT INTO original SELECT generate_series(1, 1000);
DELETE FROM original WHERE id > 1;
ALTER TABLE original RESET (logical_decoding), REPLICA IDENTITY FULL;
BEGIN;
INSERT INTO original VALUES (2);
SELECT append_delta.clone('original', 'twin');
DELETE FROM original WHERE id = 1;
COMMIT;
SQL
original: INSERT: id:2
twin: INSERT: id:1
twin: INSERT: id:2
original: DELETE: id:1
CHANGES

is(ours_sends(<<'SQL') . "\n", <<'CHANGES', 'a merge mode, and its clones');
CREATE TABLE latest (id int, v int) WITH (merge_mode = replacing, cluster_by = id);
ALTER TABLE latest REPLICA IDENTITY FULL;
INSERT INTO latest VALUES (1, 1), (1, 2), (2, 1);
UPDATE latest SET v = 3 WHERE id = 1;
DELETE FROM latest WHERE id = 2;
CALL append_delta.optimize('latest');
SELECT append_delta.clone('latest', 'copied');
INSERT INTO latest VALUES (1, 4);
SELECT append_delta.clone('latest', 'copied', replace => true);
SQL
latest: INSERT: id:1 v:1
latest: INSERT: id:1 v:2
latest: INSERT: id:2 v:1
latest: UPDATE: old-key: id:1 v:2 new-tuple: id:1 v:3
latest: DELETE: id:2 v:1
copied: INSERT: id:1 v:3
latest: INSERT: id:1 v:4
copied: TRUNCATE: (no-flags)
copied: INSERT: id:1 v:4
CHANGES

done_testing();
