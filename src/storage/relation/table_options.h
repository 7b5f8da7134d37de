/* A table's options, parsed, with the column names resolved. */
#ifndef APPEND_DELTA_RELATION_TABLE_OPTIONS_H
#define APPEND_DELTA_RELATION_TABLE_OPTIONS_H

#include "access/attnum.h"
#include "datatype/timestamp.h"

#define MAX_KEY_COLUMNS 8
#define MAX_BLOOM_COLUMNS 64

/* An expression of cluster_by or of bloom_columns stands in them as a number from this on. */
#define FIRST_EXPRESSION_ATTNUM 1700

static inline bool attnum_is_expression(int attnum)
{
    return attnum >= FIRST_EXPRESSION_ATTNUM &&
           attnum < FIRST_EXPRESSION_ATTNUM + MAX_KEY_COLUMNS + MAX_BLOOM_COLUMNS;
}

typedef enum ClusterCurve {
    CURVE_LINEAR,
    CURVE_ZORDER,
    CURVE_HILBERT
} ClusterCurve;

typedef enum MergeMode {
    MERGE_MODE_APPEND,
    MERGE_MODE_REPLACING,
    MERGE_MODE_COLLAPSING,
    MERGE_MODE_VERSIONED_COLLAPSING
} MergeMode;

/* Holds no pointers. A column that is not set is InvalidAttrNumber. */
typedef struct TableOptions {
    int key_count;
    AttrNumber key[MAX_KEY_COLUMNS];
    ClusterCurve curve; /* linear when the key has fewer than two columns */
    uint32 key_stamp;   /* of the curve, the key's columns and their orderings; 0 with no key */
    uint64 bucket_size;
    int segment_rows;
    int overlap_threshold;
    bool auto_maintenance;
    int compression_level;
    int bloom_count;
    AttrNumber bloom[MAX_BLOOM_COLUMNS];
    MergeMode merge_mode;
    AttrNumber version_column;
    AttrNumber sign_column;
    AttrNumber deleted_column;
    AttrNumber unordered_column; /* left out of the key or the version: its type has no order */
    bool deduplicate_inserts;
    AttrNumber expire_column;
    Interval expire_after;
    int64 compact_within; /* in microseconds, or 0 */
    bool logical_decoding;
} TableOptions;

#endif
