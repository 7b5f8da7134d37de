# A workload that does everything to an append_delta table, "live", and to a heap table, "mirror",
# in the same transactions. Whatever interrupts it, the two must be equal afterwards.
package AppendDelta::Mirror;

use strict;
use warnings;

use Exporter qw(import);
use IPC::Run;
use List::Util qw(shuffle);
use PostgreSQL::Test::Utils;
use Test::More;

## no critic (ProhibitAutomaticExportation)
our @EXPORT =
  qw(create_mirror start_steps start_writer start_keeper end_clients stop_clients is_mirrored);
## use critic

my $SCRIPT_LINES = 20_000;

my $SCHEMA = <<'SQL';
CREATE TABLE live (id bigint PRIMARY KEY, writer int, k int, v text) USING append_delta
WITH (cluster_by = k, segment_rows = 2048, overlap_threshold = 2, bucket_size = '128kB');
CREATE INDEX ON live (k);
CREATE TABLE mirror (LIKE live);
CREATE TABLE journal (step bigint) USING append_delta;
CREATE SEQUENCE steps;

CREATE FUNCTION digest(t regclass, condition text DEFAULT 'true') RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE result text;
BEGIN
    EXECUTE format('SELECT (count(*), sum(hashtext(v) # hashint8(id) # k)) FROM %s WHERE %s',
                   t, condition) INTO result;
    RETURN result;
END $$;

CREATE TABLE copy (LIKE live) USING append_delta;
CREATE TABLE copied AS SELECT digest('mirror');

CREATE FUNCTION take_copy() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM append_delta.clone('live', 'copy', true);
    UPDATE copied SET digest = digest('mirror');
END $$;

CREATE FUNCTION on_both(command text, VARIADIC numbers bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(command, 'live') USING numbers[1], numbers[2], numbers[3];
    EXECUTE format(command, 'mirror') USING numbers[1], numbers[2], numbers[3];
END $$;

-- Each writer keeps to its own rows, so that none waits for another.
CREATE FUNCTION step(writer int, kind int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    step bigint := nextval('steps');
    load text := 'INSERT INTO %s SELECT $1 * 10000 + i, $2, hashint8($1 * i) & 1023, '
                 'md5(($1 + i)::text) FROM generate_series(1, $3) i';
BEGIN
    IF kind = 0 THEN
        PERFORM on_both(load, step, writer, 2500);
        PERFORM on_both('DELETE FROM %s WHERE writer = $1 AND id < $2 * 10000', writer, step - 40);
    ELSIF kind = 1 THEN
        PERFORM on_both('INSERT INTO %s SELECT $1 * 10000, $2, 0, string_agg(md5(($1 * i)::text), '
                        ''''' ORDER BY i) FROM generate_series(1, 900) i', step, writer);
    ELSIF kind = 2 THEN
        PERFORM on_both('UPDATE %s SET k = 1023 - k, v = md5(v) WHERE writer = $1 AND k / 256 = $2',
                        writer, step % 4);
    ELSIF kind = 3 THEN
        BEGIN
            PERFORM on_both(load, step, writer, 1200);
            PERFORM on_both('DELETE FROM %s WHERE writer = $1 AND k < 100', writer);
            RAISE division_by_zero;
        EXCEPTION WHEN division_by_zero THEN
            NULL;
        END;
    ELSIF kind < 7 THEN
        PERFORM on_both('UPDATE %s SET v = md5(v) WHERE writer = $1 AND k = $2',
                        writer, step % 1024);
    ELSE
        PERFORM on_both(load, step, writer, 1 + step % 30);
    END IF;
    INSERT INTO journal VALUES (step);
    RETURN step;
END $$;

SELECT step(1, 0), step(2, 0);
SQL

my @CHORES = (
    (q{CALL append_delta.optimize('live')}, 'VACUUM live, copy, mirror') x 3,
    q{CALL append_delta.maintain('live')},
    q{CALL append_delta.maintain('copy')},
    ('SELECT FROM take_copy()') x 2,
    'VACUUM FULL live',
    'CHECKPOINT');

my $directory;
my @clients;
my @acknowledged;

sub create_mirror {
    my ($node) = @_;
    $directory = PostgreSQL::Test::Utils::tempdir;
    $node->safe_psql('postgres', $SCHEMA);
    return;
}

sub start_client {
    my ($node, $name, @statements) = @_;
    my $path = "$directory/$name";
    unlink $path;
    append_to_file($path, join q{}, map { "$_;\n" } @statements);
    my $run = IPC::Run::start(
        [ 'psql', '-XAtq', '-f', $path, $node->connstr('postgres') . " application_name=$name" ],
        '>', "$path.out", '2>', "$path.err");
    push @clients, { path => $path, run => $run };
    return;
}

# The clients go on after an error, until they lose their connection.
sub start_steps {
    my ($node, $writer, $next_call) = @_;
    return start_client($node, "writer$writer",
        map { 'SELECT ' . $next_call->() } 1 .. $SCRIPT_LINES);
}

sub start_writer {
    my ($node, $writer) = @_;
    return start_steps($node, $writer, sub { sprintf 'step(%d, %d)', $writer, rand 10 });
}

sub start_keeper {
    my ($node, @more_chores) = @_;
    my @chores = (@CHORES, @more_chores);
    return start_client($node, 'keeper', map { shuffle @chores } 1 .. $SCRIPT_LINES / @chores);
}

# Waits for the clients to lose their connections, and returns the errors that they met before.
sub end_clients {
    my @errors;
    for my $client (splice @clients) {
        $client->{run}->finish;
        push @acknowledged, slurp_file("$client->{path}.out") =~ /^(\d+)$/mg;
        push @errors,       slurp_file("$client->{path}.err") =~ /ERROR: +(.*)/g;
    }
    return @errors;
}

sub stop_clients {
    my ($node) = @_;
    my $sessions = q{FROM pg_stat_activity WHERE application_name ~ '^(writer|keeper)'};
    $node->poll_query_until('postgres', "SELECT count(*) $sessions", scalar @clients);
    $node->safe_psql('postgres', "SELECT pg_terminate_backend(pid, 60000) $sessions");
    return end_clients();
}

sub is_mirrored {
    my ($node, $name) = @_;
    my $steps = join q{,}, @acknowledged;
    my $faults = $node->safe_psql('postgres', <<"SQL");
SELECT 'lost step ' || step
FROM (SELECT unnest('{$steps}'::bigint[]) EXCEPT TABLE journal) s (step);
SELECT 'repeated step ' || step FROM journal GROUP BY step HAVING count(*) > 1;
SELECT 'the rows differ' WHERE digest('live') <> digest('mirror');
SELECT 'the clone differs' FROM copied WHERE digest <> digest('copy');
SELECT problem FROM unnest('{live,copy,journal}'::regclass[]) t, append_delta.verify(t);
SET enable_seqscan = off;
SET append_delta.enable_scan = off;
SELECT 'the index differs for ' || c FROM unnest('{id >= 0, k >= 0}'::text[]) c
WHERE digest('live', c) <> digest('mirror');
SQL
    note scalar @acknowledged, ' steps acknowledged so far';

    ## no critic (ProhibitPackageVars)
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    ## use critic
    return is($faults, q{}, $name);
}

1;
