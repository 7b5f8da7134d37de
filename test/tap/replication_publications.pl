# Publications warn of the tables that they cannot publish, and other tables are decoded as ever.
use strict;
use warnings;

use AppendDelta::Test;
use Test::More;

my $node = new_node('publisher', init => { allows_streaming => 'logical' });
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE ours (k int PRIMARY KEY, v text) USING append_delta
WITH (cluster_by = k, segment_rows = 1024);
CREATE TABLE plain (k int PRIMARY KEY);
CREATE TABLE parent (k int) PARTITION BY LIST (k) WITH (cluster_by = k);
CREATE TABLE leaf PARTITION OF parent FOR VALUES IN (1);
CREATE TABLE stays_heap PARTITION OF parent FOR VALUES IN (2) USING heap;
SQL

$node->safe_psql('postgres', <<'SQL');
CREATE PUBLICATION everything FOR ALL TABLES;
SELECT pg_create_logical_replication_slot('slot', 'pgoutput');
BEGIN;
INSERT INTO plain VALUES (1);
INSERT INTO ours SELECT hashint4(i), i FROM generate_series(1, 5000) i ON CONFLICT DO NOTHING;
INSERT INTO ours SELECT i, i FROM generate_series(1, 5000) i;
UPDATE ours SET v = repeat(v, 5000) WHERE k = 1;
UPDATE plain SET k = 2;
COMMIT;
DELETE FROM ours WHERE k % 2 = 0;
CALL append_delta.optimize('ours');
VACUUM ours;
BEGIN;
SELECT append_delta.clone('ours', 'copied');
INSERT INTO plain VALUES (3);
COMMIT;
DROP TABLE copied;
VACUUM FULL ours;
DELETE FROM plain WHERE k = 2;
SQL

# A message has a letter for its kind, and a change has the table's OID next.
is($node->safe_psql('postgres', <<'SQL'), "I|plain\nU|plain\nI|plain\nD|plain", 'what is decoded');
SELECT chr(get_byte(data, 0)), ('x' || encode(substr(data, 2, 4), 'hex'))::bit(32)::int::regclass
FROM pg_logical_slot_get_binary_changes('slot', NULL, NULL, 'proto_version', '1',
                                        'publication_names', 'everything')
WHERE chr(get_byte(data, 0)) NOT IN ('B', 'C', 'R');
SQL
$node->safe_psql('postgres', 'DROP PUBLICATION everything');

sub warnings_of {
    my ($statement) = @_;
    my $stderr;
    $node->psql('postgres', $statement, stderr => \$stderr, on_error_die => 1);
    return join q{ }, sort $stderr =~ /will not publish changes to table "(\w+)"/g;
}
for (
    [ 'CREATE PUBLICATION p FOR ALL TABLES',                    'leaf ours' ],
    [ 'CREATE TABLE t1 USING append_delta AS SELECT 1 AS k',    't1' ],
    [ 'ALTER TABLE plain SET ACCESS METHOD append_delta',   'plain' ],
    [ 'CREATE UNLOGGED TABLE t2 (k int) USING append_delta',    q{} ],
    [ 'ALTER TABLE t2 SET LOGGED',                              't2' ],
    [ 'ALTER TABLE t2 SET (cluster_by = k); DROP PUBLICATION p', q{} ],
    [ 'CREATE SCHEMA s; CREATE PUBLICATION p FOR TABLES IN SCHEMA s', q{} ],
    [ 'ALTER TABLE t1 SET SCHEMA s',                            't1' ],
    [ 'ALTER TABLE parent SET SCHEMA s',                        'leaf' ],
    [ 'CREATE TABLE t3 PARTITION OF s.parent DEFAULT',          't3' ])
{
    is(warnings_of($_->[0]), $_->[1], "warnings of $_->[0]");
}

done_testing();
