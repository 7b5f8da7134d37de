/* The steps of a join that come before its first row. */
#ifndef APPEND_DELTA_JOIN_JOIN_BUILD_H
#define APPEND_DELTA_JOIN_JOIN_BUILD_H

#include "query/join/join_state.h"

/* Takes part in them. Afterwards a table in memory is open, and its filters are ready. */
extern void join_build(HashJoinOperator *join);

#endif
