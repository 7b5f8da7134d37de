/* The planner hook that offers the node for GROUP BY, plain aggregates and SELECT DISTINCT. */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

#include "query/planner/agg_paths.h"
#include "query/planner/agg_cost.h"
#include "query/planner/agg_analyze.h"
#include "query/planner/agg_node.h"
#include "query/planner/agg_plan.h"
#include "query/planner/group_skew_cost.h"
#include "compat.h"
#include "query/planner/scan_cost.h"

/* With no vectors to read, setting up is not worth it for a few rows. In cpu_tuple_cost. */
#define ROW_INPUT_SETUP 200

static bool agg_enabled = true;
static bool shuffle_enabled = true;

/* All that the serial and the parallel path have in common. */
typedef struct Candidate {
    PlannerInfo *root;
    RelOptInfo *input;
    RelOptInfo *output;
    Grouping grouping;
    StarJoinPlan star;
    AggSpec spec;
    List *columns;
    InputPaths facts;
    AggEstimate estimate;
} Candidate;

/* NULL if there is no such path. Afterwards the candidate has its facts and estimate. */
static Path *make_path(Candidate *candidate, int workers)
{
    const AggEstimate *estimate = &candidate->estimate;
    PathTarget *target = candidate->grouping.target;
    ListCell *cell;

    if (!input_paths_plan(candidate->root, candidate->star.facts, candidate->columns, workers,
                          &candidate->facts))
        return NULL;

    List *children = list_make1(candidate->facts.path);

    foreach (cell, candidate->star.dimensions) {
        RelOptInfo *rel = lfirst(cell);
        Path *child = workers > 0 ? get_cheapest_parallel_safe_total_inner(rel->pathlist)
                                  : rel->cheapest_total_path;

        if (!child || child->param_info)
            return NULL;
        children = lappend(children, child);
    }
    agg_estimate(candidate->root, &candidate->spec, &candidate->star, &candidate->facts,
                 candidate->input, candidate->grouping.having, &candidate->estimate);
    candidate->spec.expects_shuffle = estimate->has_many_groups;

    Path *path = agg_plan_path(candidate->output, target, &candidate->spec,
                               candidate->grouping.having, children, workers);
    double processes = scan_cost_parallel_divisor(workers);

    path->rows = clamp_row_est(estimate->rows / processes);
    path->startup_cost = estimate->per_process + estimate->shared / processes +
                         target->cost.startup +
                         (candidate->facts.has_vectors ? 0 : ROW_INPUT_SETUP * cpu_tuple_cost);
    path->total_cost = path->startup_cost +
                       (estimate->output + estimate->rows * target->cost.per_tuple) / processes;
    return workers == 0 || path->parallel_safe ? path : NULL;
}

static int count_workers(const Candidate *candidate)
{
    int workers = 0;
    ListCell *cell;

    foreach (cell, candidate->facts.tables)
        workers = Max(workers, scan_cost_workers(lfirst(cell), candidate->estimate.shared));
    return candidate->output->consider_parallel ? workers : 0;
}

static void add_parallel_paths(Candidate *candidate, Path *partial)
{
    RelOptInfo *output = candidate->output;
    double rows = candidate->estimate.rows;

    /*
     * As a partial path it lets each process sort its own groups, or feed an outer query. Gathers
     * may point at the other partial paths, so add_partial_path() must not free them.
     */
    if (output->partial_pathlist == NIL ||
        partial->total_cost < ((Path *)linitial(output->partial_pathlist))->total_cost)
        output->partial_pathlist = list_make1(partial);
    add_path(output, (Path *)create_gather_path(candidate->root, output, partial,
                                                partial->pathtarget, NULL, &rows));
}

static void add_paths(Candidate *candidate)
{
    if (!star_join_plan(candidate->root, candidate->input, &candidate->star) ||
        !agg_analyze(candidate->root, &candidate->grouping, &candidate->spec))
        return;
    candidate->spec.joins = candidate->star.joins;
    candidate->spec.may_shuffle = shuffle_enabled;
    candidate->columns = agg_plan_columns(&candidate->spec, candidate->star.facts);

    Path *serial = make_path(candidate, 0);

    if (!serial)
        return;
    if (candidate->facts.has_vectors)
        group_skew_charge_sorted_paths(candidate->root, candidate->output, &candidate->spec);
    add_path(candidate->output, serial);

    /* Partitions that are aggregated apart are shared out whole, by a Parallel Append. */
    int workers = IS_OTHER_REL(candidate->output) ? 0 : count_workers(candidate);
    Path *partial = workers > 0 ? make_path(candidate, workers) : NULL;

    if (partial)
        add_parallel_paths(candidate, partial);
}

void agg_paths_add(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                   RelOptInfo *output, void *extra)
{
    const Query *query = root->parse;
    Candidate candidate = {.root = root, .input = input, .output = output};

    if (agg_enabled && stage == UPPERREL_GROUP_AGG) {
        const GroupPathExtraData *data = extra;

        candidate.grouping =
            (Grouping){.clauses = query->groupClause,
                       .sets = query->groupingSets,
                       .target_list = data->targetList,
                       .target = output->reltarget,
                       .having = scan_plan_order_quals(root, (List *)data->havingQual),
                       .feeds_limit = !query->hasWindowFuncs && !query->hasTargetSRFs &&
                                      query->distinctClause == NIL};
        add_paths(&candidate);
    } else if (agg_enabled && stage == UPPERREL_DISTINCT && !query->hasTargetSRFs) {
        candidate.grouping = (Grouping){.clauses = query->distinctClause,
                                        .target_list = root->processed_tlist,
                                        .target = input->reltarget,
                                        .is_distinct_on = query->hasDistinctOn,
                                        .feeds_limit = true};
        add_paths(&candidate);
    }
}

void agg_init(void)
{
    DefineCustomBoolVariable("append_delta.enable_agg",
                             "Enables the planner's use of vectorised aggregation.", NULL,
                             &agg_enabled, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomBoolVariable("append_delta.enable_shuffle",
                             "Lets every process of an aggregation finish a share of the groups.",
                             "When off, one process combines them all, however many there are.",
                             &shuffle_enabled, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    RegisterCustomScanMethods(&agg_node_methods);
}
