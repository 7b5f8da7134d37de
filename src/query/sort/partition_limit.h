/*
 * Drops rows that cannot be among the first few of their partition, before they are sorted. It
 * remembers the best values of the first key that orders each partition.
 */
#ifndef APPEND_DELTA_SORT_PARTITION_LIMIT_H
#define APPEND_DELTA_SORT_PARTITION_LIMIT_H

#include "query/sort/sort_buffer.h"

typedef struct PartitionLimit PartitionLimit;

/* In the current memory context. NULL if the sort has no such limit, or its key does not suit. */
extern PartitionLimit *partition_limit_create(const SortBuffer *buffer);
extern void partition_limit_reset(PartitionLimit *limit);

/* The result lasts until the next call. */
extern Selection partition_limit_apply(PartitionLimit *limit, Stream *input, Selection rows);

#endif
