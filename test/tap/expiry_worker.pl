# The worker expires rows of a table that nobody writes to, and reads no segment that goes whole.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = new_node('primary', 'append_delta.naptime' => '50ms', autovacuum => 'off');

sub sql { my ($query) = @_; return $node->safe_psql('postgres', $query) }

sub holds_only {
    my ($keys, $name) = @_;
    return becomes($node, "SELECT array_agg(DISTINCT k) = '{$keys}' FROM aging", $name);
}

sql(<<'SQL');
CREATE TABLE aging (k int, at timestamptz) USING append_delta
WITH (segment_rows = 1024, expire_column = at, expire_after = '1 hour');
INSERT INTO aging SELECT k, now() - interval '1 hour' + seconds * interval '1 second'
FROM (VALUES (1, 2), (2, 6), (3, 1800), (4, NULL)) v (k, seconds), generate_series(1, 1500)
ORDER BY k;
SQL
becomes($node, 'SELECT min(k) > 1 FROM aging', 'rows expire with no write to prompt it');
$node->stop('immediate');
$node->start;
holds_only('3,4', 'and after a crash');
sql(q{ALTER TABLE aging SET (expire_after = '1 minute')});
holds_only('4', 'a shorter age takes effect');
becomes($node, no_worker_runs(), 'no worker waits for rows that never expire');

sql(<<'SQL');
CREATE TABLE old (at timestamptz) USING append_delta
WITH (auto_maintenance = off, expire_column = at, expire_after = '1 day');
INSERT INTO old SELECT '2000-01-01'::timestamptz + random() * interval '1 year'
FROM generate_series(1, 200000);
SQL
$node->restart;
my $pages_read = sql(<<'SQL');
BEGIN;
CALL append_delta.maintain('old');
SELECT pg_stat_get_xact_blocks_fetched('old'::regclass) - pg_stat_get_xact_blocks_hit('old'::regclass);
COMMIT;
SQL
cmp_ok($pages_read, '<', sql(q{SELECT pg_relation_size('old') / 8192}) / 10,
    'only the headers of wholly expired segments are read');
$node->stop('immediate');
$node->start;
is(sql('SELECT count(*) FROM old'), 0, 'and they stay deleted');

done_testing();
