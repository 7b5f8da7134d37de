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
#include "query/scan/early_stop.h"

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
    node->star = join_probe_create(&state->ss.ps, state->custom_ps, node->spec->joins);
    if (flags & EXEC_FLAG_EXPLAIN_ONLY)
        return;
    node->pipeline = agg_sink_create(node->spec, &state->ss.ps, join_probe_input(node->star));
    node->having = having_prefilter_create(plan->scan.plan.qual, node->pipeline->results);
    node->cutoff = topn_groups_create(node->spec, node->pipeline->results);

    pull_varattnos((Node *)plan->scan.plan.qual, (Index)INDEX_VAR, &tested);
    node->having_needs = palloc(width * sizeof(bool));
    for (int c = 0; c < width; c++)
        node->having_needs[c] = bms_is_member(c + 1 - FirstLowInvalidHeapAttributeNumber, tested);
}

static void start_stages(AggNode *node)
{
    List *stages = node->pipeline->stages;
    ListCell *cell;

    foreach (cell, stages) {
        ExchangePort port;

        if (node->team)
            port = parallel_state_port(node->team, foreach_current_index(cell));
        partitioned_agg_start(lfirst(cell), node->team ? &port : NULL,
                              get_hash_memory_limit() / list_length(stages));
    }
}

static bool has_many_groups(const AggNode *node)
{
    ListCell *cell;

    foreach (cell, node->pipeline->stages) {
        if (((PartitionedAgg *)lfirst(cell))->has_many_groups)
            return true;
    }
    return false;
}

static void finish(AggNode *node)
{
    ListCell *cell;

    if (node->phase == AGG_RETURNING) {
        node->tally.has_run = true;
        node->tally.has_many_groups |= has_many_groups(node);
        foreach (cell, node->pipeline->stages) {
            node->tally.file_bytes += ((PartitionedAgg *)lfirst(cell))->file_bytes;
            partitioned_agg_stop(lfirst(cell));
        }
    }
    node->phase = AGG_FINISHED;
}

static uint32 take_entry(void *pipeline, VectorScan *source, const AttrNumber *attnums)
{
    return zonemap_agg_take_entry(pipeline, source, attnums);
}

static void take_vector(void *pipeline, Selection rows)
{
    agg_sink_add(pipeline, rows);
}

static void read_input(AggNode *node)
{
    VectorSink sink = {.entry = zonemap_agg_suits(node->spec) ? take_entry : NULL,
                       .vector = take_vector,
                       .arg = node->pipeline};
    ListCell *cell;

    foreach (cell, node->scan.custom_ps)
        early_stop_announce(lfirst(cell), true);
    join_probe_run(node->star, &sink);
    agg_sink_end_input(node->pipeline);
}

/*
 * Waits until every process has sealed some stages, and returns whether this one merges their
 * partitions. In a shuffle all do; in scatter-gather, only one.
 */
static bool meet(AggNode *node)
{
    parallel_state_meet(node->team, has_many_groups(node));
    return parallel_state_is_gatherer(node->team) ||
           (node->spec->may_shuffle && parallel_state_has_many_groups(node->team));
}

static void add_distinct_values(AggNode *node)
{
    bool merges = !node->team || meet(node);
    bool is_gatherer = !node->team || parallel_state_is_gatherer(node->team);

    if (node->team) {
        if (merges)
            distinct_agg_connect(node->pipeline, is_gatherer);
        parallel_state_wait(node->team);
    }
    if (merges)
        distinct_agg_add(node->pipeline, is_gatherer);
}

/* Returns whether this process has a part in returning the groups. */
static bool aggregate(AggNode *node)
{
    AggSink *pipeline = node->pipeline;

    start_stages(node);
    if (node->team && !parallel_state_begin(node->team))
        return false;
    read_input(node);
    if (list_length(pipeline->stages) > 1)
        add_distinct_values(node);
    partitioned_agg_seal(pipeline->main);
    if (!node->team)
        return true;

    bool merges = meet(node);

    if (merges)
        partitioned_agg_connect(pipeline->main);
    parallel_state_wait(node->team);
    parallel_state_end(node->team);
    return merges;
}

static bool next_table(AggNode *node)
{
    node->next_group = 0;
    return agg_sink_next(node->pipeline);
}

static void start(AggNode *node)
{
    node->phase = AGG_RETURNING;
    if (node->cutoff)
        topn_groups_reset(node->cutoff);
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
                agg_result_value(&node->pipeline->results[c], group, &slot->tts_isnull[c]);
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
    if (node->cutoff)
        topn_groups_admit(node->cutoff, group);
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
    if (node->cutoff)
        group = topn_groups_next(node->cutoff, group);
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
        if (group < node->pipeline->main->groups->count) {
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
    join_probe_rescan(node->star);
    agg_sink_rescan(node->pipeline);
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
    return parallel_state_shared_size(list_length(((AggNode *)state)->pipeline->stages),
                                      context->nworkers);
}

static void initialize_shared(CustomScanState *state, ParallelContext *context, void *shared)
{
    AggNode *node = (AggNode *)state;

    node->team = parallel_state_create(shared, list_length(node->pipeline->stages), context);
}

static void reinitialize_shared(CustomScanState *state, ParallelContext *context, void *shared)
{
    AggNode *node = (AggNode *)state;

    if (node->team)
        parallel_state_reset(node->team);
}

static void initialize_worker(CustomScanState *state, shm_toc *toc, void *shared)
{
    ((AggNode *)state)->team = parallel_state_attach(shared);
}

/* Shared memory is about to go. A node that has none may be asked for more rows, by a cursor. */
static void shut_down_node(CustomScanState *state)
{
    AggNode *node = (AggNode *)state;

    if (!node->team)
        return;
    finish(node);
    parallel_state_leave(node->team, &node->tally);
    node->team = NULL;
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
