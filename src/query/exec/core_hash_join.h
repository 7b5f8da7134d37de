/* Makes core's hash join spare its inner side over our scan as it would over a heap scan. */
#ifndef APPEND_DELTA_EXEC_CORE_HASH_JOIN_H
#define APPEND_DELTA_EXEC_CORE_HASH_JOIN_H

#include "nodes/execnodes.h"

extern void core_hash_join_await_outer_row(HashJoinState *join);

#endif
