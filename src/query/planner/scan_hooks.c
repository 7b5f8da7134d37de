/* Starts the scan subsystem, and adjusts core's executor nodes that read from our tables. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"

#include "compat.h"
#include "query/exec/early_stop.h"
#include "query/exec/core_hash_join.h"
#include "query/exec/scan_node.h"
#include "query/planner/scan_hooks.h"
#include "query/prune/settings.h"
#include "query/scan/tid_range_guard.h"
#include "query/scan/vector_scan.h"
#include "storage/relation/am_identity.h"
#include "table/dml/tuple_slot.h"

bool scan_enabled = true;
bool scan_pruning_enabled = true;

/* A scan that projects is the only reader of its slot. */
static void fetch_only_used_columns(ScanState *state, List *rechecks)
{
    const Plan *plan = state->ps.plan;

    if (state->ps.ps_ProjInfo == NULL || !relation_is_append_delta(state->ss_currentRelation))
        return;

    MemoryContext previous = MemoryContextSwitchTo(state->ps.state->es_query_cxt);

    tuple_slot_limit_columns(
        state->ss_ScanTupleSlot,
        vector_scan_columns_of((Node *)list_make3(plan->targetlist, plan->qual, rechecks),
                               ((const Scan *)plan)->scanrelid,
                               RelationGetDescr(state->ss_currentRelation)));
    MemoryContextSwitchTo(previous);
}

static bool adjust_node(PlanState *state, void *context)
{
    const Plan *plan = state->plan;

    if (IsA(plan, IndexScan))
        fetch_only_used_columns((ScanState *)state,
                                list_concat_copy(((const IndexScan *)plan)->indexqualorig,
                                                 ((const IndexScan *)plan)->indexorderbyorig));
    if (IsA(plan, BitmapHeapScan))
        fetch_only_used_columns((ScanState *)state, ((const BitmapHeapScan *)plan)->bitmapqualorig);

    /* The block numbers in our TIDs are not those of the file. */
    if (IsA(state, BitmapHeapScanState) &&
        relation_is_append_delta(((ScanState *)state)->ss_currentRelation))
        compat_stop_bitmap_prefetch((BitmapHeapScanState *)state);
    if (IsA(state, HashJoinState))
        core_hash_join_await_outer_row((HashJoinState *)state);
    return planstate_tree_walker(state, adjust_node, context);
}

static bool opens_our_table(const EState *estate)
{
    for (Index i = 0; i < estate->es_range_table_size; i++)
        if (estate->es_relations[i] != NULL && relation_is_append_delta(estate->es_relations[i]))
            return true;
    return false;
}

void scan_after_start(QueryDesc *query, int flags)
{
    if (!opens_our_table(query->estate))
        return;
    adjust_node(query->planstate, NULL);
    if (!(flags & EXEC_FLAG_EXPLAIN_ONLY))
        tid_range_guard_check(query);
}

void scan_before_run(QueryDesc *query, uint64 count)
{
    if (opens_our_table(query->estate))
        early_stop_announce(query->planstate, count == 0);
}

void scan_init(void)
{
    DefineCustomBoolVariable("append_delta.enable_scan",
                             "Enables the planner's use of AppendDeltaScan.", NULL, &scan_enabled,
                             true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomBoolVariable("append_delta.enable_pruning",
                             "Enables skipping data by zone maps, Bloom filters and join keys.",
                             NULL, &scan_pruning_enabled, true, PGC_USERSET, GUC_EXPLAIN, NULL,
                             NULL, NULL);
    RegisterCustomScanMethods(&scan_node_methods);
}
