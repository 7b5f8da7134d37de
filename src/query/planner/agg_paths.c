/*
 * Offers AppendDeltaAgg for GROUP BY, plain aggregates and DISTINCT, in a plan that is to be
 * translated. Core then plans the order, limits and windows above it as it would for any node.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "query/agg/agg_node.h"
#include "query/agg/zonemap_agg.h"
#include "query/logical/columns.h"
#include "query/logical/estimate.h"
#include "query/planner/agg_analyze.h"
#include "query/planner/agg_paths.h"
#include "query/planner/core_steering.h"
#include "query/planner/group_skew_cost.h"
#include "query/planner/scan_cost.h"

/*
 * Its scan tuple is described by the query's own keys and Aggrefs, so core rewrites the target list
 * and HAVING to read them from it, as for a foreign aggregate.
 */
static Plan *make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
                       List *clauses, List *children)
{
    CustomScan *plan = makeNode(CustomScan);

    plan->scan.plan.targetlist = target_list;
    plan->scan.plan.qual = lsecond(path->custom_private);
    plan->scan.plan.lefttree = linitial(children);
    plan->custom_private = linitial(path->custom_private);
    plan->methods = &agg_methods.plan;
    plan->custom_scan_tlist = make_targets(copyObject(lthird(path->custom_private)));
    return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = AGG_NODE_NAME,
                                               .PlanCustomPath = make_plan};

/* What a path costs less because whole segments are answered from their zone maps. */
static Cost cost_saved_by_zone_maps(PlannerInfo *root, Path *path)
{
    Cost saved = 0;
    ListCell *cell;

    if (IsA(path, ProjectionPath))
        return cost_saved_by_zone_maps(root, ((ProjectionPath *)path)->subpath);
    if (IsA(path, AppendPath)) {
        foreach (cell, ((AppendPath *)path)->subpaths)
            saved += cost_saved_by_zone_maps(root, lfirst(cell));
    } else if (IsA(path, CustomPath) &&
               strcmp(((CustomPath *)path)->methods->CustomName, SCAN_NODE_NAME) == 0) {
        saved = (path->total_cost - path->startup_cost) * scan_cost_whole_share(root, path);
    }
    return saved;
}

static void set_costs(PlannerInfo *root, Path *path, Path *input, const Grouping *grouping,
                      const AggSpec *spec, List *keys)
{
    double groups = keys != NIL ? estimate_num_groups(root, keys, input->rows, NULL, NULL) : 1;
    Cost saved = keys == NIL && zonemap_agg_suits(spec) ? cost_saved_by_zone_maps(root, input) : 0;
    double share_read = 1 - saved / Max(input->total_cost - input->startup_cost, 1);

    path->rows =
        clamp_row_est(groups * clauselist_selectivity(root, grouping->having, 0, JOIN_INNER, NULL));
    path->startup_cost = input->total_cost - saved + path->pathtarget->cost.startup +
                         input->rows * share_read *
                             (list_length(keys) + list_length(spec->aggregates)) *
                             (keys != NIL ? KERNEL_COST : KERNEL_COST / 2) * cpu_operator_cost;
    path->total_cost = path->startup_cost + path->rows * path->pathtarget->cost.per_tuple;
    compat_path_inherit_disabled(path, input);
}

static bool is_outer_column(Node *node, void *root)
{
    ListCell *cell;

    if (node == NULL || !IsA(node, Param))
        return expression_tree_walker(node, is_outer_column, root);
    for (const PlannerInfo *outer = root; (outer = outer->parent_root) != NULL;) {
        foreach (cell, ((Param *)node)->paramkind == PARAM_EXEC ? outer->plan_params : NIL) {
            if (lfirst_node(PlannerParamItem, cell)->paramId == ((Param *)node)->paramid)
                return true;
        }
    }
    return false;
}

/* Whether this is a subquery that an equality with its outer query can turn into a join. */
static bool may_become_join(PlannerInfo *root, const RelOptInfo *input)
{
    ListCell *cell;

    foreach (cell, input->baserestrictinfo) {
        const OpExpr *test = (OpExpr *)lfirst_node(RestrictInfo, cell)->clause;

        if (is_opclause(test) && op_hashjoinable(test->opno, exprType(linitial(test->args))) &&
            is_outer_column((Node *)test->args, root))
            return true;
    }
    return false;
}

/*
 * A path that reads all its input first would win only by an estimate of very few rows. A scan for
 * each min() and max() stays a rival, unless zone maps answer for them anyway, or it would run for
 * each outer row.
 */
static void drop_rivals(PlannerInfo *root, RelOptInfo *output, const Path *ours, const Path *input)
{
    ListCell *cell;

    foreach (cell, output->pathlist) {
        const Path *rival = lfirst(cell);

        if (IsA(rival, MinMaxAggPath)
                ? core_steering->is_hash_only && (ours->startup_cost < input->total_cost ||
                                                  may_become_join(root, input->parent))
                : rival->startup_cost >= input->total_cost)
            output->pathlist = foreach_delete_current(output->pathlist, cell);
    }
}

static void add_path_for(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
                         const Grouping *grouping)
{
    Path *child = input->cheapest_total_path;
    AggAnalysis analysis;

    if (child->param_info || !agg_analyze(root, grouping, child->pathtarget, &analysis))
        return;

    CustomPath *custom = makeNode(CustomPath);
    Path *path = &custom->path;

    if (list_length(analysis.input->exprs) > list_length(child->pathtarget->exprs))
        child = (Path *)create_projection_path(root, input, child,
                                               set_pathtarget_cost_width(root, analysis.input));
    analysis.spec.may_shuffle = shuffle_enabled;
    path->pathtype = T_CustomScan;
    path->parent = output;
    path->pathtarget = grouping->target;
    custom->custom_paths = list_make1(child);
    custom->custom_private =
        list_make3(agg_spec_to_list(&analysis.spec), grouping->having, analysis.outputs);
    custom->methods = &path_methods;
    set_costs(root, path, child, grouping, &analysis.spec,
              list_truncate(list_copy(analysis.outputs), list_length(analysis.spec.keys)));

    drop_rivals(root, output, path, input->cheapest_total_path);
    group_skew_charge_sorted_paths(root, output, &analysis);
    add_path(output, path);
}

void agg_paths_add(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                   RelOptInfo *output, void *extra)
{
    const Query *query = root->parse;

    if (!agg_enabled || !core_steering)
        return;
    if (stage == UPPERREL_GROUP_AGG) {
        const GroupPathExtraData *data = extra;

        add_path_for(root, input, output,
                     &(Grouping){.clauses = query->groupClause,
                                 .sets = query->groupingSets,
                                 .target_list = data->targetList,
                                 .target = output->reltarget,
                                 .having = scan_plan_order_quals(root, (List *)data->havingQual),
                                 .feeds_limit = !query->hasWindowFuncs && !query->hasTargetSRFs &&
                                                query->distinctClause == NIL});
    } else if (stage == UPPERREL_DISTINCT) {
        add_path_for(root, input, output,
                     &(Grouping){.clauses = query->distinctClause,
                                 .target_list = root->processed_tlist,
                                 .target = input->cheapest_total_path->pathtarget,
                                 .is_distinct = true,
                                 .is_distinct_on = query->hasDistinctOn,
                                 .feeds_limit = !query->hasTargetSRFs});
    }
}
