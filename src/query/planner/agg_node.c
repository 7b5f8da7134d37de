/*
 * Runs the node: aggregates all its input, then returns finished groups. In a parallel plan each
 * group is returned, complete, by exactly one process, so a plain Gather can stand above it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "query/agg/distinct_agg.h"
#include "query/planner/agg_node.h"
#include "query/agg/zonemap_agg.h"
#include "compat.h"
#include "query/planner/early_stop.h"

static void begin_node(CustomScanState *state, EState *estate, int flags)
{
    AggNode *node = (AggNode *)state;
    CustomScan *plan = (CustomScan *)state->ss.ps.plan;
    int width = list_length(plan->custom_scan_tlist);
    Bitmapset *tested = NULL;
    ListCell *cell;

    flags &= ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
    foreach (cell, plan->custom_plans)
        state->custom_ps = lappend(state->custom_ps, ExecInitNode(lfirst(cell), estate, flags));
    node->spec = agg_spec_from_list(plan->custom_private);
    node->probe = join_probe_create(&state->ss.ps, state->custom_ps, node->spec->joins);
    if (flags & EXEC_FLAG_EXPLAIN_ONLY)
        return;
    node->agg_sink = agg_sink_create(node->spec, &state->ss.ps, join_probe_input(node->probe));
    node->having = having_prefilter_create(plan->scan.plan.qual, node->agg_sink->results);
    node->topn = topn_groups_create(node->spec, node->agg_sink->results);

    pull_varattnos((Node *)plan->scan.plan.qual, (Index)INDEX_VAR, &tested);
    node->having_needs = palloc(width * sizeof(bool));
    for (int c = 0; c < width; c++)
        node->having_needs[c] = bms_is_member(c + 1 - FirstLowInvalidHeapAttributeNumber, tested);
}

static void start_aggs(AggNode *node)
{
    List *aggs = node->agg_sink->aggs;
    ListCell *cell;

    foreach (cell, aggs) {
        ExchangePort port;

        if (node->parallel)
            port = parallel_state_port(node->parallel, foreach_current_index(cell));
        partitioned_agg_start(lfirst(cell), node->parallel ? &port : NULL,
                              get_hash_memory_limit() / list_length(aggs));
    }
}

static bool has_many_groups(const AggNode *node)
{
    ListCell *cell;

    foreach (cell, node->agg_sink->aggs) {
        if (((PartitionedAgg *)lfirst(cell))->has_many_groups)
            return true;
    }
    return false;
}

static void finish(AggNode *node)
{
    ListCell *cell;

    if (node->phase == AGG_RETURNING) {
        node->counters.has_run = true;
        node->counters.has_many_groups |= has_many_groups(node);
        foreach (cell, node->agg_sink->aggs) {
            node->counters.file_bytes += ((PartitionedAgg *)lfirst(cell))->file_bytes;
            partitioned_agg_stop(lfirst(cell));
        }
    }
    node->phase = AGG_FINISHED;
}

static uint32 take_entry(void *agg_sink, VectorScan *scan, const AttrNumber *attnums)
{
    return zonemap_agg_take_entry(agg_sink, scan, attnums);
}

static void take_vector(void *agg_sink, Selection rows)
{
    agg_sink_add(agg_sink, rows);
}

static void read_input(AggNode *node)
{
    VectorSink sink = {.entry = zonemap_agg_suits(node->spec) ? take_entry : NULL,
                       .vector = take_vector,
                       .arg = node->agg_sink};
    ListCell *cell;

    foreach (cell, node->scan.custom_ps)
        early_stop_announce(lfirst(cell), true);
    join_probe_run(node->probe, &sink);
    agg_sink_end_input(node->agg_sink);
}

/*
 * Waits until every process has sealed some aggregations, and returns whether this one merges their
 * partitions. In a shuffle all do; in scatter-gather, only one.
 */
static bool meet(AggNode *node)
{
    parallel_state_barrier(node->parallel, has_many_groups(node));
    return parallel_state_is_gatherer(node->parallel) ||
           (node->spec->may_shuffle && parallel_state_has_many_groups(node->parallel));
}

static void add_distinct_values(AggNode *node)
{
    bool merges = !node->parallel || meet(node);
    bool is_gatherer = !node->parallel || parallel_state_is_gatherer(node->parallel);

    if (node->parallel) {
        if (merges)
            distinct_agg_connect(node->agg_sink, is_gatherer);
        parallel_state_wait(node->parallel);
    }
    if (merges)
        distinct_agg_add(node->agg_sink, is_gatherer);
}

/* Returns whether this process has a part in returning the groups. */
static bool aggregate(AggNode *node)
{
    AggSink *agg_sink = node->agg_sink;

    start_aggs(node);
    if (node->parallel && !parallel_state_begin(node->parallel))
        return false;
    read_input(node);
    if (list_length(agg_sink->aggs) > 1)
        add_distinct_values(node);
    partitioned_agg_seal(agg_sink->main);
    if (!node->parallel)
        return true;

    bool merges = meet(node);

    if (merges)
        partitioned_agg_connect(agg_sink->main);
    parallel_state_wait(node->parallel);
    parallel_state_end(node->parallel);
    return merges;
}

static bool next_table(AggNode *node)
{
    node->next_group = 0;
    return agg_sink_next(node->agg_sink);
}

static void start(AggNode *node)
{
    node->phase = AGG_RETURNING;
    if (node->topn)
        topn_groups_reset(node->topn);
    if (!aggregate(node) || !next_table(node))
        finish(node);
}

static void fill_columns(AggNode *node, uint32 group, bool for_having)
{
    TupleTableSlot *slot = node->scan.ss.ss_ScanTupleSlot;
    MemoryContext caller =
        MemoryContextSwitchTo(node->scan.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);

    for (int c = 0; c < slot->tts_tupleDescriptor->natts; c++) {
        if (node->having_needs[c] == for_having)
            slot->tts_values[c] =
                agg_result_value(&node->agg_sink->results[c], group, &slot->tts_isnull[c]);
    }
    MemoryContextSwitchTo(caller);
}

/* Fills the scan tuple, unless the group fails HAVING. */
static bool finish_group(AggNode *node, uint32 group)
{
    PlanState *state = &node->scan.ss.ps;
    TupleTableSlot *slot = node->scan.ss.ss_ScanTupleSlot;

    ResetExprContext(state->ps_ExprContext);
    state->ps_ExprContext->ecxt_scantuple = ExecStoreVirtualTuple(ExecClearTuple(slot));
    if (state->qual) {
        fill_columns(node, group, true);
        if (!ExecQual(state->qual, state->ps_ExprContext)) {
            InstrCountFiltered1(node, 1);
            return false;
        }
    }
    fill_columns(node, group, false);
    if (node->topn)
        topn_groups_admit(node->topn, group);
    return true;
}

/* The next group that is worth finishing, or the table's count. */
static uint32 next_candidate(AggNode *node)
{
    uint32 group = node->next_group;

    if (node->having) {
        group = having_prefilter_next(node->having, group);
        InstrCountFiltered1(node, group - node->next_group);
    }
    if (node->topn)
        group = topn_groups_next(node->topn, group);
    node->next_group = group + 1;
    return group;
}

static TupleTableSlot *exec_node(CustomScanState *state)
{
    AggNode *node = (AggNode *)state;
    ProjectionInfo *projection = state->ss.ps.ps_ProjInfo;

    if (node->phase == AGG_UNSTARTED)
        start(node);
    while (node->phase == AGG_RETURNING) {
        uint32 group = next_candidate(node);

        CHECK_FOR_INTERRUPTS();
        if (group < node->agg_sink->main->groups->count) {
            if (finish_group(node, group))
                return projection ? ExecProject(projection) : state->ss.ss_ScanTupleSlot;
        } else if (!next_table(node)) {
            finish(node);
        }
    }
    return NULL;
}

static void rescan_node(CustomScanState *state)
{
    AggNode *node = (AggNode *)state;
    ListCell *cell;

    finish(node);
    node->phase = AGG_UNSTARTED;
    join_probe_rescan(node->probe);
    agg_sink_rescan(node->agg_sink);
    foreach (cell, state->custom_ps) {
        PlanState *child = lfirst(cell);

        if (state->ss.ps.chgParam)
            UpdateChangedParamSet(child, state->ss.ps.chgParam);
        if (!child->chgParam)
            ExecReScan(child);
    }
}

static void end_node(CustomScanState *state)
{
    ListCell *cell;

    finish((AggNode *)state);
    foreach (cell, state->custom_ps)
        ExecEndNode(lfirst(cell));
}

static Size estimate_shared(CustomScanState *state, ParallelContext *context)
{
    return parallel_state_shared_size(list_length(((AggNode *)state)->agg_sink->aggs),
                                      context->nworkers);
}

static void initialize_shared(CustomScanState *state, ParallelContext *context, void *shared)
{
    AggNode *node = (AggNode *)state;

    node->parallel = parallel_state_create(shared, list_length(node->agg_sink->aggs), context);
}

static void reinitialize_shared(CustomScanState *state, ParallelContext *context, void *shared)
{
    AggNode *node = (AggNode *)state;

    if (node->parallel)
        parallel_state_reset(node->parallel);
}

static void initialize_worker(CustomScanState *state, shm_toc *toc, void *shared)
{
    ((AggNode *)state)->parallel = parallel_state_attach(shared);
}

/* Shared memory is about to go. A node that has none may be asked for more rows, by a cursor. */
static void shut_down_node(CustomScanState *state)
{
    AggNode *node = (AggNode *)state;

    if (!node->parallel)
        return;
    finish(node);
    parallel_state_leave(node->parallel, &node->counters);
    node->parallel = NULL;
}

static void explain_node(CustomScanState *state, List *ancestors, ExplainState *es)
{
    finish((AggNode *)state);
    agg_explain(state, ancestors, es);
}

static const CustomExecMethods exec_methods = {
    .CustomName = AGG_NODE_NAME,
    .BeginCustomScan = begin_node,
    .ExecCustomScan = exec_node,
    .EndCustomScan = end_node,
    .ReScanCustomScan = rescan_node,
    .EstimateDSMCustomScan = estimate_shared,
    .InitializeDSMCustomScan = initialize_shared,
    .ReInitializeDSMCustomScan = reinitialize_shared,
    .InitializeWorkerCustomScan = initialize_worker,
    .ShutdownCustomScan = shut_down_node,
    .ExplainCustomScan = explain_node,
};

static Node *create_node(CustomScan *plan)
{
    AggNode *node = (AggNode *)newNode(sizeof(AggNode), T_CustomScanState);

    node->scan.methods = &exec_methods;
    return (Node *)node;
}

const CustomScanMethods agg_node_methods = {.CustomName = AGG_NODE_NAME,
                                            .CreateCustomScanState = create_node};
