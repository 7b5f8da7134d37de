/*
 * Collects records until they fill a segment, turns them into columns and hands those to the swap.
 * A segment ends at segment_rows, at the limit of its memory, or where a curve leaves a cell.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "maintenance/policy/curve.h"
#include "maintenance/policy/curve_boundaries.h"
#include "maintenance/task/segment_splitter.h"
#include "maintenance/task/progress.h"
#include "maintenance/policy/segment_budget.h"

struct SegmentSplitter {
    SplitterTarget target;
    MemoryContext context;
    MemoryContext scratch; /* for one segment */
    Size memory_limit;
    Size value_limit; /* for the by-reference values */
    Size row_bytes;   /* that a row takes besides its record */

    char *records;
    Size length;
    Size capacity;
    Size *offsets;
    int count;

    Datum **values; /* by field */
    bool **nulls;
    int unpacked_rows; /* that those have room for */
    uint64 written;
};

SegmentSplitter *segment_splitter_create(const SplitterTarget *target)
{
    SegmentSplitter *cutter = palloc0(sizeof(SegmentSplitter));
    int fields = target->fields->format.count;

    cutter->target = *target;
    cutter->context = CurrentMemoryContext;
    cutter->scratch =
        AllocSetContextCreate(cutter->context, "append_delta segment", ALLOCSET_DEFAULT_SIZES);
    cutter->memory_limit = segment_budget_memory();
    cutter->value_limit = segment_budget_value_bytes();
    cutter->row_bytes = sizeof(Size) + fields * UNPACKED_BYTES;
    cutter->capacity = MEGABYTES(1);
    cutter->records = palloc(cutter->capacity);
    cutter->offsets = palloc(sizeof(Size) * (target->segment_rows + 1));
    cutter->values = palloc0(sizeof(Datum *) * fields);
    cutter->nulls = palloc0(sizeof(bool *) * fields);
    return cutter;
}

static void unpack(SegmentSplitter *cutter)
{
    const RowFormat *format = &cutter->target.fields->format;

    for (int f = 0; cutter->count > cutter->unpacked_rows && f < format->count; f++) {
        if (cutter->values[f] != NULL)
            pfree(cutter->values[f]);
        cutter->values[f] = MemoryContextAlloc(cutter->context, UNPACKED_BYTES * cutter->count);
        cutter->nulls[f] = (bool *)(cutter->values[f] + cutter->count);
    }
    cutter->unpacked_rows = Max(cutter->unpacked_rows, cutter->count);
    packed_unpack(format, cutter->records, cutter->offsets, cutter->count, cutter->values,
                  cutter->nulls);
}

static Column column_of(const SegmentSplitter *cutter, int field, int rows)
{
    if (field == NO_FIELD)
        return (Column){.rows = rows};
    return (Column){cutter->target.fields->format.fields[field].type, rows, cutter->values[field],
                    memchr(cutter->nulls[field], true, rows) ? cutter->nulls[field] : NULL};
}

/* Writes the first of the unpacked rows. */
static void write_segment(SegmentSplitter *cutter, int rows)
{
    const SplitterTarget *target = &cutter->target;
    const RowFields *fields = target->fields;
    MemoryContext previous = MemoryContextSwitchTo(cutter->scratch);
    int attributes = RelationGetNumberOfAttributes(target->rel);
    Column *columns = palloc(sizeof(Column) * attributes);
    SegmentRows set = {.rows = rows, .columns = columns};
    CurveStretch stretch = {.grid = target->grid};
    NewPart part = {PART_CURVE, 0, (const char *)&stretch, sizeof(stretch), sizeof(stretch)};

    for (int c = 0; c < attributes; c++)
        columns[c] = column_of(cutter, fields->columns[c], rows);
    for (int h = 0; h < HIDDEN_COLUMNS; h++)
        set.hidden[h] = column_of(cutter, fields->hidden[h], rows);
    if (target->grid != 0) {
        stretch.low = cutter->values[fields->position][0];
        stretch.high = cutter->values[fields->position][rows - 1];
        set.extra_parts = &part;
        set.extra_count = 1;
    }

    SegmentPlacement placement = target->place(target->place_arg, cutter->records,
                                               cutter->records + cutter->offsets[rows - 1]);

    move_rows_write(target->swap, &set, (const RowId *)cutter->values[fields->origin], &placement);
    MemoryContextSwitchTo(previous);
    MemoryContextReset(cutter->scratch);
    progress_advance(rows);
    cutter->written += rows;
}

/* Writes a segment of some of the records, leaving at least the last, which did not fit. */
static void cut_segment(SegmentSplitter *cutter)
{
    int rows = cutter->count - 1;

    unpack(cutter);
    if (cutter->target.grid != 0)
        rows = curve_cut((const uint64 *)cutter->values[cutter->target.fields->position],
                         Max(1, rows / CURVE_CUT_FRACTION), rows);
    write_segment(cutter, rows);

    Size gone = cutter->offsets[rows];

    cutter->length -= gone;
    cutter->count -= rows;
    memmove(cutter->records, cutter->records + gone, cutter->length);
    for (int i = 0; i < cutter->count; i++)
        cutter->offsets[i] = cutter->offsets[rows + i] - gone;
}

static inline bool overflows(const SegmentSplitter *cutter)
{
    Size fixed_bytes = (Size)cutter->count * cutter->target.fields->format.fixed_size;

    return cutter->count > cutter->target.segment_rows ||
           (cutter->count > 1 &&
            (cutter->length + cutter->count * cutter->row_bytes > cutter->memory_limit ||
             cutter->length - fixed_bytes > cutter->value_limit));
}

static void write_rest(SegmentSplitter *cutter)
{
    if (cutter->count == 0)
        return;
    unpack(cutter);
    write_segment(cutter, cutter->count);
    cutter->count = 0;
    cutter->length = 0;
}

void segment_splitter_add(SegmentSplitter *cutter, const char *record)
{
    Size length = packed_length(record);

    if (cutter->length + length > cutter->capacity) {
        cutter->capacity = Max(Min(2 * cutter->capacity, cutter->memory_limit),
                               cutter->length + length + MEGABYTES(1));
        cutter->records = repalloc_huge(cutter->records, cutter->capacity);
    }
    memcpy(cutter->records + cutter->length, record, length);
    cutter->offsets[cutter->count++] = cutter->length;
    cutter->length += length;
    while (overflows(cutter))
        cut_segment(cutter);

    /* No row can join this one, and the next may be as large. */
    if (unlikely(length > cutter->memory_limit))
        write_rest(cutter);
}

uint64 segment_splitter_finish(SegmentSplitter *cutter)
{
    write_rest(cutter);
    return cutter->written;
}
