# Runs a server whose files cannot grow past a limit. Whatever then fails must leave the table
# sound, and give its space back.
use strict;
use warnings;

use AppendDelta::Test;
use PostgreSQL::Test::Utils;
use Test::More;

# WAL files must stay below the limit, or the server would stop.
my $LIMIT = 1200 * 1024 + 4096;
my $node  = new_quiet_node('full', init => { extra => ['--wal-segsize=1'] }, work_mem => '64MB');

sub sql {
    my ($statements) = @_;
    return $node->safe_psql('postgres', $statements);
}

sub load {
    my ($rows) = @_;
    return "INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, $rows) i";
}

my $state = <<'SQL';
SELECT count(*), sum(hashtext(t::text)) FROM t;
SELECT problem FROM append_delta.verify('t');
SQL
my $before = sql(<<"SQL");
CREATE TABLE t (id int, v text) USING append_delta WITH (cluster_by = v, segment_rows = 4096);
@{[ load(40_000) ]};
$state
SQL

# New sessions inherit the limit, and a write past it fails as it does on a full disk.
my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /(\d+)/;
system_or_bail('prlimit', "--pid=$postmaster", "--fsize=$LIMIT");

my @statements = (
    'a load'      => load(100_000),
    'a recluster' => q{BEGIN; CALL append_delta.optimize('t')},
    'an update'   => 'UPDATE t SET id = -id',
    'a delete'    => 'DELETE FROM t',
    'a large row' =>
      q{INSERT INTO t SELECT 0, string_agg(md5(i::text), '') FROM generate_series(1, 50000) i},
    'small inserts' =>
      sprintf('DO $$ BEGIN FOR n IN 1 .. 1000 LOOP %s; END LOOP; END $$', load(100)));

while (my ($name, $statement) = splice @statements, 0, 2) {
    my (undef, undef, $error) = $node->psql('postgres', $statement);
    like($error, qr/ERROR: +could not extend file/, "$name runs out of space");
    is(sql("$state; VACUUM t; $state"), "$before\n$before", 'and changes nothing');
}

$node->stop('immediate');
$node->start;
is(sql("CALL append_delta.optimize('t'); $state"), $before, 'with room again, maintenance goes on');
is(sql(<<'SQL'), 8192, 'and no page stays allocated to what failed');
DELETE FROM t;
CALL append_delta.optimize('t');
VACUUM t;
SELECT pg_relation_size('t');
SQL

done_testing();
