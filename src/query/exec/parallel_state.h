/*
 * What the processes of a parallel aggregation share: an exchange for each stage, and a barrier.
 * None waits at the barrier after it has returned a row, and any may come late or not at all.
 */
#ifndef APPEND_DELTA_EXEC_PARALLEL_STATE_H
#define APPEND_DELTA_EXEC_PARALLEL_STATE_H

#include "access/parallel.h"

#include "query/exec/exchange.h"

typedef struct Team Team;

/* What EXPLAIN ANALYZE shows. */
typedef struct AggTally {
    bool has_run;
    bool has_many_groups;
    uint64 file_bytes;
} AggTally;

/* One call for each callback of a parallel node. Creating gives NULL if no worker can start. */
extern Size team_shared_size(int stages, int workers);
extern Team *team_create(void *memory, int stages, ParallelContext *context);
extern Team *team_attach(void *memory);
extern void team_reset(Team *team);

/* A worker leaves its tally, and the leader adds those that have been left to its own. */
extern void team_leave(Team *team, AggTally *tally);

extern ExchangePort team_port(const Team *team, int stage);

/* Joins in; false if the others have read all the input already, and need no help. */
extern bool team_begin(Team *team);

/* Waits for all that have joined, and tells them whether this process has many groups. */
extern void team_meet(Team *team, bool has_many_groups);

/* After a meeting: whether any process has many groups, and whether this one combines few. */
extern bool team_has_many_groups(const Team *team);
extern bool team_is_gatherer(const Team *team);

/* Only waits. */
extern void team_wait(Team *team);
extern void team_end(Team *team);

#endif
