# pg_partman's partitions are ours, with the options of their parent and of its template.
use strict;
use warnings;

use AppendDelta::Test;
use Test::More;

my $node = new_quiet_node('partman');

if (run_sql($node,
    q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_partman'}) == 0) {
    unlike(run_sql($node, 'SELECT version()'), qr/^PostgreSQL \S+ [(](?:Debian|Ubuntu)/,
        'pg_partman is not packaged for this server');
    done_testing();
    exit;
}
run_sql($node, <<'SQL');
CREATE SCHEMA partman;
CREATE EXTENSION pg_partman SCHEMA partman;
CREATE ROLE owner;
GRANT ALL ON SCHEMA public, partman TO owner;
GRANT ALL ON ALL TABLES IN SCHEMA partman TO owner;
SQL

# Version 5 calls the kind of partitioning otherwise.
my $type = run_sql($node, <<'SQL');
SELECT CASE WHEN extversion LIKE '4.%' THEN 'native' ELSE 'range' END
FROM pg_extension WHERE extname = 'pg_partman'
SQL

sub manage {
    my ($table, $control, $interval, @more) = @_;
    my $arguments = join ', ', "p_parent_table => 'public.$table'", "p_control => '$control'",
      "p_type => '$type'", "p_interval => '$interval'", 'p_premake => 1', @more;
    return run_sql($node, "SET ROLE owner; SELECT partman.create_parent($arguments)");
}

# How many partitions have each method and list of options.
sub partitions_of {
    my ($table) = @_;
    return run_sql($node, <<"SQL");
SELECT count(*), amname, array_to_string(reloptions, ', ')
FROM pg_partition_tree('$table') JOIN pg_class c ON c.oid = relid JOIN pg_am a ON a.oid = relam
WHERE isleaf GROUP BY 2, 3
SQL
}

my $options = q{cluster_by=tenant_id, ts, expire_column=ts, expire_after='90 days'};
run_sql($node, <<"SQL");
SET ROLE owner;
CREATE TABLE events (ts timestamptz NOT NULL, tenant_id int, "Größe" int) PARTITION BY RANGE (ts)
WITH ($options);
SQL
manage('events', 'ts', '1 day');
is(partitions_of('events'), "4|append_delta|$options", 'the first partitions and the default one');

run_sql($node, <<'SQL');
SET ROLE owner;
INSERT INTO events SELECT now() - i % 3 * interval '5 days', i % 7 FROM generate_series(1, 3000) i;
CALL partman.partition_data_proc('public.events', p_wait => 0, p_quiet => true);
UPDATE partman.part_config SET premake = 3;
CALL partman.run_maintenance_proc();
SQL
is(partitions_of('events'), "8|append_delta|$options", 'those for stray rows, and later ones');
is(run_sql($node, 'SELECT count(*),
    count(*) FILTER (WHERE tableoid = $$events_default$$::regclass) FROM events'),
    '3000|0', 'the stray rows have moved');

run_sql($node, <<'SQL');
SET ROLE owner;
UPDATE partman.part_config SET retention = '7 days', retention_keep_table = false;
SELECT partman.run_maintenance();
SQL
is(run_sql($node, 'SELECT count(*) FROM events'), 2000, 'retention drops the oldest');

run_sql($node, <<'SQL');
SET ROLE owner;
CREATE TABLE by_id (id bigint NOT NULL, "Größe" int, url text) PARTITION BY RANGE (id)
USING append_delta;
CREATE TABLE model (LIKE by_id) USING append_delta
WITH (cluster_by = '"Größe", id', bloom_columns = 'url, id', bucket_size = '64MB');
SQL
manage('by_id', 'id', '1000', q{p_template_table => 'public.model'});
is( run_sql($node, <<'SQL'), 2, 'the options of a template are pasted back whole');
SELECT count(*) FROM pg_class c, pg_class m
WHERE c.relname IN ('by_id_p0', 'by_id_p1000') AND m.relname = 'model' AND c.relam = m.relam
  AND c.reloptions @> m.reloptions
SQL

run_sql($node,
    'SET ROLE owner; CREATE TABLE old (id bigint NOT NULL, k int) PARTITION BY RANGE (id)');
manage('old', 'id', '1000');
is(partitions_of('old'), '3|heap|', 'a parent that is not ours gets heap partitions');
run_sql($node, <<'SQL');
SET ROLE owner;
INSERT INTO old SELECT generate_series(1, 1500);
CALL append_delta.convert('old', $$cluster_by = 'k, id'$$);
SELECT partman.run_maintenance('public.old');
SQL
is(partitions_of('old'), '4|append_delta|cluster_by=k, id', 'until it is converted');

done_testing();
