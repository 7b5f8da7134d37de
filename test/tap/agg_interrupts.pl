# An aggregation that is cancelled, runs out of file space or loses a worker ends with an error,
# and leaves no file behind.
use strict;
use warnings;
use AppendDelta::Test;
use Test::More;

my $node = new_node(
    'agg',
    work_mem                        => '64kB',
    parallel_setup_cost             => 0,
    parallel_tuple_cost             => 0,
    max_parallel_workers_per_gather => 1,
    jit                             => 'off');

# stall() holds a worker in its first row, and keeps the leader from finishing before that.
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE t USING append_delta WITH (segment_rows = 10000, auto_maintenance = off) AS
SELECT id, id / 10000 AS part FROM generate_series(0, 199999) id;
ANALYZE t;
CREATE FUNCTION stall(value int, leader int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF pg_backend_pid() <> leader THEN
        PERFORM pg_sleep(600);
    END IF;
    WHILE value % 10000 = 0 AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'
                                            AND leader_pid = leader) LOOP
        PERFORM pg_stat_clear_snapshot();
    END LOOP;
    RETURN value;
END $$;
SQL

sub files_are_gone {
    my ($name) = @_;
    return ok(
        $node->poll_query_until(
            'postgres', "SELECT count(*) = 0 FROM pg_ls_dir('base/pgsql_tmp', true, false)"),
        "$name leaves no file");
}

for my $workers (0, 1) {
    my (undef, undef, $error) = $node->psql('postgres', <<"SQL");
SET max_parallel_workers_per_gather = $workers;
SET temp_file_limit = '100kB';
SELECT id FROM t GROUP BY 1 ORDER BY count(*), 1 LIMIT 1;
SQL
    like($error, qr/exceeds "?temp_file_limit/, "temp_file_limit with $workers workers");
    files_are_gone('temp_file_limit');
}

# Starts a query, waits until its leader stands at the barrier, and runs a command against it.
sub interrupt_at_barrier {
    my ($command) = @_;
    my ($output, $error) = ('', '');
    my $script = <<'SQL';
SELECT pg_backend_pid() AS leader \gset
SELECT count(DISTINCT stall(id, :leader)) FROM t;
SQL
    my $session = IPC::Run::start([ 'psql', '-XAtq', '-d', $node->connstr('postgres') ],
        \$script, \$output, \$error, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
    $session->pump_nb while length $script;
    $node->poll_query_until('postgres', <<'SQL') or BAIL_OUT('the leader did not reach the barrier');
SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'Extension' AND query ~ 'stall'
SQL
    $node->safe_psql('postgres', $command);
    $session->finish;
    return $error;
}

my $query = "FROM pg_stat_activity WHERE query ~ 'count.DISTINCT' AND pid <> pg_backend_pid()";
like(
    interrupt_at_barrier("SELECT pg_cancel_backend(pid) $query AND backend_type = 'client backend'"),
    qr/canceling statement due to user request/,
    'a cancel reaches the barrier');
files_are_gone('a cancel');
like(
    interrupt_at_barrier("SELECT pg_terminate_backend(pid) $query AND backend_type = 'parallel worker'"),
    qr/terminating .*due to administrator command/,
    'so does the end of a worker');
files_are_gone('a lost worker');

# Each row has 20,000 matches, so this would take minutes.
my (undef, undef, $error) = $node->psql('postgres', <<'SQL');
CREATE TABLE repeats USING heap AS SELECT n % 2 AS bit, n FROM generate_series(1, 40000) n;
ANALYZE repeats;
SET work_mem = '64MB';
SET statement_timeout = '300ms';
SELECT sum(n::int8 * id) FROM t JOIN repeats ON bit = id % 2;
SQL
like($error, qr/statement timeout/, 'a timeout reaches a join that multiplies rows');

done_testing();
