# auto_explain logs the plan that ran for a caller who fetched only some rows.
use strict;
use warnings;

use AppendDelta::Test;
use JSON::PP;
use Test::More;

my $node = new_quiet_node('main');

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE t USING append_delta AS SELECT i, i % 9 AS k FROM generate_series(1, 3000) i;
ANALYZE t;
CREATE FUNCTION slow_first() RETURNS int LANGUAGE plpgsql AS $$
DECLARE first int;
BEGIN
    SELECT a.i, pg_sleep(0.05) INTO first FROM t a JOIN t b ON b.i = a.k WHERE 1000 / (2900 - a.i) >= 0;
    RETURN first;
END $$;
SQL

my (undef, undef, $notices) = $node->psql('postgres', <<'SQL');
LOAD 'auto_explain';
SET auto_explain.log_min_duration = 40;
SET auto_explain.log_nested_statements = on;
SET auto_explain.log_analyze = on;
SET auto_explain.log_verbose = on;
SET auto_explain.log_format = json;
SET auto_explain.log_level = notice;
SELECT slow_first();
SQL
my $top = decode_json(($notices =~ /^([{]$ .*? ^[}])$/msx)[0])->{Plan};

is($top->{'Custom Plan Provider'}, 'AppendDeltaLazyPlan', 'the lazy plan has taken over');
like($top->{Plan}{'Node Type'}, qr/Join|Loop/, 'its nodes are shown');
is($top->{Plan}{'Actual Rows'} + 0, 1, 'with their counts');

done_testing();
