/*
 * Turns core's set operations, and its nodes that only remove duplicates, into aggregations.
 *
 * INTERSECT and EXCEPT group the rows of both inputs, each with a flag that is 0 on the left and 1
 * on the right. A group's count and its sum of flags tell how often it is to be returned.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "compute/vector/group_table.h"
#include "query/lift/lift.h"
#include "query/lift/lift_sort.h"
#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/make_expr.h"
#include "query/logical/plan_tree.h"

/* The columns of its child by which a node of core's tells rows apart. */
typedef struct GroupKeys {
    int count;
    const AttrNumber *places;
    const Oid *operators; /* equalities, or orderings that have one */
} GroupKeys;

static Oid key_equality(const GroupKeys *keys, int k)
{
    Oid of_ordering = get_equality_op_for_ordering_op(keys->operators[k], NULL);

    return OidIsValid(of_ordering) ? of_ordering : keys->operators[k];
}

/* A node that sorts first must do so itself: rows that come in order already may come lazily. */
static bool can_aggregate(const Plan *plan, const GroupKeys *keys, Demand demand)
{
    List *targets = outerPlan(plan)->targetlist;

    if (!agg_enabled || demand.may_rewind || keys->count == 0 || keys->count >= GROUP_MAX_KEYS ||
        !targets_suit_vectors(targets) ||
        (!plan_is_blocking(plan) && !IsA(outerPlan(plan), Sort) &&
         ((demand.order_matters && !IsA(outerPlan(plan), MergeAppend)) || !demand.is_drained)))
        return false;
    for (int k = 0; k < keys->count; k++) {
        Node *key = (Node *)list_nth_node(TargetEntry, targets, keys->places[k] - 1)->expr;

        if (!op_hashjoinable(key_equality(keys, k), exprType(key)))
            return false;
    }
    return true;
}

/* `exprs` have the types and collations of its columns. */
static Lifted append_of(const Lifter *lifter, List *plans, const Lifted *children, List *exprs)
{
    Append *append = makeNode(Append);
    List *vars = place_vars(exprs, OUTER_VAR, 0);
    ListCell *var;
    ListCell *id;

    /* A column keeps its modifier only if all the inputs have it. */
    for (int i = 0; i < list_length(plans); i++) {
        forboth (var, vars, id, children[i].columns) {
            if (lfirst_node(Var, var)->vartypmod !=
                column_get(lifter->translation, lfirst_int(id))->typmod)
                lfirst_node(Var, var)->vartypmod = -1;
        }
    }
    compat_append_never_prunes(append);
    append->appendplans = plans;
    append->first_partial_plan = list_length(plans);
    append->plan.targetlist = make_targets(vars);
    return lift_append(lifter, &append->plan, children, list_length(plans));
}

/* Lifts a plan without the work that only puts its rows in order. */
static Lifted lift_unordered(const Lifter *lifter, Plan *plan)
{
    if (IsA(plan, Sort) && plan->initPlan == NIL)
        return lift_plan(lifter, outerPlan(plan), VECTOR_DEMAND);
    if (!IsA(plan, MergeAppend) || plan->initPlan != NIL || compat_merge_append_prunes(plan))
        return lift_plan(lifter, plan, VECTOR_DEMAND);

    List *plans = plan_children(plan);
    Lifted *children = palloc(list_length(plans) * sizeof(Lifted));

    for (int i = 0; i < list_length(plans); i++)
        children[i] = lift_unordered(lifter, list_nth(plans, i));
    return append_of(lifter, plans, children, get_tlist_exprs(plan->targetlist, true));
}

/* The result's columns are those of the input, with each key's replaced by the aggregation's. */
static Lifted aggregate(Translation *translation, Lifted input, const GroupKeys *keys, List *calls)
{
    Logical *node = logical_make(LOGICAL_AGG, input.node);
    AggSpec *spec = node->agg = palloc0(sizeof(AggSpec));
    List *columns = list_copy(input.columns);

    for (int k = 0; k < keys->count; k++) {
        int *column = &lfirst_int(list_nth_cell(columns, keys->places[k] - 1));

        agg_spec_add_key(spec,
                         column_var(translation, list_nth_int(input.columns, keys->places[k] - 1)),
                         key_equality(keys, k));
        *column = column_define(translation, llast(spec->keys));
        node->columns = lappend_int(node->columns, *column);
    }
    spec->aggregates = calls;
    spec->may_shuffle = shuffle_enabled;
    node->columns = list_concat(node->columns, columns_define(translation, calls));
    return (Lifted){node, columns};
}

/* A node above may count on the order that core's node had from its sort or merge. */
static Lifted restore_order(const Translation *translation, Lifted lifted, const Plan *plan,
                            Demand demand)
{
    const Sort *sort = (const Sort *)outerPlan(plan);
    const MergeAppend *merge = (const MergeAppend *)sort;
    Sort merged;

    if (!demand.order_matters || plan_is_blocking(plan))
        return lifted;
    if (IsA(merge, MergeAppend)) {
        merged = (Sort){.numCols = merge->numCols,
                        .sortColIdx = merge->sortColIdx,
                        .sortOperators = merge->sortOperators,
                        .collations = merge->collations,
                        .nullsFirst = merge->nullsFirst};
        sort = &merged;
    }
    lifted.node = sort_lifted(translation, lifted, sort);
    return lifted;
}

static Lifted lift_flagged_inputs(const Lifter *lifter, SetOp *set_op)
{
    Plan *plan = &set_op->plan;
    List *plans = plan_children(plan);
    Lifted sides[2];

    /* Before PostgreSQL 18, core has appended the two, with the flag as the last column. */
    if (!innerPlan(plan))
        return lift_unordered(lifter, outerPlan(plan));
    for (int i = 0; i < 2; i++) {
        Node *flag = (Node *)makeConst(INT4OID, -1, InvalidOid, sizeof(int32), i, false, true);
        int column = column_define(lifter->translation, flag);

        sides[i] = lift_unordered(lifter, list_nth(plans, i));
        sides[i].node = logical_project(sides[i].node, list_make1_int(column), list_make1(flag));

        /* An input may have further columns, which only its own clauses needed. */
        sides[i].columns =
            lappend_int(list_truncate(list_copy(sides[i].columns), set_op->numCols), column);
    }
    return append_of(lifter, plans, sides, column_vars(lifter->translation, sides[0].columns));
}

/* Returns each row so many times. */
static Lifted repeat_rows(Translation *translation, Lifted input, Plan *original, Expr *times)
{
    int count = column_define(translation, (Node *)times);
    Logical *node = logical_make(
        LOGICAL_CORE, logical_project(input.node, list_make1_int(count), list_make1(times)));
    List *columns = lappend_int(list_copy(input.columns), count);
    List *targets = place_vars(column_vars(translation, columns), OUTER_VAR, 0);
    Plan *child = (Plan *)makeNode(Result);

    child->targetlist = make_targets(targets);
    llast(targets) =
        plain_call(F_GENERATE_SERIES_INT8_INT8, list_make2(bigint_constant(1), llast(targets)));
    ((FuncExpr *)llast(targets))->funcretset = true;
    node->plan = (Plan *)makeNode(ProjectSet);
    node->plan->targetlist = make_targets(targets);
    node->plan->plan_rows = original->plan_rows;
    outerPlan(node->plan) = child;
    node->input_columns = list_make1(columns);
    node->columns = columns_define(translation, targets);
    return (Lifted){node, list_truncate(list_copy(node->columns), list_length(input.columns))};
}

static bool may_count_rows(const Translation *translation)
{
    static const Oid functions[] = {F_COUNT_,
                                    F_SUM_INT4,
                                    F_INT8MI,
                                    F_INT8EQ,
                                    F_INT8GT,
                                    F_INT8SMALLER,
                                    F_GENERATE_SERIES_INT8_INT8};

    for (size_t i = 0; i < lengthof(functions); i++) {
        if (!function_is_public(translation, functions[i]))
            return false;
    }
    return true;
}

/*
 * EXCEPT ALL returns rows of its left input, but a group that both inputs have rows in may show the
 * right one's values. Before PostgreSQL 18, the only child has the modifiers that both have.
 */
static bool shows_left_values(const SetOp *set_op, const GroupKeys *keys)
{
    const Plan *left = outerPlan(set_op);
    const Plan *right = innerPlan(set_op) ? innerPlan(set_op) : left;

    for (int k = 0; set_op->cmd == SETOPCMD_EXCEPT_ALL && k < keys->count; k++) {
        Expr *key = list_nth_node(TargetEntry, left->targetlist, keys->places[k] - 1)->expr;
        Expr *other = list_nth_node(TargetEntry, right->targetlist, keys->places[k] - 1)->expr;
        Var *both = linitial(place_vars(list_make1(key), OUTER_VAR, 0));

        if (both->vartypmod != exprTypmod((Node *)other))
            both->vartypmod = -1;
        if (!expr_equal_is_identical(both, key_equality(keys, k)))
            return false;
    }
    return true;
}

/*
 * From PostgreSQL 18 on, core's node runs its right input only if the left has a row. And it may
 * have its order from a sort by further columns, which an aggregation would not keep.
 */
static bool inputs_suit(const Translation *translation, const Plan *plan, Demand demand)
{
    return !plan_tree_has_effects(translation, innerPlan(plan)) &&
           (!demand.order_matters || plan_is_blocking(plan) ||
            list_length(outerPlan(plan)->targetlist) == list_length(plan->targetlist));
}

Lifted lift_set_op(const Lifter *lifter, SetOp *set_op, Demand demand)
{
    Translation *translation = lifter->translation;
    Plan *plan = &set_op->plan;
    GroupKeys keys = {set_op->numCols, compat_set_op_columns(set_op),
                      compat_set_op_operators(set_op)};

    if (!can_aggregate(plan, &keys, demand) || !may_count_rows(translation) ||
        !shows_left_values(set_op, &keys) || !inputs_suit(translation, plan, demand) ||
        list_length(plan->targetlist) != keys.count + !innerPlan(plan))
        return lift_keep(lifter, plan, demand, ROW_REASON_AGGREGATE);

    Lifted input = lift_flagged_inputs(lifter, set_op);
    Expr *flag = column_var(translation, llast_int(input.columns));
    Lifted lifted =
        aggregate(translation, input, &keys,
                  list_make2(aggregate_call(F_COUNT_, NULL), aggregate_call(F_SUM_INT4, flag)));
    Expr *all = column_var(translation, list_nth_int(lifted.node->columns, keys.count));
    Expr *right = column_var(translation, llast_int(lifted.node->columns));
    Expr *left = plain_call(F_INT8MI, list_make2(all, right));
    Expr *zero = bigint_constant(0);

    lifted.columns = list_truncate(lifted.columns, keys.count);
    if (set_op->cmd == SETOPCMD_EXCEPT)
        lifted.node =
            logical_filter(lifted.node, list_make1(plain_call(F_INT8EQ, list_make2(right, zero))));
    else if (set_op->cmd == SETOPCMD_INTERSECT)
        lifted.node =
            logical_filter(lifted.node, list_make2(plain_call(F_INT8GT, list_make2(right, zero)),
                                                   plain_call(F_INT8GT, list_make2(all, right))));
    else
        lifted =
            repeat_rows(translation, lifted, plan,
                        plain_call(set_op->cmd == SETOPCMD_EXCEPT_ALL ? F_INT8MI : F_INT8SMALLER,
                                   list_make2(left, right)));

    /* Nothing reads the flag that core's node passes on. */
    if (!innerPlan(plan)) {
        Node *unread = (Node *)makeNullConst(INT4OID, -1, InvalidOid);

        lifted.columns = lappend_int(lifted.columns, column_define(translation, unread));
        lifted.node = logical_project(lifted.node, list_make1_int(llast_int(lifted.columns)),
                                      list_make1(unread));
    }
    return restore_order(translation, lifted, plan, demand);
}

static GroupKeys keys_of(const Plan *plan)
{
    const Agg *agg = (const Agg *)plan;
    const Group *group = (const Group *)plan;
    const Unique *unique = (const Unique *)plan;

    return IsA(plan, Agg) ? (GroupKeys){agg->numCols, agg->grpColIdx, agg->grpOperators}
           : IsA(plan, Group)
               ? (GroupKeys){group->numCols, group->grpColIdx, group->grpOperators}
               : (GroupKeys){unique->numCols, unique->uniqColIdx, unique->uniqOperators};
}

Lifted lift_grouping(const Lifter *lifter, Plan *plan, Demand demand)
{
    GroupKeys keys = keys_of(plan);
    bool has_sets = IsA(plan, Agg) && ((Agg *)plan)->groupingSets != NIL;
    Bitmapset *distinct = NULL;

    for (int k = 0; k < keys.count; k++)
        distinct = bms_add_member(distinct, keys.places[k]);
    if (!has_sets && bms_num_members(distinct) == list_length(outerPlan(plan)->targetlist) &&
        !contain_agg_clause((Node *)plan_expressions(plan)) && can_aggregate(plan, &keys, demand)) {
        Lifted groups =
            aggregate(lifter->translation, lift_unordered(lifter, outerPlan(plan)), &keys, NIL);

        groups = restore_order(lifter->translation, groups, plan, demand);
        return lift_output(lifter, groups.node, plan->qual, plan->targetlist,
                           &(VarScope){.outer = groups.columns});
    }

    Lifted kept = lift_keep(lifter, plan, demand, ROW_REASON_AGGREGATE);

    if (!has_sets && keys.count > 0 && !plan_is_blocking(plan))
        sort_partition_for(kept.node, linitial(kept.node->input_columns),
                           demand.order_matters ? 0 : keys.count, keys.places, keys.operators);
    return kept;
}
