/*
 * Builds the node's first child. The planner's own paths will not do: they compute the keys row by
 * row, and were chosen at the price of forming tuples.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "query/planner/input_paths.h"
#include "compat.h"
#include "query/planner/scan_hooks.h"
#include "storage/relation/am_identity.h"
#include "query/planner/scan_cost.h"

/* Copying a value from a tuple into a vector, in units of cpu_operator_cost. */
#define COLLECT_VALUE 0.3

typedef struct Collector {
    PlannerInfo *root;
    int workers;
    InputPaths *facts;
    List *whole_paths; /* each for one process */
    List *partial_paths;
} Collector;

/* A subquery over one of our tables counts too: its rows are better grouped here than by core. */
static bool is_our_table(PlannerInfo *root, const RelOptInfo *rel)
{
    RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);

    for (int i = 1; rel->subroot && i < rel->subroot->simple_rel_array_size; i++) {
        const RelOptInfo *inner = rel->subroot->simple_rel_array[i];

        if (inner && is_our_table(rel->subroot, inner))
            return true;
    }
    return entry->rtekind == RTE_RELATION && !entry->inh && relid_is_append_delta(entry->relid);
}

/* The child that an AppendRelInfo describes, if it is this relation's and may have rows. */
static RelOptInfo *live_child(PlannerInfo *root, const RelOptInfo *rel, const AppendRelInfo *info)
{
    RelOptInfo *child = root->simple_rel_array[info->child_relid];

    return info->parent_relid == rel->relid && child && !IS_DUMMY_REL(child) ? child : NULL;
}

bool input_paths_are_ours(PlannerInfo *root, RelOptInfo *rel)
{
    ListCell *cell;

    check_stack_depth();
    if (!planner_rt_fetch(rel->relid, root)->inh)
        return is_our_table(root, rel);
    foreach (cell, root->append_rel_list) {
        RelOptInfo *child = live_child(root, rel, lfirst(cell));

        if (child && input_paths_are_ours(root, child))
            return true;
    }
    return false;
}

static PathTarget *target_of(PlannerInfo *root, List *columns)
{
    PathTarget *target = create_empty_pathtarget();

    target->exprs = columns;
    return set_pathtarget_cost_width(root, target);
}

static void add_child(Collector *collector, Path *path, bool is_partial, Cost startup, Cost run)
{
    List **paths = is_partial ? &collector->partial_paths : &collector->whole_paths;

    *paths = lappend(*paths, path);
    collector->facts->startup += startup;
    collector->facts->run += run;
}

static Cost collect_cost(const RelOptInfo *rel, const List *columns)
{
    return rel->rows * list_length(columns) * COLLECT_VALUE * cpu_operator_cost;
}

/* False if the table cannot give vectors, or an index is the better way to its rows. */
static bool add_vector_child(Collector *collector, RelOptInfo *rel, List *columns)
{
    PlannerInfo *root = collector->root;
    Path *best = rel->cheapest_total_path;
    Bitmapset *attnums = NULL;
    ScanEstimate estimate;
    List *vectorised;
    List *residual;
    ListCell *cell;

    foreach (cell, columns) {
        if (!IsA(lfirst(cell), Var))
            return false;
        attnums = bms_add_member(attnums, ((Var *)lfirst(cell))->varattno);
    }
    scan_plan_split_quals(root, rel->baserestrictinfo, &vectorised, &residual);
    if (residual != NIL || (!enable_seqscan && rel->indexlist != NIL))
        return false;

    Path *path = scan_path_create(root, rel, target_of(root, columns), collector->workers);

    if (!path)
        return false;
    scan_cost_estimate(root, rel, rel->baserestrictinfo, attnums, &estimate);
    if (IsA(best, ProjectionPath))
        best = ((ProjectionPath *)best)->subpath;
    if (best->pathtype != T_CustomScan && best->pathtype != T_Gather &&
        best->total_cost + collect_cost(rel, columns) < estimate.startup + estimate.run)
        return false;
    path->startup_cost = estimate.startup;
    path->total_cost =
        estimate.startup + estimate.run / scan_cost_parallel_divisor(collector->workers);
    add_child(collector, path, collector->workers > 0, estimate.startup, estimate.run);
    collector->facts->has_vectors = true;
    collector->facts->whole_run += estimate.run * estimate.whole_share;
    collector->facts->whole_rows += Min(rel->rows, estimate.rows_read * estimate.whole_share);
    return true;
}

static bool add_row_child(Collector *collector, RelOptInfo *rel, List *columns)
{
    bool is_partial = collector->workers > 0 && rel->partial_pathlist != NIL;
    Path *path = is_partial               ? linitial(rel->partial_pathlist)
                 : collector->workers > 0 ? get_cheapest_parallel_safe_total_inner(rel->pathlist)
                                          : rel->cheapest_total_path;

    if (!path || path->param_info)
        return false;
    path = (Path *)create_projection_path(collector->root, rel, path,
                                          target_of(collector->root, columns));
    add_child(collector, path, is_partial, path->startup_cost,
              (path->total_cost - path->startup_cost) *
                      scan_cost_parallel_divisor(is_partial ? path->parallel_workers : 0) +
                  collect_cost(rel, columns));
    return true;
}

static bool add_children(Collector *collector, RelOptInfo *rel, List *columns)
{
    PlannerInfo *root = collector->root;
    ListCell *cell;

    if (collector->workers > 0 && !rel->consider_parallel)
        return false;
    if (!planner_rt_fetch(rel->relid, root)->inh) {
        if (is_our_table(root, rel))
            collector->facts->tables = lappend(collector->facts->tables, rel);
        return add_vector_child(collector, rel, columns) || add_row_child(collector, rel, columns);
    }
    foreach (cell, root->append_rel_list) {
        AppendRelInfo *info = lfirst(cell);
        RelOptInfo *child = live_child(root, rel, info);

        if (child && !add_children(collector, child,
                                   (List *)adjust_appendrel_attrs(root, (Node *)columns, 1, &info)))
            return false;
    }
    return true;
}

bool input_paths_plan(PlannerInfo *root, RelOptInfo *rel, List *columns, int workers,
                      InputPaths *facts)
{
    Collector collector = {.root = root, .workers = workers, .facts = facts};
    bool has_children = planner_rt_fetch(rel->relid, root)->inh;
    bool parallel_append = workers > 0 && has_children && enable_parallel_append;

    *facts = (InputPaths){0};
    if (!add_children(&collector, rel, columns) ||
        (workers > 0 && !parallel_append && collector.whole_paths != NIL))
        return false;
    if (!has_children) {
        facts->path = linitial(workers > 0 ? collector.partial_paths : collector.whole_paths);
        return true;
    }
    facts->path =
        (Path *)create_append_path(root, rel, collector.whole_paths, collector.partial_paths, NIL,
                                   NULL, workers, parallel_append, -1);
    facts->path->pathtarget = target_of(root, columns);
    facts->path->total_cost = facts->startup + facts->run / scan_cost_parallel_divisor(workers);
    facts->path->startup_cost = Min(facts->path->startup_cost, facts->path->total_cost);
    return true;
}
