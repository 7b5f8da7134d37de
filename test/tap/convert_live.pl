# append_delta.convert() among other sessions: writers of every kind, old snapshots, long reports,
# DDL, a standby and a subscriber; and when it is cancelled, killed or lost in a crash.
use strict;
use warnings;

use AppendDelta::Convert;
use AppendDelta::Sessions;
use AppendDelta::Test;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = new_node(
    'primary',
    init                   => { allows_streaming => 'logical' },
    'append_delta.naptime' => '100ms');

# An index on gated() holds a conversion in its build, after the copy, until the gate opens.
my $gate = <<'SQL';
CREATE EXTENSION amcheck;
CREATE SEQUENCE gate;
CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    WHILE n = 1 AND current_setting('application_name') = 'converter'
          AND NOT (SELECT is_called FROM public.gate) LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
    RETURN n;
END $$;
CREATE FUNCTION large(n int) RETURNS text
RETURN (SELECT string_agg(md5((i * n)::text), 'ü') FROM generate_series(1, 200) i);
SQL
run_sql($node, $gate);

sub create_table {
    my ($table) = @_;
    return run_sql($node, <<"SQL");
CREATE TABLE $table (id int NOT NULL, k int, note text);
INSERT INTO $table SELECT i, hashint4(i) % 100, CASE WHEN i % 500 = 0 THEN large(i) END
FROM generate_series(1, 3000) i;
CREATE INDEX ON $table (gated(id));
SQL
}

sub wait_for_event {
    my ($on, $name, $event) = @_;
    return wait_until($on, <<"SQL");
EXISTS (SELECT FROM pg_stat_activity WHERE application_name = '$name' AND wait_event = '$event')
SQL
}

sub start_conversion {
    my ($on, $table, @settings) = @_;
    run_sql($on, q{SELECT setval('gate', 1, false)});
    my $session = open_session($on, 'converter',
        "@settings CALL append_delta.convert('$table', 'cluster_by = k')");
    wait_for_event($on, 'converter', 'PgSleep');
    return $session;
}

sub open_gate {
    my ($on) = @_;
    return run_sql($on, q{SELECT nextval('gate')});
}

sub method_of {
    my ($table) = @_;
    return run_sql($node,
        "SELECT amname FROM pg_class JOIN pg_am a ON a.oid = relam WHERE relname = '$table'");
}

sub digest {
    my ($table) = @_;
    return <<"SQL";
SELECT count(*), sum(hashtext(t::text)) FROM $table t;
SET enable_seqscan = off;
SELECT count(*), sum(hashtext(t::text)) FROM $table t WHERE gated(id) > 1;
RESET enable_seqscan
SQL
}

# Each change goes to the table and to its twin, which stays on heap.
sub both {
    my ($statements) = @_;
    return join q{}, map { "$statements;\n" =~ s/\@/$_/gr } qw(live twin);
}

sub old_snapshot {
    my ($on, $level) = @_;
    my $session = open_session($on, 'old', "BEGIN ISOLATION LEVEL $level");
    run_in($session, 'SELECT 1');
    return $session;
}

create_table($_) for qw(live twin);
run_sql($node, <<'SQL');
ALTER TABLE live ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED, REPLICA IDENTITY FULL;
ALTER TABLE twin REPLICA IDENTITY FULL;
CREATE PUBLICATION of_live FOR TABLE live;
SQL
$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'hot_standby_feedback = on');
$standby->start;

my $subscriber = new_quiet_node('subscriber');
my $publisher  = $node->connstr . ' dbname=postgres';
run_sql($subscriber, <<"SQL");
$gate
CREATE TABLE live (id int NOT NULL, k int, note text);
CREATE INDEX ON live (gated(id));
CREATE SUBSCRIPTION follower CONNECTION '$publisher' PUBLICATION of_live;
SQL
wait_until($subscriber, q{bool_and(srsubstate = 'r') FROM pg_subscription_rel});

my @snapshots = (old_snapshot($node, 'REPEATABLE READ'));
run_sql($node,
    both('DELETE FROM @ WHERE id BETWEEN 490 AND 510; UPDATE @ SET k = -1 WHERE id = 1000'));
push @snapshots, old_snapshot($node, 'SERIALIZABLE');

# A transaction that is older than the trigger holds up the start, and nobody else.
my $early = open_session($node, 'early', 'BEGIN');
run_in($early, both('UPDATE @ SET k = -2 WHERE id = 2'));
run_sql($node, q{SELECT setval('gate', 1, false)});
my $converter =
  open_session($node, 'converter', q{CALL append_delta.convert('live', 'cluster_by = k')});
wait_for_event($node, 'converter', 'virtualxid');
run_sql($node, both('UPDATE @ SET k = -3 WHERE id = 3'));
run_in($early, 'COMMIT');
wait_for_event($node, 'converter', 'PgSleep');
my $follower = start_conversion($subscriber, 'live');

is(run_sql($node, 'SELECT relation, task, phase FROM append_delta.progress'),
    'live|convert|indexing', 'a conversion shows its progress');
is(run_sql($node, 'SELECT count(*) FROM append_delta.tables'), 0, 'but not its shadow');
unlike(`pg_dump -s "$publisher"`, qr/append_delta_convert|capture_change/, 'nor does a dump');

for my $statements (
    'UPDATE @ SET note = large(id) WHERE id % 400 = 3; DELETE FROM @ WHERE id % 13 = 0',
    'UPDATE @ SET id = 201 - id WHERE id IN (100, 101)',
    'BEGIN; INSERT INTO @ VALUES (5); DELETE FROM @ WHERE id = 5 AND k IS NOT NULL; COMMIT',
    'BEGIN; DELETE FROM @; INSERT INTO @ VALUES (-1); ROLLBACK',
    'BEGIN; SAVEPOINT a; UPDATE @ SET k = 0 WHERE id < 50; ROLLBACK TO a;
     UPDATE @ SET k = 1 WHERE id = 6; SELECT FROM @ WHERE id = 7 FOR UPDATE; COMMIT',
    'SET session_replication_role = replica; UPDATE @ SET k = 2 WHERE id = 8',
    "COPY @ (id) FROM STDIN;\n4001\n4002\n\\.\nINSERT INTO @ SELECT generate_series(5001, 7000)",
    'MERGE INTO @ USING (VALUES (9), (4003)) v (n) ON id = n
     WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (n)')
{
    run_sql($node, both($statements));
    push @snapshots, old_snapshot($node, 'REPEATABLE READ') if $statements =~ /SAVEPOINT|large/;
}
$node->wait_for_catchup($_) for 'follower', $standby;
push @snapshots, old_snapshot($standby, 'REPEATABLE READ');
open_gate($subscriber);
is(end_session($follower), q{}, 'a table is converted under a subscription');

run_sql($node, 'BEGIN;' . both('UPDATE @ SET k = 3 WHERE id = 10') . q{PREPARE TRANSACTION 'late'});
my $report = open_session($node, 'report', 'BEGIN');
run_in($report, 'SELECT count(*) FROM live');
open_gate($node);
wait_until($node, q{EXISTS (SELECT FROM append_delta.progress WHERE phase = 'waiting')});
run_sql($node, 'SET lock_timeout = 1;' . both('UPDATE @ SET k = 4 WHERE id = 11'));
pass('nobody queues behind a conversion that waits for a report or a prepared transaction');
run_in($report, 'COMMIT');
is(method_of('live'), 'heap', 'it waits for both');
run_sql($node, q{COMMIT PREPARED 'late'});
is(end_session($converter), q{},            'and then ends');
is(method_of('live'),       'append_delta', 'with a table of ours');

run_sql($node, both('UPDATE @ SET note = large(12) WHERE id = 12'));
my $expected = run_sql($node, digest('twin'));
is(run_sql($node, digest('live')), $expected, 'which equals its twin');
$node->wait_for_catchup($_) for 'follower', $standby;
is(run_sql($_, digest('live')), $expected, 'also on the ' . $_->name)
  for $standby, $subscriber;
is(faults_of($_, 'live'), q{}, 'and is sound on the ' . $_->name) for $node, $subscriber;
is(run_in($_, digest('live')), run_in($_, digest('twin')), 'an older snapshot sees what it saw')
  for @snapshots;
like(run_in($snapshots[0], 'UPDATE live SET k = 0 WHERE id = 1000'),
    qr/could not serialize/, 'and cannot update a row that has changed since');
end_session($_) for @snapshots, $early, $report;
run_sql($subscriber, 'DROP SUBSCRIPTION follower');
$_->stop for $standby, $subscriber;

# Each reads what the other writes, one before the swap and one after it.
create_table('skewed');
my $later = old_snapshot($node, 'SERIALIZABLE');
run_sql($node, <<'SQL');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SET enable_seqscan = off;
UPDATE skewed SET k = (SELECT k FROM skewed WHERE gated(id) = 3) WHERE gated(id) = 2;
COMMIT;
CALL append_delta.convert('skewed');
SQL
like(
    run_in($later, 'UPDATE skewed SET k = (SELECT k FROM skewed WHERE id = 2) WHERE id = 3; COMMIT'),
    qr/read.write dependencies/, 'write skew across a conversion is found');
end_session($later);

create_table('altered');
$converter = start_conversion($node, 'altered', q{SET deadlock_timeout = '50ms'; SET log_lock_waits = on;});
for my $statements ('ALTER TABLE altered ADD late int DEFAULT 7',
    'BEGIN; DELETE FROM altered WHERE id > 2000; ANALYZE altered; COMMIT') {
    run_sql($node, "SET lock_timeout = '60s'; $statements");
    wait_for_event($node, 'converter', 'PgSleep');
}
my $reader =
  open_session($node, 'reader', 'BEGIN; LOCK altered IN ACCESS SHARE MODE; ANALYZE altered; END');
wait_for_event($node, 'reader', 'relation');
run_sql($node, 'SELECT pg_sleep(0.5)');
is(run_sql($node, q{SELECT wait_event FROM pg_stat_activity WHERE application_name = 'reader'}),
    'relation', 'ANALYZE waits');
open_gate($node);
like(
    end_session($converter) . end_session($reader),
    qr/\A(NOTICE: .* gave way .*\n?){3}\z/,
    'it gives way to DDL, to a waiting writer, and to a waiting reader at the swap');
unlike(slurp_file($node->logfile), qr/detected deadlock/,
    'without waiting for the reader, whose own deadlock check could then fail it');
is(run_sql($node, 'SELECT sum(late) FROM altered') . method_of('altered') . leftovers($node),
    '14000append_delta', 'and starts again');

run_sql($node, <<'SQL');
CREATE TABLE parted (id int, k int) PARTITION BY LIST (k);
CREATE TABLE first PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE second PARTITION OF parted FOR VALUES IN (2);
INSERT INTO parted VALUES (1, 1);
CREATE INDEX ON first (gated(id));
SELECT setval('gate', 1, false);
SQL
$converter = open_session($node, 'converter',
    q{CALL append_delta.convert('parted', $$bloom_columns = '(id + 1)'$$)});
wait_for_event($node, 'converter', 'PgSleep');
run_sql($node, 'DROP TABLE second');
open_gate($node);
is(end_session($converter) . method_of('first'), 'append_delta', 'a later partition may go');

# A statement may take its snapshot before it locks the table, and a transaction long before.
run_sql($node, <<'SQL');
CREATE TABLE chained (id int PRIMARY KEY, k int);
INSERT INTO chained VALUES (1, 0), (2, 0), (3, 0);
CREATE INDEX ON chained (gated(id));
CREATE TABLE referring (id int REFERENCES chained);
CREATE FUNCTION after_unlock() RETURNS int STABLE LANGUAGE plpgsql
AS $$ BEGIN PERFORM pg_advisory_lock_shared(1); RETURN 0; END $$;
CREATE TABLE parent (LIKE chained);
ALTER TABLE chained INHERIT parent;
SQL
my $referrer = old_snapshot($node, 'REPEATABLE READ');
my $holder   = open_session($node, 'holder', 'SELECT pg_advisory_lock(1)');
run_in($holder, 'SELECT');
my $locker = open_session($node, 'locker', <<'SQL');
CREATE FUNCTION pg_temp.planned() RETURNS int IMMUTABLE RETURN after_unlock();
CREATE TEMP TABLE locked AS SELECT k FROM parent WHERE id > pg_temp.planned() FOR UPDATE;
SELECT count(*), sum(k) FROM locked
SQL
wait_for_event($node, 'locker', 'advisory');
run_sql($node, 'UPDATE chained SET k = k + 1 WHERE id < 3;' x 2);
$converter = start_conversion($node, 'chained');
run_sql($node, 'UPDATE chained SET k = k + 10 WHERE id > 1;' x 2);
open_gate($node);
end_session($_) for $converter, $holder;
is(end_session($locker), '3|44', 'an older statement follows updates across a conversion');
is(run_in($referrer, 'INSERT INTO referring VALUES (1), (2), (3)'),
    q{}, 'and a foreign key passes those that kept the key');
like(error_of($node, 'SELECT FROM chained WHERE id = 2 FOR UPDATE NOWAIT'),
    qr/could not obtain lock/, 'and locks the newest version');
end_session($referrer);

# No snapshot is held while it waits, so the copied versions are pruned and their TIDs reused.
create_table('pruned');
run_sql($node, 'DELETE FROM pruned WHERE id > 20; VACUUM FULL pruned');
$report = open_session($node, 'report', 'BEGIN');
run_in($report, 'LOCK pruned IN ACCESS SHARE MODE');
$converter = open_session($node, 'other', q{CALL append_delta.convert('pruned')});
for my $round (1 .. 2) {
    wait_for_event($node, 'other', 'virtualxid');
    run_sql($node, "UPDATE pruned SET k = k + 1, note = '$round' || id;\n" x 40);
    $expected = run_sql($node, digest('pruned'));
    my $next = open_session($node, 'report', 'BEGIN');
    run_in($next, 'LOCK pruned IN ACCESS SHARE MODE') if $round == 1;
    end_session($report);
    $report = $next;
}
end_session($_) for $report, $converter;
is(run_sql($node, digest('pruned')) . method_of('pruned') . faults_of($node, 'pruned'),
    "${expected}append_delta", 'versions may be pruned after they were copied');

# The copy stops at its first segment, and deleted rows further on then lose their TOAST chunks.
create_table('toasted');
run_sql($node, 'INSERT INTO toasted SELECT i, 0, large(i) || large(-i) FROM generate_series(3001, 3020) i');
my $keeper = old_snapshot($node, 'REPEATABLE READ');
run_sql($node, q{DELETE FROM toasted WHERE id > 2000; SELECT setval('gate', 1, false)});
$expected  = run_sql($node, digest('toasted'));
$converter = open_session($node, 'converter',
    q{CALL append_delta.convert('toasted', $$segment_rows = 1024, bloom_columns = '(gated(id))'$$)}
);
wait_for_event($node, 'converter', 'PgSleep');
end_session($keeper);
run_sql($node, <<'SQL');
SELECT 'SELECT count(*) FROM ' || reltoastrelid::regclass FROM pg_class WHERE relname = 'toasted'
\gexec
SQL
open_gate($node);
is(end_session($converter) . run_sql($node, digest('toasted')),
    $expected, 'TOAST may be pruned during the copy');

# A load commits just as the swap asks for its lock.
create_table('loaded');
run_sql($node, <<'SQL');
CREATE FUNCTION unlocked(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    ASSERT n <> -1 OR NOT EXISTS (SELECT FROM append_delta.progress WHERE phase = 'swapping');
    RETURN n;
END $$;
CREATE INDEX ON loaded (unlocked(id));
SQL
$converter = start_conversion($node, 'loaded');
my $loader = open_session($node, 'loader', <<'SQL');
DO $$ BEGIN
    INSERT INTO loaded SELECT -i, 0, repeat('x', 1500) FROM generate_series(1, 1000) i;
    PERFORM nextval('gate');
    WHILE NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'virtualxid' AND NOT granted) LOOP
        PERFORM pg_sleep(0.005);
    END LOOP;
END $$
SQL
is(end_session($loader) . end_session($converter) . run_sql($node, 'SELECT count(*) FROM loaded'),
    4000, 'a load is not copied while others wait');

# Every way to stop it leaves the heap table as it was, and in the end nothing else.
create_table('stopped');
my $signal = q{(pid) FROM pg_stat_activity WHERE application_name = 'converter'};
my $files  = q{SELECT count(*) FROM pg_ls_dir('base/5') f
               WHERE f ~ '^\d+$' AND pg_filenode_relation(0, f::oid) IS NULL
                 AND (pg_stat_file('base/5/' || f, true)).size > 0};
my $round = 0;

sub stop_by {
    my ($way, $stop) = @_;
    $converter = start_conversion($node, 'stopped');
    run_sql($node, 'INSERT INTO stopped VALUES (' . (4000 + $round++) . ')');
    $expected = run_sql($node, digest('stopped'));
    $stop->();
    end_session($converter);
    is(method_of('stopped') . run_sql($node, digest('stopped')), "heap$expected",
        "$way leaves the heap table");
    return run_sql($node, 'UPDATE stopped SET k = k + 1 WHERE id = 2');
}

sub crash {
    $node->stop('immediate');
    return $node->start;
}

for my $way ([ 'a kill', sub { run_sql($node, "SELECT pg_terminate_backend$signal") } ],
    [ 'a crash', \&crash ]) {
    stop_by(@{$way});
    wait_until($node, 'NOT EXISTS (' . leftovers_query() . ')');
    wait_until($node, "($files) = 0");
    pass('and the worker clears up');
}
$node->append_conf('postgresql.conf', 'append_delta.max_workers = 0');
$node->restart;
stop_by('a cancel', sub { run_sql($node, "SELECT pg_cancel_backend$signal") });
is(leftovers($node), q{}, 'and nothing else');
stop_by('a crash with no worker', \&crash);
isnt(leftovers($node), q{}, 'and its shadow');
run_sql($node, q{VACUUM ANALYZE; CALL append_delta.convert('stopped')});
is(leftovers($node) . method_of('stopped'), 'append_delta', 'which the next call clears');

# Transfers keep the sum.
run_sql($node, <<'SQL');
CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL, note text);
INSERT INTO accounts SELECT i, 0 FROM generate_series(1, 500) i;
CREATE INDEX ON accounts (gated(id));
CREATE TABLE accounts_twin AS TABLE accounts;
ALTER TABLE accounts_twin ADD PRIMARY KEY (id);
CREATE TABLE transfers (amount int);
SQL
my $script = $node->basedir . '/transfer.sql';
PostgreSQL::Test::Utils::append_to_file($script, <<'SQL');
\set a random(1, 250)
\set b random(251, 500)
\set amount random(1, 100)
BEGIN;
UPDATE accounts SET balance = balance - :amount, note = CASE WHEN :amount < 9 THEN large(:a) END
WHERE id = :a;
UPDATE accounts SET balance = balance + :amount WHERE id = :b;
UPDATE accounts_twin SET balance = balance - :amount, note = CASE WHEN :amount < 9 THEN large(:a) END
WHERE id = :a;
UPDATE accounts_twin SET balance = balance + :amount WHERE id = :b;
INSERT INTO transfers VALUES (:amount);
SELECT 1 / (sum(balance) = 0 AND count(*) = 500)::int FROM accounts;
COMMIT;
SQL
my $output  = q{};
my $pgbench = IPC::Run::start(
    [ 'pgbench', '-n', '-c', 3, '-M', 'prepared', '-t', rounds(400), '-f', $script, $publisher ],
    '>&', \$output);
wait_until($node, 'count(*) > 100 FROM transfers');
run_sql($node, <<'SQL');
CALL append_delta.convert('accounts', 'cluster_by = balance');
CALL append_delta.convert('transfers');
SQL
ok($pgbench->finish, 'no transfer fails') or diag $output;
is(run_sql($node, digest('accounts')), run_sql($node, digest('accounts_twin')),
    'the accounts equal their twin');
is(run_sql($node, 'SELECT count(*) FROM transfers'), 3 * rounds(400),
    'a table with no key loses no insert');
is(faults_of($node, 'accounts'),          q{},             'and the accounts are sound');

done_testing();
