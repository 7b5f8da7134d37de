# What one query has resolved in a merge mode serves no other that sees different rows.
use strict;
use warnings;

use AppendDelta::Test;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_quiet_node('primary');

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE posts (slug text, n int) USING append_delta
WITH (cluster_by = slug, merge_mode = replacing);
INSERT INTO posts SELECT 'é' || i, i FROM generate_series(1, 70000) i;
CALL append_delta.optimize('posts');
SQL

for my $first (1, 5001) {
    my $last = $first + 1999;
    $node->safe_psql('template1', 'CREATE DATABASE copy TEMPLATE postgres OID 900000');
    is( $node->safe_psql('copy', <<"SQL"), 70000 * 70001 / 2 - ($first + $last) * 1000,
INSERT INTO posts SELECT 'é' || i, 0 FROM generate_series($first, $last) i;
SELECT sum(n) FROM posts;
SQL
        "a database under a used OID has its own rows replaced, from $first");
    $node->safe_psql('template1', 'DROP DATABASE copy');
}

done_testing();
