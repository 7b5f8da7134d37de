/*
 * Collects records until they fill a segment, turns them into columns and hands those to the move.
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
    SegmentSplitter *splitter = palloc0(sizeof(SegmentSplitter));
    int fields = target->fields->format.count;

    splitter->target = *target;
    splitter->context = CurrentMemoryContext;
    splitter->scratch =
        AllocSetContextCreate(splitter->context, "append_delta segment", ALLOCSET_DEFAULT_SIZES);
    splitter->memory_limit = segment_budget_memory();
    splitter->value_limit = segment_budget_value_bytes();
    splitter->row_bytes = sizeof(Size) + fields * UNPACKED_BYTES;
    splitter->capacity = MEGABYTES(1);
    splitter->records = palloc(splitter->capacity);
    splitter->offsets = palloc(sizeof(Size) * (target->segment_rows + 1));
    splitter->values = palloc0(sizeof(Datum *) * fields);
    splitter->nulls = palloc0(sizeof(bool *) * fields);
    return splitter;
}

static void unpack(SegmentSplitter *splitter)
{
    const RowFormat *format = &splitter->target.fields->format;

    for (int f = 0; splitter->count > splitter->unpacked_rows && f < format->count; f++) {
        if (splitter->values[f] != NULL)
            pfree(splitter->values[f]);
        splitter->values[f] =
            MemoryContextAlloc(splitter->context, UNPACKED_BYTES * splitter->count);
        splitter->nulls[f] = (bool *)(splitter->values[f] + splitter->count);
    }
    splitter->unpacked_rows = Max(splitter->unpacked_rows, splitter->count);
    packed_unpack(format, splitter->records, splitter->offsets, splitter->count, splitter->values,
                  splitter->nulls);
}

static Column column_of(const SegmentSplitter *splitter, int field, int rows)
{
    if (field == NO_FIELD)
        return (Column){.rows = rows};
    return (Column){splitter->target.fields->format.fields[field].type, rows,
                    splitter->values[field],
                    memchr(splitter->nulls[field], true, rows) ? splitter->nulls[field] : NULL};
}

/* Writes the first of the unpacked rows. */
static void write_segment(SegmentSplitter *splitter, int rows)
{
    const SplitterTarget *target = &splitter->target;
    const RowFields *fields = target->fields;
    MemoryContext previous = MemoryContextSwitchTo(splitter->scratch);
    int attributes = RelationGetNumberOfAttributes(target->rel);
    Column *columns = palloc(sizeof(Column) * attributes);
    SegmentRows set = {.rows = rows, .columns = columns};
    CurveRange range = {.boundaries = target->boundaries};
    NewPart part = {PART_CURVE, 0, (const char *)&range, sizeof(range), sizeof(range)};

    for (int c = 0; c < attributes; c++)
        columns[c] = column_of(splitter, fields->columns[c], rows);
    for (int h = 0; h < HIDDEN_COLUMNS; h++)
        set.hidden[h] = column_of(splitter, fields->hidden[h], rows);
    if (target->boundaries != 0) {
        range.low = splitter->values[fields->position][0];
        range.high = splitter->values[fields->position][rows - 1];
        set.extra_parts = &part;
        set.extra_count = 1;
    }

    SegmentPlacement placement = target->place(target->place_arg, splitter->records,
                                               splitter->records + splitter->offsets[rows - 1]);

    move_rows_write(target->move, &set, (const RowId *)splitter->values[fields->origin],
                    &placement);
    MemoryContextSwitchTo(previous);
    MemoryContextReset(splitter->scratch);
    progress_advance(rows);
    splitter->written += rows;
}

/* Writes a segment of some of the records, leaving at least the last, which did not fit. */
static void cut_segment(SegmentSplitter *splitter)
{
    int rows = splitter->count - 1;

    unpack(splitter);
    if (splitter->target.boundaries != 0)
        rows = curve_cut((const uint64 *)splitter->values[splitter->target.fields->position],
                         Max(1, rows / CURVE_CUT_FRACTION), rows);
    write_segment(splitter, rows);

    Size gone = splitter->offsets[rows];

    splitter->length -= gone;
    splitter->count -= rows;
    memmove(splitter->records, splitter->records + gone, splitter->length);
    for (int i = 0; i < splitter->count; i++)
        splitter->offsets[i] = splitter->offsets[rows + i] - gone;
}

static inline bool overflows(const SegmentSplitter *splitter)
{
    Size fixed_bytes = (Size)splitter->count * splitter->target.fields->format.fixed_size;

    return splitter->count > splitter->target.segment_rows ||
           (splitter->count > 1 &&
            (splitter->length + splitter->count * splitter->row_bytes > splitter->memory_limit ||
             splitter->length - fixed_bytes > splitter->value_limit));
}

static void write_rest(SegmentSplitter *splitter)
{
    if (splitter->count == 0)
        return;
    unpack(splitter);
    write_segment(splitter, splitter->count);
    splitter->count = 0;
    splitter->length = 0;
}

void segment_splitter_add(SegmentSplitter *splitter, const char *record)
{
    Size length = packed_length(record);

    if (splitter->length + length > splitter->capacity) {
        splitter->capacity = Max(Min(2 * splitter->capacity, splitter->memory_limit),
                                 splitter->length + length + MEGABYTES(1));
        splitter->records = repalloc_huge(splitter->records, splitter->capacity);
    }
    memcpy(splitter->records + splitter->length, record, length);
    splitter->offsets[splitter->count++] = splitter->length;
    splitter->length += length;
    while (overflows(splitter))
        cut_segment(splitter);

    /* No row can join this one, and the next may be as large. */
    if (unlikely(length > splitter->memory_limit))
        write_rest(splitter);
}

uint64 segment_splitter_finish(SegmentSplitter *splitter)
{
    write_rest(splitter);
    return splitter->written;
}
