/*
 * Spares a sort most of the rows that a large OFFSET passes over. Each process sets its rows aside
 * and samples their first key. Only a range of that key around the wanted rows is then sorted.
 */
#ifndef APPEND_DELTA_SORT_DEEP_OFFSET_H
#define APPEND_DELTA_SORT_DEEP_OFFSET_H

#include "storage/spin.h"

#include "query/exec/operator_steps.h"
#include "query/sort/sort_buffer.h"

/* What the processes add up. The range is of ranks, with both ends in it. */
typedef struct SharedOffset {
    slock_t lock;
    int64 rows;
    uint64 low;
    uint64 high;
    int64 rows_before;
    int64 rows_within;
} SharedOffset;

extern void shared_offset_init(SharedOffset *shared);

extern bool deep_offset_suits(const SortBuffer *buffer);

/*
 * Reads the operator's input into the buffer, in several steps. Returns how many rows of all the
 * processes it has left out that come before those in their buffers.
 */
extern int64 deep_offset_read(SortBuffer *buffer, SharedOffset *shared, StepDecision decide);

#endif
