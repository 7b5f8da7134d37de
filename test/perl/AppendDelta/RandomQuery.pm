# Writes random queries on the tables of test/tap/include/executor_tables.sql. SQL leaves each one
# a single answer, or a sure error, whatever its plan is.
#
# A scope is a hash: "columns" and "outer" are the columns of a query and of those around it, as
# [class, text]; "safe" are divisions that cannot fail; "depth" is how far subqueries may still nest;
# "budget" bounds the product of the sizes of the tables that may still be read, and "least_rows"
# the size of the first; "is_cut" says that a LIMIT will follow.
package AppendDelta::RandomQuery;

use strict;
use warnings;

use AppendDelta::Chance qw(pick chance one_of);
use AppendDelta::RandomColumns qw(some_class any_class compared_class is_shown constant column_of table_columns);
use AppendDelta::RandomIdentity qw(disguised maybe_disguised late_constant);
use AppendDelta::RandomLimit qw(total_order some_rows first_keys set_of sorted_rows);
use AppendDelta::RandomVariant qw(variant);
use AppendDelta::RandomWindow qw(direction window_calls);
use Exporter qw(import);
use List::Util qw(max);

our @EXPORT_OK = qw(random_query);

my %SMALL_TABLES = (
    empty   => 1,
    single  => 1,
    few     => 6,
    plain   => 20,
    dozens  => 30,
    barrier => 30,
    merged  => 40,
    united  => 50,
    mixed   => 50,
    guarded => 50,
    parted  => 60,
    layered => 60,
    indexed => 80,
    skewed  => 150,
    long    => 2500);

# Of the query that is being written. Large tables are joined by keys only, and one may be hot.
my ($is_large, $has_hot, $names, @ctes);

sub column {
    my ($scope, $class) = @_;
    return (!$is_large && chance(0.08) ? column_of($scope->{outer}, $class) : undef)
      // column_of($scope->{columns}, $class) // constant($class);
}

sub nests { my ($scope, $share) = @_; return $scope->{depth} > 0 && chance($share) }

sub value {
    my ($scope, $class) = @_;
    return scalar_subquery($scope, $class) if nests($scope, 0.12);
    my $column = column($scope, $class);
    return $column if $is_large && $class eq 'key';
    return maybe_disguised(0.05, $class, $column) if chance(0.7);

    my @makers = (
        sub { "coalesce($column, " . value($scope, $class) . ')' },
        sub { 'CASE WHEN ' . condition($scope) . ' THEN ' . value($scope, $class) . ' END' },
        sub { pick(qw(nullif greatest)) . "($column, " . column($scope, $class) . ')' },
        sub { 'CASE ' . value($scope, 'int') . ' WHEN ' . value($scope, 'int') . " THEN $column END" },
        sub { constant($class) });
    return one_of(@makers)                             if $class !~ /key|int|num|text/;
    return one_of(@makers, sub { "($column || 'x')" }) if $class eq 'text';
    return one_of(@makers, sub { "($column + 1)" })    if $class eq 'num' || $is_large;
    my $loose = column_of([ grep { $_->[1] =~ /^t/ } @{ $scope->{columns} }, @{ $scope->{outer} } ], 'loose') // '1.0';
    return one_of(
        @makers,
        sub { "($column + " . column($scope, 'int') . ')' },
        sub { "($column % 3)" },
        sub { "scale($loose)" },
        (sub { '(' . condition($scope) . ')::int' }) x 2,
        sub { pick("same_volatile($column)", disguised('int', $column)) },
        sub { "CASE WHEN $column!=0 THEN 12 / $column END" });
}

# A value for a select list or an aggregate, which sees only rows that have passed all conditions.
sub result_value {
    my ($scope, $class) = @_;
    return pick(@{ $scope->{safe} }) if $class eq 'int' && @{ $scope->{safe} } && chance(0.5);
    return value($scope, $class);
}

# A derived table's column need not come from its rows.
sub select_list {
    my ($scope, $classes) = @_;
    my @targets;
    for my $class (@{$classes}) {
        my $earlier = pick(grep { $classes->[$_] eq $class } 0 .. $#targets);
        push @targets, $is_large || chance(0.75)
          ? result_value($scope, $class)
          : pick(constant($class), column_of($scope->{outer}, $class) // (), defined $earlier ? $targets[$earlier] : ());
    }
    return \@targets;
}

sub row { my ($scope, @classes) = @_; return '(' . join(', ', map { value($scope, $_) } @classes) . ')' }

sub operator { return pick(qw(= = <> < <= > >=)) }

sub condition {
    my ($scope) = @_;
    return subquery_condition($scope) if nests($scope, 0.45);
    my $class = any_class();
    return pick('true', 'false', 'NULL::bool') if chance(0.02);
    return one_of(
        sub { join ' ', row($scope, $class, 'int'), pick(operator(), 'IS DISTINCT FROM'), row($scope, $class, 'int') },
        (sub { join ' ', value($scope, $class), operator(), value($scope, $class) }) x 2,
        (sub { join ' ', column($scope, $class), operator(), constant($class) }) x 2,
        sub { join ' ', column($scope, $class), operator(), late_constant($class, constant($class)) },
        sub { value($scope, $class) . pick(' IS NULL', ' IS NOT NULL') },
        sub { '(' . condition($scope) . pick(' OR ', ' OR ', ' AND ') . condition($scope) . ')' },
        sub { '(' . condition($scope) . ') IS ' . pick('NOT TRUE', 'NOT FALSE', 'NULL', 'FALSE') },
        sub { 'NOT (' . condition($scope) . ')' });
}

# Conditions between two sets of columns, most often with an equality first.
sub link_conditions {
    my ($one, $other) = @_;
    my @conditions;
    for my $i (0 .. pick(0, 0, 0, 1, 1, 2)) {
        my $is_needed = $is_large && $i == 0;
        my $class     = $is_needed || chance(0.8) ? some_class() : compared_class();
        $class = 'key' if $is_needed || !column_of($one, $class) || !column_of($other, $class);
        my @sides = map { column_of($_, $class) // 1 } $one, $other;
        my $test =
            $is_needed || chance($i == 0 ? 0.8 : 0.4) ? '='
          : chance(0.25)                              ? pick('IS NOT DISTINCT FROM', 'IS NOT DISTINCT FROM', 'IS DISTINCT FROM')
          :                                             operator();
        $sides[ rand 2 ] .= ' + 1' if !$is_needed && $class =~ /key|int/ && chance(0.15);
        $_ = maybe_disguised($is_needed ? 0 : 0.03, $class, $_) for @sides;
        push @conditions, "$sides[0] $test $sides[1]";
        push @conditions, (column_of(pick($one, $other), 'key') // 1) . ' = ' . constant('key') if !$is_large && chance(0.03);
    }
    return @conditions;
}

# The divisions that conditions make safe, if all of them must hold.
sub safe_divisions {
    my ($columns, @conditions) = @_;
    my %equated = map { $_ => 1 } map { /^(\S+) = (\S+)$/ } @conditions;
    return map { /^(t\d+)[.]k$/ && $equated{$_} ? "(100 / $1.z)" : () } map { $_->[1] } @{$columns};
}

sub inner_scope {
    my ($scope, $outer) = @_;
    return { %{$scope}, columns => [], safe => [], outer => $outer, depth => $scope->{depth} - 1 };
}

sub correlated_scope {
    my ($scope) = @_;
    my $inner = inner_scope($scope, [ @{ $scope->{columns} }, @{ $scope->{outer} } ]);
    $inner->{linked} = !$is_large && chance(0.35) ? $inner->{outer} : $scope->{columns};
    return $inner;
}

sub subquery_scope {
    my ($scope) = @_;
    return chance(0.75) ? correlated_scope($scope) : { %{ inner_scope($scope, []) }, linked => undef };
}

sub scalar_subquery {
    my ($scope, $class) = @_;
    my $inner = subquery_scope($scope);
    return '(' . select_block($inner, [$class], 'total') . ')' if $is_large || chance(0.7);
    return '(' . select_block($inner, [$class]) . ' ORDER BY 1 LIMIT 1)' if chance(0.3);
    return '(ARRAY(' . select_block($inner, [$class]) . ' ORDER BY 1))[2]' if $class ne 'list' && chance(0.2);
    return '(SELECT ' . value($scope, $class) . ' WHERE ' . condition($scope) . ')' if !$scope->{is_grouped} && chance(0.2);

    my $table = base_table($inner);
    my $value = value({ %{$inner}, columns => $table->{columns} }, $class);
    return "(SELECT $value FROM $table->{sql} WHERE $table->{alias}.id = " . column($scope, 'key') . ')';
}

sub subquery_condition {
    my ($scope) = @_;
    my @classes = $is_large ? 'key' : map { any_class() } 0 .. chance(0.2);
    my $tested  = row($scope, @classes);
    my $not     = pick('', 'NOT ');
    return one_of(
        (sub { "${not}EXISTS (" . query(correlated_scope($scope), ['key']) . ')' }) x 2,
        (sub { "$tested ${not}IN (" . query(subquery_scope($scope), \@classes) . ')' }) x 2,
        sub {
            join ' ', $tested, operator(), pick(qw(ANY ALL)),
              '(' . query(correlated_scope($scope), \@classes) . ')';
        },
        sub { join ' ', column($scope, $classes[0]), operator(), scalar_subquery($scope, $classes[0]) },
        sub { join ' ', $tested, operator(), '(' . select_block(subquery_scope($scope), \@classes, 'total') . ')' },
        sub { '(' . condition($scope) . ' OR ' . subquery_condition($scope) . ')' });
}

sub base_table {
    my ($scope) = @_;
    my $alias = 't' . ++$names;
    my $name  = pick(qw(large larger large larger few), $has_hot ? () : ('hot') x 2);
    if (!$is_large) {
        my @fitting = grep { $SMALL_TABLES{$_} <= $scope->{budget} } sort keys %SMALL_TABLES;
        @fitting = grep { $SMALL_TABLES{$_} >= ($scope->{least_rows} // 0) } @fitting if $scope->{budget} > 2500;
        $name = pick(@fitting, (grep { $SMALL_TABLES{$_} > 1 } @fitting) x 2);
        $scope->{budget} /= $SMALL_TABLES{$name};
    }
    $has_hot ||= $name eq 'hot';
    return { sql => "$name $alias", alias => $alias, columns => table_columns($alias) };
}

sub result_classes { return [ 'key', map { some_class() } 0 .. rand 3 ] }
sub inner_classes  { return [ 'key', map { any_class() } 0 .. rand 3 ] }

sub derived_table {
    my ($source, $classes) = @_;
    my $alias   = 'd' . ++$names;
    my @columns = map { [ $classes->[$_], "$alias.c$_" ] } 0 .. $#{$classes};
    return { sql => "$source $alias", columns => \@columns };
}

# Rows that come from no table.
sub computed_table {
    my ($scope, $left) = @_;
    my $lateral = $left && chance(0.5) ? 'LATERAL ' : '';
    my $own     = { %{$scope}, columns => $lateral ? $left : [], depth => 0 };
    my $classes = inner_classes();
    my $source  = one_of(
        sub { 'SELECT * FROM (VALUES ' . join(', ', map { row($own, @{$classes}) } 0 .. rand 3) . ') v' },
        sub { 'SELECT ' . join ', ', map { value($own, $_) } @{$classes} },
        sub { $classes = ['key']; 'SELECT * FROM unnest(' . column($own, 'list') . ')' },
        sub { $classes = [qw(key int)]; 'SELECT generate_series(0, ' . column($own, 'key') . ' % 3), 1' });
    my $item = derived_table("$lateral($source)", $classes);
    $item->{sql} .= ' (' . join(', ', map { "c$_" } 0 .. $#{$classes}) . ')';
    return { %{$item}, is_lateral => $lateral };
}

sub from_item {
    my ($scope, $left) = @_;
    if (@ctes && chance(0.45) && ($is_large || $scope->{budget} >= 30)) {
        $scope->{budget} /= 30;
        return derived_table(@{ pick(@ctes) });
    }
    return computed_table($scope, $left) if !$is_large && chance(0.06);
    return base_table($scope)            if !nests($scope, 0.35);

    my $classes = inner_classes();
    my $inner =
      $left && chance(0.5)
      ? correlated_scope({ %{$scope}, columns => $left })
      : { %{ inner_scope($scope, $scope->{outer}) }, linked => undef };
    my $item = derived_table(($inner->{linked} ? 'LATERAL (' : '(') . query($inner, $classes) . ')', $classes);
    $scope->{budget} = max(1, $scope->{budget} / 30);
    return { %{$item}, is_lateral => $inner->{linked} };
}

sub join_tree {
    my ($scope, $count, $before) = @_;
    return from_item($scope, $before) if $count == 1;

    my $right_count = chance(0.8) ? 1 : 1 + int rand $count - 1;
    my $one         = join_tree($scope, $count - $right_count);
    my $other       = join_tree($scope, $right_count, $one->{columns});
    my @columns     = (@{ $one->{columns} }, @{ $other->{columns} });
    my @conditions  = link_conditions($one->{columns}, $other->{columns});
    my $kind        = pick(qw(INNER INNER INNER LEFT LEFT), $other->{is_lateral} ? () : qw(RIGHT FULL));

    unshift @conditions, join ' = ', map { column_of($_->{columns}, 'key') } $one, $other
      if $kind eq 'FULL' && $conditions[0] !~ / = /;
    @conditions = ('true') if $other->{is_lateral} && chance(0.6);
    push @conditions, condition({ %{$scope}, columns => \@columns }) if chance(0.2);
    return {
        sql     => "($one->{sql} $kind JOIN $other->{sql} ON " . join(' AND ', @conditions) . ')',
        columns => \@columns,
        holding => [ $kind eq 'INNER' ? @conditions : () ] };
}

sub ordered_aggregate {
    my ($scope, $class) = @_;
    my $value = column($scope, $class);
    my $order = "ORDER BY $value" . direction();
    return pick(
        'percentile_disc(' . pick(0, 0.3, 0.5, 1) . ") WITHIN GROUP ($order)",
        "(array_agg($value $order))[" . pick(1, 2) . ']',
        "mode() WITHIN GROUP (ORDER BY $value)");
}

sub aggregate {
    my ($scope, $class) = @_;

    # An aggregate of outer columns alone would belong to the outer query.
    my $own = { %{$scope}, outer => [] };
    return ordered_aggregate($own, $class) if $class ne 'list' && chance(0.08);
    my $call =
        $class ne 'int' ? pick(qw(min max)) . '(' . result_value($own, $class) . ')'
      : chance(0.4)     ? 'count(*)'
      : chance(0.4)     ? 'count(' . pick('', 'DISTINCT ') . value($own, some_class()) . ')'
      :                   pick(qw(sum sum max bit_or)) . '(' . result_value($own, 'int') . '::int)';
    return chance(0.1) ? "$call FILTER (WHERE " . condition($own) . ')' : $call;
}

sub group_by {
    my ($scope, @keys) = @_;
    my $keys = join ', ', @keys;
    return $keys if chance(0.7);

    my $other = column_of($scope->{columns}, any_class()) // $keys[0];
    return pick('', '', 'DISTINCT ') . pick(
        "ROLLUP ($keys)", "ROLLUP ($other, $keys)", "CUBE ($keys, $other)", "$other, ROLLUP ($keys)",
        "ROLLUP ($keys, $keys[0])", "$keys[-1], CUBE ($keys)", "ROLLUP (($other, $keys[0]), $keys)",
        "ROLLUP ($keys), ROLLUP ($other)", "GROUPING SETS (($keys), ($other), (), ())",
        "GROUPING SETS (($keys), ($keys))");
}

# The select list and the clauses of an aggregation.
sub grouping {
    my ($scope, $classes, $is_total, $having_share) = @_;
    my (@keys, @targets, @grouped);
    for my $class (@{$classes}) {
        my $key = !$is_total && (!@keys || chance(0.3)) && column_of($scope->{columns}, $class);
        push @grouped, [ $class, $key ] if $key && chance(0.85);
        $key = "coalesce($key, " . constant($class) . ')' if $key && !(@grouped && $grouped[-1][1] eq $key);
        push @keys,    $key if $key;
        push @targets, $key || aggregate($scope, $class);
    }
    my $clauses = @keys ? ' GROUP BY ' . group_by($scope, @keys) : '';
    for my $class (qw(key int num)) {
        my $column = column_of($scope->{columns}, $class);
        push @grouped, [ $class, pick('min', 'max', $class eq 'int' ? 'count' : ()) . "($column)" ] if $column;
    }
    push @grouped, [ 'int', 'grouping(' . join(', ', @keys) . ')' ] if @keys && "@keys" !~ /[(]/;

    # A subquery's aggregate of these columns is one of this query's.
    my $above = { %{$scope}, columns => \@grouped, safe => [], is_grouped => 1 };
    $targets[-1] = value($above, $classes->[-1]) if !$is_large && @targets > 1 && chance(0.3);
    @targets = @{ window_calls($classes, sub { column($above, shift) }) } if @keys && is_shown(@{$classes}) && chance(0.12);
    return (\@targets, $clauses) if !chance($having_share);

    my $tested = maybe_disguised($having_share, 'int', aggregate({ %{$scope}, safe => [] }, 'int'));
    my $having = pick(("$tested % 2 = 0") x 2, join ' ', $tested, operator(), pick(0, 1, 2));
    $having = pick('', "$having AND ") . condition($above) if !$is_large && chance(1 - $having_share);
    return (\@targets, "$clauses HAVING $having");
}

# $form is 'total' for an aggregation without keys, 'rows' for none at all, or undefined for any.
sub select_block {
    my ($given, $classes, $form) = @_;
    my $scope = { %{$given}, is_top => 0, is_grouped => 0, is_cut => 0 };
    my $from  = join_tree($scope, $scope->{tables} // pick(1, 1, 1, 2, 2, $is_large ? () : 3));
    my @where = $scope->{linked} ? link_conditions($from->{columns}, $scope->{linked}) : ();

    delete @{$scope}{qw(linked tables)};
    $scope->{columns} = $from->{columns};
    push @where, condition($scope) while chance(@where || $given->{is_cut} ? 0.3 : 0.6);
    push @where, "100 / $1.z > 15" if $from->{sql} =~ /^(?:guarded|barrier) (t\d+)$/ && chance(0.5);
    $scope->{safe} = [ $scope->{never_fails} ? () : safe_divisions($from->{columns}, @where, @{ $from->{holding} // [] }) ];

    my $may_expand = !$form && !$is_large && $classes->[-1] ne 'list';
    $form //= 'groups' if $given->{is_cut} && chance(0.7);
    $form //= pick(qw(rows rows rows rows groups groups total distinct), is_shown(@{$classes}) ? qw(window window) : ());
    $scope->{safe} = [] if $form =~ /rows|distinct/ && !$given->{is_top};
    my ($targets, $clauses) =
        $form =~ /groups|total/ ? grouping($scope, $classes, $form eq 'total', $given->{is_cut} ? 0.8 : 0.3)
      : $form eq 'window'       ? (window_calls($classes, sub { column($scope, shift) }), '')
      :                           (select_list($scope, $classes), '');
    $targets->[0] = scalar_subquery($scope, $classes->[0])
      if $form eq 'window' && $targets->[-1] =~ /^(?:dense_)?rank/ && @{$classes} > 1 && nests($scope, 0.7);
    $targets->[-1] = set_of($targets->[-1], $targets->[0]) if $may_expand && $classes->[0] eq 'key' && chance(0.04);

    # Core drops a sort key that WHERE fixes. Before PostgreSQL 18 it does so even if a grouping set makes it NULL.
    my $may_fix = $classes->[0] eq 'key' && $targets->[0] =~ /^\w+[.]\w+$/ && $clauses !~ /ROLLUP|CUBE|SETS/;
    push @where, "$targets->[0] = " . pick(1 .. 5) if $may_fix && chance($given->{is_cut} ? 0.2 : 0.03);
    return join '', 'SELECT ', $form eq 'distinct' ? 'DISTINCT ' : '',
      join(', ', map { "$targets->[$_] AS c$_" } 0 .. $#{$targets}), " FROM $from->{sql}",
      @where ? ' WHERE ' . join(' AND ', @where) : '', $clauses;
}

sub query {
    my ($scope, $classes) = @_;
    my $query = select_block($scope, $classes);
    return $query if $is_large && $scope->{linked};
    $query = join ' ', $query, pick(qw(UNION UNION UNION EXCEPT INTERSECT)), pick('ALL', 'DISTINCT'),
      select_block($scope, $classes)
      while chance(0.15);
    $query = "SELECT * FROM (WITH q AS MATERIALIZED ($query) TABLE q" . pick('', ' UNION ALL TABLE q') . ') q'
      if !$is_large && chance(0.03);
    $query = "SELECT * FROM (SELECT * FROM ($query ORDER BY 1) q ORDER BY " . join(', ', 1 .. @{$classes}) . ') q'
      if chance(0.06);
    return sorted_rows($query, $classes, $scope->{outer}) if $classes->[0] eq 'key' && chance(0.05);
    return $query . some_rows($classes, $scope->{outer})  if chance(0.1);
    return chance(0.05) ? "$query OFFSET 0" : $query;
}

# What only the outermost query can have, since every row of it is computed exactly once.
sub query_with_effects {
    my ($scope) = @_;
    my $rows  = derived_table('(' . select_block($scope, [qw(key int)]) . ' OFFSET 0)', [qw(key int)]);
    my $table = base_table({ budget => 60 });
    my $match = join ' AND ', link_conditions($table->{columns}, $rows->{columns});
    my $divisor = $rows->{columns}[1][1];
    my $effect = pick(
        "nextval('calls') * 0",
        "(SELECT count(nextval('calls')) FROM $table->{sql} WHERE $match AND $divisor IS NOT NULL)",
        "(SELECT $table->{alias}.b FROM $table->{sql} WHERE $match)",
        "(SELECT sum(12 / $table->{alias}.z) FROM $table->{sql} WHERE $match)",
        "CASE WHEN $divisor <> 0 THEN (SELECT sum($table->{alias}.b / $divisor) FROM $table->{sql} WHERE $match) END");
    return "SELECT *, $effect FROM $rows->{sql}";
}

# Two aggregations that are alike, or nearly so.
sub repetition {
    my ($scope) = @_;
    my $first  = select_block({ %{$scope}, never_fails => 1, budget => 5000 }, [qw(key int)], pick(qw(groups groups total)));
    my $second = variant($first);
    return pick(
        "($first) UNION ALL ($second)",
        "SELECT x.c0, x.c1, y.c1 AS c2 FROM ($first) x FULL JOIN ($second) y ON x.c0 = y.c0",
        "SELECT *, (SELECT sum(c1) FROM ($second) y) FROM ($first) x");
}

# Its second part runs again for each step.
sub recursion {
    my ($name) = @_;
    my $scope = { columns => [], outer => [], safe => [], budget => 200, depth => pick(0, 1) };
    my $start = base_table($scope);
    my $step  = join_tree({ %{$scope}, budget => 200 }, pick(1, 2));
    my ($from, $to) = map { column_of($step->{columns}, 'key') } 1, 2;
    return "$name (c0, c1) AS (SELECT $start->{alias}.k8, 0 FROM $start->{sql} UNION "
      . "SELECT $to, c.c1 + 1 FROM $name c JOIN $step->{sql} ON $from = c.c0 WHERE c.c1 < 4)";
}

# A query of which only the first rows are wanted.
sub first_rows {
    my ($scope, $classes) = @_;
    my $query = select_block({ %{$scope}, is_cut => 1, tables => 1, least_rows => 60, depth => pick(0, 0, 1) }, $classes);
    return pick(first_keys($query), $query . some_rows($classes), sorted_rows($query, $classes));
}

# Conditions that each partition or branch of a table gets a copy of, and that may prune them.
sub branch_rows {
    my ($given) = @_;
    my $alias   = 't' . ++$names;
    my $table   = pick(qw(parted parted layered united united mixed));
    my $scope   = { %{$given}, columns => table_columns($alias), depth => 1, budget => 150, tables => 1 };
    my $class   = pick(qw(key int loose loose));
    my $match   = column($scope, $class) . ' = ' . column_of(table_columns('t0'), $class);
    return "SELECT t0.id AS c0, (SELECT count(*) FROM $table $alias WHERE $match) FROM dozens t0" if chance(0.25);

    my $total   = select_block(correlated_scope($scope), [ $class eq 'loose' ? 'num' : $class ], 'total');
    my $tested  = maybe_disguised(0.7, $class, column($scope, $class));
    my $test    = "($tested " . operator() . " ($total)) IS NOT FALSE";
    my $key     = "$alias." . pick(qw(k k k b));
    my @pruning = map { join ' ', $key, pick('=', operator()), late_constant('key', pick(0 .. 9)) } 1, 2;
    return 'SELECT ' . pick("$alias.id", 'count(*)') . " AS c0 FROM $table $alias WHERE "
      . pick($test, "$pruning[0] AND $test", ("$pruning[0] AND $test OR $pruning[1]") x 2);
}

# Returns a query, and whether the order of its rows is defined.
sub random_query {
    my ($large) = @_;
    ($is_large, $has_hot, $names, @ctes) = ($large, 0, 0);
    my $scope = { columns => [], outer => [], safe => [], budget => 60_000, depth => pick(0, 1, 1, 1, $large ? () : (2, 2, 2, 3)) };
    my @with;

    if (!$large && chance(0.04)) {
        push @with, recursion('steps');
        push @ctes, [ 'steps', [qw(key int)] ];
    }
    while (chance(0.15)) {
        my ($name, $classes) = ('w' . ++$names, inner_classes());
        push @with, "$name AS " . pick('', 'MATERIALIZED ') . '(' . query({ %{$scope}, budget => 200 }, $classes) . ')';
        push @ctes, [ $name, $classes ];
    }
    my $with    = @with ? 'WITH RECURSIVE ' . join(', ', @with) . ' ' : '';
    my $classes = result_classes();
    $scope->{tables} = pick(2, 2, 3, $large ? () : 4) if $scope->{depth} == 0;
    return ($with . query_with_effects($scope),   0) if !$large && chance(0.1);
    return ($with . repetition($scope),           0) if !$large && chance(0.1);
    return ($with . branch_rows($scope),          0) if !$large && chance(0.1);
    return ($with . first_rows($scope, $classes), 0) if chance(0.2);

    my $query = select_block({ %{$scope}, is_top => 1 }, $classes);
    return ("${with}SELECT count(*) AS c0 FROM ($query LIMIT " . pick(1, 10, 2000) . ') q', 0) if chance(0.05);
    if (!$large && chance(0.05)) {
        my $rows = derived_table("($query)", $classes);
        my $key  = scalar_subquery({ %{$scope}, columns => $rows->{columns}, budget => 60, depth => 1 }, 'int');
        return ("${with}SELECT * FROM $rows->{sql}" . total_order($classes) =~ s/BY/BY $key,/r . pick('', ' LIMIT 7'), 1);
    }
    return ($with . $query . total_order($classes) . pick('', '', ' LIMIT 7', ' LIMIT 40 OFFSET 3', ' OFFSET 5', ' LIMIT 2500'), 1) if chance(0.25);
    return ($with . (chance(0.15) ? query($scope, $classes) : $query), 0);
}

1;
