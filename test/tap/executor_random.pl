# Seeded random queries on several tables give heap's answers under random settings and in every
# kind of statement, and between them run every operator.
use strict;
use warnings;

use AppendDelta::Chance qw(pick chance);
use AppendDelta::RandomQuery qw(random_query);
use AppendDelta::Test;
use Digest::MD5 qw(md5_hex);
use JSON::PP;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $BATCH = 25;

# A soak has larger tables, so that most operators on them spill.
my $SCALE = rounds(1) > 1 ? 4 : 1;

# A query that either side estimates to cost more is left out.
my $MOST_COST = 30_000 * $SCALE;

# Success, a subquery with two rows, and a division by zero.
my $INTENDED = qr/00000|21000|22012/;

my @PLAIN    = ('work_mem = 65536', 'append_delta.enable_executor = off');
my @SWITCHES = (
    qw(enable_nestloop enable_hashagg enable_material enable_sort enable_seqscan enable_gathermerge),
    map { "append_delta.enable_$_" } qw(agg shuffle scan));

my $seed = seed();
my $node = new_quiet_node('executor', fsync => 'off', jit => 'off', restart_after_crash => 'on',
    log_min_duration_statement => '3s');
my %seen;

$node->safe_psql('postgres',
    "SET test.scale = $SCALE; SELECT setseed($seed % 1000 / 1000.0);"
      . slurp_file('test/tap/include/executor_tables.sql'));

sub random_settings {
    my ($is_large) = @_;
    my @settings = ('append_delta.executor_above_cost = ' . pick(0, 0, 0, 1));
    push @settings, 'work_mem = 64'            if chance($is_large  ? 0.7 : 0.2);
    push @settings, pick(@SWITCHES) . ' = off' if !$is_large && chance(0.2);
    push @settings, 'join_collapse_limit = 1'  if chance(0.1);

    # Aggregations are shared if they cost as much as many operators do.
    push @settings, 'cpu_operator_cost = 1e-9' if !$is_large && chance(0.4);
    push @settings, map { "enable_partitionwise_$_ = on" } qw(join aggregate) if chance(0.1);
    return @settings if chance(0.6);
    return @settings,
      (map { "$_ = 0" } qw(parallel_setup_cost parallel_tuple_cost min_parallel_table_scan_size)),
      pick('parallel_leader_participation = off', 'max_parallel_workers = 0',
        map { "max_parallel_workers_per_gather = $_" } 1, 3);
}

# Returns statements that give the rows of a query, or that depend on them, and whether in order.
sub random_statement {
    my ($query, $is_ordered) = @_;
    return ($query, $is_ordered) if chance(0.75);

    my $with_parameter = $query =~ s/(?<=[=<>] )2\b(?![.])/\$1/gr;
    my $table          = pick(qw(dozens indexed parted plain));
    my $choice         = pick(
        [ "DECLARE c CURSOR FOR $query \\; FETCH 3 c \\; FETCH ALL c", $is_ordered ],
        [ "DECLARE c SCROLL CURSOR FOR $query \\; MOVE ALL c \\; FETCH BACKWARD ALL c", $is_ordered ],
        [ "SET plan_cache_mode = force_generic_plan \\; PREPARE p (int) AS $with_parameter \\; EXECUTE p (2)", $is_ordered ],
        [ "SELECT loop_over(\$q\$$query\$q\$)", $is_ordered ],
        ["CREATE TEMP TABLE copy AS $query \\; TABLE copy"],
        ["WITH q AS ($query) INSERT INTO few (id, b, s) SELECT 0, 0, q::text FROM q RETURNING s"],
        ["DELETE FROM $table t USING ($query) q WHERE t.k = q.c0 RETURNING t.id"]);

    # Only a query that is read once, to its end, is sure to fail or to make so many calls.
    return $choice->[0] =~ /^(?:DELETE|DECLARE c SCROLL)/ && $query =~ /SELECT [*], / ? ($query, $is_ordered) : @{$choice};
}

# Runs cases in one session. Returns for each its SQLSTATE, its calls of nextval() and its rows.
sub run_all {
    my ($schema, @cases) = @_;
    my $script = join '', map { <<"SQL" } @cases;
DEALLOCATE ALL; BEGIN; SET search_path = $schema, public; SET ROLE reader;
SET statement_timeout = '@{[ $schema eq 'twin' ? $SCALE : 100 * $SCALE ]}s'; @{[ map { "SET $_;" } @{ $_->{settings} } ]}
SELECT setval('calls', 1) \\gset
$_->{sql};
\\set state :SQLSTATE
ROLLBACK;
SELECT '#', :'state', CASE :'state' WHEN '00000' THEN currval('calls')::text ELSE :'LAST_ERROR_MESSAGE' END;
SQL
    my ($output, $errors, @outcomes);
    $node->psql('postgres', $script, stdout => \$output, stderr => \$errors, on_error_stop => 0,
        extra_params => [ '-P', 'null=~' ]);
    while ($output =~ /\G(.*?)^#[|](\w+)[|]([^\n]*)\n?/gms) {
        push @outcomes, { rows => $1, state => $2, detail => $3 };
    }
    return @outcomes if @outcomes == @cases;
    $node->poll_query_until('postgres', 'SELECT true') or BAIL_OUT('the server is gone');
    push @outcomes, { rows => '', state => 'crash', detail => '' };
    return @outcomes, @outcomes < @cases ? run_all($schema, @cases[ @outcomes .. $#cases ]) : ();
}

sub as_on_heap {
    my @cases = @_;
    return map { +{ %{$_}, settings => \@PLAIN } } @cases;
}

sub costs {
    my ($schema, @cases) = @_;
    return map { $_->{rows} =~ /\A[^\n]*cost=[\d.]+[.][.](\d+)/ ? $1 : 0 }
      run_all($schema, map { +{ %{$_}, sql => "EXPLAIN $_->{query}" } } @cases);
}

sub random_cases {
    my ($is_large) = @_;
    my @cases;
    for (1 .. $BATCH) {
        my ($query, $query_is_ordered) = random_query($is_large);
        my ($sql,   $is_ordered) = $is_large ? ($query, $query_is_ordered) : random_statement($query, $query_is_ordered);
        push @cases, { query => $query, sql => $sql, is_ordered => $is_ordered, settings => [ random_settings($is_large) ] };
    }
    return @cases if !$is_large;

    my @ours = costs('ours', @cases);
    my @twin = costs('twin', as_on_heap(@cases));
    return @cases[ grep { $ours[$_] < $MOST_COST && $twin[$_] < $MOST_COST } 0 .. $#cases ];
}

sub summary {
    my ($case, $outcome) = @_;
    return "$outcome->{state} $outcome->{detail}" if $outcome->{state} ne '00000';
    my @rows = split /\n/, $outcome->{rows};
    return sprintf '%d rows %s, %d calls', scalar @rows,
      md5_hex(join "\n", $case->{is_ordered} ? @rows : sort @rows), $outcome->{detail} - 1;
}

sub note_operators {
    my ($plan) = @_;
    my $name = $plan->{'Custom Plan Provider'};
    if ($name && $plan->{'Actual Loops'} > 0) {
        $seen{$name}++;
        $seen{"$plan->{'Join Type'} join"}++ if $plan->{'Join Type'};
        $seen{"$name on disk"}++             if $plan->{'Disk Usage'};
        $seen{"$name in parallel"}++         if $plan->{'Parallel Aware'};
        $seen{"$name rescanned"}++           if !$plan->{'Parallel Aware'} && $plan->{'Actual Loops'} > 4;
    }
    note_operators($_) for @{ $plan->{Plans} // [] };
    return;
}

sub check_batch {
    my ($is_large) = @_;
    my @cases    = random_cases($is_large);
    my @expected = run_all('twin', as_on_heap(@cases));
    my @checks;
    for my $case (@cases) {
        my $outcome = shift @expected;
        $case->{expected} = summary($case, $outcome);
        $seen{"heap gives $outcome->{state}"}++;
        if ($outcome->{state} !~ $INTENDED) {
            note "left out for $case->{expected}: $case->{sql}";
            next;
        }
        $seen{'an answer with rows'}++ if $outcome->{rows} ne '';
        push @checks, $case;
        push @checks, as_on_heap($case) if !$is_large && chance(0.1);
        push @checks, { %{$case}, is_plan => 1, sql => "EXPLAIN (ANALYZE, VERBOSE, TIMING off, FORMAT JSON) $case->{query}" }
          if $outcome->{state} eq '00000' && chance(0.5);
    }

    my @outcomes = run_all('ours', @checks);
    my @wrong;
    for my $check (@checks) {
        my $outcome = shift @outcomes;
        my $got     = summary($check, $outcome);
        if ($check->{is_plan} && $outcome->{state} eq '00000') {
            note_operators(decode_json($outcome->{rows})->[0]{Plan});
        } elsif ($got ne $check->{expected}) {
            push @wrong, join ' ', "got $got, and not $check->{expected}, from:",
              (map { "SET $_;" } @{ $check->{settings} }), $check->{sql};
        }
    }
    ok(!@wrong, 'a batch on ' . ($is_large ? 'large' : 'small') . ' tables') or diag join "\n", @wrong;
    return;
}

for (1 .. rounds(2)) {
    check_batch(0) for 1 .. 8;
    check_batch(1);
}
note "$_: $seen{$_}" for sort keys %seen;

cmp_ok($seen{'an answer with rows'}, '>', 3 * $BATCH * rounds(2), 'many answers have rows');
ok($seen{"$_ join"}, "join: $_") for 'Inner', 'Left', 'Right', 'Full', 'Semi', 'Anti', 'Right Semi';
for my $operator (map { "AppendDelta$_" } qw(Join Agg Project Sort)) {
    ok($seen{"$operator $_"}, "$operator $_") for 'in parallel', 'rescanned';
}

ok($seen{"AppendDelta$_"}, "AppendDelta$_") for qw(Window CteScan);

done_testing();
