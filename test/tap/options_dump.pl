# Options survive pg_dump and pg_upgrade; publications warn; the install script guards its schema.
use strict;
use warnings;

use AppendDelta::Test;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('old', wal_level => 'logical');
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE odd (gone int, "Tenant Id" int, "it's" text, "select" date) USING append_delta
WITH (cluster_by = '"Tenant Id", "it''s"', bloom_columns = "it's", bucket_size = '1 MB',
      expire_column = "select", expire_after = '100 years', fillfactor = 50, auto_maintenance = off);
ALTER TABLE odd DROP gone;
INSERT INTO odd SELECT i, i::text FROM generate_series(1, 5000) i;
CREATE TABLE parent (k int, v int) PARTITION BY LIST (k) WITH (cluster_by = v);
CREATE TABLE inherits_them PARTITION OF parent FOR VALUES IN (1);
CREATE TABLE stays_heap PARTITION OF parent FOR VALUES IN (2) USING heap;
CREATE TABLE has_none PARTITION OF parent FOR VALUES IN (3);
ALTER TABLE has_none RESET (cluster_by);
CREATE TABLE bare (k int) PARTITION BY LIST (k) USING append_delta;
CREATE TABLE merged (k int, v int) USING append_delta
WITH (merge_mode = replacing, cluster_by = k, version_column = v);
CREATE MATERIALIZED VIEW summary USING append_delta WITH (cluster_by = n) AS SELECT 1 AS n;
CREATE TABLE went_back (k int) USING append_delta WITH (cluster_by = k);
ALTER TABLE went_back SET ACCESS METHOD heap;
SQL

# Includes what new partitions would get.
my $state = <<'SQL';
BEGIN;
CREATE TABLE later PARTITION OF parent DEFAULT;
CREATE TABLE bare_later PARTITION OF bare DEFAULT;
SELECT relname, amname, ARRAY(SELECT unnest(reloptions) ORDER BY 1)
FROM pg_class c LEFT JOIN pg_am a ON a.oid = relam
WHERE relnamespace = 'public'::regnamespace ORDER BY 1;
SELECT count(*), sum("Tenant Id") FROM odd;
ROLLBACK;
SQL
my $expected = $node->safe_psql('postgres', $state);
like($expected, qr/^later\|append_delta\|\{cluster_by=v\}$/m, 'the parent hands its options down');

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'pg_dump');
$node->safe_psql('postgres', 'CREATE DATABASE restored');
$node->command_ok([ 'pg_restore', '-e', '-j2', '-d', 'restored', $dump ], 'pg_restore');
is($node->safe_psql('restored', $state), $expected, 'a dump keeps the options');

sub warnings_of {
    my ($statement) = @_;
    my $stderr;
    $node->psql('restored', $statement, stderr => \$stderr, on_error_die => 1);
    return join q{ }, sort $stderr =~ /will not publish changes to table "(\w+)"/g;
}
for (
    [ 'CREATE PUBLICATION p FOR ALL TABLES',                    'has_none inherits_them merged odd' ],
    [ 'CREATE TABLE t1 USING append_delta AS SELECT 1 AS k',    't1' ],
    [ 'ALTER TABLE went_back SET ACCESS METHOD append_delta',   'went_back' ],
    [ 'CREATE UNLOGGED TABLE t2 (k int) USING append_delta',    q{} ],
    [ 'ALTER TABLE t2 SET LOGGED',                              't2' ],
    [ 'ALTER TABLE t2 SET (cluster_by = k); DROP PUBLICATION p', q{} ],
    [ 'CREATE SCHEMA s; CREATE PUBLICATION p FOR TABLES IN SCHEMA s', q{} ],
    [ 'ALTER TABLE t1 SET SCHEMA s',                            't1' ],
    [ 'ALTER TABLE parent SET SCHEMA s',                        'has_none inherits_them' ],
    [ 'CREATE TABLE t3 PARTITION OF s.parent DEFAULT',          't3' ])
{
    is(warnings_of($_->[0]), $_->[1], "warnings of $_->[0]");
}

$node->safe_psql('postgres', 'DROP DATABASE restored; CREATE DATABASE fresh; CREATE ROLE other');
my ($status, undef, $error) = $node->psql('fresh',
    'CREATE SCHEMA append_delta AUTHORIZATION other; CREATE EXTENSION append_delta');
like($error, qr/belongs to a role that is not a superuser/, q{another role's schema is refused});
is( $node->safe_psql('fresh', <<'SQL'), 0, 'the install script ignores search_path');
DROP SCHEMA append_delta;
CREATE FUNCTION public.never(oid, oid) RETURNS boolean LANGUAGE sql RETURN 1 / 0 = 0;
CREATE OPERATOR public.= (FUNCTION = public.never, LEFTARG = oid, RIGHTARG = oid);
CREATE TEMP TABLE pg_class ();
CREATE DOMAIN pg_temp.regclass AS int;
SET search_path = public, pg_temp, pg_catalog;
CREATE EXTENSION append_delta;
CREATE TABLE parent (k int) PARTITION BY LIST (k) WITH (cluster_by = k);
SELECT count(*) FROM append_delta.tables;
SQL
(undef, undef, $error) = $node->psql('fresh', 'DROP EXTENSION append_delta');
like($error, qr/table parent depends on extension/, 'a parent with options needs the extension');
$node->safe_psql('postgres', 'DROP DATABASE fresh');

my $new = PostgreSQL::Test::Cluster->new('new');
$new->init;
$new->append_conf('postgresql.conf', "shared_preload_libraries = 'append_delta'");
$node->stop;
chdir PostgreSQL::Test::Utils::tempdir() or BAIL_OUT("chdir: $!");
my $bin = $node->config_data('--bindir');
command_ok(
    [   'pg_upgrade', '--no-sync', '-d', $node->data_dir, '-D', $new->data_dir, '-b', $bin,
        '-s', $new->host, '-p', $node->port, '-P', $new->port
    ],
    'pg_upgrade');
chdir q{/} or BAIL_OUT("chdir: $!");
$new->start;
is($new->safe_psql('postgres', $state), $expected, 'an upgrade keeps the options');

done_testing();
