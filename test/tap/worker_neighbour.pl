# The worker obeys its cost limit, gives way, takes turns with VACUUM, and backs off on errors.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use Test::More;

my $node = new_node('node', 'append_delta.naptime' => '50ms', autovacuum => 'off');

sub sql { my ($query, $database) = @_; return $node->safe_psql($database // 'postgres', $query) }

sub is_working {
    my ($table) = @_;
    return "SELECT count(*) = 1 FROM append_delta.progress JOIN pg_stat_activity USING (pid)
            WHERE relation = '$table'::regclass AND wait_event = 'VacuumDelay'";
}

slow_down($node);
sql(make_table('slow', 50_000));
becomes($node, is_working('slow'), 'the worker sleeps off its cost, and shows its progress');
is( sql(q{SET lock_timeout = '1ms'; INSERT INTO slow VALUES (1);
          WITH gone AS (DELETE FROM slow WHERE v = 'tail' RETURNING 1) SELECT count(*) FROM gone}),
    1, 'writers do not wait for it');

for my $statement (
    'ALTER TABLE slow SET (compression_level = 1)',
    'VACUUM slow',
    'ALTER TABLE slow ADD extra int',
    'CREATE INDEX ON slow (k)')
{
    $node->poll_query_until('postgres', is_working('slow')) or BAIL_OUT('no worker');
    is($node->psql('postgres', "SET lock_timeout = '20s'; $statement"), 0, "gives way: $statement");
}
becomes($node, q{SELECT count(*) = 4 FROM append_delta.history WHERE error LIKE 'gave way%'},
    'history says so');

$node->poll_query_until('postgres', is_working('slow')) or BAIL_OUT('no worker');
sql(q{SELECT pg_terminate_backend(pid) FROM append_delta.progress});
becomes($node, is_working('slow'), 'a terminated worker is replaced');
reconfigure($node, max_workers => 0);
becomes($node, no_worker_runs(), 'max_workers = 0 stops one that runs');
is(sql('SELECT count(*) FROM append_delta.progress'), 0, 'which leaves no report behind');
sql('DROP TABLE slow');
reconfigure($node, max_workers => 2);

# Statements that need a database to themselves
sql(q{CREATE ROLE keeper CREATEDB; CREATE ROLE stranger; CREATE DATABASE busy OWNER keeper;
      SET allow_in_place_tablespaces = on; CREATE TABLESPACE elsewhere LOCATION '';
      GRANT CREATE ON TABLESPACE elsewhere TO keeper});
sql('CREATE EXTENSION append_delta;' . make_table('slow', 50_000), 'busy');
my $worker_in = q{FROM pg_stat_activity WHERE wait_event = 'VacuumDelay' AND datname = };
becomes($node, "SELECT count(*) = 1 $worker_in 'busy'", 'a second database is served');
my $pid = sql("SELECT pid $worker_in 'busy'");
isnt($node->psql('postgres', 'SET ROLE stranger; DROP DATABASE busy'), 0, 'a DROP without rights');
is(sql("SELECT count(*) FROM pg_stat_activity WHERE pid = 0$pid"), 1, 'leaves the worker alone');
for (
    [ busy    => 'CREATE DATABASE copied TEMPLATE busy' ],
    [ copied  => 'DROP DATABASE copied WITH (FORCE)' ],
    [ busy    => 'ALTER DATABASE busy SET TABLESPACE elsewhere' ],
    [ busy    => 'ALTER DATABASE busy RENAME TO renamed' ],
    [ renamed => 'DROP DATABASE renamed' ])
{
    my ($database, $statement) = @{$_};
    becomes($node, "SELECT count(*) = 1 $worker_in '$database'", "a worker is in $database");
    is($node->psql('postgres', "SET ROLE keeper; $statement"), 0, $statement);
}

# Two sessions queue for the worker's lock mode in turn, so that it is never free.
reconfigure($node, cost_delay => '1ms', cost_limit => 20);
sql(make_table('contended', 20_000, 'auto_maintenance = off'));
sql(<<'SQL');
CREATE PROCEDURE hog() LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        ANALYZE contended (k);
        EXIT WHEN (SELECT tail_rows = 0 AND max_depth <= 2
                   FROM append_delta.clustering_info('contended'));
        ALTER TABLE contended SET (auto_maintenance = on);
        PERFORM pg_sleep(0.05);
        COMMIT;
    END LOOP;
END $$
SQL
$node->pgbench(
    '--no-vacuum --client=2 --transactions=1',
    0, [qr{processed: 2/2}], [qr{^$}],
    'a stream of ANALYZE does not starve the worker',
    { hog => q{SET statement_timeout = '120s'; CALL hog();} });
speed_up($node);

# An index expression fails, and tells with whose rights it ran.
sql(<<'SQL');
CREATE TABLE fault AS SELECT false AS armed;
GRANT SELECT ON fault TO keeper;
CREATE FUNCTION fragile(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT armed FROM public.fault) THEN
        RAISE 'broken as %', current_user;
    END IF;
    RETURN k;
END $$;
SQL
sql(make_table('failing', 10, 'auto_maintenance = off') . <<'SQL');
CREATE INDEX ON failing (fragile(k));
UPDATE fault SET armed = true;
GRANT SELECT ON failing TO stranger;
ALTER TABLE failing OWNER TO keeper, ENABLE ROW LEVEL SECURITY, SET (auto_maintenance = on);
SQL
my $failures = q{FROM append_delta.history WHERE relation = 'failing'::regclass};
becomes($node, "SELECT count(*) >= 5 $failures AND error = 'broken as keeper'",
    q{history has the error, raised with the owner's rights});
is( sql(qq{SELECT bool_and(gap >= interval '25ms' * 2 ^ (n - 1)) FROM (
               SELECT row_number() OVER w AS n, started - lag(started) OVER w AS gap
               $failures AND error IS NOT NULL WINDOW w AS (ORDER BY started)) attempts}),
    't', 'each attempt waits twice as long');
is(sql("SET ROLE stranger; SELECT DISTINCT error $failures AND error IS NOT NULL"),
    '<insufficient privilege>', 'row security hides the message');
sql(make_table('healthy', 10));
becomes($node, tail_is_merged('healthy'), 'other tables are served meanwhile');
sql('UPDATE fault SET armed = false');
$node->reload;
becomes($node, tail_is_merged('failing'), 'the table recovers with its cause');

done_testing();
