/*
 * Below a Gather every node is partial: each of its rows comes out of one process. A node that
 * cannot share out its work is run by one process, on rows that all have helped to materialize.
 * A sort gives all its rows to one process, or each partition to one, so what depends on its order
 * can be partial too.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/estimate.h"
#include "query/logical/plan_tree.h"
#include "query/lower/parallel_safety.h"
#include "query/lower/parallelize.h"
#include "query/scan/scan_spec.h"

/* An input is computed by all processes if it costs this share of parallel_setup_cost. */
#define WORTH_MATERIALIZING 0.1

static inline bool is_core(const Logical *node, NodeTag tag)
{
    return node->kind == LOGICAL_CORE && nodeTag(node->plan) == tag;
}

/* How a parallel sort below a node deals out the node's rows. */
typedef enum Spread {
    SPREAD_NONE,
    SPREAD_PARTITIONS,
    SPREAD_ONE_PROCESS
} Spread;

static bool works_row_by_row(const Logical *node)
{
    return node->kind == LOGICAL_FILTER || node->kind == LOGICAL_PROJECT ||
           node->kind == LOGICAL_FENCE || is_core(node, T_SubqueryScan) ||
           is_core(node, T_ProjectSet) || (is_core(node, T_Result) && node->inputs != NIL);
}

static Spread spread_of(const Logical *node)
{
    check_stack_depth();
    if (node->init_plans != NIL)
        return SPREAD_NONE;
    if (node->kind == LOGICAL_SORT)
        return node->sort->partition_equalities != NIL ? SPREAD_PARTITIONS : SPREAD_ONE_PROCESS;
    if (node->is_partitionwise || works_row_by_row(node))
        return spread_of(logical_input(node));

    /* Each process would evaluate a limit for itself. */
    if (is_core(node, T_Limit) &&
        !contain_volatile_functions((Node *)plan_expressions(node->plan)) &&
        spread_of(logical_input(node)) == SPREAD_ONE_PROCESS)
        return SPREAD_ONE_PROCESS;
    return SPREAD_NONE;
}

/* What a partial node asks of an input, which is then in the same process. */
static Demand partial_input_demand(const Logical *node, int input, Demand demand)
{
    demand = logical_input_demand(node, input, demand);
    demand.keeps_partitions = false;
    return demand;
}

/* Whether a node gives a share of its rows when its inputs do. A loop's inner side stays whole. */
static bool can_be_partial(const Translation *translation, const Logical *node, Demand demand)
{
    Spread spread = spread_of(node);

    if (spread != SPREAD_NONE)
        return spread == SPREAD_ONE_PROCESS || !demand.keeps_partitions;
    if (node->init_plans != NIL || demand.keeps_inputs_apart || node->kind == LOGICAL_WINDOW ||
        (demand.order_matters && logical_is_ordered(translation, node)))
        return false;
    if (node->kind != LOGICAL_CORE)
        return true;
    if (plan_scans_vectors(node->plan))
        return !logical_is_ordered(translation, node);
    if (is_core(node, T_HashJoin)) {
        JoinType type = ((Join *)node->plan)->jointype;

        return type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI;
    }
    return is_core(node, T_SeqScan) || is_core(node, T_NestLoop) || works_row_by_row(node);
}

static bool runs_input_once(const Logical *node, int input)
{
    return node->kind != LOGICAL_CORE || !plan_rescans_child(node->plan, input);
}

/* The cost of what several processes could share in a tree. */
static Cost shareable_cost(const Translation *translation, const Logical *node, Demand demand)
{
    Cost cost = 0;
    ListCell *cell;

    check_stack_depth();
    if (demand.is_limited && node->kind != LOGICAL_AGG && node->kind != LOGICAL_CORE)
        return node->startup_cost;
    if (can_be_partial(translation, node, demand) &&
        (node->kind == LOGICAL_SORT || spread_of(node) != SPREAD_ONE_PROCESS))
        cost = demand.is_limited && node->kind != LOGICAL_AGG ? 0 : node->own_cost;
    foreach (cell, node->inputs) {
        int i = foreach_current_index(cell);

        if (runs_input_once(node, i))
            cost +=
                shareable_cost(translation, lfirst(cell), partial_input_demand(node, i, demand));
    }
    return cost;
}

static Logical *make_partial(Translation *translation, Logical *node, Demand demand);

/* Replaces a node by a reader of all its rows, which any process can help to compute. */
static Logical *materialize(Translation *translation, Logical *node, List *columns, Demand demand)
{
    Logical *reader = logical_make(LOGICAL_CTE, NULL);

    reader->source =
        translation_materialize(translation, make_partial(translation, node, demand), columns);
    reader->source->is_optimized = reader->source->runs_in_workers = true;
    reader->columns = columns;
    reader->rows = node->rows;
    return reader;
}

/* EXPLAIN must find the partial aggregate below the one that combines it, and stops at a reader. */
static bool gives_aggregate_states(const Logical *node)
{
    ListCell *cell;

    check_stack_depth();
    if (is_core(node, T_Agg))
        return DO_AGGSPLIT_SKIPFINAL(((Agg *)node->plan)->aggsplit);
    foreach (cell, node->inputs) {
        if (gives_aggregate_states(lfirst(cell)))
            return true;
    }
    return false;
}

/* Collects in `fills` the subplans that are sure to be read. It is NULL if the node may not run. */
static void share_inputs(Translation *translation, Logical *node, Demand demand, List **fills)
{
    ListCell *cell;

    check_stack_depth();
    if (node->kind != LOGICAL_CORE && node->kind != LOGICAL_APPEND && node->kind != LOGICAL_SORT &&
        node->kind != LOGICAL_WINDOW) {
        if (node->kind == LOGICAL_FILTER || node->kind == LOGICAL_PROJECT)
            share_inputs(translation, logical_input(node), demand, fills);
        return;
    }
    if (list_length(node->inputs) > 1)
        fills = NULL;
    foreach (cell, node->inputs) {
        int i = foreach_current_index(cell);
        Logical *input = lfirst(cell);
        Demand own = logical_input_demand(node, i, demand);
        List *columns = node->input_columns != NIL ? list_nth(node->input_columns, i)
                                                   : columns_list(logical_output(input));

        if (!runs_input_once(node, i) || node->init_plans != NIL)
            continue;
        if (!own.is_drained || !can_be_partial(translation, input, own) ||
            (own.order_matters && logical_is_ordered(translation, input)) ||
            gives_aggregate_states(input) ||
            !exprs_suit_reader(column_vars(translation, columns))) {
            share_inputs(translation, input, own, fills);
        } else if (shareable_cost(translation, input, own) >
                   parallel_setup_cost * WORTH_MATERIALIZING) {
            lfirst(cell) = input = materialize(translation, input, columns, own);
            if (fills != NULL)
                *fills = lappend_int(*fills, input->source->id);
        }
    }
}

static bool guards_input(Logical *node, void *arg)
{
    return is_core(node, T_Limit) ||
           (is_core(node, T_Result) && ((Result *)node->plan)->resconstantqual);
}

/* Has one process run a node, after all have helped to store what they can of its inputs. */
static Logical *run_once(Translation *translation, Logical *node, Demand demand)
{
    Logical *fence = logical_make(LOGICAL_FENCE, node);
    List *sure = NIL;

    if (!translation->is_in_subplan)
        share_inputs(translation, node, demand, &sure);

    /* What has no effects may as well be computed by all, in case it is wanted. */
    Bitmapset *used = subplans_closure(translation, tree_subplans(translation, node), NULL);
    bool is_guarded = logical_find(node, guards_input, NULL);

    for (int id = -1; (id = bms_next_member(used, id)) >= 0;) {
        Subplan *subplan = translation_subplan(translation, id);

        if (subplan->is_materialized && subplan->runs_in_workers &&
            ((!is_guarded && list_member_int(sure, id)) ||
             !tree_has_effects(translation, subplan->node)))
            fence->fence.fills = lappend_int(fence->fence.fills, id);
    }
    fence->fence.runs_once = fence->is_parallel = true;
    fence->rows = node->rows;
    return fence;
}

static Logical *make_partial(Translation *translation, Logical *node, Demand demand)
{
    ListCell *cell;

    check_stack_depth();
    if (!can_be_partial(translation, node, demand))
        return run_once(translation, node, demand);
    node->is_parallel = true;
    foreach (cell, node->inputs) {
        int i = foreach_current_index(cell);

        if (i == 0 || node->kind != LOGICAL_CORE)
            lfirst(cell) =
                make_partial(translation, lfirst(cell), partial_input_demand(node, i, demand));
    }
    return node;
}

static int count_workers(Logical *node, Cost shareable)
{
    double wanted = estimate_workers(shareable);

    return tree_allowed_workers(node, (int)Min(Max(wanted, 1), max_parallel_workers_per_gather));
}

static bool pays(int workers, Cost shareable, double rows)
{
    return workers > 0 && (shareable * (1 - 1 / estimate_processes(workers)) >
                               parallel_setup_cost + rows * parallel_tuple_cost ||
                           (parallel_setup_cost == 0 && parallel_tuple_cost == 0));
}

static Logical *gather(Translation *translation, Logical *node, Demand demand, int workers)
{
    Logical *gather = logical_make(LOGICAL_GATHER, node);

    gather->workers = workers;
    gather->rows = node->rows;
    linitial(gather->inputs) = make_partial(translation, node, demand);
    translation->statement->parallelModeNeeded = true;
    return gather;
}

/* How many of a node's rows workers would send. A sort has the leader merge, if it takes part. */
static double rows_gathered(const Logical *node, Demand demand)
{
    bool stays_in_leader = parallel_leader_participation && spread_of(node) == SPREAD_ONE_PROCESS;

    return demand.is_limited || stays_in_leader ? 0 : node->rows;
}

static bool subplans_are_safe(const Translation *translation, const Bitmapset *ids)
{
    for (int id = -1; (id = bms_next_member(ids, id)) >= 0;) {
        if (!tree_is_parallel_safe(translation, translation_subplan(translation, id)->node))
            return false;
    }
    return true;
}

/* Every process must see the same value, so one result is stored for all. */
static bool can_share_subplan(const Subplan *subplan)
{
    return subplan->is_materialized || subplan->link->subLinkType == EXPR_SUBLINK ||
           subplan->link->subLinkType == ROWCOMPARE_SUBLINK;
}

static void share_subplan(Translation *translation, Subplan *subplan)
{
    if (subplan->is_materialized)
        subplan->node = make_partial(translation, subplan->node, subplan->demand);
    else if (subplan->link)
        subplan->node = materialize(translation, subplan->node, subplan->columns, subplan->demand);
}

/* The highest node that is worth gathering, with no subplan used above it. */
static Logical **find_cut(const Translation *translation, Logical **place, Demand *demand)
{
    for (Logical *node = *place;; node = *place) {
        bool passes_on = (node->kind == LOGICAL_CORE && list_length(node->inputs) == 1) ||
                         node->kind == LOGICAL_FILTER || node->kind == LOGICAL_PROJECT;

        if (!passes_on || !bms_is_empty(node_subplans(translation, node)) ||
            (can_be_partial(translation, node, *demand) &&
             tree_is_parallel_safe(translation, node) &&
             can_be_partial(translation, logical_input(node),
                            partial_input_demand(node, 0, *demand))))
            return place;
        *demand = logical_input_demand(node, 0, *demand);
        place = (Logical **)&linitial(node->inputs);
    }
}

static bool gather_whole(Translation *translation, Logical **top, Demand demand)
{
    Logical **place = find_cut(translation, top, &demand);
    Bitmapset *used = subplans_closure(translation, tree_subplans(translation, *place), NULL);
    Cost shareable = shareable_cost(translation, *place, demand);
    int workers = 0;

    if (demand.keeps_partitions || !tree_is_parallel_safe(translation, *place) ||
        !subplans_are_safe(translation, used))
        return false;
    for (int id = -1; (id = bms_next_member(used, id)) >= 0;) {
        const Subplan *subplan = translation_subplan(translation, id);

        if (subplan->link && !can_share_subplan(subplan))
            return false;
        if (subplan->link)
            shareable += shareable_cost(translation, subplan->node, subplan->demand);
    }
    for (int id = -1; (id = bms_next_member(used, id)) >= 0;)
        workers =
            Max(workers, count_workers(translation_subplan(translation, id)->node, shareable));
    workers = Max(workers, count_workers(*place, shareable));
    if (!pays(workers, shareable, rows_gathered(*place, demand)))
        return false;

    /* All are marked first, since one may read a later one. */
    for (int id = -1; (id = bms_next_member(used, id)) >= 0;)
        translation_subplan(translation, id)->runs_in_workers = true;
    for (int id = -1; (id = bms_next_member(used, id)) >= 0;)
        share_subplan(translation, translation_subplan(translation, id));
    *place = gather(translation, *place, demand, workers);
    return true;
}

/* Init plans stay with the leader, which sends their values. It cannot send a CTE. */
static bool gather_part(Translation *translation, Logical **place, Demand demand)
{
    Logical *node = *place;
    Bitmapset *constant = subplans_in_leader(translation);
    Bitmapset *used = subplans_closure(translation, tree_subplans(translation, node), constant);
    Cost shareable = shareable_cost(translation, node, demand);
    int workers = count_workers(node, shareable);

    if (!can_be_partial(translation, node, demand) ||
        !pays(workers, shareable, rows_gathered(node, demand)) ||
        !tree_is_parallel_safe(translation, node) ||
        !subplans_are_safe(translation, bms_difference(used, constant)))
        return false;
    for (int id = -1; (id = bms_next_member(used, id)) >= 0;) {
        if (translation_subplan(translation, id)->is_materialized)
            return false;
    }
    for (int id = -1; (id = bms_next_member(used, id)) >= 0;)
        translation_subplan(translation, id)->runs_in_workers |= !bms_is_member(id, constant);
    *place = gather(translation, node, demand, workers);
    return true;
}

static void gather_parts(Translation *translation, Logical **place, Demand demand)
{
    Logical *node = *place;
    ListCell *cell;

    check_stack_depth();
    if (shareable_cost(translation, node, demand) < parallel_setup_cost ||
        gather_part(translation, place, demand))
        return;
    foreach (cell, node->inputs) {
        int i = foreach_current_index(cell);

        if (runs_input_once(node, i))
            gather_parts(translation, (Logical **)&lfirst(cell),
                         logical_input_demand(node, i, demand));
    }
}

Logical *parallelize(Translation *translation, Logical *top, Demand demand)
{
    if (gather_whole(translation, &top, demand))
        return top;

    Bitmapset *constant = subplans_in_leader(translation);

    gather_parts(translation, &top, demand);
    translation->is_in_subplan = true;
    for (int id = -1; (id = bms_next_member(constant, id)) >= 0;) {
        Subplan *subplan = translation_subplan(translation, id);

        if (subplan->is_optimized)
            gather_parts(translation, &subplan->node, subplan->demand);
    }
    return top;
}
