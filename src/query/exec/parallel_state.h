/*
 * What the processes of a parallel aggregation share: an exchange for each stage, and a barrier.
 * None waits at the barrier after it has returned a row, and any may come late or not at all.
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
extern Size parallel_state_shared_size(int stages, int workers);
extern ParallelState *parallel_state_create(void *memory, int stages, ParallelContext *context);
extern ParallelState *parallel_state_attach(void *memory);
extern void parallel_state_reset(ParallelState *team);

/* A worker leaves its tally, and the leader adds those that have been left to its own. */
extern void parallel_state_leave(ParallelState *team, AggCounters *tally);

extern ExchangePort parallel_state_port(const ParallelState *team, int stage);

/* Joins in; false if the others have read all the input already, and need no help. */
extern bool parallel_state_begin(ParallelState *team);

/* Waits for all that have joined, and tells them whether this process has many groups. */
extern void parallel_state_meet(ParallelState *team, bool has_many_groups);

/* After a meeting: whether any process has many groups, and whether this one combines few. */
extern bool parallel_state_has_many_groups(const ParallelState *team);
extern bool parallel_state_is_gatherer(const ParallelState *team);

/* Only waits. */
extern void parallel_state_wait(ParallelState *team);
extern void parallel_state_end(ParallelState *team);

#endif
