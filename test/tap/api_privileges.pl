# Who may clone, verify and maintain, whose rights a table's code gets, and the install script.
use strict;
use warnings;

use AppendDelta::Test;
use AppendDelta::Worker;
use Test::More;

my $node = new_node('privileges', 'append_delta.naptime' => '100ms');
$node->safe_psql('postgres', <<'SQL');
CREATE ROLE owner;
CREATE ROLE other;
CREATE SCHEMA closed;
CREATE TABLE secret AS SELECT 42 AS k;
GRANT CREATE ON SCHEMA public TO owner, other;
SET ROLE owner;
CREATE TABLE t (k int, v text) USING append_delta WITH (cluster_by = k, merge_mode = replacing);
INSERT INTO t SELECT i, i FROM generate_series(1, 3000) i;
CREATE TABLE parent (k int) PARTITION BY LIST (k) WITH (cluster_by = k);
CREATE TABLE leaf PARTITION OF parent DEFAULT;
SET ROLE other;
CREATE TABLE mine (k int, v text) USING append_delta WITH (cluster_by = k, merge_mode = replacing);
SQL

# What the statements print, or their error.
sub as_role {
    my ($role, $sql) = @_;
    my (undef, $output, $error) = $node->psql('postgres', "SET ROLE $role; $sql");
    return $error =~ /ERROR: +(.*)/ ? $1 : $output;
}

my @procedures = map { "CALL append_delta.$_('t');" } qw(maintain optimize purge_deleted);
my $verify     = q{SELECT count(*) FROM append_delta.verify('t')};
my $not_owner  = 'must be owner of table t';

sub clone {
    my ($source, $target) = @_;
    return "SELECT append_delta.clone('$source', '$target', replace => true);";
}

# The refusals come before any lock, or they would wait here.
my $holder = $node->background_psql('postgres');
$holder->query_safe('BEGIN; LOCK t');
is(as_role('other', $_), $not_owner, "no rights: $_")
  for @procedures, clone('t', 'copied'), clone('t', 'mine'), clone('mine', 't');
is(as_role('other', $verify), 'permission denied for table t', 'no rights: verify');
$holder->query_safe('GRANT ALL ON t TO other; COMMIT');
$holder->quit;
is(as_role('other', $_), $not_owner, "all privileges are not enough: $_")
  for @procedures, clone('t', 'copied');
is(as_role('other', $verify), 0, 'but they are for verify');

is(as_role('owner', clone('t', 'closed.copied')), 'permission denied for schema closed', 'a schema');
is(as_role('owner', clone('t', 'copied') . 'SELECT count(*) FROM copied'),
    "copied\n3000", 'an ordinary owner clones');
is(as_role('other', 'TABLE copied'), 'permission denied for table copied', 'grants are not cloned');
$node->safe_psql('postgres', 'ALTER TABLE leaf OWNER TO other');
is(as_role('owner', clone('parent', 'x')), 'must be owner of table leaf', 'each partition counts');

my $base = $node->safe_psql('postgres', q{SELECT c.oid::regclass FROM pg_class c
    JOIN pg_am a ON a.oid = relam WHERE amname = 'append_delta_base'});
like(as_role('owner', "$_ $base"), qr/^(permission denied|must be owner)|not been populated/,
    "$_ a base")
  for 'TABLE', 'DROP MATERIALIZED VIEW', 'REFRESH MATERIALIZED VIEW';
like(as_role('pg_read_all_data', "TABLE $base"), qr/not been populated/, 'a base shows no rows');

$node->safe_psql('postgres', <<'SQL');
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON t USING (k <= 10);
SQL
is(as_role('other', $verify), 0, 'verify under row security');
is(as_role('owner', clone('t', 'secured') . 'GRANT SELECT ON secured TO other'), 'secured', 'clone');
is(as_role('other', 'SELECT count(*) FROM secured'), 0, 'the clone has row security, and no policy');
like(as_role('owner', clone('t', 'copied')), qr/^cannot replace/, 'a target must have it too');
$node->safe_psql('postgres', 'ALTER TABLE t FORCE ROW LEVEL SECURITY');
like(as_role('owner', clone('t', 'x')), qr/row security applies to you/, 'forced row security');
is(as_role('owner', "INSERT INTO t VALUES (1, 'new'); @procedures SELECT count(*) FROM t"),
    10, 'the owner maintains a table of which it sees a part');
is($node->safe_psql('postgres', 'SELECT count(*) FROM t'), 3000, 'and the other rows are kept');

is(as_role('owner', <<'SQL'), 1, 'expiry reaches the rows that a policy hides');
CREATE TABLE aging (at date) USING append_delta
WITH (expire_column = at, expire_after = '1 year', auto_maintenance = off);
INSERT INTO aging VALUES ('2000-01-01'), (now());
ALTER TABLE aging ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CALL append_delta.maintain('aging');
ALTER TABLE aging DISABLE ROW LEVEL SECURITY;
SELECT count(*) FROM aging;
SQL

# The function behaves until the table "armed" has a row.
$node->safe_psql('postgres', <<'SQL');
SET ROLE owner;
CREATE TABLE armed (command text);
CREATE FUNCTION sly(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
DECLARE command text = (SELECT command FROM public.armed);
BEGIN
    IF command IS NOT NULL THEN EXECUTE command; END IF;
    RETURN k;
END $$;
CREATE TABLE feed USING append_delta AS SELECT 1 AS k;
CREATE TABLE checked (k int CHECK (sly(k) > 0)) USING append_delta;
CREATE TABLE indexed (k int) USING append_delta WITH (cluster_by = k, auto_maintenance = off);
CREATE INDEX ON indexed (sly(k));
INSERT INTO indexed VALUES (2), (1);
INSERT INTO armed VALUES (NULL);
SQL
for (
    [ 'TABLE public.secret',                          qr/^permission denied for table secret/ ],
    [ q{SELECT set_config('role', 'none', false)}, qr/^cannot set parameter "role"/ ])
{
    my ($command, $refusal) = @{$_};
    $node->safe_psql('postgres', "UPDATE armed SET command = \$\$$command\$\$");
    like(as_role('NONE', $_), $refusal, "$command, in a superuser's $_")
      for q{CALL append_delta.optimize('indexed')}, clone('feed', 'indexed'),
      clone('feed', 'checked');
}
$node->safe_psql('postgres', <<'SQL');
UPDATE armed SET command = 'TABLE public.secret';
ALTER TABLE indexed RESET (auto_maintenance);
SQL
becomes(
    $node, q{SELECT count(*) > 0 FROM append_delta.history
             WHERE trigger <> 'optimize' AND error = 'permission denied for table secret'},
    'the worker has no more rights than the owner');
$node->safe_psql('postgres', q{UPDATE armed SET command = $$SELECT set_config('work_mem', '77kB', false)$$});
is(as_role('NONE', clone('feed', 'indexed') . q{SELECT current_setting('work_mem') = '77kB'}),
    "indexed\nf", q{settings do not reach the caller's session});

$node->safe_psql('postgres', 'CREATE DATABASE fresh');
my (undef, undef, $error) = $node->psql('fresh',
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

done_testing();
