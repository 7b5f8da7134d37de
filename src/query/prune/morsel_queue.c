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
static uint32 *list_buckets(const EntrySnapshot *visible, int *count)
{
    uint32 *ids = palloc(sizeof(uint32) * visible->count);
    int found = 0;

    for (int i = 0; i < visible->count; i++) {
        const Entry *entry = &visible->entries[i];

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

void morsel_queue_build(MorselQueue *queue, const EntrySnapshot *visible)
{
    int count;
    uint32 *ids = list_buckets(visible, &count);

    queue->header = palloc(sizeof(MorselQueueHeader));
    queue->header->count = visible->count;
    queue->header->bucket_count = count;
    queue->entries = visible->entries;
    queue->items = palloc(sizeof(MorselQueueItem) * visible->count);
    queue->buckets = palloc0(sizeof(MorselQueueBucket) * count);
    for (int b = 0; b < count; b++)
        queue->buckets[b].id = ids[b];
    for (int i = 0, bucket = 0; i < visible->count; i++) {
        const Entry *entry = &visible->entries[i];

        queue->items[i].bucket = NO_BUCKET;
        if (entry->kind != ENTRY_SEGMENT)
            continue;
        if (ids[bucket] != entry->bucket)
            bucket = find_bucket(ids, count, entry->bucket);
        queue->items[i].bucket = bucket;
        queue->buckets[bucket].segments++;
    }
    for (int i = 0; i < visible->metadata_count; i++) {
        const Entry *metadata = &visible->metadata[i];
        int bucket =
            metadata->kind == ENTRY_SUMMARY ? find_bucket(ids, count, metadata->bucket) : NO_BUCKET;

        if (bucket != NO_BUCKET)
            queue->buckets[bucket].summary = *metadata;
    }
    pfree(ids);
    morsel_queue_reset(queue);
}

void morsel_queue_reset(MorselQueue *queue)
{
    pg_atomic_init_u32(&queue->header->next_entry, 0);
    for (int i = 0; i < queue->header->count; i++) {
        pg_atomic_init_u32(&queue->items[i].next_vector, 0);
        pg_atomic_init_u32(&queue->items[i].counted, 0);
    }
    for (int b = 0; b < queue->header->bucket_count; b++) {
        pg_atomic_init_u32(&queue->buckets[b].segments_pruned, 0);
        pg_atomic_init_u32(&queue->buckets[b].segments_read, 0);
    }
}

Size morsel_queue_size(const MorselQueue *queue)
{
    return MAXALIGN(sizeof(MorselQueueHeader)) +
           sizeof(MorselQueueBucket) * queue->header->bucket_count +
           (sizeof(Entry) + sizeof(MorselQueueItem)) * queue->header->count;
}

void morsel_queue_attach(MorselQueue *queue, void *memory)
{
    queue->header = memory;
    queue->buckets = (MorselQueueBucket *)((char *)memory + MAXALIGN(sizeof(MorselQueueHeader)));
    queue->entries = (const Entry *)(queue->buckets + queue->header->bucket_count);
    queue->items = (MorselQueueItem *)(queue->entries + queue->header->count);
}

void morsel_queue_copy(const MorselQueue *queue, void *memory)
{
    const MorselQueueHeader *header = queue->header;
    MorselQueue copy;

    memcpy(memory, header, sizeof(MorselQueueHeader));
    morsel_queue_attach(&copy, memory);
    memcpy(copy.buckets, queue->buckets, sizeof(MorselQueueBucket) * header->bucket_count);
    if (header->count > 0)
        memcpy((Entry *)copy.entries, queue->entries, sizeof(Entry) * header->count);
    memcpy(copy.items, queue->items, sizeof(MorselQueueItem) * header->count);
    morsel_queue_reset(&copy);
}

int morsel_queue_claim_entry(MorselQueue *queue)
{
    uint32 entry = pg_atomic_fetch_add_u32(&queue->header->next_entry, 1);

    return entry < (uint32)queue->header->count ? (int)entry : NO_ENTRY;
}

bool morsel_queue_claim_whole(MorselQueue *queue, int entry)
{
    return pg_atomic_exchange_u32(&queue->items[entry].next_vector, SEGMENT_MAX_VECTORS) == 0;
}

uint64 morsel_queue_claim_vectors(MorselQueue *queue, int entry)
{
    uint32 first = pg_atomic_fetch_add_u32(&queue->items[entry].next_vector, VECTORS_PER_CLAIM);

    return first < SEGMENT_MAX_VECTORS ? first_vectors(VECTORS_PER_CLAIM) << first : 0;
}

int morsel_queue_find_unfinished(MorselQueue *queue, int start)
{
    for (int i = start; i < queue->header->count; i++) {
        int next = (int)pg_atomic_read_u32(&queue->items[i].next_vector);

        /* Until its owner claims a vector, the segment may yet be pruned or taken whole. */
        if (queue->items[i].bucket != NO_BUCKET && next > 0 &&
            segment_vectors(&queue->entries[i]) - next >= VECTORS_WORTH_HELPING)
            return i;
    }
    return NO_ENTRY;
}
