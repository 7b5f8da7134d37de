/* Follows parameters and subplans through a logical plan: see dependencies.h. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "query/agg/agg_node.h"
#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/plan_tree.h"
#include "query/scan/scan_spec.h"
#include "compute/analysis/fallible.h"

typedef struct Search {
    const Translation *translation;
    Bitmapset *found;
} Search;

static bool add_expressions(Plan *plan, void *exprs)
{
    *(List **)exprs = lappend(lappend(*(List **)exprs, plan_expressions(plan)), plan->initPlan);
    return false;
}

List *node_all_expressions(const Logical *node)
{
    List *exprs = list_make2(logical_expressions(node), node->init_plans);

    if (node->kind == LOGICAL_CORE && node->inputs == NIL)
        plan_find(node->plan, add_expressions, &exprs);
    else if (node->kind == LOGICAL_CORE || node->kind == LOGICAL_APPEND)
        add_expressions(node->plan, &exprs);
    return exprs;
}

static inline bool is_executor_param(const Node *node)
{
    return IsA(node, Param) && ((const Param *)node)->paramkind == PARAM_EXEC;
}

static bool find_params(Node *node, void *arg)
{
    Search *search = arg;

    if (node == NULL)
        return false;
    if (is_executor_param(node))
        search->found = bms_add_member(search->found, ((Param *)node)->paramid);
    if (IsA(node, SubPlan) && ((SubPlan *)node)->plan_id > 0) {
        const SubPlan *link = (SubPlan *)node;
        const Plan *plan = translation_subplan(search->translation, link->plan_id)->original;
        Bitmapset *external = plan ? bms_copy(plan->extParam) : NULL;
        ListCell *cell;

        foreach (cell, link->parParam)
            external = bms_del_member(external, lfirst_int(cell));
        search->found = bms_join(search->found, external);
    }
    return expression_tree_walker(node, find_params, arg);
}

Bitmapset *expr_params(const Translation *translation, const void *exprs)
{
    Search search = {translation, NULL};

    find_params(unconstify(void *, exprs), &search);
    return search.found;
}

static bool add_node_params(Logical *node, void *arg)
{
    Search *search = arg;

    find_params((Node *)node_all_expressions(node), arg);
    if (node->kind == LOGICAL_CORE && node->inputs == NIL)
        search->found = bms_add_members(search->found, node->plan->extParam);
    return false;
}

Bitmapset *tree_params(const Translation *translation, Logical *node)
{
    Search search = {translation, NULL};

    logical_find(node, add_node_params, &search);
    return search.found;
}

bool tree_is_constant(const Translation *translation, Logical *node)
{
    return translation->may_move_init_plans && bms_is_empty(columns_free(node)) &&
           bms_is_subset(tree_params(translation, node), translation->constant_params);
}

/* The init plan at the top that sets a parameter, or NULL. */
static Subplan *setter_of(const Translation *translation, const Param *param)
{
    ListCell *cell;

    foreach (cell, translation->subplans) {
        Subplan *subplan = lfirst(cell);

        if (subplan->link && list_member_int(subplan->link->setParam, param->paramid))
            return subplan;
    }
    return NULL;
}

/* The subplan that an expression node runs, or NULL. */
static Subplan *subplan_of(const Translation *translation, const Node *node)
{
    if (IsA(node, SubPlan))
        return translation_subplan(translation, ((const SubPlan *)node)->plan_id);
    return is_executor_param(node) ? setter_of(translation, (const Param *)node) : NULL;
}

static bool find_subplans(Node *node, void *arg)
{
    Search *search = arg;

    if (node == NULL)
        return false;

    const Subplan *subplan = subplan_of(search->translation, node);

    if (subplan)
        search->found = bms_add_member(search->found, subplan->id);
    return expression_tree_walker(node, find_subplans, arg);
}

static bool add_node_subplans(Logical *node, void *arg)
{
    Search *search = arg;

    find_subplans((Node *)node_all_expressions(node), arg);
    if (node->kind == LOGICAL_CTE)
        search->found = bms_add_member(search->found, node->source->id);
    if (node->kind == LOGICAL_CORE && IsA(node->plan, CteScan))
        search->found = bms_add_member(search->found, ((CteScan *)node->plan)->ctePlanId);
    return false;
}

Bitmapset *node_subplans(const Translation *translation, Logical *node)
{
    Search search = {translation, NULL};

    add_node_subplans(node, &search);
    return search.found;
}

Bitmapset *tree_subplans(const Translation *translation, Logical *node)
{
    Search search = {translation, NULL};

    logical_find(node, add_node_subplans, &search);
    return search.found;
}

Bitmapset *subplans_closure(const Translation *translation, Bitmapset *ids,
                            const Bitmapset *boundary)
{
    Bitmapset *visited = bms_copy(boundary);

    ids = bms_copy(ids);
    for (int id; (id = bms_next_member(bms_difference(ids, visited), -1)) >= 0;) {
        visited = bms_add_member(visited, id);
        ids = bms_join(ids, tree_subplans(translation, translation_subplan(translation, id)->node));
    }
    return ids;
}

static bool plan_has_effects(Plan *plan, void *translation);

/* Remembered, or a chain of CTEs that each read the last twice would take exponential time. */
static bool running_has_effects(const Translation *translation, Subplan *subplan)
{
    if (!subplan->knows_effects)
        subplan->has_effects = subplan->original ? plan_find(subplan->original, plan_has_effects,
                                                             unconstify(Translation *, translation))
                                                 : tree_has_effects(translation, subplan->node);
    subplan->knows_effects = true;
    return subplan->has_effects;
}

static bool plan_has_effects(Plan *plan, void *translation)
{
    if (IsA(plan, CteScan) &&
        running_has_effects(translation,
                            translation_subplan(translation, ((CteScan *)plan)->ctePlanId)))
        return true;
    return IsA(plan, ModifyTable) || (IsA(plan, ForeignScan) && !plan_is_parquet_scan(plan)) ||
           IsA(plan, RecursiveUnion) || plan->initPlan != NIL ||
           exprs_have_effects(translation, plan_expressions(plan));
}

static bool gives_one_row(const Plan *plan)
{
    if (IsA(plan, Agg))
        return ((const Agg *)plan)->aggstrategy == AGG_PLAIN && !((const Agg *)plan)->groupingSets;
    if (IsA(plan, Result))
        return plan->lefttree == NULL || gives_one_row(plan->lefttree);
    if (IsA(plan, Limit)) {
        const Const *count = (const Const *)((const Limit *)plan)->limitCount;

        return count && IsA(count, Const) && !count->constisnull &&
               DatumGetInt64(count->constvalue) == 1 &&
               ((const Limit *)plan)->limitOption != LIMIT_OPTION_WITH_TIES;
    }
    if (!plan_is_our_agg(plan))
        return false;

    const AggSpec *spec = agg_spec_from_list(((const CustomScan *)plan)->custom_private);

    return spec->keys == NIL && spec->sets == NIL;
}

static bool subplan_has_effects(const Translation *translation, Subplan *subplan,
                                const SubPlan *link)
{
    bool wants_one = link->subLinkType == EXPR_SUBLINK || link->subLinkType == ROWCOMPARE_SUBLINK;

    return (wants_one && !gives_one_row(subplan->original)) ||
           running_has_effects(translation, subplan);
}

/* Of an expression node itself, without its arguments. */
static bool has_own_effect(const Translation *translation, Node *node)
{
    Subplan *subplan = subplan_of(translation, node);

    if (subplan)
        return subplan_has_effects(translation, subplan,
                                   IsA(node, SubPlan) ? (SubPlan *)node : subplan->link);
    if (!IsA(node, Param))
        return node_is_fallible(node);

    /* Reading the parameter of an init plan may run that plan. */
    return is_executor_param(node) &&
           bms_is_member(((Param *)node)->paramid, translation->init_plan_params);
}

static bool find_effect(Node *node, void *translation)
{
    return node != NULL && (has_own_effect(translation, node) ||
                            expression_tree_walker(node, find_effect, translation));
}

bool exprs_have_effects(const Translation *translation, const void *exprs)
{
    return find_effect(unconstify(void *, exprs), unconstify(Translation *, translation));
}

static bool node_has_effects(Logical *node, void *translation)
{
    if (node->kind == LOGICAL_CTE)
        return subplan_has_effects(translation, node->source, node->source->link);
    if (node->kind == LOGICAL_CORE)
        return node->inputs == NIL ? plan_find(node->plan, plan_has_effects, translation)
                                   : plan_has_effects(node->plan, translation);
    return node->join.is_single || exprs_have_effects(translation, node_all_expressions(node));
}

bool tree_has_effects(const Translation *translation, Logical *node)
{
    return logical_find(node, node_has_effects, unconstify(Translation *, translation));
}

bool plan_tree_has_effects(const Translation *translation, Plan *plan)
{
    return plan_find(plan, plan_has_effects, unconstify(Translation *, translation));
}

bool plan_streams_effects(const Translation *translation, Plan *plan)
{
    ListCell *cell;

    check_stack_depth();
    if (plan_is_blocking(plan) && !IsA(plan, Hash))
        return exprs_have_effects(translation, plan->qual) ||
               (!IsA(plan, Agg) && exprs_have_effects(translation, plan->targetlist));
    if (plan_has_effects(plan, unconstify(Translation *, translation)))
        return true;
    foreach (cell, plan_children(plan)) {
        if (plan_streams_effects(translation, lfirst(cell)))
            return true;
    }
    return false;
}

bool plan_has_effects_ahead(const Translation *translation, Plan *top)
{
    if (gives_one_row(top) || (IsA(top, Limit) && ((Limit *)top)->limitCount) ||
        !plan_streams_effects(translation, top))
        return false;
    if (IsA(top, WindowAgg) || contain_subplans((Node *)top->targetlist))
        return true;

    /* Any other target list is computed for one row at a time. */
    top = plan_copy_node(top);
    top->targetlist = NIL;
    return plan_streams_effects(translation, top);
}

static bool find_volatile_subplan(Node *node, void *translation)
{
    if (node == NULL)
        return false;
    if (IsA(node, SubPlan) &&
        plan_is_volatile(translation, subplan_of(translation, node)->original))
        return true;
    return expression_tree_walker(node, find_volatile_subplan, translation);
}

static bool node_is_volatile(Plan *plan, void *translation)
{
    Node *exprs = (Node *)list_make2(plan_expressions(plan), plan->initPlan);

    return IsA(plan, LockRows) || contain_volatile_functions(exprs) ||
           find_volatile_subplan(exprs, translation);
}

bool plan_is_volatile(const Translation *translation, Plan *plan)
{
    return plan_find(plan, node_is_volatile, unconstify(Translation *, translation));
}

Bitmapset *subplans_in_leader(const Translation *translation)
{
    Bitmapset *ids = NULL;
    ListCell *cell;

    foreach (cell, translation->subplans) {
        const Subplan *subplan = lfirst(cell);

        if (subplan->link && !subplan->runs_in_workers)
            ids = bms_add_member(ids, subplan->id);
    }
    return ids;
}
