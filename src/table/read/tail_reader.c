/* Takes the tuples of tail pages apart, one column at a time and only as far as is asked. */
#include "postgres.h"

#include "access/htup_details.h"
#include "fmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "codec/base/bitmap.h"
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
    TailReader *reader = palloc(sizeof(TailReader));
    int width = HIDDEN_COLUMNS + 1 + desc->natts;

    reader->rel = rel;
    reader->desc = desc;
    reader->memory = CurrentMemoryContext;
    reader->overflow_memory =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta tail", ALLOCSET_SMALL_SIZES);
    reader->columns = (TailColumn **)palloc0(width * sizeof(TailColumn *)) + HIDDEN_COLUMNS;
    return reader;
}

int tail_reader_load(TailReader *reader, const Entry *entry, int vector, Snapshot snapshot,
                     const uint64 *deleted, uint16 *selected, int *stored)
{
    int first = vector * PAGES_PER_VECTOR;
    TailRow last = {.xmin = InvalidTransactionId};
    bool visible = false;
    int count = 0;

    MemoryContextReset(reader->overflow_memory);
    *stored = 0;
    for (int page = 0; page < Min(PAGES_PER_VECTOR, entry->tail_pages - first); page++) {
        int rows = tail_copy_page(reader->rel, entry, first + page, reader->pages[page].data);

        for (int i = 0; i < rows; i++) {
            TailRow *header = tail_page_row(reader->pages[page].data, i);
            int row = page * ROWS_PER_BLOCK + i;

            if (header->xmin != last.xmin || header->cmin != last.cmin) {
                last = *header;
                visible = insert_is_visible(reader->rel, snapshot, last.xmin, last.cmin);
            }
            if (!visible || !tail_row_exists(header))
                continue;
            (*stored)++;
            if (deleted && bitmap_test(deleted, vector * VECTOR_ROWS + row))
                continue;
            reader->headers[count] = header;
            selected[count++] = row;
        }
    }
    reader->entry = *entry;
    reader->rows = count > 0 ? selected[count - 1] + 1 : 0;
    reader->count = count;
    memcpy(reader->selected, selected, count * sizeof(uint16));
    reader->columns_done = 0;
    return count;
}

static TailColumn *start_column(TailReader *reader, AttrNumber attnum)
{
    if (reader->columns[attnum] == NULL)
        reader->columns[attnum] = MemoryContextAlloc(reader->memory, sizeof(TailColumn));

    TailColumn *column = reader->columns[attnum];

    column->vector = (Vector){.form = VECTOR_FLAT,
                              .rows = reader->rows,
                              .nulls = column->nulls,
                              .values = column->values};
    memset(column->values, 0, reader->rows * sizeof(Datum));
    memset(column->nulls, true, reader->rows);
    return column;
}

static void find_tuples(TailReader *reader)
{
    MemoryContext old = MemoryContextSwitchTo(reader->overflow_memory);

    for (int i = 0; i < reader->count; i++) {
        reader->tuples[i] = tail_row_tuple(reader->rel, &reader->entry, reader->headers[i]);
        reader->offsets[i] = reader->tuples[i]->t_hoff - MINIMAL_TUPLE_OFFSET;
    }
    MemoryContextSwitchTo(old);
}

static Datum added_value(TailReader *reader, const FormData_pg_attribute *attribute, bool *is_null)
{
    MemoryContext old = MemoryContextSwitchTo(reader->overflow_memory);
    Datum value = getmissingattr(reader->desc, attribute->attnum, is_null);

    if (!*is_null && attribute->attlen == -1)
        value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
    MemoryContextSwitchTo(old);
    return value;
}

static void take_next_column(TailReader *reader)
{
    int index = reader->columns_done;
    const FormData_pg_attribute *attribute = TupleDescAttr(reader->desc, index);
    TailColumn *column = start_column(reader, attribute->attnum);
    int length = attribute->attlen;
    bool by_value = attribute->attbyval;
    uint32 alignment = att_align_nominal(1, attribute->attalign);
    bool added_is_null;
    Datum added = added_value(reader, attribute, &added_is_null);

    for (int i = 0; i < reader->count; i++) {
        MinimalTuple tuple = reader->tuples[i];
        const char *bytes = (const char *)tuple;
        uint32 offset = reader->offsets[i];
        int row = reader->selected[i];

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
        reader->offsets[i] = offset + (length == -1 ? VARSIZE_ANY(bytes + offset) : (uint32)length);
    }
    reader->columns_done++;
}

static const Vector *hidden_column(TailReader *reader, AttrNumber attnum)
{
    TailColumn *column = start_column(reader, attnum);

    column->vector.nulls = NULL;
    for (int i = 0; i < reader->count; i++) {
        const TailRow *header = reader->headers[i];

        column->values[reader->selected[i]] =
            attnum == HIDDEN_ATTNUM(HIDDEN_XMIN)
                ? hidden_xmin(header->xmin, tail_row_raw_xmin(header))
            : attnum == HIDDEN_ATTNUM(HIDDEN_SEQUENCE) ? header->sequence
                                                       : header->marker;
    }
    return &column->vector;
}

const Vector *tail_reader_column(TailReader *reader, AttrNumber attnum)
{
    if (attnum < 0)
        return hidden_column(reader, attnum);
    if (reader->columns_done == 0)
        find_tuples(reader);
    while (reader->columns_done < attnum)
        take_next_column(reader);
    return &reader->columns[attnum]->vector;
}
