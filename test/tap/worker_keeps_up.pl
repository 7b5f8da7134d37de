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

# At this limit a load's recluster takes long, unless rows pile up behind it.
reconfigure($node, cost_delay => '2ms', cost_limit => 1);
my %options = (
    linear    => 'cluster_by = k',
    curve     => q{cluster_by = 'k, id', cluster_curve = hilbert},
    replacing => 'cluster_by = k, merge_mode = replacing');
for my $table (sort keys %options) {
    sql(<<"SQL");
CREATE TABLE $table (id int, k int) USING append_delta
WITH ($options{$table}, segment_rows = 1024, bucket_size = '64kB');
INSERT INTO $table SELECT i, i * 7919 % 100003 FROM generate_series(1, 100000) i;
SQL
    becomes($node, "SELECT count(*) = 1 FROM append_delta.progress WHERE relation = '$table'::regclass",
        "$table: the worker begins on a load");
    sql("INSERT INTO $table SELECT i, i * 7919 % 100003 FROM generate_series(100001, 200000) i");
    becomes($node, <<"SQL", "$table: rows that arrive are sorted between its tasks");
SELECT count(*) > 0 FROM append_delta.history WHERE relation = '$table'::regclass AND task = 'sort new rows'
SQL
    my $first = $table eq 'replacing' ? 200_000 - 100_002 : 1;
    is( sql(<<"SQL"),
CALL append_delta.maintain('$table');
SELECT problem FROM append_delta.verify('$table');
SELECT count(*), sum(id), sum(k) FROM $table;
SQL
        sql("SELECT count(*), sum(i), sum(i * 7919 % 100003) FROM generate_series($first, 200000) i"),
        "$table: and every row is there once");
    sql("DROP TABLE $table");
}

# At this threshold, the rows that arrive during one recluster always call for another.
is(sql(<<'SQL'), 't', 'a feed that never lets up leaves time for the other tasks');
CREATE TABLE endless (k int) USING append_delta
WITH (cluster_by = k, segment_rows = 1024, bucket_size = '64kB', overlap_threshold = 1);
INSERT INTO endless SELECT generate_series(-1024, -1);
CREATE PROCEDURE feed_until(wanted text, OUT seen boolean) LANGUAGE plpgsql AS $$
BEGIN
    FOR batch IN 1..600 LOOP
        INSERT INTO endless SELECT random() * 1e9 FROM generate_series(1, 5000);
        seen := EXISTS (SELECT FROM append_delta.history
                        WHERE relation = 'endless'::regclass AND task = wanted);
        COMMIT;
        EXIT WHEN seen;
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;
CALL feed_until('sort new rows', NULL) \gset
DELETE FROM endless WHERE k < -500;
CALL feed_until('compact', NULL);
DROP TABLE endless;
SQL

reconfigure($node, cost_delay => '10ms');
sql(<<'SQL');
CREATE TABLE paced (id int, k int) USING append_delta WITH (cluster_by = k, overlap_threshold = 1);
INSERT INTO paced SELECT i, hashint4(i) FROM generate_series(1, 300000) i;
SQL
becomes($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'VacuumDelay'},
    'a load alone is reclustered at the cost limit');
sql('INSERT INTO paced SELECT i, hashint4(i) FROM generate_series(300001, 700000) i');
becomes($node, depth_is_at_most('paced', 1), 'a backlog lifts the limit');

is( sql(<<'SQL'), '40000|t', 'the index finds every moved row');
SET enable_seqscan = off;
SELECT count(*), bool_and(k = hashint4(id)) FROM fed WHERE id > 0;
SQL

done_testing();
