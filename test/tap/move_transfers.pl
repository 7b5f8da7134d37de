# Moves money between accounts, changing their cluster key, while the table is reclustered again
# and again. No transaction may fail, and every snapshot must see the same total.
use strict;
use warnings;

use AppendDelta::Test;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $seconds = rounds(6) > 6 ? 30 : 6;
my $node    = new_node('transfers', fsync => 'off', 'append_delta.naptime' => '1s');

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE account (id int PRIMARY KEY, branch int, balance bigint)
USING append_delta WITH (cluster_by = 'branch', segment_rows = 16384);
INSERT INTO account SELECT i, i::bigint * 7919 % 1000, 100 FROM generate_series(1, 100000) i;

CREATE FUNCTION audit() RETURNS void LANGUAGE plpgsql AS $$
DECLARE accounts bigint; total numeric;
BEGIN
    SELECT count(*), sum(balance) INTO accounts, total FROM account;
    ASSERT accounts = 100000 AND total = 10000000, format('%s accounts hold %s', accounts, total);
END $$;
SQL

# Rows are locked in rising order, so that the workload itself cannot deadlock.
my %scripts = (
    transfer => <<'SQL',
\set range 10 + random(0, 1) * 44990
\set from random(1, :range)
\set to :from + random(1, :range)
BEGIN;
UPDATE account SET balance = balance - 5, branch = (branch + 37) % 1000 WHERE id = :from;
INSERT INTO account VALUES (:to, 0, 0)
    ON CONFLICT (id) DO UPDATE SET balance = account.balance + 5, branch = :from % 1000;
COMMIT;
SQL
    snapshot => <<'SQL',
\set from random(90001, 95000)
\set to :from + 5000
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT audit();
\sleep 50 ms
UPDATE account SET balance = balance - 1, branch = (branch + 1) % 1000 WHERE id = :from;
UPDATE account SET balance = balance + 1 WHERE id = :to;
SELECT audit();
COMMIT;
SQL
    audit => "SELECT audit();\n\\sleep 20 ms\n");
my %clients = (transfer => 3, snapshot => 1, audit => 1);
my $directory = PostgreSQL::Test::Utils::tempdir;
my (%runs, %outputs);

for my $name (sort keys %scripts) {
    append_to_file("$directory/$name", $scripts{$name});
    $runs{$name} = IPC::Run::start(
        [   'pgbench', '-n', '-c', $clients{$name}, '-T', $seconds, '-f', "$directory/$name",
            ($name eq 'transfer' ? ('-R', 2000) : ()), $node->connstr('postgres')
        ],
        '>&', \$outputs{$name});
}

my $deadline = time + $seconds;
$node->safe_psql('postgres', q{CALL append_delta.optimize('account')}) while time < $deadline;

for my $name (sort keys %runs) {
    ok($runs{$name}->finish, "the $name clients ran to the end") or diag $outputs{$name};
    like($outputs{$name}, qr/number of failed transactions: 0 /, 'with no failed transaction');
}

my $rewritten =
  $node->safe_psql('postgres', q{SELECT rows_rewritten FROM append_delta.clustering_info('account')});
note sprintf 'the table was rewritten %.0f times in %d seconds', $rewritten / 100_000, $seconds;
cmp_ok($rewritten, '>=', 100_000, 'the whole table moved meanwhile');
is($node->safe_psql('postgres', <<'SQL'), '100000|10000000', 'the index finds each account once');
SET enable_seqscan = off;
SET append_delta.enable_scan = off;
SELECT count(*), sum(balance) FROM account WHERE id > 0;
SQL
is($node->safe_psql('postgres', q{SELECT problem FROM append_delta.verify('account')}),
    q{}, 'the table is sound');

done_testing();
