/* Opens a segment's chunks as they are needed, and stands in for those that it lacks. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "fmgr.h"
#include "utils/datum.h"
#include "utils/rel.h"

#include "table/read/segment_reader.h"
#include "table/write/segment_writer.h"

/* After this many single values from one vector, decoding all of it is the better bet. */
#define FETCHES_BEFORE_DECODING 6

#define NO_VECTOR (-1)

typedef struct DecodedColumn {
    uint64 opened_in; /* the number of the opening that `stored` belongs to */
    bool stored;
    ValueType type;
    ChunkReader *chunk;

    const Vector *vector;
    int vector_number;
    uint64 decoded_in; /* the round that `vector` belongs to */

    int fetched_vector;
    int fetches;
    DecimalBuffer decimal;

    Vector stand_in;
    Datum constant;
    bool has_default;
    bool default_is_null;
    Datum *sequence;
} DecodedColumn;

struct SegmentReader {
    MemoryContext memory;
    TupleDesc desc;
    Entry entry;
    Segment *segment;
    uint64 opening;
    uint64 round;
    DecodedColumn *columns; /* indexed by attribute number, hidden ones included */
    Vector xmins;           /* both halves of HIDDEN_XMIN */
    Datum *xmin_values;
};

SegmentReader *segment_reader_create(TupleDesc desc)
{
    SegmentReader *decoder = palloc0(sizeof(SegmentReader));

    decoder->memory = CurrentMemoryContext;
    decoder->desc = desc;
    decoder->columns = palloc0((HIDDEN_COLUMNS + 1 + desc->natts) * sizeof(DecodedColumn));
    decoder->columns += HIDDEN_COLUMNS;
    return decoder;
}

void segment_reader_open(SegmentReader *decoder, Relation rel, const Entry *entry)
{
    MemoryContext old = MemoryContextSwitchTo(decoder->memory);

    segment_reader_close(decoder);
    decoder->entry = *entry;
    decoder->opening++;
    decoder->round++;
    decoder->segment = segment_open(rel, entry);
    MemoryContextSwitchTo(old);
}

void segment_reader_close(SegmentReader *decoder)
{
    if (decoder->segment)
        segment_close(decoder->segment);
    decoder->segment = NULL;
}

Segment *segment_reader_segment(const SegmentReader *decoder)
{
    return decoder->segment;
}

void segment_reader_forget(SegmentReader *decoder)
{
    decoder->round++;
}

static bool holds_moved_rows(const Entry *entry)
{
    return (entry->flags & (ENTRY_REWRITTEN | ENTRY_COPIED)) != 0;
}

/* With no part of their own, they are the xids of the hidden column, even once those are frozen. */
static const Part *find_raw_xmins(const SegmentReader *decoder)
{
    const Part *part = segment_find(decoder->segment, PART_RAW_XMINS, 0);

    return part ? part : segment_find(decoder->segment, PART_CHUNK, HIDDEN_ATTNUM(HIDDEN_XMIN));
}

static const Part *find_chunk(const SegmentReader *decoder, AttrNumber attnum)
{
    if (attnum == RAW_XMIN_ATTNUM)
        return holds_moved_rows(&decoder->entry) ? find_raw_xmins(decoder) : NULL;
    if (attnum == HIDDEN_ATTNUM(HIDDEN_XMIN) && !TransactionIdIsValid(decoder->entry.oldest_xid))
        return NULL;
    if (attnum > 0 &&
        (attnum > decoder->entry.columns || TupleDescAttr(decoder->desc, attnum - 1)->attisdropped))
        return NULL;

    const Part *part = segment_find(decoder->segment, PART_CHUNK, attnum);

    if (part == NULL && attnum > 0)
        ereport(ERROR,
                (errcode(ERRCODE_DATA_CORRUPTED),
                 errmsg("the segment in slot %u lacks column %d", decoder->entry.slot, attnum)));
    return part;
}

static DecodedColumn *open_column(SegmentReader *decoder, AttrNumber attnum)
{
    DecodedColumn *column = &decoder->columns[attnum];

    if (likely(column->opened_in == decoder->opening))
        return column;

    const Part *part = find_chunk(decoder, attnum);

    if (part) {
        ChunkSource source = segment_source(decoder->segment, part);

        if (column->chunk == NULL) {
            MemoryContext old = MemoryContextSwitchTo(decoder->memory);

            column->type = attnum > 0 ? value_type_of(TupleDescAttr(decoder->desc, attnum - 1))
                                      : HIDDEN_VALUE_TYPE;
            column->chunk = chunk_reader_create();
            MemoryContextSwitchTo(old);
        }
        chunk_open(column->chunk, &source, column->type, (int)decoder->entry.rows);
    }
    column->stored = part != NULL;
    column->fetched_vector = NO_VECTOR;
    column->opened_in = decoder->opening;
    return column;
}

ChunkReader *segment_reader_chunk(SegmentReader *decoder, AttrNumber attnum)
{
    DecodedColumn *column = open_column(decoder, attnum);

    column->decoded_in = 0;
    return column->stored ? column->chunk : NULL;
}

/* The value that a column had in existing rows when it was added. */
static void find_default(SegmentReader *decoder, DecodedColumn *column, AttrNumber attnum)
{
    const FormData_pg_attribute *attribute = TupleDescAttr(decoder->desc, attnum - 1);
    MemoryContext old = MemoryContextSwitchTo(decoder->memory);

    column->default_is_null = true;
    if (!attribute->attisdropped)
        column->constant = getmissingattr(decoder->desc, attnum, &column->default_is_null);
    if (!column->default_is_null && attribute->attlen == -1)
        column->constant = PointerGetDatum(PG_DETOAST_DATUM_COPY(column->constant));
    else if (!column->default_is_null)
        column->constant = datumCopy(column->constant, attribute->attbyval, attribute->attlen);
    column->has_default = true;
    MemoryContextSwitchTo(old);
}

static const bool *all_null(void)
{
    static bool nulls[VECTOR_ROWS];

    if (!nulls[0])
        memset(nulls, true, sizeof(nulls));
    return nulls;
}

static const Vector *stand_in(SegmentReader *decoder, DecodedColumn *column, AttrNumber attnum,
                              int number)
{
    const Entry *entry = &decoder->entry;
    Vector *vector = &column->stand_in;

    *vector = (Vector){.form = VECTOR_CONSTANT,
                       .rows = Min(VECTOR_ROWS, (int)entry->rows - number * VECTOR_ROWS),
                       .values = &column->constant};
    if (attnum > 0) {
        if (!column->has_default)
            find_default(decoder, column, attnum);
        vector->nulls = column->default_is_null ? all_null() : NULL;
    } else if (attnum == HIDDEN_ATTNUM(HIDDEN_XMIN)) {
        column->constant = holds_moved_rows(entry) ? FrozenTransactionId : entry->xmin;
    } else if (attnum == RAW_XMIN_ATTNUM) {
        column->constant = holds_moved_rows(entry) ? FrozenTransactionId : entry_raw_xmin(entry);
    } else if (attnum == HIDDEN_ATTNUM(HIDDEN_SEQUENCE)) {
        if (column->sequence == NULL)
            column->sequence = MemoryContextAlloc(decoder->memory, VECTOR_ROWS * sizeof(Datum));
        for (int i = 0; i < vector->rows; i++)
            column->sequence[i] = entry->sequence + (uint64)number * VECTOR_ROWS + i;
        vector->form = VECTOR_FLAT;
        vector->values = column->sequence;
    }
    return vector;
}

static const Vector *decode_vector(SegmentReader *decoder, AttrNumber attnum, int number,
                                   const Selection *needed)
{
    DecodedColumn *column = open_column(decoder, attnum);

    if (column->decoded_in != decoder->round || column->vector_number != number) {
        column->decoded_in = 0;
        column->vector = column->stored ? chunk_decode(column->chunk, number, needed)
                                        : stand_in(decoder, column, attnum, number);
        column->vector_number = number;
        column->decoded_in = decoder->round;
    }
    return column->vector;
}

static const Vector *join_xmins(SegmentReader *decoder, int number)
{
    const Vector *low = decode_vector(decoder, HIDDEN_ATTNUM(HIDDEN_XMIN), number, NULL);
    const Vector *high = decode_vector(decoder, RAW_XMIN_ATTNUM, number, NULL);
    bool constant = low->form == VECTOR_CONSTANT && high->form == VECTOR_CONSTANT;

    if (decoder->xmin_values == NULL)
        decoder->xmin_values = MemoryContextAlloc(decoder->memory, VECTOR_ROWS * sizeof(Datum));
    for (int i = 0; i < (constant ? 1 : low->rows); i++)
        decoder->xmin_values[i] = hidden_xmin((TransactionId)vector_datum(low, i, NULL),
                                              (TransactionId)vector_datum(high, i, NULL));
    decoder->xmins = (Vector){.form = constant ? VECTOR_CONSTANT : VECTOR_FLAT,
                              .rows = low->rows,
                              .values = decoder->xmin_values};
    return &decoder->xmins;
}

const Vector *segment_reader_vector(SegmentReader *decoder, AttrNumber attnum, int number,
                                    const Selection *needed)
{
    if (unlikely(attnum == HIDDEN_ATTNUM(HIDDEN_XMIN)))
        return join_xmins(decoder, number);
    return decode_vector(decoder, attnum, number, needed);
}

Datum segment_reader_value(SegmentReader *decoder, AttrNumber attnum, uint32 position,
                           bool *is_null)
{
    DecodedColumn *column = open_column(decoder, attnum);
    int number = (int)(position / VECTOR_ROWS);
    int row = (int)(position % VECTOR_ROWS);

    if (column->fetched_vector != number) {
        column->fetched_vector = number;
        column->fetches = 0;
    }
    if (column->stored && column->fetches < FETCHES_BEFORE_DECODING) {
        column->fetches++;
        column->decoded_in = 0;
        return chunk_fetch(column->chunk, (int)position, is_null);
    }

    const Vector *vector = decode_vector(decoder, attnum, number, NULL);

    *is_null = vector_is_null(vector, row);
    return *is_null ? 0 : vector_datum(vector, row, &column->decimal);
}
