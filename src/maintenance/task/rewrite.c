/* The way of a row through a rewrite: intake, sorter, cutter, swap. */
#include "postgres.h"

#include "access/tupmacs.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "maintenance/task/version_merge.h"
#include "maintenance/task/rewrite_input.h"
#include "maintenance/task/progress.h"
#include "maintenance/task/rewrite.h"
#include "maintenance/task/presorted_input.h"
#include "compute/sort/external_sort.h"
#include "storage/page/meta.h"
#include "maintenance/policy/segment_budget.h"

/* Small settings of maintenance_work_mem are stretched to this. */
#define LEAST_SORT_MEMORY ((Size)8 << 20)

/* The swap gets one part in so many of the memory. */
#define SWAP_FRACTION 8

typedef struct Mover {
    Rewrite *rewrite;
    const TableOptions *options;
    void (*poll)(void);
    RowFields fields;
    AttrNumber *sources; /* the column that each field is read from, or InvalidAttrNumber */
    PackedKey key;
    RowMove *swap;
    ExternalSort *sorter; /* NULL when rows keep their order */
    VersionMerge *fold;   /* NULL in append mode */
    SegmentSplitter *cutter;
    uint32 buckets[2]; /* for the run, and for its overflow */
    List *readers;     /* of the runs that go straight to the last merge */
} Mover;

static int add_field(Mover *mover, AttrNumber source, ValueType type, int alignment)
{
    RowFormat *format = &mover->fields.format;

    mover->sources[format->count] = source;
    format->fields[format->count] = (PackedField){.type = type, .alignment = alignment};
    return format->count++;
}

static int add_integer(Mover *mover, AttrNumber source, int16 length)
{
    return add_field(mover, source, (ValueType){VALUE_INTEGER, length}, length);
}

static void choose_fields(Mover *mover, TupleDesc descriptor)
{
    RowFields *fields = &mover->fields;
    int most = descriptor->natts + HIDDEN_COLUMNS + 2;

    fields->format.fields = palloc(sizeof(PackedField) * most);
    fields->columns = palloc(sizeof(int) * descriptor->natts);
    mover->sources = palloc(sizeof(AttrNumber) * most);
    for (int c = 0; c < descriptor->natts; c++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, c);

        fields->columns[c] = attribute->attisdropped
                                 ? NO_FIELD
                                 : add_field(mover, attribute->attnum, value_type_of(attribute),
                                             (int)att_align_nominal(1, attribute->attalign));
    }
    fields->hidden[HIDDEN_XMIN] = add_integer(mover, HIDDEN_ATTNUM(HIDDEN_XMIN), sizeof(int64));
    for (int h = HIDDEN_XMIN + 1; h < HIDDEN_COLUMNS; h++)
        fields->hidden[h] = mover->options->merge_mode == MERGE_MODE_APPEND
                                ? NO_FIELD
                                : add_integer(mover, HIDDEN_ATTNUM(h), sizeof(int64));
    fields->origin = add_integer(mover, InvalidAttrNumber, sizeof(RowId));
    fields->position =
        mover->rewrite->grid ? add_integer(mover, InvalidAttrNumber, sizeof(int64)) : NO_FIELD;
    fields->phase = mover->options->merge_mode == MERGE_MODE_APPEND
                        ? NO_FIELD
                        : add_integer(mover, InvalidAttrNumber, 1);
    packed_format_finish(&fields->format);
}

static void add_key_field(Mover *mover, int field, ZoneColumn *column)
{
    packed_key_add(&mover->key, &mover->fields.format.fields[field], column);
}

static void choose_key(Mover *mover)
{
    const RowFields *fields = &mover->fields;
    KeyOrder *order = &mover->rewrite->survey->order;

    for (int k = 0; k < order->count; k++)
        add_key_field(mover,
                      fields->position != NO_FIELD ? fields->position
                                                   : fields->columns[mover->options->key[k] - 1],
                      &order->columns[k]);
}

static bool above_limit(const Mover *mover, const char *record)
{
    KeyOrder *order = &mover->rewrite->survey->order;
    KeyBound key = {.count = (uint8)order->count};

    for (int k = 0; k < order->count; k++) {
        key.values[k] = packed_value(mover->key.fields[k], record);
        key.nulls[k] = packed_is_null(mover->key.fields[k], record);
    }
    return cluster_key_compare(order, &key, mover->rewrite->limit) > 0;
}

/* The bucket is a new one, which has no summary; regrouping then brings it to size. */
static SegmentPlacement place_segment(void *arg, const char *first, const char *last)
{
    Mover *mover = arg;
    Rewrite *rewrite = mover->rewrite;
    Relation rel = rewrite->survey->rel;
    bool overflows = rewrite->limit != NULL && above_limit(mover, last);
    SegmentPlacement placement = {.run = rewrite->run, .credit = rewrite->credit};

    if (mover->buckets[overflows] == 0)
        mover->buckets[overflows] = (uint32)meta_advance(rel, COUNTER_BUCKET, 1);
    if (overflows) {
        if (rewrite->overflow_run == 0)
            rewrite->overflow_run = (uint32)meta_advance(rel, COUNTER_RUN, 1);
        placement = (SegmentPlacement){.run = rewrite->overflow_run};
    }
    placement.bucket = mover->buckets[overflows];
    if (mover->fold != NULL && version_merge_is_complete(mover->fold))
        placement.flags |= ENTRY_FOLDED;

    /* An entry owns an arrival number for each of its positions, so this one is free. */
    if (mover->sorter == NULL) {
        RowId origin = packed_value(&mover->fields.format.fields[mover->fields.origin], first);

        placement.arrival =
            rewrite->inputs[row_slot(origin)]->entry->arrival + row_position(origin);
    }
    return placement;
}

static void pass_through(Mover *mover, const PackedBatch *batch)
{
    for (int first = 0, end; first < batch->rows; first = end) {
        Size length;

        end = packed_batch_span(batch, first, &length);

        char *records = palloc_extended(length, MCXT_ALLOC_HUGE);

        packed_batch_pack(batch, first, end, records);
        for (Size offset = 0; offset < length; offset += packed_length(records + offset))
            segment_splitter_add(mover->cutter, records + offset);
        pfree(records);
    }
}

static RewriteInput *make_intake(const Mover *mover, List *inputs, EntryReader *reader)
{
    RewriteInputSource source = {mover->swap,    &mover->fields,       mover->sources,
                                 mover->options, mover->rewrite->grid, mover->poll};

    return rewrite_input_create(&source, inputs, reader);
}

/* Reads the inputs that are not part of a stream. */
static void read_inputs(Mover *mover, const PresortedInput *plan)
{
    EntryReader *reader = entry_reader_create(mover->rewrite->survey->rel, SnapshotSelf);
    RewriteInput *intake = make_intake(mover, plan->others, reader);
    const PackedBatch *batch;

    while ((batch = rewrite_input_next(intake)) != NULL) {
        if (mover->sorter == NULL) {
            pass_through(mover, batch);
        } else {
            external_sort_add(mover->sorter, batch);
            progress_advance(batch->rows);
        }
    }
    entry_reader_destroy(reader);
}

static void open_streams(Mover *mover, const PresortedInput *plan)
{
    ListCell *cell;

    foreach (cell, plan->streams) {
        EntryReader *reader = entry_reader_create(mover->rewrite->survey->rel, SnapshotSelf);

        mover->readers = lappend(mover->readers, reader);
        external_sort_add_sorted(mover->sorter, rewrite_input_next,
                                 make_intake(mover, lfirst(cell), reader));
    }
}

static void drain_sorter(Mover *mover, uint64 rows)
{
    const char *record;

    progress_phase("sorting", rows);
    external_sort_finish(mover->sorter);
    progress_phase("writing", rows);
    while ((record = external_sort_next(mover->sorter)) != NULL) {
        if (mover->fold != NULL)
            version_merge_add(mover->fold, record);
        else
            segment_splitter_add(mover->cutter, record);
    }
    if (mover->fold != NULL)
        version_merge_finish(mover->fold);
    for (int i = 0; i < list_length(mover->readers); i++)
        entry_reader_destroy(list_nth(mover->readers, i));
    external_sort_destroy(mover->sorter);
}

static Size what_is_left(Size memory, Size taken)
{
    return memory > taken + LEAST_SORT_MEMORY ? memory - taken : LEAST_SORT_MEMORY;
}

static Mover *mover_create(Rewrite *rewrite, Size stream_memory, void (*poll)(void))
{
    Relation rel = rewrite->survey->rel;
    Size memory = (Size)maintenance_work_mem * 1024;
    Size swap_memory = memory / SWAP_FRACTION;
    Entry *entries = palloc_extended(sizeof(Entry) * rewrite->count, MCXT_ALLOC_HUGE);
    Mover *mover = palloc0(sizeof(Mover));

    mover->rewrite = rewrite;
    mover->options = &rewrite->survey->options;
    mover->poll = poll;
    choose_fields(mover, RelationGetDescr(rel));
    choose_key(mover);

    for (int i = 0; i < rewrite->count; i++)
        entries[i] = *rewrite->inputs[i]->entry;
    mover->swap = move_rows_begin(rel, entries, rewrite->count, swap_memory, poll);
    mover->cutter = segment_splitter_create(&(SplitterTarget){
        rel, mover->swap, &mover->fields, mover->options->segment_rows,
        rewrite->grid ? curve_boundaries_id(rewrite->grid) : 0, place_segment, mover});
    if (mover->options->merge_mode != MERGE_MODE_APPEND)
        mover->fold = version_merge_create(rewrite->survey, rewrite->inputs, rewrite->count,
                                           &mover->fields, &mover->key, mover->cutter);
    if (mover->options->key_count > 0)
        mover->sorter = external_sort_create(
            &mover->key, what_is_left(memory, swap_memory),
            what_is_left(memory, swap_memory + segment_budget_memory() + stream_memory), poll);
    return mover;
}

uint64 rewrite_pieces(Rewrite *rewrite, void (*poll)(void))
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta rewrite", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    PresortedInput plan = presorted_input_choose(rewrite->survey, rewrite->inputs, rewrite->count);
    Mover *mover = mover_create(rewrite, plan.memory, poll);
    uint64 rows = 0;

    for (int i = 0; i < rewrite->count; i++)
        rows += rewrite->inputs[i]->live;
    progress_phase(mover->sorter != NULL ? "reading" : "writing", rows);
    read_inputs(mover, &plan);
    open_streams(mover, &plan);
    if (mover->sorter != NULL)
        drain_sorter(mover, rows);
    rows = segment_splitter_finish(mover->cutter);

    progress_phase("swapping", rows);
    move_rows_finish(mover->swap);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
    return rows;
}
