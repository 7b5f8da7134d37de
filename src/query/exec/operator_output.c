/*
 * Turns an operator's batches into what its plan node returns. Quals run on vectors as far as they
 * can. For a stream, so does the target list, each column when it is asked for. For tuples, core
 * evaluates the other quals and the target list row by row, so these may be anything.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "query/exec/operator_output.h"
#include "query/prune/expr_effects.h"

typedef struct OutputColumn {
    int source; /* the operator's column, or -1 if it is computed */
    VectorExpr *expr;
    const Vector *vector;
    uint64 batch; /* that the vector is of */
} OutputColumn;

/* One of the operator's columns on its way into the scan tuple. */
typedef struct SlotSource {
    int column;
    const Vector *vector;
    DecimalBuffer decimal;
} SlotSource;

typedef struct OperatorOutput {
    List *vector_quals;
    VectorFilter *filter; /* NULL until first used */
    ExprState *row_quals;
    bool has_row_quals;
    uint64 batch;
    bool has_ended;

    OutputColumn *columns; /* for a stream */

    SlotSource *sources; /* for tuples */
    int source_count;
    Selection rows;
    int place;
} OperatorOutput;

typedef struct OperatorStream {
    Stream base;
    Operator *op;
} OperatorStream;

bool operator_runs_on_vectors(const CustomScan *plan, Expr *qual)
{
    return vector_expr_supported(qual) &&
           !(plan->flags & OPERATOR_MAY_STOP_EARLY && expr_may_fail(NULL, (Node *)qual));
}

void operator_output_begin(Operator *op)
{
    PlanState *state = &op->scan.ss.ps;
    OperatorOutput *output = op->output = palloc0(sizeof(OperatorOutput));
    List *quals = state->plan->qual;
    int count = 0;

    while (count < list_length(quals) && operator_runs_on_vectors(op->plan, list_nth(quals, count)))
        count++;
    output->vector_quals = list_truncate(list_copy(quals), count);
    output->has_row_quals = count < list_length(quals);
    if (count == 0) {
        output->row_quals = state->qual;
    } else if (output->has_row_quals) {
        /* Core has prepared these once already, and must not show their subplans twice. */
        state->subPlan = NIL;
        ExecAssignScanProjectionInfoWithVarno(&op->scan.ss, INDEX_VAR);
        output->row_quals = ExecInitQual(list_copy_tail(quals, count), state);
    }
}

void operator_output_rescan(Operator *op)
{
    OperatorOutput *output = op->output;

    output->has_ended = false;
    output->rows.count = output->place = 0;
    if (output->filter)
        vector_filter_rescan(output->filter);
    for (int c = 0; output->columns && c < list_length(op->plan->scan.plan.targetlist); c++) {
        if (output->columns[c].expr)
            vector_expr_rescan(output->columns[c].expr);
    }
}

Selection operator_filter(Operator *op, Selection rows)
{
    OperatorOutput *output = op->output;

    if (output->vector_quals == NIL || rows.count == 0)
        return rows;
    if (!output->filter) {
        MemoryContext caller = MemoryContextSwitchTo(operator_memory(op));

        output->filter = vector_filter_compile(output->vector_quals, &op->scan.ss.ps, &op->input);
        MemoryContextSwitchTo(caller);
    }

    Selection passed = vector_filter_apply(output->filter, &rows, NULL);

    InstrCountFiltered1(op, rows.count - passed.count);
    return passed;
}

static bool next_batch(Operator *op, Selection *rows)
{
    OperatorOutput *output = op->output;
    MemoryContext caller = MemoryContextSwitchTo(op->batch_memory);

    rows->count = 0;
    while (rows->count == 0 && !output->has_ended && !op->is_shut_down) {
        CHECK_FOR_INTERRUPTS();
        MemoryContextReset(op->batch_memory);
        output->batch++;
        output->has_ended = !op->methods->next(op, rows);
        if (output->has_ended)
            rows->count = 0;
        else if (!op->methods->applies_quals)
            *rows = operator_filter(op, *rows);
    }
    MemoryContextSwitchTo(caller);
    return rows->count > 0;
}

/* As a stream */

static bool stream_batch(Stream *stream, Selection *rows)
{
    return next_batch(((OperatorStream *)stream)->op, rows);
}

static const Vector *stream_vector(Stream *stream, int c, const Selection *needed)
{
    Operator *op = ((OperatorStream *)stream)->op;
    OutputColumn *column = &op->output->columns[c];

    if (column->batch != op->output->batch) {
        column->batch = op->output->batch;
        column->vector = column->expr ? vector_expr_evaluate(column->expr, needed, NULL)
                                      : op->methods->column(op, column->source, needed);
    }
    return column->vector;
}

static bool push_filter(Stream *stream, int c, FilterRequest request)
{
    Operator *op = ((OperatorStream *)stream)->op;
    int source = op->output->columns[c].source;

    request.is_below_fallible |= expr_may_fail(
        NULL, (Node *)list_make2(op->plan->scan.plan.targetlist, op->plan->scan.plan.qual));
    return source >= 0 && op->methods->push_filter && op->methods->push_filter(op, source, request);
}

static const StreamMethods stream_methods = {
    .next = stream_batch, .column = stream_vector, .push_filter = push_filter};

Stream *operator_output_stream(Operator *op)
{
    PlanState *node = &op->scan.ss.ps;
    List *targets = node->plan->targetlist;
    ListCell *cell;

    if (op->output->has_row_quals || !vector_expr_supported((Expr *)targets))
        return NULL;

    OperatorStream *stream = stream_create(sizeof(OperatorStream), &stream_methods, node);

    stream->op = op;
    op->output->columns = palloc0(list_length(targets) * sizeof(OutputColumn));
    foreach (cell, targets) {
        OutputColumn *column = &op->output->columns[foreach_current_index(cell)];
        Expr *expr = expr_strip_relabels(lfirst_node(TargetEntry, cell)->expr);

        column->source = IsA(expr, Var) ? ((Var *)expr)->varattno - 1 : -1;
        if (column->source < 0)
            column->expr = vector_expr_compile(expr, node, &op->input);
    }
    return &stream->base;
}

/* As tuples */

static void find_sources(Operator *op)
{
    OperatorOutput *output = op->output;
    const Plan *plan = &op->plan->scan.plan;
    List *row_quals = list_copy_tail(plan->qual, list_length(output->vector_quals));
    Bitmapset *read = NULL;

    pull_varattnos((Node *)list_make2(plan->targetlist, row_quals), (Index)INDEX_VAR, &read);
    output->sources =
        MemoryContextAlloc(operator_memory(op), bms_num_members(read) * sizeof(SlotSource));
    for (int i = -1; (i = bms_next_member(read, i)) >= 0;)
        output->sources[output->source_count++].column = i + FirstLowInvalidHeapAttributeNumber - 1;
    ExecStoreAllNullTuple(op->scan.ss.ss_ScanTupleSlot);
}

static bool load_batch(Operator *op)
{
    OperatorOutput *output = op->output;

    if (!output->sources)
        find_sources(op);
    output->place = 0;
    if (!next_batch(op, &output->rows))
        return false;
    for (int i = 0; i < output->source_count; i++)
        output->sources[i].vector =
            op->methods->column(op, output->sources[i].column, &output->rows);
    return true;
}

static TupleTableSlot *store_row(Operator *op, int row)
{
    TupleTableSlot *slot = ExecClearTuple(op->scan.ss.ss_ScanTupleSlot);

    for (int i = 0; i < op->output->source_count; i++) {
        SlotSource *source = &op->output->sources[i];
        bool is_null = vector_is_null(source->vector, row);

        slot->tts_isnull[source->column] = is_null;
        slot->tts_values[source->column] =
            is_null ? 0 : vector_datum(source->vector, row, &source->decimal);
    }
    return ExecStoreVirtualTuple(slot);
}

TupleTableSlot *operator_output_tuple(Operator *op)
{
    OperatorOutput *output = op->output;
    PlanState *state = &op->scan.ss.ps;
    ExprContext *context = state->ps_ExprContext;

    while (!op->is_shut_down && (output->place < output->rows.count || load_batch(op))) {
        CHECK_FOR_INTERRUPTS();
        ResetExprContext(context);
        context->ecxt_scantuple = store_row(op, selection_row(&output->rows, output->place++));
        if (ExecQual(output->row_quals, context))
            return state->ps_ProjInfo ? ExecProject(state->ps_ProjInfo) : context->ecxt_scantuple;
        InstrCountFiltered1(op, 1);
    }
    return NULL;
}
