/* Lowers the main tree and the subplans that it uses, and puts them in the statement. */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "query/logical/dependencies.h"
#include "query/logical/estimate.h"
#include "query/logical/plan_tree.h"
#include "query/lower/lower.h"
#include "query/lower/lower_node.h"

static bool note_node_id(Plan *plan, void *last)
{
    *(int *)last = Max(*(int *)last, plan->plan_node_id);
    return false;
}

static bool note_workers(Logical *node, void *workers)
{
    *(int *)workers = Max(*(int *)workers, node->workers);
    return false;
}

typedef struct PruningUses {
    PlannedStmt *statement;
    List *taken; /* of PartitionPruneInfo */
} PruningUses;

/*
 * A subquery may have been lifted more than once. PostgreSQL 18 has one state for each pruning of a
 * statement, and a node that starts renumbers the partitions in it, so each node needs its own.
 */
static bool separate_pruning(Plan *plan, void *arg)
{
    PruningUses *uses = arg;
    Append *append = IsA(plan, Append) ? (Append *)plan : NULL;
    MergeAppend *merge = IsA(plan, MergeAppend) ? (MergeAppend *)plan : NULL;
    PartitionPruneInfo *info = append  ? compat_append_pruning(uses->statement, append)
                               : merge ? compat_append_pruning(uses->statement, merge)
                                       : NULL;

    if (info && list_member_ptr(uses->taken, info))
        info = append ? compat_append_own_pruning(uses->statement, append)
                      : compat_append_own_pruning(uses->statement, merge);
    if (info)
        uses->taken = lappend(uses->taken, info);
    return false;
}

/* Puts each subplan in front of those that it uses. */
static void list_subplans(const Translation *translation, Logical *node, List **ids)
{
    Bitmapset *used = tree_subplans(translation, node);

    check_stack_depth();
    for (int id = -1; (id = bms_next_member(used, id)) >= 0;) {
        if (list_member_int(*ids, id))
            continue;
        list_subplans(translation, translation_subplan(translation, id)->node, ids);
        *ids = lcons_int(id, *ids);
    }
}

static Plan *lower_subplan(Lowering *lowering, const Subplan *subplan)
{
    Plan *plan = subplan->is_materialized
                     ? lower_materialized(lowering, subplan)
                     : lower_tree(lowering, subplan->node, subplan->columns,
                                  subplan->original->targetlist, subplan->demand);

    /* It may hold the scan of a partition, and it starts even if its Append has pruned that. */
    if (subplan->is_materialized)
        compat_allow_opening_pruned(lowering->translation->statement);
    plan->parallel_safe = subplan->runs_in_workers;
    return plan;
}

void lower_statement(Translation *translation, Logical *top, List *columns, Demand demand)
{
    PlannedStmt *statement = translation->statement;
    int count = list_length(translation->subplans);
    Lowering lowering = {translation, .stored = palloc0((count + 1) * sizeof(List *))};
    Plan **plans = palloc0((count + 1) * sizeof(Plan *));
    List *used = NIL;
    int workers = 0;
    ListCell *cell;

    statement_find(statement, note_node_id, &lowering.last_node_id);
    logical_find(top, note_workers, &workers);
    list_subplans(translation, top, &used);
    lowering.processes = estimate_processes(workers);

    Plan *tree = lower_tree(&lowering, top, columns, statement->planTree->targetlist, demand);

    foreach (cell, used)
        plans[lfirst_int(cell)] =
            lower_subplan(&lowering, translation_subplan(translation, lfirst_int(cell)));
    statement->planTree = tree;
    statement->subplans = NIL;
    for (int id = 1; id <= count; id++) {
        const Subplan *subplan = translation_subplan(translation, id);

        statement->subplans = lappend(statement->subplans, plans[id]);
        if (!plans[id] || !subplan->link)
            continue;
        if (!bms_is_member(id, lowering.linked))
            lower_attach(&lowering, tree, subplan);
        tree->total_cost += plans[id]->total_cost;
        tree->startup_cost += plans[id]->total_cost;
    }
    statement_find(statement, separate_pruning, &(PruningUses){.statement = statement});
}
