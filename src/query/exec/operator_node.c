/* The life of an operator as a node of core's executor: see operator.h. */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "query/exec/operator_node.h"
#include "query/exec/operator_output.h"
#include "query/exec/operator_steps.h"
#include "query/exec/row_reason.h"

static const Vector *input_column(void *arg, const Var *var, const Selection *needed)
{
    Operator *op = arg;

    return op->methods->column(op, var->varattno - 1, needed);
}

static Stream *begin_input(Plan *plan, PlanState **state, EState *estate, int flags)
{
    if (!plan)
        return NULL;
    *state = ExecInitNode(plan, estate, flags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
    return stream_open(*state);
}

static void init_shared_state(Operator *op)
{
    memset(op->shared, 0, op->methods->shared_size);
    if (op->methods->init_shared)
        op->methods->init_shared(op);
}

static void begin_node(CustomScanState *state, EState *estate, int flags)
{
    Operator *op = (Operator *)state;

    op->outer = begin_input(outerPlan(op->plan), &outerPlanState(state), estate, flags);
    op->inner = begin_input(innerPlan(op->plan), &innerPlanState(state), estate, flags);
    op->width = list_length(op->plan->custom_scan_tlist);
    op->input = (VectorInput){.column = input_column, .arg = op};
    op->area.context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta rows", ALLOCSET_DEFAULT_SIZES);
    op->batch_memory =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta batch", ALLOCSET_DEFAULT_SIZES);
    op->shared = palloc(op->methods->shared_size);
    grant_init(&op->grant, estate);
    operator_output_begin(op);
    op->methods->begin(op);
    init_shared_state(op);
}

static TupleTableSlot *exec_node(CustomScanState *state)
{
    return operator_output_tuple((Operator *)state);
}

static void stop(Operator *op)
{
    if (op->methods->stop)
        op->methods->stop(op);
    operator_leave(op);
    grant_resize(&op->grant, 0);
}

/* What workers share is started afresh by the leader alone, before it launches them again. */
void operator_reset(Operator *op)
{
    stop(op);
    op->step = 0;
    if (!op->parallel)
        init_shared_state(op);
}

static void rescan_node(CustomScanState *state)
{
    Operator *op = (Operator *)state;

    operator_output_rescan(op);
    if (op->methods->rescan_expressions)
        op->methods->rescan_expressions(op);
    if (op->methods->rescan) {
        op->methods->rescan(op);
        return;
    }
    operator_reset(op);
    if (op->outer)
        stream_rescan(op->outer);
    if (op->inner)
        stream_rescan(op->inner);
}

static void end_node(CustomScanState *state)
{
    if (!((Operator *)state)->is_shut_down)
        stop((Operator *)state);
    ExecEndNode(outerPlanState(state));
    ExecEndNode(innerPlanState(state));
}

static Size estimate_shared(CustomScanState *state, ParallelContext *context)
{
    Operator *op = (Operator *)state;
    const OperatorMethods *methods = op->methods;

    return MAXALIGN(sizeof(SharedOperator)) + MAXALIGN(methods->shared_size) +
           (methods->shared_tail_size ? methods->shared_tail_size(op, context->nworkers + 1) : 0);
}

static void use_shared(Operator *op, SharedOperator *shared)
{
    op->parallel = shared;
    op->shared = (char *)shared + MAXALIGN(sizeof(SharedOperator));
    op->area.shared = op->scan.ss.ps.state->es_query_dsa;
    op->participant = ParallelWorkerNumber + 1;
}

static void reinitialize_shared(CustomScanState *state, ParallelContext *context, void *memory)
{
    Operator *op = (Operator *)state;

    if (!op->parallel)
        return;
    BarrierInit(&op->parallel->barrier, 0);
    op->parallel->step = 0;
    SharedFileSetDeleteAll(&op->parallel->files);
    init_shared_state(op);
}

static void initialize_shared(CustomScanState *state, ParallelContext *context, void *memory)
{
    Operator *op = (Operator *)state;
    SharedOperator *shared = memory;

    /* Without a segment, no worker starts. */
    if (context->seg == NULL)
        return;
    BarrierInit(&shared->barrier, 0);
    shared->step = 0;
    shared->participants = context->nworkers + 1;
    shared->segment = dsm_segment_handle(context->seg);
    SharedFileSetInit(&shared->files, context->seg);
    for (int i = 0; i < OPERATOR_COUNTERS; i++)
        pg_atomic_init_u64(&shared->counters[i], 0);
    use_shared(op, shared);
    init_shared_state(op);
}

static void initialize_worker(CustomScanState *state, shm_toc *toc, void *memory)
{
    SharedOperator *shared = memory;

    SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
    use_shared((Operator *)state, shared);
}

static void settle_counters(Operator *op)
{
    op->counters[OPERATOR_PEAK_BYTES] = Max(op->counters[OPERATOR_PEAK_BYTES], op->grant.peak);
}

/* Shared memory is about to go. A node that has none may be asked for more rows, by a cursor. */
static void shut_down_node(CustomScanState *state)
{
    Operator *op = (Operator *)state;

    if (!op->parallel)
        return;
    stop(op);
    settle_counters(op);
    for (int i = 0; i < OPERATOR_COUNTERS; i++)
        op->counters[i] =
            pg_atomic_add_fetch_u64(&op->parallel->counters[i], (int64)op->counters[i]);
    op->parallel = NULL;
    op->is_shut_down = true;
}

char *operator_deparse(Operator *op, Node *expr, List *ancestors, ExplainState *es)
{
    List *context = set_deparse_context_plan(es->deparse_cxt, &op->plan->scan.plan, ancestors);

    return deparse_expression(expr, context, es->verbose || list_length(es->rtable) > 1, false);
}

void operator_explain_quals(Operator *op, const char *label, List *quals, List *ancestors,
                            ExplainState *es)
{
    if (quals != NIL)
        ExplainPropertyText(
            label, operator_deparse(op, (Node *)make_ands_explicit(quals), ancestors, es), es);
}

static void explain_bytes(const char *label, uint64 bytes, ExplainState *es)
{
    if (bytes > 0 || es->format != EXPLAIN_FORMAT_TEXT)
        ExplainPropertyUInteger(label, "kB", (bytes + 1023) / 1024, es);
}

static void explain_node(CustomScanState *state, List *ancestors, ExplainState *es)
{
    Operator *op = (Operator *)state;

    if (op->methods->explain)
        op->methods->explain(op, ancestors, es);
    row_reason_explain(op->plan, es);
    if (!es->analyze)
        return;
    settle_counters(op);
    explain_bytes("Peak Memory Usage", op->counters[OPERATOR_PEAK_BYTES], es);
    explain_bytes("Disk Usage", op->counters[OPERATOR_FILE_BYTES], es);
}

Node *operator_create(CustomScan *plan)
{
    const OperatorMethods *methods = (const OperatorMethods *)plan->methods;
    Operator *op = palloc0(methods->size);

    NodeSetTag(op, T_CustomScanState);
    op->methods = methods;
    op->plan = plan;
    op->exec_methods = (CustomExecMethods){.CustomName = methods->plan.CustomName,
                                           .BeginCustomScan = begin_node,
                                           .ExecCustomScan = exec_node,
                                           .EndCustomScan = end_node,
                                           .ReScanCustomScan = rescan_node,
                                           .EstimateDSMCustomScan = estimate_shared,
                                           .InitializeDSMCustomScan = initialize_shared,
                                           .ReInitializeDSMCustomScan = reinitialize_shared,
                                           .InitializeWorkerCustomScan = initialize_worker,
                                           .ShutdownCustomScan = shut_down_node,
                                           .ExplainCustomScan = explain_node};
    op->scan.methods = &op->exec_methods;
    return (Node *)op;
}

bool plan_is_operator(const Plan *plan)
{
    return IsA(plan, CustomScan) &&
           ((const CustomScan *)plan)->methods->CreateCustomScanState == operator_create;
}

Operator *operator_of(PlanState *node)
{
    bool is_operator = IsA(node, CustomScanState) &&
                       ((CustomScanState *)node)->methods->ExecCustomScan == exec_node;

    return is_operator ? (Operator *)node : NULL;
}

Stream *operator_stream_open(PlanState *node)
{
    return operator_of(node) ? operator_output_stream(operator_of(node)) : NULL;
}
