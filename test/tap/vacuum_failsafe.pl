# Close to wraparound, VACUUM advances the table's horizons at full speed, and leaves its indexes
# and its size for the next one.
use strict;
use warnings;

use AppendDelta::Test;
use Test::More;

my $node = new_quiet_node('node');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements) }

sql('CREATE EXTENSION pageinspect');
my $entries = q{SELECT count(*) FROM bt_page_items('t_id_idx', 1)};
my $size    = q{SELECT pg_relation_size('t')};
my $long_ago = 2**32 - 1_700_000_000;

for my $horizon ([ relfrozenxid => 'age' ], [ relminmxid => 'mxid_age' ]) {
    my ($column, $age) = @{$horizon};
    my $before = sql(<<"SQL");
CREATE TABLE t (id int, v text) USING append_delta;
CREATE INDEX ON t (id) WHERE id <= 100;
INSERT INTO t SELECT generate_series(1, 100);
DELETE FROM t WHERE id > 10;
BEGIN; INSERT INTO t SELECT i, md5(i::text) FROM generate_series(101, 30000) i; ROLLBACK;
UPDATE pg_class SET $column = '$long_ago' WHERE oid = 't'::regclass;
$size;
SQL

    my (undef, undef, $messages) = $node->psql('postgres',
        q{SET vacuum_cost_delay = 100; SET vacuum_cost_limit = 1; VACUUM (INDEX_CLEANUP on) t});
    is(scalar(() = $messages =~ /WARNING: .* as a failsafe/g), 1, "an old $column gets one warning");
    is(sql("SELECT $age($column) < 100 FROM pg_class WHERE oid = 't'::regclass"), 't', 'it advances');
    is(sql($entries), 100, 'the index is left alone');
    is(sql($size), $before, 'and so is the file');

    (undef, undef, $messages) = $node->psql('postgres', 'SELECT txid_current(); VACUUM t');
    is($messages, q{}, 'the next VACUUM is an ordinary one');
    is(sql($entries), 10, 'which cleans the index');
    cmp_ok(sql($size), '<', $before, 'and truncates');
    is(sql('SELECT count(*) FROM t; DROP TABLE t'), 10, 'the rows are right');
}

done_testing();
