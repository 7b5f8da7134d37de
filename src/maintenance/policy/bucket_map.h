/*
 * The buckets of a layout, their key ranges, and how deeply those overlap.
 *
 * A stretch is a clustered bucket, or one segment of an incremental bucket. The depth at a key is
 * the number of stretches that cover it; buckets of one run that meet at a key count once. Depth
 * is measured along axes. A linear key has one, the whole key. A curve has one for each of its
 * columns, and the table's depth is that of the worst. With no key there is no axis, and depth 0.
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
    const Entry **segments; /* in the layout, in its order */
    uint64 rows;            /* stored, deleted ones too */
    uint64 bytes;           /* of its segments and its summary */
    KeyRange keys;          /* in BucketMap.order; under a curve, the corners of its box */
} Bucket;

typedef struct Stretch {
    int bucket;           /* index in BucketMap.buckets */
    const Entry *segment; /* NULL for a clustered bucket */
    uint32 run;
    const KeyRange *ranges; /* one for each axis */
} Stretch;

typedef struct BucketMap {
    const EntrySnapshot *layout;
    KeyOrder order;
    int count;
    Bucket *buckets; /* the runs, oldest first and each in key order, then the incremental ones */
    int stretch_count;
    Stretch *stretches; /* in the order of their buckets */
    int axis_count;
    KeyOrder axes[MAX_KEY_COLUMNS];
    const KeyRange **segment_ranges; /* by layout index, one for each axis; NULL for a tail slot */
} BucketMap;

/* Reads each segment's header. The map points into the layout. */
extern BucketMap *bucket_map_build(Relation rel, const TableOptions *options,
                                   const EntrySnapshot *layout);

/* The run that a segment counts as part of under the table's present key. */
static inline uint32 bucket_run_of(const TableOptions *options, const Entry *segment)
{
    return options->key_count > 0 && segment->key_stamp == options->key_stamp ? segment->run : 0;
}

/* A layout's summaries, by bucket number; and the place of one among them, or -1. */
extern const Entry **bucket_summaries(const EntrySnapshot *layout, int *count);
extern int bucket_find_summary(const Entry **summaries, int count, uint32 bucket);

/* One axis, cut at the distinct bounds of the stretches. */
typedef struct DepthProfile {
    int point_count;
    const KeyBound **points; /* ascending */
    int *depth_at;           /* each point */
    int *depth_after;        /* between each point and the next */
    int *first;              /* each stretch's first point */
    int *last;               /* and its last */
} DepthProfile;

extern DepthProfile *bucket_depth_profile(KeyOrder *order, int axis, const Stretch *stretches,
                                          int count);

/* The greatest depth under each of the profile's stretches. */
extern int *bucket_deepest_points(const DepthProfile *profile, int count);

/* Over the points of the deepest axis. */
typedef struct Depth {
    int axis;
    int max;
    double average;
    int *histogram; /* [d] counts the stretches whose deepest point has depth d, up to max */
} Depth;

extern Depth bucket_depth(BucketMap *map);

/*
 * How well a key column prunes: the share of the segments' rows, from 0 to 1, that a filter for
 * one value of it has to read, averaged over values that are spread as the rows are.
 */
extern double bucket_share_read(Relation rel, BucketMap *map, int key_column);

#endif
