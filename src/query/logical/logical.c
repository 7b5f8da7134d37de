/* Makes logical nodes, and answers what follows from their kinds. */
#include "postgres.h"

#include "miscadmin.h"

#include "query/exec/operator_node.h"
#include "query/logical/logical.h"
#include "query/logical/plan_tree.h"

Logical *logical_make(LogicalKind kind, Logical *input)
{
    Logical *node = palloc0(sizeof(Logical));

    node->kind = kind;
    node->inputs = input ? list_make1(input) : NIL;
    return node;
}

Logical *logical_copy_node(const Logical *node)
{
    Logical *copy = palloc(sizeof(Logical));

    *copy = *node;
    copy->inputs = list_copy(node->inputs);
    return copy;
}

Logical *logical_filter(Logical *input, List *quals)
{
    if (quals == NIL)
        return input;

    Logical *node = logical_make(LOGICAL_FILTER, input);

    node->exprs = quals;
    return node;
}

Logical *logical_project(Logical *input, List *columns, List *exprs)
{
    if (columns == NIL)
        return input;

    Logical *node = logical_make(LOGICAL_PROJECT, input);

    node->columns = columns;
    node->exprs = exprs;
    return node;
}

Logical *logical_join(JoinKind kind, Logical *left, Logical *right, List *quals)
{
    Logical *node = logical_make(LOGICAL_JOIN, left);

    node->inputs = lappend(node->inputs, right);
    node->join.kind = kind;
    node->exprs = quals;
    return node;
}

Bitmapset *logical_output(const Logical *node)
{
    Bitmapset *ids = node->kind >= LOGICAL_FILTER ? logical_output(logical_input(node)) : NULL;
    ListCell *cell;

    check_stack_depth();
    if (node->kind == LOGICAL_JOIN && !join_tests_probe(node->join.kind))
        ids = bms_join(ids, logical_output(logical_right(node)));
    foreach (cell, node->columns)
        ids = bms_add_member(ids, lfirst_int(cell));
    return ids;
}

List *logical_expressions(const Logical *node)
{
    if (node->kind == LOGICAL_AGG)
        return list_make3(node->agg->keys, node->agg->aggregates, node->agg->criteria);
    if (node->kind == LOGICAL_SORT)
        return list_make3(node->sort->keys, node->sort->count, node->sort->offset);
    if (node->kind == LOGICAL_WINDOW)
        return list_make2(node->window->keys, node->window->functions);

    /* Kept apart, since a DistinctExpr means one thing as a key and the opposite as a qual. */
    return list_make2(node->join.keys, node->exprs);
}

bool logical_is_ordered(const Translation *translation, const Logical *node)
{
    check_stack_depth();
    switch (node->kind) {
    case LOGICAL_CORE:
    case LOGICAL_APPEND:
        return plan_is_ordered(translation->statement, node->plan);
    case LOGICAL_FILTER:
    case LOGICAL_PROJECT:
    case LOGICAL_FENCE:
        return logical_is_ordered(translation, logical_input(node));
    case LOGICAL_SORT:
    case LOGICAL_WINDOW:
        return true;
    default:
        return false;
    }
}

Demand plan_input_demand(const Plan *plan, int input, Demand demand)
{
    demand.takes_vectors &= IsA(plan, Append);
    demand.keeps_inputs_apart = IsA(plan, SetOp) && IsA(outerPlan(plan), Append);
    demand.may_rewind = !IsA(plan, Material) && (demand.may_rewind || IsA(plan, MergeJoin) ||
                                                 plan_rescans_child(plan, input));
    if (plan_is_blocking(plan))
        return (Demand){.is_drained = true,
                        .order_matters =
                            !IsA(plan, Sort) && !IsA(plan, Hash) && !plan_is_operator(plan),
                        .keeps_inputs_apart = demand.keeps_inputs_apart};
    switch (nodeTag(plan)) {
    case T_Limit:
        demand.is_limited |= ((const Limit *)plan)->limitCount != NULL;
        demand.is_drained &= !demand.is_limited;
        demand.order_matters = true;
        return demand;
    case T_NestLoop: {
        const Join *join = (const Join *)plan;

        if (input == 1 &&
            (join->inner_unique || join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI))
            demand.is_drained = false;
        return demand;
    }
    case T_HashJoin:
        demand.order_matters = false;
        return demand;
    case T_Append:
    case T_Result:
    case T_SubqueryScan:
    case T_ProjectSet:
    case T_Material:
        return demand;
    case T_WindowAgg:
        demand.is_drained &= ((const WindowAgg *)plan)->runCondition == NIL;
        break;
    case T_SetOp:
        demand.is_drained &= input == 0;
        break;
    case T_MergeJoin:
        demand.is_drained = false;
        break;
    default:
        break;
    }
    demand.order_matters = true;
    return demand;
}

Demand logical_input_demand(const Logical *node, int input, Demand demand)
{
    demand.keeps_partitions |= node->is_partitionwise;
    switch (node->kind) {
    case LOGICAL_CORE:
    case LOGICAL_APPEND:
        return plan_input_demand(node->plan, input, demand);
    case LOGICAL_AGG:
    case LOGICAL_SORT:
        return VECTOR_DEMAND;
    case LOGICAL_WINDOW:
        demand.order_matters = demand.takes_vectors = true;
        return demand;
    case LOGICAL_JOIN:
        return (Demand){demand.is_drained, demand.is_limited, .takes_vectors = true};
    case LOGICAL_GATHER:
        demand.takes_vectors = false;
        return demand;
    default:
        return demand;
    }
}

bool logical_find(Logical *node, bool (*visit)(Logical *node, void *arg), void *arg)
{
    ListCell *cell;

    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    if (visit(node, arg))
        return true;
    foreach (cell, node->inputs) {
        if (logical_find(lfirst(cell), visit, arg))
            return true;
    }
    return false;
}

Subplan *translation_materialize(Translation *translation, Logical *node, List *columns)
{
    Subplan *subplan = palloc(sizeof(Subplan));
    SubPlan *link = makeNode(SubPlan);

    translation->subplans = lappend(translation->subplans, subplan);
    link->subLinkType = CTE_SUBLINK;
    link->plan_id = list_length(translation->subplans);
    link->plan_name = psprintf("Shared %d", link->plan_id);
    *subplan = (Subplan){.id = link->plan_id,
                         .demand = VECTOR_DEMAND,
                         .link = link,
                         .is_materialized = true,
                         .node = node,
                         .columns = columns};
    return subplan;
}
