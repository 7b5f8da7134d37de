/* Finds the errors and volatile calls that expressions and plans may have: see expr_effects.h. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "compute/analysis/fallible.h"
#include "query/prune/expr_effects.h"
#include "query/prune/plan_expressions.h"

/* The uncorrelated subquery whose result a parameter is, or NULL. */
static SubPlan *planned_subquery(const PlannerInfo *root, const Param *param)
{
    ListCell *cell;

    for (; root != NULL && param->paramkind == PARAM_EXEC; root = root->parent_root)
        foreach (cell, root->init_plans)
            if (list_member_int(lfirst_node(SubPlan, cell)->setParam, param->paramid))
                return lfirst(cell);
    return NULL;
}

/* The same, if it has yet to run. */
static SubPlanState *pending_subquery(const EState *estate, const Param *param)
{
    return param->paramkind == PARAM_EXEC ? estate->es_param_exec_vals[param->paramid].execPlan
                                          : NULL;
}

static bool may_fail(Node *node, void *root)
{
    if (node == NULL)
        return false;
    if (IsA(node, Param))
        return planned_subquery(root, (Param *)node) != NULL;
    return node_is_fallible(node) || expression_tree_walker(node, may_fail, root);
}

bool expr_may_fail(PlannerInfo *root, Node *expr)
{
    return may_fail(expr, root);
}

static bool may_fail_now(Node *node, void *estate)
{
    if (node == NULL)
        return false;
    if (IsA(node, Param))
        return pending_subquery(estate, (Param *)node) != NULL;
    return node_is_fallible(node) || expression_tree_walker(node, may_fail_now, estate);
}

bool expr_may_fail_now(EState *estate, Node *expr)
{
    return may_fail_now(expr, estate);
}

static bool has_volatile_subquery(Node *node, void *context)
{
    PlannerInfo *root = context;

    if (node == NULL)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *)node, has_volatile_subquery, context, 0);

    const SubPlan *subplan = IsA(node, SubPlan) ? (SubPlan *)node
                             : IsA(node, Param) ? planned_subquery(root, (Param *)node)
                                                : NULL;
    PlannerInfo *subroot = subplan ? list_nth(root->glob->subroots, subplan->plan_id - 1) : NULL;

    return (subroot != NULL && expr_is_volatile(subroot, (Node *)subroot->parse)) ||
           expression_tree_walker(node, has_volatile_subquery, context);
}

bool expr_is_volatile(PlannerInfo *root, Node *expr)
{
    return contain_volatile_functions(expr) ||
           (root->glob->subplans != NIL && has_volatile_subquery(expr, root));
}

static bool part_is_volatile(Node *node, void *root)
{
    return expr_is_volatile(root, node);
}

bool jointree_is_volatile(PlannerInfo *root)
{
    for (int relid = -1; (relid = bms_next_member(root->all_baserels, relid)) >= 0;)
        if (range_table_entry_walker(planner_rt_fetch(relid, root), part_is_volatile, root, 0))
            return true;
    return expr_is_volatile(root, (Node *)root->parse->jointree);
}

/* The plan that a CTE scan reads hangs further up in the tree. */
static PlanState *cte_of(const PlanState *state)
{
    return IsA(state, CteScanState) ? ((const CteScanState *)state)->cteplanstate : NULL;
}

static bool subtree_is_volatile(PlanState *state, void *context);

static bool runs_volatile_subquery(Node *node, void *context)
{
    EState *estate = context;

    if (node == NULL)
        return false;
    if (IsA(node, Param)) {
        const SubPlanState *subquery = pending_subquery(estate, (Param *)node);

        return subquery != NULL && subtree_is_volatile(subquery->planstate, NULL);
    }
    if (IsA(node, SubPlan) && ((SubPlan *)node)->plan_id > 0 &&
        subtree_is_volatile(list_nth(estate->es_subplanstates, ((SubPlan *)node)->plan_id - 1),
                            NULL))
        return true;
    return expression_tree_walker(node, runs_volatile_subquery, context);
}

bool expr_is_volatile_now(EState *estate, Node *expr)
{
    return contain_volatile_functions(expr) || runs_volatile_subquery(expr, estate);
}

static bool subtree_is_volatile(PlanState *state, void *context)
{
    return state != NULL &&
           (expr_is_volatile_now(state->state, (Node *)plan_expressions(state->plan)) ||
            subtree_is_volatile(cte_of(state), context) ||
            planstate_tree_walker(state, subtree_is_volatile, context));
}

bool statement_observes_calls(const PlannedStmt *statement)
{
    return statement->commandType != CMD_SELECT || statement->hasModifyingCTE ||
           contain_volatile_functions((Node *)statement->planTree->targetlist);
}

bool subtree_must_keep_step(PlanState *state)
{
    return statement_observes_calls(state->state->es_plannedstmt) &&
           subtree_is_volatile(state, NULL);
}

/* A foreign scan can fail by itself, as on a bad line of a file or a lost connection. */
static bool find_failure(PlanState *state, void *context)
{
    return state != NULL &&
           (IsA(state, ForeignScanState) ||
            expr_may_fail_now(state->state, (Node *)plan_expressions(state->plan)) ||
            find_failure(cte_of(state), context) ||
            planstate_tree_walker(state, find_failure, context));
}

bool subtree_may_fail(PlanState *state)
{
    return find_failure(state, NULL);
}
