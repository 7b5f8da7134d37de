/*
 * What the processes of a parallel aggregation share: an exchange for each PartitionedAgg, and a
 * barrier. None waits at the barrier after it has returned a row, and any may come late or not at
 * all.
 */
#ifndef APPEND_DELTA_EXEC_PARALLEL_STATE_H
#define APPEND_DELTA_EXEC_PARALLEL_STATE_H

#include "access/parallel.h"

#include "query/exec/exchange.h"

typedef struct ParallelState ParallelState;

/* What EXPLAIN ANALYZE shows. */
typedef struct AggCounters {
    bool has_run;
    bool has_many_groups;
    uint64 file_bytes;
} AggCounters;

/* One call for each callback of a parallel node. Creating gives NULL if no worker can start. */
extern Size parallel_state_shared_size(int agg_count, int workers);
extern ParallelState *parallel_state_create(void *memory, int agg_count, ParallelContext *context);
extern ParallelState *parallel_state_attach(void *memory);
extern void parallel_state_reset(ParallelState *parallel);

/* A worker leaves its counters, and the leader adds those that have been left to its own. */
extern void parallel_state_leave(ParallelState *parallel, AggCounters *counters);

extern ExchangePort parallel_state_port(const ParallelState *parallel, int agg_number);

/* Joins in; false if the others have read all the input already, and need no help. */
extern bool parallel_state_begin(ParallelState *parallel);

/* Waits for all that have joined, and tells them whether this process has many groups. */
extern void parallel_state_barrier(ParallelState *parallel, bool has_many_groups);

/* After the barrier: whether any process has many groups, and whether this one combines few. */
extern bool parallel_state_has_many_groups(const ParallelState *parallel);
extern bool parallel_state_is_gatherer(const ParallelState *parallel);

/* Only waits. */
extern void parallel_state_wait(ParallelState *parallel);
extern void parallel_state_end(ParallelState *parallel);

#endif
