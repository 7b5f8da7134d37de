/* The node's cost model, on the same scale as the scan's. */
#include "postgres.h"

#include <math.h>

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "query/planner/agg_cost.h"
#include "query/agg/zonemap_agg.h"
#include "compat.h"

/* For one row, in units of cpu_operator_cost. */
#define KERNEL 0.08  /* a key, an accumulator or an operator, on vectors */
#define PROBE 0.15   /* a lookup in a dimension */
#define CALL 0.5     /* of a function, to fold or to compare */
#define SHUFFLE 0.75 /* hashing, and a trip through an exchange */
#define LOAD 3.0     /* storing a dimension's row */
#define SORT 10.0    /* of a value count, for a percentile or a list */
#define RANK 0.3     /* passing over a group that a limit rules out */

/* Under a limit, about so many groups are returned for each that is wanted. */
#define RETURNED_PER_WANTED 10

/*
 * Core takes an expression to have as many values as its columns, but most that are grouped by
 * make buckets. Too low a guess costs little, as the node adapts; too high a one forgoes workers.
 */
static double count_groups(PlannerInfo *root, List *keys, double rows)
{
    List *columns = NIL;
    ListCell *cell;

    if (keys == NIL)
        return 1;
    foreach (cell, keys) {
        Expr *key = lfirst(cell);

        if (IsA(expr_strip_relabels(key), Var))
            columns = lappend(columns, key);
    }

    double most = estimate_num_groups(root, keys, rows, NULL, NULL);

    if (list_length(columns) == list_length(keys))
        return most;
    return clamp_row_est(sqrt(most * count_groups(root, columns, rows)));
}

static Cost expression_cost(PlannerInfo *root, Expr *expr)
{
    QualCost cost;

    if (!expr)
        return 0;
    cost_qual_eval_node(&cost, (Node *)expr, root);
    return cost.per_tuple * (vector_expr_native(expr) ? KERNEL : 1);
}

static Cost grouping_cost(double groups, AggEstimate *estimate)
{
    estimate->has_many_groups |= groups > GATHER_MAX_GROUPS;
    return (groups > GATHER_MAX_GROUPS ? SHUFFLE : KERNEL) * cpu_operator_cost;
}

static Cost row_cost(PlannerInfo *root, const AggSpec *spec, List *keys, double rows,
                     AggEstimate *estimate)
{
    Cost cost = keys != NIL ? grouping_cost(count_groups(root, keys, rows), estimate) : 0;
    List *sorted = NIL;
    ListCell *cell;

    foreach (cell, keys)
        cost += KERNEL * cpu_operator_cost + expression_cost(root, lfirst(cell));
    foreach (cell, spec->criteria)
        cost += CALL * cpu_operator_cost + expression_cost(root, lfirst(cell));
    foreach (cell, spec->aggregates) {
        AggDefinition def;

        agg_catalog_find(lfirst(cell), &def);
        cost += expression_cost(root, def.fields ? NULL : def.argument) +
                expression_cost(root, def.second_argument) + expression_cost(root, def.filter);
        if (keys != NIL || def.argument)
            cost += (def.kind == ACCUMULATE_FOLD ? CALL
                     : keys != NIL               ? KERNEL
                                                 : KERNEL / 2) *
                    cpu_operator_cost;
        if (!OidIsValid(def.distinct_equality) || list_member(sorted, def.argument))
            continue;

        List *with_value =
            list_concat_copy(keys, def.fields ? def.fields : list_make1(def.argument));

        cost += grouping_cost(count_groups(root, with_value, rows), estimate);
        if (def.sorting != SORTING_NONE) {
            sorted = lappend(sorted, def.argument);
            estimate->per_process +=
                estimate_num_groups(root, with_value, rows, NULL, NULL) * SORT * cpu_operator_cost;
        }
    }
    return cost;
}

/* A list of keys for each grouping set. */
static List *keys_by_set(const AggSpec *spec)
{
    List *sets = spec->sets == NIL ? list_make1(spec->keys) : NIL;
    ListCell *set;
    ListCell *cell;

    foreach (set, spec->sets) {
        List *keys = NIL;

        foreach (cell, spec->keys) {
            if (lfirst_int(set) >> foreach_current_index(cell) & 1)
                keys = lappend(keys, lfirst(cell));
        }
        sets = lappend(sets, keys);
    }
    return sets;
}

/* The share of the work that the keys of dimensions save. How much they prune is a guess. */
static double share_pruned(const StarJoinPlan *star)
{
    double kept = 1;
    ListCell *dimension;
    ListCell *cell;

    forboth (dimension, star->dimensions, cell, star->joins) {
        const RelOptInfo *rel = lfirst(dimension);
        const JoinSpec *join = lfirst(cell);

        if (join->type == JOIN_INNER || join->type == JOIN_SEMI)
            kept = Min(kept, rel->rows / Max(rel->tuples, 1));
    }
    return 1 - sqrt(kept);
}

static void estimate_output(PlannerInfo *root, const AggSpec *spec, List *having,
                            AggEstimate *estimate)
{
    double finished = estimate->groups;
    QualCost cost;

    cost_qual_eval(&cost, having, root);
    estimate->rows =
        clamp_row_est(finished * clauselist_selectivity(root, having, 0, JOIN_INNER, NULL));
    if (spec->order_columns != NIL) {
        estimate->shared += finished * RANK * cpu_operator_cost;
        finished = Min(finished, (double)spec->limit * RETURNED_PER_WANTED);
        estimate->rows = Min(estimate->rows, finished);
    }
    estimate->per_process += cost.startup;
    estimate->output = finished * cost.per_tuple + estimate->rows * cpu_tuple_cost;
}

void agg_estimate(PlannerInfo *root, const AggSpec *spec, const StarJoinPlan *star,
                  const InputPaths *facts, RelOptInfo *input, List *having, AggEstimate *estimate)
{
    double rows = input->rows;
    ListCell *cell;

    *estimate = (AggEstimate){.per_process = facts->startup, .shared = facts->run};
    foreach (cell, star->dimensions) {
        const RelOptInfo *rel = lfirst(cell);

        estimate->per_process +=
            rel->cheapest_total_path->total_cost + rel->rows * LOAD * cpu_operator_cost;
        estimate->shared += star->facts->rows * PROBE * cpu_operator_cost;
    }
    if (facts->has_vectors)
        estimate->shared *= 1 - share_pruned(star);
    if (spec->keys == NIL && zonemap_agg_suits(spec)) {
        estimate->shared -= facts->whole_run;
        rows = Max(rows - facts->whole_rows, 0);
    }
    estimate->shared = Max(estimate->shared, 0);
    foreach (cell, keys_by_set(spec)) {
        estimate->groups += count_groups(root, lfirst(cell), input->rows);
        estimate->shared += rows * row_cost(root, spec, lfirst(cell), rows, estimate);
    }
    estimate_output(root, spec, having, estimate);
}
