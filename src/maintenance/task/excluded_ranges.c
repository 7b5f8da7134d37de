/* Sweeps over the key ranges of the entries that a rewrite leaves out. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "maintenance/task/excluded_ranges.h"
#include "maintenance/policy/recluster_plan.h"
#include "storage/segment/row_marks.h"
#include "table/read/entry_reader.h"
#include "table/write/row_seqno.h"

typedef struct Outsider {
    KeyRange keys;
    uint64 first; /* sequence numbers */
    uint64 last;
} Outsider;

struct ExcludedRanges {
    KeyOrder *order;
    uint64 horizon;
    Outsider *all; /* by their lowest keys */
    int count;
    int started;
    const Outsider **covering; /* the current key */
    int covering_count;
    const KeyBound *first_end; /* among those */
};

static bool describe_tail(TableState *survey, const Entry *entry, Outsider *outsider)
{
    Piece piece = {.entry = entry, .range = &cluster_key_range_unbounded};
    EntryReader *reader = entry_reader_create(survey->rel, SnapshotSelf);

    *outsider = (Outsider){.first = PG_UINT64_MAX};
    entry_reader_open(reader, entry);
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
        Selection rows = entry_reader_seek(reader, vector);
        const Vector *numbers = entry_reader_column(reader, HIDDEN_ATTNUM(HIDDEN_SEQUENCE), NULL);

        for (int i = 0; i < rows.count; i++) {
            outsider->first = Min(outsider->first, numbers->values[selection_row(&rows, i)]);
            outsider->last = Max(outsider->last, numbers->values[selection_row(&rows, i)]);
        }
    }
    entry_reader_destroy(reader);
    recluster_plan_bound_tail(survey, &piece);
    outsider->keys = *piece.range;
    return outsider->last > 0;
}

static bool describe(TableState *survey, const Entry *entry, Outsider *outsider)
{
    if (entry->kind == ENTRY_TAIL)
        return describe_tail(survey, entry, outsider);

    Segment *segment = segment_open(survey->rel, entry);

    cluster_key_range_read(&survey->order, segment, entry, &outsider->keys);
    segment_close(segment);
    outsider->first = entry->sequence;
    outsider->last = entry->last_sequence;
    return true;
}

static int compare_starts(const void *left, const void *right, void *order)
{
    return cluster_key_compare(order, &((const Outsider *)left)->keys.low,
                               &((const Outsider *)right)->keys.low);
}

/* The horizon comes first, so that the layout has every row below it. */
ExcludedRanges *excluded_ranges_find(TableState *survey, Piece *const *inputs, int count)
{
    ExcludedRanges *outsiders = palloc0(sizeof(ExcludedRanges));

    outsiders->order = &survey->order;
    outsiders->horizon = row_seqno_horizon(survey->rel);

    EntrySnapshot *layout = entry_snapshot_for_inspection(survey->rel, SnapshotSelf);
    uint64 *is_input = palloc0(ROW_BITMAP_WORDS(directory_slots(survey->rel)) * sizeof(uint64));

    for (int i = 0; i < count; i++)
        row_bitmap_set(is_input, inputs[i]->entry->slot);
    outsiders->all = palloc_extended(sizeof(Outsider) * layout->count, MCXT_ALLOC_HUGE);
    outsiders->covering = palloc(sizeof(Outsider *) * layout->count);
    for (int i = 0; i < layout->count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (!row_bitmap_test(is_input, layout->entries[i].slot))
            outsiders->count +=
                describe(survey, &layout->entries[i], &outsiders->all[outsiders->count]);
    }
    qsort_interruptible(outsiders->all, outsiders->count, sizeof(Outsider), compare_starts,
                        outsiders->order);
    entry_snapshot_free(layout);
    pfree(is_input);
    return outsiders;
}

static void drop_ended(ExcludedRanges *outsiders, const KeyBound *key)
{
    int kept = 0;

    outsiders->first_end = NULL;
    for (int i = 0; i < outsiders->covering_count; i++) {
        const KeyBound *end = &outsiders->covering[i]->keys.high;

        if (cluster_key_compare(outsiders->order, end, key) < 0)
            continue;
        outsiders->covering[kept++] = outsiders->covering[i];
        if (kept == 1 || cluster_key_compare(outsiders->order, end, outsiders->first_end) < 0)
            outsiders->first_end = end;
    }
    outsiders->covering_count = kept;
}

bool excluded_ranges_move(ExcludedRanges *outsiders, const KeyBound *key)
{
    bool changed = outsiders->first_end != NULL &&
                   cluster_key_compare(outsiders->order, outsiders->first_end, key) < 0;

    while (outsiders->started < outsiders->count &&
           cluster_key_compare(outsiders->order, &outsiders->all[outsiders->started].keys.low,
                               key) <= 0) {
        outsiders->covering[outsiders->covering_count++] = &outsiders->all[outsiders->started++];
        changed = true;
    }
    if (changed)
        drop_ended(outsiders, key);
    return outsiders->covering_count > 0;
}

bool excluded_ranges_between(const ExcludedRanges *outsiders, uint64 low, uint64 high)
{
    for (int i = 0; i < outsiders->covering_count; i++)
        if (outsiders->covering[i]->first <= high && outsiders->covering[i]->last >= low)
            return true;
    return high >= outsiders->horizon;
}
