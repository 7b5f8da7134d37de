/*
 * Sorted segments are linked into chains in which each starts where the last ends or later, and the
 * chains are merged, each with one segment open. Everything else goes through the sorter and joins
 * the merge as one more stream: the tail, unsorted segments, and those that overlap too deeply or
 * whose values are too large for several to be open.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "compute/sort/kway_merge.h"
#include "query/scan/merge_scan.h"
#include "query/scan/vector_to_slot.h"
#include "storage/zonemap/cluster_key.h"
#include "query/scan/scan_counters.h"

#define MIN_CHAINS 4
#define MAX_CHAINS 32
#define MEMORY_PER_COLUMN_KB 128

/* What the vectors of the chains after the first may take together, if work_mem is less. */
#define MIN_VECTOR_BYTES ((uint64)32 * 1024 * 1024)

/* A sorted segment, with its first and last key in the direction of the scan. */
typedef struct SortedSegment {
    int entry;
    KeyTuple start;
    KeyTuple end;
    uint64 vector_bytes; /* of an average vector, decoded */
    struct SortedSegment *next;
} SortedSegment;

typedef struct MergeStream {
    KeyTuple keys; /* of its current row */
    bool is_sorter;
    SortedSegment *pending; /* the segments not yet opened */
    SortedSegment *last;
    uint64 vector_bytes; /* the most of any of its segments */
    EntryCursor cursor;
    uint64 unread; /* vectors of the open segment */
    VectorToSlot output;
    int step; /* how many of the vector's rows came before the current one */
    const Vector *vectors[MAX_KEY_COLUMNS];
    DecimalBuffer decimals[MAX_KEY_COLUMNS];
} MergeStream;

struct MergeScan {
    VectorScan *scan;
    ScanSort *sorter;
    bool descending;
    MemoryContext context; /* of this scan */
    KWayMerge streams;     /* has no heap before the first row */
    int chain_count;
    int max_chains;
    uint64 spare_bytes;
    MergeStream *chains[MAX_CHAINS]; /* made when first needed, and kept for rescans */
    MergeStream sorted;
};

MergeScan *merge_scan_create(ScanSort *sorter)
{
    MergeScan *merge = palloc0(sizeof(MergeScan));
    int columns = sorter->column_count + sorter->key_count;

    merge->scan = sorter->scan;
    merge->sorter = sorter;
    merge->descending = sorter->keys[0].descending;
    merge->max_chains =
        Min(Max(work_mem / (columns * MEMORY_PER_COLUMN_KB), MIN_CHAINS), MAX_CHAINS);
    merge->sorted.is_sorter = true;
    merge->sorted.keys = key_tuple_create(sorter->key_count);
    merge->context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta merge", ALLOCSET_DEFAULT_SIZES);
    return merge;
}

void merge_scan_end(MergeScan *merge)
{
    for (int i = 0; i < MAX_CHAINS && merge->chains[i] != NULL; i++)
        entry_cursor_release(&merge->chains[i]->cursor);
}

void merge_scan_rescan(MergeScan *merge)
{
    for (int i = 0; i < merge->chain_count; i++)
        entry_cursor_rescan(&merge->chains[i]->cursor);
    merge->chain_count = 0;
    merge->streams.heap = NULL;
    MemoryContextReset(merge->context);
}

static bool next_vector(MergeScan *merge, MergeStream *chain)
{
    EntryCursor *cursor = &chain->cursor;

    do {
        while (chain->unread == 0) {
            if (chain->pending == NULL)
                return false;
            if (vector_scan_open(merge->scan, cursor, chain->pending->entry))
                chain->unread = cursor->vectors;
            chain->pending = chain->pending->next;
        }

        int vector =
            (merge->descending ? pg_leftmost_one_pos64 : pg_rightmost_one_pos64)(chain->unread);

        chain->unread &= ~(UINT64CONST(1) << vector);
        vector_to_slot_set(&chain->output, entry_cursor_read(cursor, vector));
    } while (chain->output.rows.count == 0);
    for (int k = 0; k < merge->sorter->key_count; k++)
        chain->vectors[k] =
            entry_cursor_column(cursor, merge->sorter->sources[k].column, &chain->output.rows);
    chain->step = 0;
    return true;
}

static int current_place(const MergeScan *merge, const MergeStream *chain)
{
    return merge->descending ? chain->output.rows.count - 1 - chain->step : chain->step;
}

static bool advance(void *arg, void *input)
{
    MergeScan *merge = arg;
    MergeStream *stream = input;

    if (stream->is_sorter) {
        if (!scan_sort_step(merge->sorter, true))
            return false;
        scan_sort_load_keys(merge->sorter, &stream->keys);
        return true;
    }
    if (++stream->step >= stream->output.rows.count && !next_vector(merge, stream)) {
        entry_cursor_finish(&stream->cursor);
        return false;
    }

    int row = selection_row(&stream->output.rows, current_place(merge, stream));

    for (int k = 0; k < merge->sorter->key_count; k++)
        stream->keys.values[k] =
            vector_value(stream->vectors[k], row, &stream->decimals[k], &stream->keys.nulls[k]);
    return true;
}

static KeyTuple bound_in_scan_order(const MergeScan *merge, const KeyRange *range, bool is_upper)
{
    KeyTuple bound = cluster_key_tuple(is_upper != merge->descending ? &range->high : &range->low);

    bound.is_upper = is_upper;
    return bound;
}

static uint64 vector_bytes(const VectorScan *scan)
{
    int count;
    const Part *parts = segment_parts(scan->zone_cache->segment, &count);
    uint64 bytes = 0;

    for (int i = 0; i < count; i++)
        if (parts[i].kind == PART_CHUNK && parts[i].column > 0 &&
            (bms_is_member(parts[i].column, scan->columns) ||
             bms_is_member(parts[i].column, scan->qual_columns)))
            bytes += parts[i].raw_length;
    return bytes / Max(segment_vectors(scan->zone_cache->entry), 1);
}

static SortedSegment describe_segment(MergeScan *merge, KeyOrder *order, int entry)
{
    VectorScan *scan = merge->scan;
    KeyRange *range = palloc(sizeof(KeyRange));

    zone_cache_open(scan->zone_cache, &scan->queue.entries[entry]);
    cluster_key_range_read(order, scan->zone_cache->segment, &scan->queue.entries[entry], range);
    return (SortedSegment){entry, bound_in_scan_order(merge, range, false),
                           bound_in_scan_order(merge, range, true), vector_bytes(scan), NULL};
}

static int compare_segments(const void *a, const void *b, void *sorter)
{
    const SortedSegment *x = a;
    const SortedSegment *y = b;
    int result = scan_sort_compare(sorter, &x->start, &y->start);

    return result != 0 ? result : scan_sort_compare(sorter, &x->end, &y->end);
}

static MergeStream *make_chain(MergeScan *merge)
{
    MemoryContext previous = MemoryContextSwitchTo(merge->scan->context);
    MergeStream *chain = palloc0(sizeof(MergeStream));

    chain->keys = key_tuple_create(merge->sorter->key_count);
    entry_cursor_init(&chain->cursor, merge->scan);
    vector_to_slot_init(&chain->output, &chain->cursor);
    MemoryContextSwitchTo(previous);
    return chain;
}

/* Any scan holds one vector, so the first chain is free. */
static bool reserve_memory(MergeScan *merge, int chain, uint64 held, uint64 wanted)
{
    if (chain == 0 || wanted <= held)
        return true;
    if (wanted - held > merge->spare_bytes)
        return false;
    merge->spare_bytes -= wanted - held;
    return true;
}

static bool add_to_chain(MergeScan *merge, SortedSegment *segment)
{
    for (int i = 0; i < merge->chain_count; i++) {
        MergeStream *chain = merge->chains[i];

        if (scan_sort_compare(merge->sorter, &chain->last->end, &segment->start) <= 0 &&
            reserve_memory(merge, i, chain->vector_bytes, segment->vector_bytes)) {
            chain->vector_bytes = Max(chain->vector_bytes, segment->vector_bytes);
            chain->last = chain->last->next = segment;
            return true;
        }
    }
    if (merge->chain_count == merge->max_chains ||
        !reserve_memory(merge, merge->chain_count, 0, segment->vector_bytes))
        return false;

    MergeStream **chain = &merge->chains[merge->chain_count++];

    if (*chain == NULL)
        *chain = make_chain(merge);
    (*chain)->pending = (*chain)->last = segment;
    (*chain)->vector_bytes = segment->vector_bytes;
    (*chain)->unread = 0;
    vector_to_slot_set(&(*chain)->output, (Selection){0, NULL});
    return true;
}

static void sort_entry(MergeScan *merge, int entry)
{
    if (vector_scan_open(merge->scan, &merge->scan->cursor, entry))
        scan_sort_add_entry(merge->sorter);
}

/* The key can be changed while a plan that relies on it is running. */
static bool key_matches(const MergeScan *merge, const KeyOrder *order)
{
    for (int k = 0; k < merge->sorter->key_count; k++)
        if (k >= order->count || order->columns[k].attnum != merge->sorter->sources[k].column)
            return false;
    return true;
}

static void plan_streams(MergeScan *merge)
{
    VectorScan *scan = merge->scan;
    SortedSegment *segments = palloc(sizeof(SortedSegment) * scan->queue.header->count);
    int count = 0;
    TableOptions options;
    KeyOrder order;

    options_get(scan->rel, &options);
    cluster_key_order_init(&order, scan->rel, &options);
    for (int entry = 0; entry < scan->queue.header->count; entry++) {
        QualSet proven;

        if (!key_matches(merge, &order) ||
            !cluster_key_entry_is_sorted(&order, &scan->queue.entries[entry]))
            sort_entry(merge, entry);
        else if (vector_scan_admit(scan, entry, &proven))
            segments[count++] = describe_segment(merge, &order, entry);
        else
            scan_counters_add_entry(scan, entry, false);
    }
    merge->spare_bytes = Max((uint64)work_mem * 1024, MIN_VECTOR_BYTES);
    qsort_interruptible(segments, count, sizeof(SortedSegment), compare_segments, merge->sorter);
    for (int i = 0; i < count; i++)
        if (!add_to_chain(merge, &segments[i]))
            sort_entry(merge, segments[i].entry);
    scan_sort_finish(merge->sorter);
    vector_scan_finish(scan);
}

static inline int compare_streams(void *merge, void *a, void *b)
{
    return scan_sort_compare(((MergeScan *)merge)->sorter, &((MergeStream *)a)->keys,
                             &((MergeStream *)b)->keys);
}

static void start(MergeScan *merge)
{
    MemoryContext previous = MemoryContextSwitchTo(merge->context);

    vector_scan_start(merge->scan);
    plan_streams(merge);
    merge->streams = kway_merge_create(merge->chain_count + 1);
    MemoryContextSwitchTo(previous);
    for (int i = 0; i <= merge->chain_count; i++) {
        MergeStream *stream = i < merge->chain_count ? merge->chains[i] : &merge->sorted;

        if (advance(merge, stream))
            kway_merge_add(&merge->streams, stream, compare_streams, merge);
    }
}

bool merge_scan_next(MergeScan *merge, TupleTableSlot *slot)
{
    if (merge->streams.heap == NULL)
        start(merge);

    MergeStream *stream = kway_merge_next(&merge->streams, advance, compare_streams, merge);

    if (stream == NULL)
        return false;
    if (stream->is_sorter)
        scan_sort_store(merge->sorter, slot);
    else
        vector_to_slot_store(&stream->output, current_place(merge, stream), slot);
    return true;
}
