/*
 * Divides a scan among processes. Each takes whole entries, so that a segment's dictionaries are
 * decoded once, but claims their vectors a few at a time: one that finds no entry left can then
 * help with the rest of another's.
 */
#include "postgres.h"

#include "lib/qunique.h"

#include "query/prune/morsel_queue.h"
#include "query/prune/zone_cache.h"

#define VECTORS_PER_CLAIM 4

/* Less than this does not repay opening the segment a second time. */
#define VECTORS_WORTH_HELPING 12

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint32 *)a > *(const uint32 *)b) - (*(const uint32 *)a < *(const uint32 *)b);
}

/* The sorted, distinct buckets of the segments, which mostly lie bucket by bucket. */
static uint32 *list_buckets(const EntrySnapshot *layout, int *count)
{
    uint32 *ids = palloc(sizeof(uint32) * layout->count);
    int found = 0;

    for (int i = 0; i < layout->count; i++) {
        const Entry *entry = &layout->entries[i];

        if (entry->kind == ENTRY_SEGMENT && (found == 0 || ids[found - 1] != entry->bucket))
            ids[found++] = entry->bucket;
    }
    qsort(ids, found, sizeof(uint32), compare_ids);
    *count = (int)qunique(ids, found, sizeof(uint32), compare_ids);
    return ids;
}

static int find_bucket(const uint32 *ids, int count, uint32 id)
{
    const uint32 *found = bsearch(&id, ids, count, sizeof(uint32), compare_ids);

    return found ? (int)(found - ids) : NO_BUCKET;
}

void morsel_queue_build(MorselQueue *agenda, const EntrySnapshot *layout)
{
    int count;
    uint32 *ids = list_buckets(layout, &count);

    agenda->header = palloc(sizeof(MorselQueueHeader));
    agenda->header->count = layout->count;
    agenda->header->bucket_count = count;
    agenda->entries = layout->entries;
    agenda->items = palloc(sizeof(MorselQueueItem) * layout->count);
    agenda->buckets = palloc0(sizeof(MorselQueueBucket) * count);
    for (int b = 0; b < count; b++)
        agenda->buckets[b].id = ids[b];
    for (int i = 0, bucket = 0; i < layout->count; i++) {
        const Entry *entry = &layout->entries[i];

        agenda->items[i].bucket = NO_BUCKET;
        if (entry->kind != ENTRY_SEGMENT)
            continue;
        if (ids[bucket] != entry->bucket)
            bucket = find_bucket(ids, count, entry->bucket);
        agenda->items[i].bucket = bucket;
        agenda->buckets[bucket].segments++;
    }
    for (int i = 0; i < layout->metadata_count; i++) {
        const Entry *note = &layout->metadata[i];
        int bucket =
            note->kind == ENTRY_SUMMARY ? find_bucket(ids, count, note->bucket) : NO_BUCKET;

        if (bucket != NO_BUCKET)
            agenda->buckets[bucket].summary = *note;
    }
    pfree(ids);
    morsel_queue_reset(agenda);
}

void morsel_queue_reset(MorselQueue *agenda)
{
    pg_atomic_init_u32(&agenda->header->next_entry, 0);
    for (int i = 0; i < agenda->header->count; i++) {
        pg_atomic_init_u32(&agenda->items[i].next_vector, 0);
        pg_atomic_init_u32(&agenda->items[i].fate, 0);
    }
    for (int b = 0; b < agenda->header->bucket_count; b++) {
        pg_atomic_init_u32(&agenda->buckets[b].segments_pruned, 0);
        pg_atomic_init_u32(&agenda->buckets[b].segments_read, 0);
    }
}

Size morsel_queue_size(const MorselQueue *agenda)
{
    return MAXALIGN(sizeof(MorselQueueHeader)) +
           sizeof(MorselQueueBucket) * agenda->header->bucket_count +
           (sizeof(Entry) + sizeof(MorselQueueItem)) * agenda->header->count;
}

void morsel_queue_attach(MorselQueue *agenda, void *memory)
{
    agenda->header = memory;
    agenda->buckets = (MorselQueueBucket *)((char *)memory + MAXALIGN(sizeof(MorselQueueHeader)));
    agenda->entries = (const Entry *)(agenda->buckets + agenda->header->bucket_count);
    agenda->items = (MorselQueueItem *)(agenda->entries + agenda->header->count);
}

void morsel_queue_copy(const MorselQueue *agenda, void *memory)
{
    const MorselQueueHeader *header = agenda->header;
    MorselQueue copy;

    memcpy(memory, header, sizeof(MorselQueueHeader));
    morsel_queue_attach(&copy, memory);
    memcpy(copy.buckets, agenda->buckets, sizeof(MorselQueueBucket) * header->bucket_count);
    if (header->count > 0)
        memcpy((Entry *)copy.entries, agenda->entries, sizeof(Entry) * header->count);
    memcpy(copy.items, agenda->items, sizeof(MorselQueueItem) * header->count);
    morsel_queue_reset(&copy);
}

int morsel_queue_claim_entry(MorselQueue *agenda)
{
    uint32 entry = pg_atomic_fetch_add_u32(&agenda->header->next_entry, 1);

    return entry < (uint32)agenda->header->count ? (int)entry : NO_ENTRY;
}

bool morsel_queue_claim_whole(MorselQueue *agenda, int entry)
{
    return pg_atomic_exchange_u32(&agenda->items[entry].next_vector, SEGMENT_MAX_VECTORS) == 0;
}

uint64 morsel_queue_claim_vectors(MorselQueue *agenda, int entry)
{
    uint32 first = pg_atomic_fetch_add_u32(&agenda->items[entry].next_vector, VECTORS_PER_CLAIM);

    return first < SEGMENT_MAX_VECTORS ? first_vectors(VECTORS_PER_CLAIM) << first : 0;
}

int morsel_queue_find_unfinished(MorselQueue *agenda, int start)
{
    for (int i = start; i < agenda->header->count; i++) {
        int next = (int)pg_atomic_read_u32(&agenda->items[i].next_vector);

        /* Until its owner claims a vector, the segment may yet be pruned or taken whole. */
        if (agenda->items[i].bucket != NO_BUCKET && next > 0 &&
            segment_vectors(&agenda->entries[i]) - next >= VECTORS_WORTH_HELPING)
            return i;
    }
    return NO_ENTRY;
}
