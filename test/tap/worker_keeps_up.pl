# A backlog brings the worker early and speeds it up; a quiet table ends sorted.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('primary', 'append_delta.naptime' => '10s', autovacuum => 'off');

sub sql { my ($query) = @_; return $node->safe_psql('postgres', $query) }

sub batches {
    my ($table, $first, $count) = @_;
    return join q{}, map {
        "INSERT INTO $table SELECT i, hashint4(i) FROM generate_series($_ * 2000 + 1, $_ * 2000 + 2000) i;"
    } $first .. $first + $count - 1;
}

sub depth_is_at_most {
    my ($table, $depth) = @_;
    return "SELECT max_depth <= $depth FROM append_delta.clustering_info('$table')";
}

sql(<<'SQL');
CREATE TABLE fed (id int PRIMARY KEY, k int) USING append_delta WITH (cluster_by = k);
CREATE TABLE start AS SELECT now();
SQL
sql(batches('fed', 0, 20));
becomes($node, depth_is_at_most('fed', 8), 'a feed is sorted');
is( sql(q{SELECT min(started) < (TABLE start) + interval '9s' FROM append_delta.history}),
    't', 'before the nap is over');

reconfigure($node, naptime => '50ms');
becomes($node, depth_is_at_most('fed', 1), 'a table that has gone quiet ends as one run');
sql(<<'SQL');
CREATE TABLE converted AS SELECT hashint4(i) AS k FROM generate_series(1, 5000) i;
ALTER TABLE converted SET ACCESS METHOD append_delta, SET (cluster_by = k, segment_rows = 1024);
SQL
becomes($node, depth_is_at_most('converted', 1), 'so does one that was converted');

# At this limit the first task takes many minutes, unless rows pile up behind it.
reconfigure($node, cost_delay => '100ms', cost_limit => 1);
sql(<<'SQL');
CREATE TABLE long (id int, k int) USING append_delta
WITH (cluster_by = k, segment_rows = 1024, bucket_size = '64kB');
INSERT INTO long SELECT -i, hashint4(-i) FROM generate_series(1, 100000) i;
SQL
becomes($node, q{SELECT count(*) = 1 FROM append_delta.progress WHERE relation::text = 'long'},
    'a load alone is reclustered at the cost limit');
sql(batches('long', 0, 10));
reconfigure($node, cost_delay => '10ms', cost_limit => 1);
sql('INSERT INTO long SELECT i, hashint4(i) FROM generate_series(20001, 400000) i');
becomes($node, depth_is_at_most('long', 8), 'a backlog lifts the limit');
is( sql(q{SELECT problem FROM append_delta.verify('long'); SELECT count(*), sum(k) FROM long}),
    sql('SELECT count(*), sum(hashint4(i)) FROM generate_series(-100000, 400000) i WHERE i <> 0'),
    'and the rows that came during the recluster are there once');
is( sql(<<'SQL'), '40000|t', 'the index finds every moved row');
SET enable_seqscan = off;
SELECT count(*), bool_and(k = hashint4(id)) FROM fed WHERE id > 0;
SQL

done_testing();
