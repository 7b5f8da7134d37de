/*
 * The segments and tail slots that a scan has to visit, grouped by bucket, and how far it has come
 * with each. It lies in shared memory when processes divide the work into morsels of a few vectors.
 */
#ifndef APPEND_DELTA_PRUNE_MORSEL_QUEUE_H
#define APPEND_DELTA_PRUNE_MORSEL_QUEUE_H

#include "port/atomics.h"

#include "table/read/entry_snapshot.h"

#define NO_BUCKET (-1)
#define NO_ENTRY (-1)

#define COUNTED_PRUNED 0x1
#define COUNTED_READ 0x2

typedef struct MorselQueueItem {
    int bucket;                   /* its place in `buckets`, or NO_BUCKET for a tail slot */
    pg_atomic_uint32 next_vector; /* the first that no process has claimed */
    pg_atomic_uint32 counted;     /* how EXPLAIN has counted it */
} MorselQueueItem;

typedef struct MorselQueueBucket {
    uint32 id;
    uint32 segments;
    pg_atomic_uint32 segments_pruned;
    pg_atomic_uint32 segments_read;
    Entry summary; /* ENTRY_FREE if there is none */
} MorselQueueBucket;

typedef struct MorselQueueHeader {
    int count;
    int bucket_count;
    pg_atomic_uint32 next_entry;
} MorselQueueHeader;

/* Each process has its own of these, though what it points at may be shared. */
typedef struct MorselQueue {
    MorselQueueHeader *header;
    const Entry *entries;
    MorselQueueItem *items;
    MorselQueueBucket *buckets;
} MorselQueue;

/* In private memory. It points into the snapshot's entries. */
extern void morsel_queue_build(MorselQueue *queue, const EntrySnapshot *visible);

/* Makes everything unvisited again. No other process may be using it. */
extern void morsel_queue_reset(MorselQueue *queue);

extern Size morsel_queue_size(const MorselQueue *queue);
extern void morsel_queue_copy(const MorselQueue *queue, void *memory);
extern void morsel_queue_attach(MorselQueue *queue, void *memory);

/* The next entry that no process has had, or NO_ENTRY. */
extern int morsel_queue_claim_entry(MorselQueue *queue);

/* Claims one entry out of turn, with all its vectors. False if another process has it. */
extern bool morsel_queue_claim_whole(MorselQueue *queue, int entry);

/* Claims a few of an entry's vectors. The set is empty once all are taken. */
extern uint64 morsel_queue_claim_vectors(MorselQueue *queue, int entry);

/* The first entry from `start` on in which another process has much left to do, or NO_ENTRY. */
extern int morsel_queue_find_unfinished(MorselQueue *queue, int start);

#endif
