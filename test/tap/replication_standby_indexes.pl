# A standby's snapshot from before a move finds its rows through an index that was built after it.
use strict;
use warnings;

use AppendDelta::Test;
use PostgreSQL::Test::Cluster;
use Test::More;

my $primary = new_quiet_node('primary', init => { allows_streaming => 'logical' });
$primary->backup('empty');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'empty', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = 0');
$standby->start;

sub sql { my ($statements) = @_; return $primary->safe_psql('postgres', $statements) }

# Pruning the catalogs would cancel the reader. A logical slot prevents that, and nothing else.
sql(q{SELECT pg_create_logical_replication_slot('catalogs', 'pgoutput')});

my $keeper   = $primary->background_psql('postgres');
my $parallel = 'ALTER TABLE t SET (parallel_workers = 1);';
my $query    = 'SELECT count(*), sum(id) FROM t WHERE id = ANY (ARRAY[1, 2, 3000, 3005])';
for my $build (
    'CREATE UNIQUE INDEX ON t (id)',
    'CREATE UNIQUE INDEX CONCURRENTLY ON t (id)',
    "$parallel CREATE UNIQUE INDEX ON t (id)",
    "$parallel CREATE UNIQUE INDEX CONCURRENTLY ON t (id)",
    'CREATE INDEX ON t USING hash (id)',
    'CREATE INDEX ON t (id); REINDEX TABLE t',
    'CREATE INDEX ON t (id); REINDEX TABLE CONCURRENTLY t',
    'CREATE INDEX ON t (id, (1 / (id - 5)))')
{
    sql(<<'SQL');
CREATE TABLE t (id int, k int) USING append_delta WITH (cluster_by = k, segment_rows = 1024);
INSERT INTO t SELECT i, hashint4(i) FROM generate_series(1, 3000) i;
INSERT INTO t SELECT i, hashint4(i) FROM generate_series(3001, 3010) i;
SQL
    $primary->wait_for_catchup($standby);
    my $reader = $standby->background_psql('postgres');
    $reader->query_safe('SET enable_seqscan = off; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');

    # Reclaiming the old places would cancel the reader, so a snapshot keeps them during the moves.
    $keeper->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
    sql(<<'SQL');
CALL append_delta.optimize('t');
ALTER TABLE t SET (cluster_by = id);
CALL append_delta.optimize('t');
SQL
    $keeper->query_safe('COMMIT');

    # The deleted row must not reach an index expression by way of its old place.
    sql("DELETE FROM t WHERE id = 5; $build");
    $primary->wait_for_catchup($standby);
    like($reader->query_safe("EXPLAIN $query"), qr/Index/, "the reader uses the index: $build");
    is($reader->query_safe($query), '4|6008', 'and finds its rows');
    is(sql("SET enable_seqscan = off; $query"), '4|6008', 'the primary finds each once');
    $reader->quit;
    sql('DROP TABLE t');
}
$keeper->quit;

done_testing();
