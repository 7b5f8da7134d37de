/* The stream of a node that gives tuples: copies them into vectors. */
#include "postgres.h"

#include "access/detoast.h"
#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "codec/base/bytes.h"
#include "query/exec/scan_node.h"
#include "query/exec/stream.h"
#include "query/prune/expr_effects.h"

/* A batch ends early once its values take this much. */
#define BATCH_BYTES ((Size)1024 * 1024)

/* Batches start small and double, so that a consumer which stops early has not cost many rows. */
#define FIRST_BATCH_ROWS 16

typedef struct CollectedColumn {
    Vector vector;
    int16 length;
    bool by_value;
    bool has_nulls;
    Datum values[VECTOR_ROWS];
    bool nulls[VECTOR_ROWS];
} CollectedColumn;

typedef struct RowStream {
    Stream base;
    CollectedColumn *columns; /* NULL until the first batch */
    MemoryContext values;
    int batch_rows;
    int most_rows;
    bool is_drained; /* a node that has ended must not be asked again */
} RowStream;

static void prepare(RowStream *stream)
{
    MemoryContext context = GetMemoryChunkContext(stream);
    TupleDesc descriptor = ExecGetResultType(stream->base.node);

    stream->most_rows = subtree_must_keep_step(stream->base.node) ? 1 : VECTOR_ROWS;
    stream->columns = MemoryContextAlloc(context, stream->base.width * sizeof(CollectedColumn));
    stream->values = AllocSetContextCreate(context, "append_delta batch", ALLOCSET_DEFAULT_SIZES);
    for (int c = 0; c < stream->base.width; c++) {
        stream->columns[c].length = TupleDescAttr(descriptor, c)->attlen;
        stream->columns[c].by_value = TupleDescAttr(descriptor, c)->attbyval;
    }
}

static Datum copy_plain(Datum value, int16 length, Size *bytes)
{
    struct varlena *pointer = (struct varlena *)DatumGetPointer(value);

    if (length == -1 && (VARATT_IS_EXTERNAL(pointer) || VARATT_IS_COMPRESSED(pointer)))
        value = PointerGetDatum(detoast_attr(pointer));
    else
        value = datumCopy(value, false, length);
    *bytes += datumGetSize(value, false, length);
    return value;
}

static void collect(RowStream *stream, TupleTableSlot *slot, int row, Size *bytes)
{
    slot_getsomeattrs(slot, stream->base.width);

    MemoryContext caller = MemoryContextSwitchTo(stream->values);

    for (int c = 0; c < stream->base.width; c++) {
        CollectedColumn *column = &stream->columns[c];
        bool is_null = slot->tts_isnull[c];

        column->nulls[row] = is_null;
        column->has_nulls |= is_null;
        if (is_null)
            column->values[row] = 0;
        else if (column->by_value) /* oid and its kin come zero-extended from functions */
            column->values[row] = value_integer(slot->tts_values[c], column->length);
        else
            column->values[row] = copy_plain(slot->tts_values[c], column->length, bytes);
    }
    MemoryContextSwitchTo(caller);
}

static bool next(Stream *base, Selection *rows)
{
    RowStream *stream = (RowStream *)base;
    Size bytes = 0;
    int count = 0;

    if (!stream->columns)
        prepare(stream);
    stream->batch_rows = Min(stream->batch_rows, stream->most_rows);
    MemoryContextReset(stream->values);
    for (int c = 0; c < base->width; c++)
        stream->columns[c].has_nulls = false;

    /* Core's nodes expect to run in the memory of the query. */
    MemoryContext caller = MemoryContextSwitchTo(base->node->state->es_query_cxt);

    while (!stream->is_drained && count < stream->batch_rows && bytes < BATCH_BYTES) {
        TupleTableSlot *slot = ExecProcNode(base->node);

        stream->is_drained = TupIsNull(slot);
        if (!stream->is_drained)
            collect(stream, slot, count++, &bytes);
    }
    MemoryContextSwitchTo(caller);
    for (int c = 0; c < base->width; c++) {
        CollectedColumn *column = &stream->columns[c];

        column->vector = (Vector){.form = VECTOR_FLAT,
                                  .rows = count,
                                  .nulls = column->has_nulls ? column->nulls : NULL,
                                  .values = column->values};
    }
    stream->batch_rows *= 2;
    *rows = (Selection){count, NULL};
    return count > 0;
}

static const Vector *column(Stream *base, int c, const Selection *needed)
{
    return &((RowStream *)base)->columns[c].vector;
}

static void restart(Stream *base)
{
    RowStream *stream = (RowStream *)base;

    stream->batch_rows = FIRST_BATCH_ROWS;
    stream->is_drained = false;
}

static bool push_filter(Stream *base, int c, FilterRequest request)
{
    return scan_node_push_filter(base->node, c, request.filter);
}

static const StreamMethods methods = {.next = next,
                                      .column = column,
                                      .push_filter = push_filter,
                                      .restart = restart,
                                      .counts_itself = true};

Stream *row_stream_open(PlanState *node)
{
    Stream *stream = stream_create(sizeof(RowStream), &methods, node);

    restart(stream);
    return stream;
}
