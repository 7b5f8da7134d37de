/*
 * Builds the CustomScan. Its scan tuple is described by the query's own keys and Aggrefs, so core
 * rewrites the target list and HAVING to read them from it, as for a foreign aggregate.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"

#include "query/planner/agg_node.h"
#include "query/planner/agg_plan.h"
#include "compat.h"

static List *expressions_of(const AggSpec *spec)
{
    List *exprs = list_concat(list_concat_copy(spec->keys, spec->aggregates), spec->criteria);
    ListCell *cell;

    foreach (cell, spec->joins) {
        const JoinSpec *join = lfirst(cell);

        exprs = list_concat(list_concat(exprs, join->clauses), join->quals);
    }
    return exprs;
}

/* From 1; or 0. Above an outer join, a column's Var may differ in other fields. */
static int place_of(const List *columns, const Var *var)
{
    ListCell *cell;

    foreach (cell, columns) {
        const Var *column = lfirst(cell);

        if (column->varno == var->varno && column->varattno == var->varattno)
            return foreach_current_index(cell) + 1;
    }
    return 0;
}

List *agg_plan_columns(const AggSpec *spec, const RelOptInfo *rel)
{
    List *columns = NIL;
    ListCell *cell;

    foreach (cell, pull_var_clause((Node *)expressions_of(spec), PVC_RECURSE_AGGREGATES)) {
        Var *var = lfirst(cell);

        if (var->varno == (int)rel->relid && place_of(columns, var) == 0)
            columns = lappend(columns, makeVar(var->varno, var->varattno, var->vartype,
                                               var->vartypmod, var->varcollid, 0));
    }
    return columns;
}

typedef struct Rewriting {
    List *columns;
    List *parameters;
} Rewriting;

static Node *rewrite(Node *node, void *context)
{
    Rewriting *rewriting = context;

    if (node == NULL)
        return NULL;
    if (IsA(node, Var)) {
        Var *var = (Var *)node;
        int place = place_of(rewriting->columns, var);

        if (place == 0)
            elog(ERROR, "column not found in the input of AppendDeltaAgg");
        return (Node *)makeVar(OUTER_VAR, place, var->vartype, var->vartypmod, var->varcollid, 0);
    }

    /*
     * Core looks for the parameters that a node depends on in custom_exprs, and only at their
     * numbers. Another type keeps one that is also a key from being replaced by that key.
     */
    if (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC) {
        Param *mention = (Param *)copyObject(node);

        mention->paramtype = VOIDOID;
        rewriting->parameters = list_append_unique(rewriting->parameters, mention);
    }
    return expression_tree_mutator(node, rewrite, context);
}

static List *rewrite_list(List *exprs, Rewriting *rewriting)
{
    Node *result = rewrite((Node *)exprs, rewriting);

    fix_opfuncids(result);
    return (List *)result;
}

static void rewrite_spec(PlannerInfo *root, AggSpec *spec, Rewriting *rewriting)
{
    ListCell *cell;

    spec->keys = rewrite_list(spec->keys, rewriting);
    spec->aggregates = rewrite_list(spec->aggregates, rewriting);
    spec->criteria = rewrite_list(spec->criteria, rewriting);
    foreach (cell, spec->joins) {
        JoinSpec *join = lfirst(cell);

        join->clauses = rewrite_list(join->clauses, rewriting);
        join->quals = rewrite_list(join->quals, rewriting);

        /* These appear nowhere else in the plan, which must still be remade if a function is. */
        extract_query_dependencies_walker((Node *)list_make2(join->clauses, join->quals), root);
    }
}

static Plan *make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
                       List *clauses, List *children)
{
    CustomScan *plan = makeNode(CustomScan);
    AggSpec *spec = agg_spec_from_list(linitial(path->custom_private));
    Rewriting rewriting = {NIL, NIL};
    ListCell *cell;

    foreach (cell, list_concat_copy(spec->keys, spec->aggregates))
        plan->custom_scan_tlist = lappend(
            plan->custom_scan_tlist, makeTargetEntry(copyObject(lfirst(cell)),
                                                     foreach_current_index(cell) + 1, NULL, false));
    foreach (cell, path->custom_paths)
        rewriting.columns =
            list_concat(rewriting.columns, ((Path *)lfirst(cell))->pathtarget->exprs);
    rewrite_spec(root, spec, &rewriting);
    plan->scan.plan.targetlist = target_list;
    plan->scan.plan.qual = lsecond(path->custom_private);
    plan->custom_plans = children;
    plan->custom_exprs = rewriting.parameters;
    plan->custom_private = agg_spec_to_list(spec);
    plan->methods = &agg_node_methods;
    return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = AGG_NODE_NAME,
                                               .PlanCustomPath = make_plan};

Path *agg_plan_path(RelOptInfo *output, PathTarget *target, const AggSpec *spec, List *having,
                    List *children, int workers)
{
    CustomPath *custom = makeNode(CustomPath);
    Path *path = &custom->path;
    ListCell *cell;

    path->pathtype = T_CustomScan;
    path->parent = output;
    path->pathtarget = target;
    path->parallel_aware = workers > 0;
    path->parallel_workers = workers;
    path->parallel_safe = output->consider_parallel;
    foreach (cell, children)
        path->parallel_safe &= ((Path *)lfirst(cell))->parallel_safe;
    custom->custom_paths = children;
    custom->custom_private = list_make2(agg_spec_to_list(spec), having);
    custom->methods = &path_methods;
    return path;
}
