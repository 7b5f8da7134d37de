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
    PlanState *scan;
    VectorScan *source;
    AttrNumber *attnums;
    List *ancestors; /* within the feed; EXPLAIN ANALYZE credits them with the rows too */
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

static PlanSource *running_feed;

static Leaf *find_leaf(const PlanSource *feed, const PlanState *scan)
{
    ListCell *cell;

    foreach (cell, feed->leaves) {
        if (((Leaf *)lfirst(cell))->scan == scan)
            return lfirst(cell);
    }
    elog(ERROR, "scan is not part of the running aggregation");
}

static void credit_rows(PlanState *node, uint64 rows)
{
    if (node->instrument)
        InstrUpdateTupleCount(node->instrument, (double)rows);
}

static void push_vector(PlanSource *feed, Rows *rows)
{
    feed->squeezes = compaction_plan(&feed->squeeze, rows);
    if (feed->squeezes)
        memset(feed->is_squeezed, false, feed->width);
    feed->sink->vector(feed->sink->arg,
                       feed->squeezes ? (Selection){rows->count, NULL} : *rows_list(rows));
}

static TupleTableSlot *push_source(PlanState *scan)
{
    PlanSource *feed = running_feed;
    const VectorSink *sink = feed->sink;
    Leaf *leaf = feed->leaf = find_leaf(feed, scan);
    uint64 pushed = 0;
    Rows *rows;
    ListCell *cell;

    if (sink->open)
        sink->open(sink->arg, leaf->source, leaf->attnums);
    while (vector_scan_next_entry(leaf->source)) {
        uint32 taken = sink->entry ? sink->entry(sink->arg, leaf->source, leaf->attnums) : 0;

        pushed += taken;
        while (taken == 0 && (rows = vector_scan_next_vector(leaf->source)) != NULL) {
            push_vector(feed, rows);
            pushed += rows->count;
        }
    }
    feed->leaf = NULL;
    credit_rows(scan, pushed);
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

static void find_leaves(PlanSource *feed, PlanState *node, const AttrNumber *outputs,
                        List *ancestors)
{
    VectorScan *source = scan_node_source(node);

    check_stack_depth();
    if (IsA(node, AppendState)) {
        AppendState *append = (AppendState *)node;

        ancestors = lappend(list_copy(ancestors), node);
        for (int i = 0; i < append->as_nplans; i++)
            find_leaves(feed, append->appendplans[i], outputs, ancestors);
        return;
    }
    if (!source && !(IsA(node, ResultState) && outerPlanState(node)))
        return;

    AttrNumber *inputs = trace_columns(node, outputs, feed->width);

    if (inputs && source) {
        Leaf *leaf = palloc(sizeof(Leaf));

        *leaf = (Leaf){node, source, inputs, ancestors};
        feed->leaves = lappend(feed->leaves, leaf);
        ExecSetExecProcNode(node, push_source);
    } else if (inputs) {
        find_leaves(feed, outerPlanState(node), inputs, lappend(list_copy(ancestors), node));
    }
}

PlanSource *plan_source_create(PlanState *child)
{
    PlanSource *feed = palloc0(sizeof(PlanSource));

    feed->child = child;
    feed->width = list_length(child->plan->targetlist);
    feed->context = CurrentMemoryContext;
    feed->is_squeezed = palloc(feed->width);

    AttrNumber *outputs = palloc(feed->width * sizeof(AttrNumber));

    for (int c = 0; c < feed->width; c++)
        outputs[c] = c + 1;
    find_leaves(feed, child, outputs, NIL);
    return feed;
}

static void push_batch(PlanSource *feed)
{
    if (feed->batch_rows == 0)
        return;
    for (int c = 0; c < feed->width; c++) {
        CollectedColumn *column = &feed->batch[c];

        column->vector =
            (Vector){.form = VECTOR_FLAT,
                     .rows = feed->batch_rows,
                     .nulls = memchr(column->nulls, true, feed->batch_rows) ? column->nulls : NULL,
                     .values = column->values};
    }
    feed->sink->vector(feed->sink->arg, (Selection){feed->batch_rows, NULL});
    feed->batch_rows = 0;
    MemoryContextReset(feed->batch_values);
}

static Datum copy_plain(Datum value, int16 length)
{
    struct varlena *pointer = (struct varlena *)DatumGetPointer(value);

    if (length == -1 && (VARATT_IS_EXTERNAL(pointer) || VARATT_IS_COMPRESSED(pointer)))
        return PointerGetDatum(detoast_attr(pointer));
    return datumCopy(value, false, length);
}

static void collect_row(PlanSource *feed, TupleTableSlot *slot)
{
    if (!feed->batch_values) {
        feed->batch = MemoryContextAlloc(feed->context, feed->width * sizeof(CollectedColumn));
        feed->batch_values =
            AllocSetContextCreate(feed->context, "append_delta batch", ALLOCSET_DEFAULT_SIZES);
    }
    slot_getsomeattrs(slot, feed->width);

    MemoryContext caller = MemoryContextSwitchTo(feed->batch_values);

    for (int c = 0; c < feed->width; c++) {
        Form_pg_attribute attribute = TupleDescAttr(slot->tts_tupleDescriptor, c);
        bool is_null = slot->tts_isnull[c];
        Datum value = is_null ? 0 : slot->tts_values[c];

        feed->batch[c].nulls[feed->batch_rows] = is_null;
        feed->batch[c].values[feed->batch_rows] =
            is_null || attribute->attbyval ? value : copy_plain(value, attribute->attlen);
    }
    MemoryContextSwitchTo(caller);
    if (++feed->batch_rows == VECTOR_ROWS ||
        MemoryContextMemAllocated(feed->batch_values, false) > BATCH_BYTES)
        push_batch(feed);
}

static void run_child(PlanSource *feed)
{
    for (;;) {
        TupleTableSlot *slot = ExecProcNode(feed->child);

        if (TupIsNull(slot))
            break;
        collect_row(feed, slot);
    }
    push_batch(feed);
}

void plan_source_run(PlanSource *feed, const VectorSink *sink)
{
    PlanSource *outer = running_feed;

    feed->sink = sink;
    running_feed = feed;
    PG_TRY();
    {
        run_child(feed);
    }
    PG_FINALLY();
    {
        running_feed = outer;
    }
    PG_END_TRY();
}

int plan_source_width(const PlanSource *feed)
{
    return feed->width;
}

static const Vector *squeezed_column(PlanSource *feed, int column, const Selection *needed)
{
    uint16 buffer[VECTOR_ROWS];

    if (!feed->squeezed)
        feed->squeezed = MemoryContextAlloc(feed->context, feed->width * sizeof(CompactedVector));
    if (!feed->is_squeezed[column]) {
        Selection origins = compaction_origins(&feed->squeeze, needed, buffer);

        compaction_vector(
            &feed->squeeze,
            vector_scan_column(feed->leaf->source, feed->leaf->attnums[column], &origins),
            &feed->squeezed[column]);
        feed->is_squeezed[column] = true;
    }
    return &feed->squeezed[column].vector;
}

const Vector *plan_source_column(PlanSource *feed, int column, const Selection *needed)
{
    if (feed->leaf && feed->squeezes)
        return squeezed_column(feed, column, needed);
    if (feed->leaf)
        return vector_scan_column(feed->leaf->source, feed->leaf->attnums[column], needed);
    return &feed->batch[column].vector;
}

VectorScan *plan_source_first_source(const PlanSource *feed)
{
    return feed->leaves ? ((Leaf *)linitial(feed->leaves))->source : NULL;
}
