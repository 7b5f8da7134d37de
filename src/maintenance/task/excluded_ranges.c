/* Sweeps over the key ranges of the entries that a rewrite leaves out. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "codec/base/bitmap.h"
#include "maintenance/task/excluded_ranges.h"
#include "maintenance/policy/recluster_plan.h"
#include "storage/segment/row_marks.h"
#include "table/read/entry_reader.h"
#include "table/write/row_seqno.h"

typedef struct ExcludedRange {
    KeyRange keys;
    uint64 first; /* sequence numbers */
    uint64 last;
} ExcludedRange;

struct ExcludedRanges {
    KeyOrder *order;
    uint64 horizon;
    ExcludedRange *all; /* by their lowest keys */
    int count;
    int started;
    const ExcludedRange **covering; /* the current key */
    int covering_count;
    const KeyBound *first_end; /* among those */
};

static bool describe_tail(TableState *state, const Entry *entry, ExcludedRange *range)
{
    Piece piece = {.entry = entry, .range = &cluster_key_range_unbounded};
    EntryReader *reader = entry_reader_create(state->rel, SnapshotSelf);

    *range = (ExcludedRange){.first = PG_UINT64_MAX};
    entry_reader_open(reader, entry);
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
        Selection rows = entry_reader_seek(reader, vector);
        const Vector *numbers = entry_reader_column(reader, HIDDEN_ATTNUM(HIDDEN_SEQUENCE), NULL);

        for (int i = 0; i < rows.count; i++) {
            range->first = Min(range->first, numbers->values[selection_row(&rows, i)]);
            range->last = Max(range->last, numbers->values[selection_row(&rows, i)]);
        }
    }
    entry_reader_destroy(reader);
    recluster_plan_bound_tail(state, &piece);
    range->keys = *piece.range;
    return range->last > 0;
}

static bool describe(TableState *state, const Entry *entry, ExcludedRange *range)
{
    if (entry->kind == ENTRY_TAIL)
        return describe_tail(state, entry, range);

    Segment *segment = segment_open(state->rel, entry);

    cluster_key_range_read(&state->order, segment, entry, &range->keys);
    segment_close(segment);
    range->first = entry->sequence;
    range->last = entry->last_sequence;
    return true;
}

static int compare_starts(const void *left, const void *right, void *order)
{
    return cluster_key_compare(order, &((const ExcludedRange *)left)->keys.low,
                               &((const ExcludedRange *)right)->keys.low);
}

/* The horizon comes first, so that the entry snapshot has every row below it. */
ExcludedRanges *excluded_ranges_find(TableState *state, Piece *const *inputs, int count)
{
    ExcludedRanges *excluded = palloc0(sizeof(ExcludedRanges));

    excluded->order = &state->order;
    excluded->horizon = row_seqno_horizon(state->rel);

    EntrySnapshot *visible = entry_snapshot_for_inspection(state->rel, SnapshotSelf);
    uint64 *is_input = palloc0(BITMAP_WORDS(directory_slots(state->rel)) * sizeof(uint64));

    for (int i = 0; i < count; i++)
        bitmap_set(is_input, inputs[i]->entry->slot);
    excluded->all = palloc_extended(sizeof(ExcludedRange) * visible->count, MCXT_ALLOC_HUGE);
    excluded->covering = palloc(sizeof(ExcludedRange *) * visible->count);
    for (int i = 0; i < visible->count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (!bitmap_test(is_input, visible->entries[i].slot))
            excluded->count +=
                describe(state, &visible->entries[i], &excluded->all[excluded->count]);
    }
    qsort_interruptible(excluded->all, excluded->count, sizeof(ExcludedRange), compare_starts,
                        excluded->order);
    entry_snapshot_free(visible);
    pfree(is_input);
    return excluded;
}

static void drop_ended(ExcludedRanges *excluded, const KeyBound *key)
{
    int kept = 0;

    excluded->first_end = NULL;
    for (int i = 0; i < excluded->covering_count; i++) {
        const KeyBound *end = &excluded->covering[i]->keys.high;

        if (cluster_key_compare(excluded->order, end, key) < 0)
            continue;
        excluded->covering[kept++] = excluded->covering[i];
        if (kept == 1 || cluster_key_compare(excluded->order, end, excluded->first_end) < 0)
            excluded->first_end = end;
    }
    excluded->covering_count = kept;
}

bool excluded_ranges_move(ExcludedRanges *excluded, const KeyBound *key)
{
    bool changed = excluded->first_end != NULL &&
                   cluster_key_compare(excluded->order, excluded->first_end, key) < 0;

    while (excluded->started < excluded->count &&
           cluster_key_compare(excluded->order, &excluded->all[excluded->started].keys.low, key) <=
               0) {
        excluded->covering[excluded->covering_count++] = &excluded->all[excluded->started++];
        changed = true;
    }
    if (changed)
        drop_ended(excluded, key);
    return excluded->covering_count > 0;
}

bool excluded_ranges_between(const ExcludedRanges *excluded, uint64 low, uint64 high)
{
    for (int i = 0; i < excluded->covering_count; i++)
        if (excluded->covering[i]->first <= high && excluded->covering[i]->last >= low)
            return true;
    return high >= excluded->horizon;
}
