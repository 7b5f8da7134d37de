/* The steps of an AppendDeltaSort that come before its first row. */
#ifndef APPEND_DELTA_SORT_SORT_INPUT_H
#define APPEND_DELTA_SORT_SORT_INPUT_H

#include "query/sort/deep_offset.h"
#include "query/sort/partition_limit.h"
#include "query/sort/sort_merge.h"

/* In parallel, an exchange follows. */
typedef struct SharedSort {
    bool leader_is_in;
    int merger; /* the process that returns all the rows, if they are not partitioned */
    SharedOffset offset;
} SharedSort;

typedef struct SortOperator {
    Operator op;
    SortSpec spec;
    SortBuffer buffer;
    VectorHasher **hashers; /* of the keys that partition */
    PartitionLimit *limit;  /* or NULL */

    MemoryContext run_memory; /* holds the next two, either of which may be NULL */
    Exchange *exchange;
    SortMerge *merge;
    bool is_partitioned;
    int64 left_out; /* of the rows that are to be skipped */
} SortOperator;

static inline SharedExchange *sort_shared_exchange(const Operator *op)
{
    return (SharedExchange *)((char *)op->shared + MAXALIGN(sizeof(SharedSort)));
}

/*
 * Takes in all the rows. Afterwards they are in the exchange's partitions, in the merge, or in the
 * buffer. False if this process has none to return.
 */
extern bool sort_input_read(SortOperator *sort, int64 bound);

/* Records what it holds. */
extern void sort_input_review_memory(SortOperator *sort);

#endif
