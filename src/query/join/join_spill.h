/*
 * A join whose build side does not fit. Both sides are cut into partitions by their keys, in files,
 * and each pair is then joined by one process. A pair that is still too large is cut again or, if
 * that does not help because one key has most of its rows, joined a slice at a time.
 */
#ifndef APPEND_DELTA_JOIN_JOIN_SPILL_H
#define APPEND_DELTA_JOIN_JOIN_SPILL_H

#include "query/join/join_state.h"

/* Rows of the build side in the table's layout. The word of a row without keys is NULL. */
extern void join_spill_add(HashJoinOperator *join, Stream *side, const Vector *const *columns,
                           Selection rows);

/* This process's shares of the steps. */
extern void join_spill_evict(HashJoinOperator *join);
extern void join_spill_partition(HashJoinOperator *join);
extern bool join_spill_next(HashJoinOperator *join, Selection *rows);

extern void join_spill_end(HashJoinOperator *join);

#endif
