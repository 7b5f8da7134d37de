# Tokens and digests across crashes, prepared transactions and a failover; COPY from a client.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node(
    'primary',
    wal_consistency_checking => 'all',
    init                     => { allows_streaming => 1 });

sub sql { my ($query) = @_; return $node->safe_psql('postgres', $query) }

# With no token, the name only chooses the rows.
sub load {
    my ($table, $name) = @_;
    my $token = $table eq 'once' ? q{} : $name;
    return "SET append_delta.insert_token = '$token'; COPY $table FROM STDIN;\n"
      . "$name\n" x 2000 . "\\.\n";
}

sub stores {
    my ($table, $name, $rows, $why) = @_;
    my (undef, $out, $err) =
      $node->psql('postgres', "SET ROLE loader; \\set QUIET off\n" . load($table, $name));
    like($out, qr/^COPY $rows$/m, "$table: $why");
    return like($err, $rows ? qr/\A\z/ : qr/NOTICE: .*"$table" already has/, 'with its notice');
}

sub crash {
    $node->stop('immediate');
    return $node->start;
}

my @tables = qw(plain parted once);
sql(<<'SQL');
CREATE TABLE plain (v text) USING append_delta;
CREATE TABLE parted (v text) PARTITION BY LIST (v);
CREATE TABLE part PARTITION OF parted DEFAULT USING append_delta;
CREATE TABLE once (v text) USING append_delta WITH (deduplicate_inserts);
CREATE UNLOGGED TABLE unlogged (v text) USING append_delta;
CREATE ROLE loader;
GRANT INSERT ON plain, parted, once, unlogged TO loader;
SQL
$node->backup('start');

stores($_, 'done', 2000, 'a first load') for @tables, 'unlogged';
for my $name (qw(kept dropped)) {
    sql(    'SET ROLE loader; BEGIN; SAVEPOINT s;'
          . join(q{}, map { load($_, $name) } @tables)
          . "PREPARE TRANSACTION '$name'");
}

# This transaction is cut off by the crash, with its receipts on disk.
my $input = 'BEGIN;' . join(q{}, map { load($_, 'cut') } @tables) . "CHECKPOINT; SELECT pg_sleep(600);\n";
my $ignored;
my $session = IPC::Run::start([ 'psql', '-X', '-d', $node->connstr('postgres') ],
    '<', \$input, '>', \$ignored, '2>', \$ignored);
$session->pump while length $input;
becomes($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'},
    'a load is under way');
stores($_, 'logged', 2000, 'another does not wait for it') for @tables;
crash();
$session->kill_kill;

for my $table (@tables) {
    stores($table, 'done',   0,    'remembered from before the checkpoint');
    stores($table, 'logged', 0,    'remembered from the log');
    stores($table, 'cut',    2000, 'a load that was cut off can be repeated');
    my (undef, undef, $err) =
      $node->psql('postgres', 'SET ROLE loader; SET lock_timeout = 50;' . load($table, 'kept'));
    like($err, qr/lock timeout/, "$table: a prepared load is waited for");
}
stores('unlogged', 'done', 2000, 'tokens go with the rows');

sql(q{COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'dropped'});
stores($_, 'dropped', 2000, 'a prepared load was rolled back') for @tables;

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'start', has_streaming => 1);
$standby->start;
$node->wait_for_catchup($standby);
$node->stop;
$standby->promote;
$node = $standby;

for my $table (@tables) {
    stores($table, 'kept', 0, 'a prepared load committed, as a promoted standby knows');
    is( sql("SELECT string_agg(v || n, ' ' ORDER BY v) FROM (SELECT v, count(*) n FROM $table GROUP BY v) g"),
        'cut2000 done2000 dropped2000 kept2000 logged2000',
        "$table has each load once");
}

done_testing();
