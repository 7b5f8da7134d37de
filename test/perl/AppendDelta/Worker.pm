# What the tests of the background worker share.
package AppendDelta::Worker;

use strict;
use warnings;

use Exporter qw(import);
use Test::More;

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(make_table becomes tail_is_merged no_worker_runs reconfigure slow_down speed_up);
## use critic

# The SQL for a table whose rows, some of them in the tail, are in no order.
sub make_table {
    my ($name, $rows, $options) = @_;
    $options = $options ? ", $options" : q{};
    return <<"SQL";
CREATE TABLE $name (k int, v text) USING append_delta
WITH (cluster_by = k, segment_rows = 1024, overlap_threshold = 2 $options);
INSERT INTO $name SELECT hashint4(i), md5(i::text) FROM generate_series(2, $rows) i;
INSERT INTO $name VALUES (0, 'tail');
SQL
}

# Passes if the query comes to return true.
sub becomes {
    my ($node, $query, $name, $database) = @_;
    return ok($node->poll_query_until($database // 'postgres', $query), $name);
}

sub tail_is_merged {
    my ($table) = @_;
    return "SELECT tail_rows = 0 AND max_depth <= 2 FROM append_delta.clustering_info('$table')";
}

sub no_worker_runs {
    return q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'append_delta worker'};
}

# Changes append_delta's settings, and waits until new processes have them.
sub reconfigure {
    my ($node, %settings) = @_;
    $node->safe_psql('postgres', "ALTER SYSTEM SET append_delta.$_ = '$settings{$_}'")
      for keys %settings;
    $node->reload;
    for my $name (keys %settings) {
        $node->poll_query_until('postgres', "SHOW append_delta.$name", $settings{$name})
          or BAIL_OUT("$name was not reloaded");
    }
    return;
}

# A task of some size then takes minutes, nearly all of it asleep.
sub slow_down {
    my ($node) = @_;
    return reconfigure($node, cost_delay => '100ms', cost_limit => 1);
}

sub speed_up {
    my ($node) = @_;
    return reconfigure($node, cost_delay => 0);
}

1;
