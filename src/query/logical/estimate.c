/* Scans keep core's estimates. Those of the other nodes follow from their inputs' columns. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_statistic.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "compute/aggfunc/agg_catalog.h"
#include "query/logical/columns.h"
#include "query/logical/estimate.h"
#include "query/logical/plan_tree.h"
#include "query/logical/selectivity.h"
#include "query/scan/scan_spec.h"

/* For one row, in units of cpu_operator_cost. */
#define SHUFFLE 0.75 /* hashing a group, and its trip through an exchange */
#define BUILD 1.0
#define BUILD_LONG_COLUMN 1.0
#define PROBE 0.15
#define PROBE_OUT_OF_CACHE 0.45
#define PAIR 0.2
#define SORT 3.0
#define BOUNDED_SORT 0.3
#define WINDOW_FUNCTION 0.5
#define COLLECT 2.0 /* a tuple into vectors */

#define CACHED_BUILD_ROWS 100000
#define MOST_SHARED_VALUES 1024

/* A partition whose column has this many values for each row shares none with the others. */
#define NEARLY_UNIQUE 0.1

static void describe_scan_column(LogicalColumn *column, const Logical *scan, const Var *var)
{
    double tuples = scan->relation->tuples;

    column->domain =
        var->varattno <= scan->relation->columns ? scan->relation->distinct[var->varattno - 1] : 0;
    column->domain_rows = tuples;
    if (column->domain > 0)
        column->distinct = clamp_row_est(
            column->domain * Min(1 - pow(1 - Min(scan->rows / tuples, 1), tuples / column->domain),
                                 scan->relation->passing[var->varattno - 1]));
}

static void describe_as(LogicalColumn *column, const LogicalColumn *source)
{
    column->distinct = source->distinct;
    column->domain = source->domain;
    column->domain_rows = source->domain_rows;
}

/*
 * Core takes an expression to have as many values as its column, but most that are grouped by make
 * buckets.
 */
static void describe_expression(const Translation *translation, int id, const Expr *expr)
{
    LogicalColumn *column = column_get(translation, id);
    int source;

    if (IsA(expr, Const))
        column->distinct = column->domain = column->domain_rows = 1;
    if (!bms_get_singleton_member(columns_read(expr), &source))
        return;
    describe_as(column, column_get(translation, source));
    if (column_of(expr) == 0 && !IsA(expr, OpExpr))
        column->distinct = column->domain = ceil(sqrt(column->domain));
}

static void estimate_core(const Translation *translation, Logical *node)
{
    Plan *plan = node->plan;
    List *children = node->inputs != NIL ? plan_children(plan) : NIL;
    ListCell *cell;

    node->rows = plan->plan_rows;
    node->own_cost = plan->total_cost;
    foreach (cell, children)
        node->own_cost -= ((Plan *)lfirst(cell))->total_cost;
    if (list_length(children) == 1 && plan->plan_rows == ((Plan *)linitial(children))->plan_rows &&
        !IsA(plan, Limit) && !IsA(plan, Agg)) {
        node->rows = logical_input(node)->rows;
        node->own_cost *= node->rows / Max(plan->plan_rows, 1);
    }
    foreach (cell, plan->targetlist) {
        const Var *var = (Var *)lfirst_node(TargetEntry, cell)->expr;
        LogicalColumn *column =
            column_get(translation, list_nth_int(node->columns, foreach_current_index(cell)));

        if (!IsA(var, Var) || var->varattno <= 0)
            continue;
        if (node->relation && !IS_SPECIAL_VARNO(var->varno))
            describe_scan_column(column, node, var);
        else if (children != NIL && !IsA(plan, ModifyTable) &&
                 (var->varno == OUTER_VAR || var->varno == INNER_VAR || IsA(plan, SubqueryScan)))
            describe_as(column,
                        column_get(translation, list_nth_int(list_nth(node->input_columns,
                                                                      var->varno == INNER_VAR),
                                                             var->varattno - 1)));
    }
}

static void estimate_append(const Translation *translation, Logical *node)
{
    ListCell *input;
    ListCell *layout;

    node->rows = 0;
    foreach (input, node->inputs)
        node->rows += ((Logical *)lfirst(input))->rows;
    for (int c = 0; c < list_length(node->columns); c++) {
        LogicalColumn *column = column_get(translation, list_nth_int(node->columns, c));

        column->distinct = column->domain = column->domain_rows = 0;
        foreach (layout, node->input_columns) {
            const LogicalColumn *part = column_get(translation, list_nth_int(lfirst(layout), c));
            bool adds = part->domain >= NEARLY_UNIQUE * part->domain_rows;

            column->distinct =
                adds ? column->distinct + part->distinct : Max(column->distinct, part->distinct);
            column->domain =
                adds ? column->domain + part->domain : Max(column->domain, part->domain);
            column->domain_rows += part->domain_rows;
        }
    }
}

static bool add_subplan_cost(Node *node, void *cost)
{
    if (node && IsA(node, SubPlan))
        *(Cost *)cost += ((SubPlan *)node)->per_call_cost;
    return expression_tree_walker(node, add_subplan_cost, cost);
}

static Cost expressions_cost(List *exprs)
{
    Cost cost = 0;
    ListCell *cell;

    foreach (cell, exprs) {
        bool is_native = vector_expr_supported(lfirst(cell)) && vector_expr_native(lfirst(cell));

        cost += (is_native ? KERNEL_COST : 2) * cpu_operator_cost;
    }
    add_subplan_cost((Node *)exprs, &cost);
    return cost;
}

/* Keys of one table have no more combinations than it has rows. */
static double count_groups(const Translation *translation, const Logical *agg, int set)
{
    double rows = logical_input(agg)->rows;
    List *tables = NIL;
    double groups = 1;
    ListCell *cell;

    for (int k = 0; k < list_length(agg->agg->keys); k++) {
        LogicalColumn key = *column_get(translation, list_nth_int(agg->columns, k));
        LogicalColumn *table = NULL;

        if (set >= 0 && !(set >> k & 1))
            continue;
        key.distinct = key.distinct > 0 ? key.distinct : Min(DEFAULT_NUM_DISTINCT, rows);
        foreach (cell, tables) {
            if (((LogicalColumn *)lfirst(cell))->domain_rows == key.domain_rows)
                table = lfirst(cell);
        }
        if (table && key.domain_rows > 0)
            table->distinct = Min(table->distinct * key.distinct, key.domain_rows);
        else
            tables = lappend(tables, memcpy(palloc(sizeof(key)), &key, sizeof(key)));
    }
    foreach (cell, tables)
        groups = Min(groups * ((LogicalColumn *)lfirst(cell))->distinct, rows);
    return groups;
}

double estimate_groups(const Translation *translation, const Logical *agg)
{
    double groups = 0;
    ListCell *cell;

    foreach (cell, agg->agg->keys)
        describe_expression(translation, list_nth_int(agg->columns, foreach_current_index(cell)),
                            lfirst(cell));
    foreach (cell, agg->agg->sets != NIL ? agg->agg->sets : list_make1_int(-1))
        groups += count_groups(translation, agg, lfirst_int(cell));
    return groups;
}

static void estimate_agg(const Translation *translation, Logical *node)
{
    AggSpec *spec = node->agg;
    double rows = logical_input(node)->rows;
    Cost per_row = expressions_cost(spec->keys) + expressions_cost(spec->criteria);
    ListCell *cell;

    node->rows = estimate_groups(translation, node);
    spec->expects_shuffle = node->rows > GATHER_MAX_GROUPS;
    per_row += (spec->expects_shuffle ? SHUFFLE
                : spec->keys != NIL   ? KERNEL_COST
                                      : 0) *
               cpu_operator_cost;
    foreach (cell, spec->aggregates) {
        AggDefinition definition;

        agg_catalog_find(lfirst(cell), &definition);
        if (definition.argument && !definition.fields)
            per_row += expressions_cost(list_make1(definition.argument));
        if (definition.filter)
            per_row += expressions_cost(list_make1(definition.filter));
        if (!OidIsValid(definition.distinct_equality))
            continue;

        double values = estimate_key_side(translation, definition.argument, rows).distinct;
        bool has_many = Min(node->rows * values, rows) > GATHER_MAX_GROUPS;

        spec->expects_shuffle |= has_many;
        per_row += (has_many ? SHUFFLE : KERNEL_COST) * cpu_operator_cost;
    }
    node->own_cost = rows * per_row * Max(list_length(spec->sets), 1);

    /* What zone maps answer makes the aggregation cheaper than its scan. */
    if (node->plan && node->plan->total_cost < outerPlan(node->plan)->total_cost)
        node->own_cost = logical_input(node)->total_cost *
                         (node->plan->total_cost / outerPlan(node->plan)->total_cost - 1);
    foreach (cell, node->columns) {
        LogicalColumn *column = column_get(translation, lfirst_int(cell));

        column->distinct = column->distinct > 0 ? Min(column->distinct, node->rows) : node->rows;
        column->domain = Max(column->domain, column->distinct);
        column->domain_rows = Max(node->rows, column->domain);
    }
    if (spec->order_columns != NIL)
        node->rows = Min(node->rows, 10.0 * spec->limit);
}

static void estimate_reader(const Translation *translation, Logical *node)
{
    ListCell *own;
    ListCell *stored;

    node->rows = node->source->node->rows;
    node->own_cost = node->rows * KERNEL_COST * cpu_operator_cost;
    forboth (own, node->columns, stored, node->source->columns)
        describe_as(column_get(translation, lfirst_int(own)),
                    column_get(translation, lfirst_int(stored)));
}

static void estimate_filter(const Translation *translation, Logical *node)
{
    ListCell *cell;
    int id;

    foreach (cell, node->exprs) {
        double selectivity = estimate_selectivity(translation, list_make1(lfirst(cell)));

        node->rows *= selectivity;
        if (bms_get_singleton_member(columns_read(lfirst(cell)), &id))
            column_get(translation, id)->distinct =
                ceil(column_get(translation, id)->distinct * selectivity);
    }
}

static void add_up_costs(Logical *node)
{
    bool is_blocking = node->kind == LOGICAL_AGG || node->kind == LOGICAL_SORT ||
                       (node->kind == LOGICAL_CORE && node->inputs && plan_is_blocking(node->plan));
    Cost total = 0;
    Cost startup = 0;
    ListCell *cell;

    foreach (cell, node->inputs) {
        const Logical *input = lfirst(cell);
        bool is_build =
            node->kind == LOGICAL_JOIN && foreach_current_index(cell) != node->builds_left;

        total += input->total_cost;
        startup += is_build ? input->total_cost : input->startup_cost;
        if (node->kind != LOGICAL_CORE && input->kind == LOGICAL_CORE &&
            !plan_scans_vectors(input->plan))
            total += input->rows * COLLECT * cpu_operator_cost;
    }
    if (node->kind == LOGICAL_GATHER) {
        double processes = estimate_processes(node->workers);

        startup = startup / processes + parallel_setup_cost;
        total = total / processes + parallel_setup_cost + node->rows * parallel_tuple_cost;
    }
    if (node->kind == LOGICAL_CORE && IsA(node->plan, Limit)) {
        const Plan *child = outerPlan(node->plan);

        node->own_cost =
            (total - startup) * ((node->plan->total_cost - child->startup_cost) /
                                     Max(child->total_cost - child->startup_cost, 0.01) -
                                 1);
    }
    node->total_cost = Max(total + node->own_cost, 0);
    node->startup_cost = is_blocking                         ? node->total_cost
                         : node->inputs == NIL && node->plan ? node->plan->startup_cost
                                                             : Min(startup, node->total_cost);
}

void estimate_costs(Logical *node)
{
    ListCell *cell;

    check_stack_depth();
    foreach (cell, node->inputs)
        estimate_costs(lfirst(cell));
    add_up_costs(node);
}

void estimate_node(const Translation *translation, Logical *node)
{
    ListCell *column;
    ListCell *expr;

    if (node->kind >= LOGICAL_FILTER && node->kind != LOGICAL_JOIN) {
        node->rows = logical_input(node)->rows;
        node->own_cost =
            node->kind == LOGICAL_FENCE ? 0 : node->rows * expressions_cost(node->exprs);
    }
    switch (node->kind) {
    case LOGICAL_CORE:
        estimate_core(translation, node);
        break;
    case LOGICAL_APPEND:
        estimate_append(translation, node);
        break;
    case LOGICAL_AGG:
        estimate_agg(translation, node);
        break;
    case LOGICAL_CTE:
        estimate_reader(translation, node);
        break;
    case LOGICAL_SORT:
        node->own_cost = node->rows * cpu_operator_cost *
                         (node->sort->count && node->sort->skipped == 0 ? BOUNDED_SORT : SORT);
        break;
    case LOGICAL_WINDOW:
        node->own_cost =
            node->rows * cpu_operator_cost * WINDOW_FUNCTION * (1 + list_length(node->columns));
        break;
    case LOGICAL_FILTER:
        estimate_filter(translation, node);
        break;
    case LOGICAL_PROJECT:
        forboth (column, node->columns, expr, node->exprs)
            describe_expression(translation, lfirst_int(column), lfirst(expr));
        break;
    default:
        break;
    }
    node->rows = clamp_row_est(node->rows);
    add_up_costs(node);
}

int estimate_long_columns(const Translation *translation, const Bitmapset *columns)
{
    int count = 0;

    for (int id = -1; (id = bms_next_member(columns, id)) >= 0;) {
        const LogicalColumn *column = column_get(translation, id);

        count += column->domain > MOST_SHARED_VALUES && column->type != NUMERICOID &&
                 !get_typbyval(column->type);
    }
    return count;
}

static Cost hash_join_cost(JoinInput probe, JoinInput build, double pairs)
{
    return (build.rows * (BUILD + build.long_columns * BUILD_LONG_COLUMN) +
            probe.rows * (build.rows > CACHED_BUILD_ROWS ? PROBE_OUT_OF_CACHE : PROBE) +
            pairs * PAIR) *
           cpu_operator_cost;
}

Cost estimate_join_cost(const JoinSpec *spec, JoinInput left, JoinInput right, double pairs,
                        bool *builds_left)
{
    Cost building_right = hash_join_cost(left, right, pairs);
    Cost building_left = hash_join_cost(right, left, pairs);

    *builds_left = building_left < building_right && !spec->is_null_aware;
    return *builds_left ? building_left : building_right;
}

/* Each further worker saves less than the last, and takes as long to start. */
double estimate_workers(Cost cost)
{
    return parallel_setup_cost > 0 ? sqrt(cost / parallel_setup_cost) : INT_MAX;
}

double estimate_processes(int workers)
{
    if (workers == 0)
        return 1;
    return workers + (parallel_leader_participation ? Max(0, 1 - 0.3 * workers) : 0);
}
