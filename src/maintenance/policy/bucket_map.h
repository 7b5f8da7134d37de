/*
 * The buckets of a table, and their key ranges.
 *
 * An interval is the key range of a clustered bucket, or of one segment of an incremental bucket.
 * Ranges lie along axes. A linear key has one, the whole key; a curve has one for each of its
 * columns; with no key there is none.
 *
 * Everything is allocated in the current memory context.
 */
#ifndef APPEND_DELTA_POLICY_BUCKET_MAP_H
#define APPEND_DELTA_POLICY_BUCKET_MAP_H

#include "storage/zonemap/cluster_key.h"
#include "table/read/entry_snapshot.h"

typedef struct Bucket {
    uint32 id;
    uint32 run; /* 0 if incremental; so is a bucket that was clustered by an earlier key */
    int count;
    const Entry **segments; /* in the entry snapshot, in its order */
    uint64 rows;            /* stored, deleted ones too */
    uint64 bytes;           /* of its segments and its summary */
    KeyRange keys;          /* in BucketMap.order; under a curve, the corners of its box */
} Bucket;

typedef struct KeyInterval {
    int bucket;           /* index in BucketMap.buckets */
    const Entry *segment; /* NULL for a clustered bucket */
    uint32 run;
    const KeyRange *ranges; /* one for each axis */
} KeyInterval;

typedef struct BucketMap {
    const EntrySnapshot *visible;
    KeyOrder order;
    int count;
    Bucket *buckets; /* the runs, oldest first and each in key order, then the incremental ones */
    int interval_count;
    KeyInterval *intervals; /* in the order of their buckets */
    int axis_count;
    KeyOrder axes[MAX_KEY_COLUMNS];
    const KeyRange **segment_ranges; /* as in `visible`, by axis; NULL for a tail slot */
} BucketMap;

/* Reads each segment's header. The map points into the entry snapshot. */
extern BucketMap *bucket_map_build(Relation rel, const TableOptions *options,
                                   const EntrySnapshot *visible);

/* The run that a segment counts as part of under the table's present key. */
static inline uint32 bucket_run_of(const TableOptions *options, const Entry *segment)
{
    return options->key_count > 0 && segment->key_stamp == options->key_stamp ? segment->run : 0;
}

/* An entry snapshot's summaries, by bucket number; and the place of one among them, or -1. */
extern const Entry **bucket_summaries(const EntrySnapshot *visible, int *count);
extern int bucket_find_summary(const Entry **summaries, int count, uint32 bucket);

#endif
