# After VACUUM FREEZE no old xid may matter any more. The server then jumps more than 2^31
# transactions ahead and loses its commit log, so that one that was left would lie in the future.
use strict;
use warnings;

use AppendDelta::Mirror;
use AppendDelta::Test;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_quiet_node('wraparound');
create_mirror($node);

sub sql {
    my ($statements) = @_;
    return $node->safe_psql('postgres', $statements);
}

my $steps = 'SELECT step(1, kind) FROM generate_series(0, 9) kind';
sql(<<"SQL");
$steps;
CALL append_delta.optimize('live');
$steps;
SELECT take_copy();
$steps;
BEGIN; CALL append_delta.optimize('live'); DELETE FROM copy; ROLLBACK;
SELECT FROM live WHERE k < 10 FOR SHARE;

CREATE TABLE latest (k int, v int) USING append_delta WITH (cluster_by = k, merge_mode = replacing);
INSERT INTO latest SELECT i % 100, i FROM generate_series(1, 2000) i;
DELETE FROM latest WHERE k >= 50;
VACUUM FULL latest;
UPDATE latest SET v = 0 WHERE k >= 10;
BEGIN; SET LOCAL append_delta.insert_token = 'once'; INSERT INTO latest VALUES (0, 7); COMMIT;

VACUUM FREEZE;
SQL

my $xid = 0x9000_0000;
$node->stop;
command_ok([ 'pg_resetwal', '-x', $xid, '-u', $xid, $node->data_dir ], 'the xids jump ahead');
unlink $node->data_dir . '/pg_xact/0000';
append_to_file(sprintf('%s/pg_xact/%04X', $node->data_dir, $xid >> 20), "\0" x 8192);
$node->start;

is_mirrored($node, 'every row is as it was');
is(sql(<<'SQL'), '50|' . (7 + 9 * 1900 + 45), 'and so are resolved rows and insert tokens');
BEGIN; SET LOCAL append_delta.insert_token = 'once'; INSERT INTO latest VALUES (99, 1); COMMIT;
UPDATE latest SET v = v;
SELECT count(*), sum(v) FROM latest;
SQL
sql("$steps; CALL append_delta.optimize('live'); SELECT take_copy(); $steps");
is_mirrored($node, 'work goes on');

done_testing();
