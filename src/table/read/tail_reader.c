/* Takes the tuples of tail pages apart, one column at a time and only as far as is asked. */
#include "postgres.h"

#include "access/htup_details.h"
#include "fmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "storage/segment/row_marks.h"
#include "storage/segment/tail.h"
#include "table/read/tail_reader.h"
#include "table/read/visibility.h"

#define PAGES_PER_VECTOR (VECTOR_ROWS / ROWS_PER_BLOCK)

typedef struct TailColumn {
    Vector vector;
    Datum values[VECTOR_ROWS];
    bool nulls[VECTOR_ROWS];
} TailColumn;

struct TailReader {
    Relation rel;
    TupleDesc desc;
    MemoryContext memory;
    MemoryContext overflow_memory;
    Entry entry;
    int rows; /* positions in the vector */
    int count;
    uint16 selected[VECTOR_ROWS]; /* a copy, since filters narrow the caller's in place */
    int columns_done;
    TailColumn **columns; /* indexed by attribute number, hidden ones included */
    TailRow *headers[VECTOR_ROWS];
    MinimalTuple tuples[VECTOR_ROWS];
    uint32 offsets[VECTOR_ROWS]; /* in each tuple, of the first column not yet done */
    PGAlignedBlock pages[PAGES_PER_VECTOR];
};

TailReader *tail_reader_create(Relation rel, TupleDesc desc)
{
    TailReader *batch = palloc(sizeof(TailReader));
    int width = HIDDEN_COLUMNS + 1 + desc->natts;

    batch->rel = rel;
    batch->desc = desc;
    batch->memory = CurrentMemoryContext;
    batch->overflow_memory =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta tail", ALLOCSET_SMALL_SIZES);
    batch->columns = (TailColumn **)palloc0(width * sizeof(TailColumn *)) + HIDDEN_COLUMNS;
    return batch;
}

int tail_reader_load(TailReader *batch, const Entry *entry, int vector, Snapshot snapshot,
                     const uint64 *deleted, uint16 *selected, int *stored)
{
    int first = vector * PAGES_PER_VECTOR;
    TailRow last = {.xmin = InvalidTransactionId};
    bool visible = false;
    int count = 0;

    MemoryContextReset(batch->overflow_memory);
    *stored = 0;
    for (int page = 0; page < Min(PAGES_PER_VECTOR, entry->tail_pages - first); page++) {
        int rows = tail_copy_page(batch->rel, entry, first + page, batch->pages[page].data);

        for (int i = 0; i < rows; i++) {
            TailRow *header = tail_page_row(batch->pages[page].data, i);
            int row = page * ROWS_PER_BLOCK + i;

            if (header->xmin != last.xmin || header->cmin != last.cmin) {
                last = *header;
                visible = insert_is_visible(batch->rel, snapshot, last.xmin, last.cmin);
            }
            if (!visible || !tail_row_exists(header))
                continue;
            (*stored)++;
            if (deleted && row_bitmap_test(deleted, vector * VECTOR_ROWS + row))
                continue;
            batch->headers[count] = header;
            selected[count++] = row;
        }
    }
    batch->entry = *entry;
    batch->rows = count > 0 ? selected[count - 1] + 1 : 0;
    batch->count = count;
    memcpy(batch->selected, selected, count * sizeof(uint16));
    batch->columns_done = 0;
    return count;
}

static TailColumn *start_column(TailReader *batch, AttrNumber attnum)
{
    if (batch->columns[attnum] == NULL)
        batch->columns[attnum] = MemoryContextAlloc(batch->memory, sizeof(TailColumn));

    TailColumn *column = batch->columns[attnum];

    column->vector = (Vector){
        .form = VECTOR_FLAT, .rows = batch->rows, .nulls = column->nulls, .values = column->values};
    memset(column->values, 0, batch->rows * sizeof(Datum));
    memset(column->nulls, true, batch->rows);
    return column;
}

static void find_tuples(TailReader *batch)
{
    MemoryContext old = MemoryContextSwitchTo(batch->overflow_memory);

    for (int i = 0; i < batch->count; i++) {
        batch->tuples[i] = tail_row_tuple(batch->rel, &batch->entry, batch->headers[i]);
        batch->offsets[i] = batch->tuples[i]->t_hoff - MINIMAL_TUPLE_OFFSET;
    }
    MemoryContextSwitchTo(old);
}

static Datum added_value(TailReader *batch, const FormData_pg_attribute *attribute, bool *is_null)
{
    MemoryContext old = MemoryContextSwitchTo(batch->overflow_memory);
    Datum value = getmissingattr(batch->desc, attribute->attnum, is_null);

    if (!*is_null && attribute->attlen == -1)
        value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
    MemoryContextSwitchTo(old);
    return value;
}

static void take_next_column(TailReader *batch)
{
    int index = batch->columns_done;
    const FormData_pg_attribute *attribute = TupleDescAttr(batch->desc, index);
    TailColumn *column = start_column(batch, attribute->attnum);
    int length = attribute->attlen;
    bool by_value = attribute->attbyval;
    uint32 alignment = att_align_nominal(1, attribute->attalign);
    bool added_is_null;
    Datum added = added_value(batch, attribute, &added_is_null);

    for (int i = 0; i < batch->count; i++) {
        MinimalTuple tuple = batch->tuples[i];
        const char *bytes = (const char *)tuple;
        uint32 offset = batch->offsets[i];
        int row = batch->selected[i];

        if (unlikely(index >= (tuple->t_infomask2 & HEAP_NATTS_MASK))) {
            column->values[row] = added;
            column->nulls[row] = added_is_null;
            continue;
        }
        if ((tuple->t_infomask & HEAP_HASNULL) && att_isnull(index, tuple->t_bits))
            continue;

        /* Padding is zero, and the first byte of a short varlena is not. */
        if (length != -1 || bytes[offset] == 0)
            offset = TYPEALIGN(alignment, offset);
        column->values[row] = fetch_att(bytes + offset, by_value, length);
        column->nulls[row] = attribute->attisdropped;
        batch->offsets[i] = offset + (length == -1 ? VARSIZE_ANY(bytes + offset) : (uint32)length);
    }
    batch->columns_done++;
}

static const Vector *hidden_column(TailReader *batch, AttrNumber attnum)
{
    TailColumn *column = start_column(batch, attnum);

    column->vector.nulls = NULL;
    for (int i = 0; i < batch->count; i++) {
        const TailRow *header = batch->headers[i];

        column->values[batch->selected[i]] =
            attnum == HIDDEN_ATTNUM(HIDDEN_XMIN)
                ? hidden_xmin(header->xmin, tail_row_raw_xmin(header))
            : attnum == HIDDEN_ATTNUM(HIDDEN_SEQUENCE) ? header->sequence
                                                       : header->marker;
    }
    return &column->vector;
}

const Vector *tail_reader_column(TailReader *batch, AttrNumber attnum)
{
    if (attnum < 0)
        return hidden_column(batch, attnum);
    if (batch->columns_done == 0)
        find_tuples(batch);
    while (batch->columns_done < attnum)
        take_next_column(batch);
    return &batch->columns[attnum]->vector;
}
