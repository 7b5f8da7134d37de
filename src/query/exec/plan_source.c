/*
 * Gets vectors out of a plan. A scan that can give them has its ExecProcNode replaced by one that
 * pushes them all and returns no row. So Append still prunes and shares out partitions, and
 * Result still gates, without knowing of it.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "query/exec/plan_source.h"
#include "compat.h"
#include "query/planner/scan_hooks.h"
#include "compute/vector/compact_selection.h"

/* Collected rows are pushed early once their values take this much. */
#define BATCH_BYTES ((Size)1024 * 1024)

typedef struct Leaf {
    PlanState *node;
    VectorScan *scan;
    AttrNumber *attnums;
    List *ancestors; /* within the source; EXPLAIN ANALYZE credits them with the rows too */
} Leaf;

typedef struct CollectedColumn {
    Vector vector;
    Datum values[VECTOR_ROWS];
    bool nulls[VECTOR_ROWS];
} CollectedColumn;

struct PlanSource {
    PlanState *child;
    int width;
    List *leaves;
    const VectorSink *sink;
    Leaf *leaf;    /* that is pushing, or NULL when the batch is */
    bool squeezes; /* the leaf's current vector */
    Compaction squeeze;
    CompactedVector *squeezed; /* for each column; made on first use */
    bool *is_squeezed;

    MemoryContext context;
    MemoryContext batch_values;
    CollectedColumn *batch;
    int batch_rows;
};

static PlanSource *running_source;

static Leaf *find_leaf(const PlanSource *source, const PlanState *node)
{
    ListCell *cell;

    foreach (cell, source->leaves) {
        if (((Leaf *)lfirst(cell))->node == node)
            return lfirst(cell);
    }
    elog(ERROR, "scan is not part of the running aggregation");
}

static void credit_rows(PlanState *node, uint64 rows)
{
    if (node->instrument)
        InstrUpdateTupleCount(node->instrument, (double)rows);
}

static void push_vector(PlanSource *source, Rows *rows)
{
    source->squeezes = compaction_plan(&source->squeeze, rows);
    if (source->squeezes)
        memset(source->is_squeezed, false, source->width);
    source->sink->vector(source->sink->arg,
                         source->squeezes ? (Selection){rows->count, NULL} : *rows_list(rows));
}

static TupleTableSlot *push_scan(PlanState *node)
{
    PlanSource *source = running_source;
    const VectorSink *sink = source->sink;
    Leaf *leaf = source->leaf = find_leaf(source, node);
    uint64 pushed = 0;
    Rows *rows;
    ListCell *cell;

    if (sink->open)
        sink->open(sink->arg, leaf->scan, leaf->attnums);
    while (vector_scan_next_entry(leaf->scan)) {
        uint32 taken = sink->entry ? sink->entry(sink->arg, leaf->scan, leaf->attnums) : 0;

        pushed += taken;
        while (taken == 0 && (rows = vector_scan_next_vector(leaf->scan)) != NULL) {
            push_vector(source, rows);
            pushed += rows->count;
        }
    }
    source->leaf = NULL;
    credit_rows(node, pushed);
    foreach (cell, leaf->ancestors)
        credit_rows(lfirst(cell), pushed);
    return NULL;
}

/* What the given outputs of a node are in its input; NULL unless they are plain columns. */
static AttrNumber *trace_columns(const PlanState *node, const AttrNumber *outputs, int width)
{
    AttrNumber *inputs = palloc(width * sizeof(AttrNumber));

    for (int c = 0; c < width; c++) {
        Expr *expr = list_nth_node(TargetEntry, node->plan->targetlist, outputs[c] - 1)->expr;

        if (!IsA(expr, Var) || ((Var *)expr)->varattno <= 0)
            return NULL;
        inputs[c] = ((Var *)expr)->varattno;
    }
    return inputs;
}

static void find_leaves(PlanSource *source, PlanState *node, const AttrNumber *outputs,
                        List *ancestors)
{
    VectorScan *scan = scan_node_vector_scan(node);

    check_stack_depth();
    if (IsA(node, AppendState)) {
        AppendState *append = (AppendState *)node;

        ancestors = lappend(list_copy(ancestors), node);
        for (int i = 0; i < append->as_nplans; i++)
            find_leaves(source, append->appendplans[i], outputs, ancestors);
        return;
    }
    if (!scan && !(IsA(node, ResultState) && outerPlanState(node)))
        return;

    AttrNumber *inputs = trace_columns(node, outputs, source->width);

    if (inputs && scan) {
        Leaf *leaf = palloc(sizeof(Leaf));

        *leaf = (Leaf){node, scan, inputs, ancestors};
        source->leaves = lappend(source->leaves, leaf);
        ExecSetExecProcNode(node, push_scan);
    } else if (inputs) {
        find_leaves(source, outerPlanState(node), inputs, lappend(list_copy(ancestors), node));
    }
}

PlanSource *plan_source_create(PlanState *child)
{
    PlanSource *source = palloc0(sizeof(PlanSource));

    source->child = child;
    source->width = list_length(child->plan->targetlist);
    source->context = CurrentMemoryContext;
    source->is_squeezed = palloc(source->width);

    AttrNumber *outputs = palloc(source->width * sizeof(AttrNumber));

    for (int c = 0; c < source->width; c++)
        outputs[c] = c + 1;
    find_leaves(source, child, outputs, NIL);
    return source;
}

static void push_batch(PlanSource *source)
{
    if (source->batch_rows == 0)
        return;
    for (int c = 0; c < source->width; c++) {
        CollectedColumn *column = &source->batch[c];

        column->vector = (Vector){
            .form = VECTOR_FLAT,
            .rows = source->batch_rows,
            .nulls = memchr(column->nulls, true, source->batch_rows) ? column->nulls : NULL,
            .values = column->values};
    }
    source->sink->vector(source->sink->arg, (Selection){source->batch_rows, NULL});
    source->batch_rows = 0;
    MemoryContextReset(source->batch_values);
}

static Datum copy_plain(Datum value, int16 length)
{
    struct varlena *pointer = (struct varlena *)DatumGetPointer(value);

    if (length == -1 && (VARATT_IS_EXTERNAL(pointer) || VARATT_IS_COMPRESSED(pointer)))
        return PointerGetDatum(detoast_attr(pointer));
    return datumCopy(value, false, length);
}

static void collect_row(PlanSource *source, TupleTableSlot *slot)
{
    if (!source->batch_values) {
        source->batch =
            MemoryContextAlloc(source->context, source->width * sizeof(CollectedColumn));
        source->batch_values =
            AllocSetContextCreate(source->context, "append_delta batch", ALLOCSET_DEFAULT_SIZES);
    }
    slot_getsomeattrs(slot, source->width);

    MemoryContext caller = MemoryContextSwitchTo(source->batch_values);

    for (int c = 0; c < source->width; c++) {
        Form_pg_attribute attribute = TupleDescAttr(slot->tts_tupleDescriptor, c);
        bool is_null = slot->tts_isnull[c];
        Datum value = is_null ? 0 : slot->tts_values[c];

        source->batch[c].nulls[source->batch_rows] = is_null;
        source->batch[c].values[source->batch_rows] =
            is_null || attribute->attbyval ? value : copy_plain(value, attribute->attlen);
    }
    MemoryContextSwitchTo(caller);
    if (++source->batch_rows == VECTOR_ROWS ||
        MemoryContextMemAllocated(source->batch_values, false) > BATCH_BYTES)
        push_batch(source);
}

static void run_child(PlanSource *source)
{
    for (;;) {
        TupleTableSlot *slot = ExecProcNode(source->child);

        if (TupIsNull(slot))
            break;
        collect_row(source, slot);
    }
    push_batch(source);
}

void plan_source_run(PlanSource *source, const VectorSink *sink)
{
    PlanSource *outer = running_source;

    source->sink = sink;
    running_source = source;
    PG_TRY();
    {
        run_child(source);
    }
    PG_FINALLY();
    {
        running_source = outer;
    }
    PG_END_TRY();
}

int plan_source_width(const PlanSource *source)
{
    return source->width;
}

static const Vector *squeezed_column(PlanSource *source, int column, const Selection *needed)
{
    uint16 buffer[VECTOR_ROWS];

    if (!source->squeezed)
        source->squeezed =
            MemoryContextAlloc(source->context, source->width * sizeof(CompactedVector));
    if (!source->is_squeezed[column]) {
        Selection origins = compaction_origins(&source->squeeze, needed, buffer);

        compaction_vector(
            &source->squeeze,
            vector_scan_column(source->leaf->scan, source->leaf->attnums[column], &origins),
            &source->squeezed[column]);
        source->is_squeezed[column] = true;
    }
    return &source->squeezed[column].vector;
}

const Vector *plan_source_column(PlanSource *source, int column, const Selection *needed)
{
    if (source->leaf && source->squeezes)
        return squeezed_column(source, column, needed);
    if (source->leaf)
        return vector_scan_column(source->leaf->scan, source->leaf->attnums[column], needed);
    return &source->batch[column].vector;
}

VectorScan *plan_source_first_scan(const PlanSource *source)
{
    return source->leaves ? ((Leaf *)linitial(source->leaves))->scan : NULL;
}
