/* The counters are atomic, because the processes of a parallel query share them. */
#include "postgres.h"

#include "utils/hsearch.h"

#include "query/scan/scan_counters.h"

typedef struct EntryBySlot {
    uint32 slot;
    int entry;
} EntryBySlot;

void scan_counters_init(ScanCounters *counters)
{
    for (int i = 0; i < SCAN_COUNTERS; i++)
        pg_atomic_init_u64(&counters->values[i], 0);
}

static void add(VectorScan *scan, ScanCounter counter, int64 amount)
{
    pg_atomic_fetch_add_u64(&scan->counters->values[counter], amount);
}

/* An entry counts once in a scan, however often it is visited: as read if it ever was. */
static void count_entry(VectorScan *scan, int entry, bool read)
{
    MorselQueueItem *item = &scan->queue.items[entry];

    if (item->bucket == NO_BUCKET)
        return;

    MorselQueueBucket *bucket = &scan->queue.buckets[item->bucket];
    uint32 before = pg_atomic_fetch_or_u32(&item->counted, read ? COUNTED_READ : COUNTED_PRUNED);

    if (!read && before == 0) {
        add(scan, SEGMENTS_PRUNED, 1);
        if (pg_atomic_add_fetch_u32(&bucket->segments_pruned, 1) == bucket->segments)
            add(scan, BUCKETS_PRUNED, 1);
    }
    if (!read || (before & COUNTED_READ))
        return;
    add(scan, SEGMENTS_READ, 1);
    if (pg_atomic_add_fetch_u32(&bucket->segments_read, 1) == 1)
        add(scan, BUCKETS_READ, 1);
    if (before & COUNTED_PRUNED) {
        add(scan, SEGMENTS_PRUNED, -1);
        if (pg_atomic_fetch_sub_u32(&bucket->segments_pruned, 1) == bucket->segments)
            add(scan, BUCKETS_PRUNED, -1);
    }
}

void scan_counters_add_entry(VectorScan *scan, int entry, bool read)
{
    if (scan->counters != NULL && !scan->hides_rows)
        count_entry(scan, entry, read);
}

static inline bool counts_returned(const VectorScan *scan)
{
    return scan->counters != NULL && scan->hides_rows && scan->started;
}

void scan_counters_start(VectorScan *scan)
{
    for (int entry = 0; counts_returned(scan) && entry < scan->queue.header->count; entry++)
        count_entry(scan, entry, false);
}

void scan_counters_add_returned(VectorScan *scan, int entry, int64 rows)
{
    if (!counts_returned(scan))
        return;
    count_entry(scan, entry, true);
    add(scan, ROWS_READ, rows);
}

static HTAB *map_slots(const VectorScan *scan)
{
    const MorselQueue *queue = &scan->queue;
    HASHCTL control = {
        .keysize = sizeof(uint32), .entrysize = sizeof(EntryBySlot), .hcxt = scan->context};
    HTAB *places = hash_create("append_delta entries", queue->header->count, &control,
                               HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

    for (int entry = 0; entry < queue->header->count; entry++)
        ((EntryBySlot *)hash_search(places, &queue->entries[entry].slot, HASH_ENTER, NULL))->entry =
            entry;
    return places;
}

void scan_counters_add_returned_row(VectorScan *scan, RowId row)
{
    uint32 slot = row_slot(row);

    if (!counts_returned(scan))
        return;
    if (scan->entry_by_slot == NULL)
        scan->entry_by_slot = map_slots(scan);

    const EntryBySlot *place = hash_search(scan->entry_by_slot, &slot, HASH_FIND, NULL);

    if (place != NULL)
        scan_counters_add_returned(scan, place->entry, 1);
}
