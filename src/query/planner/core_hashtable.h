/* Reads the tuples on the build side of one of core's hash joins, and leaves it as it was. */
#ifndef APPEND_DELTA_PLANNER_CORE_HASHTABLE_H
#define APPEND_DELTA_PLANNER_CORE_HASHTABLE_H

#include "nodes/execnodes.h"

/* Whether this process can reach every tuple, at a time when the join asks for an outer row. */
extern bool core_hashtable_is_whole(HashJoinTable table);

/* A tuple lasts only for the call. */
typedef void (*TupleVisitor)(MinimalTuple tuple, void *arg);

extern void core_hashtable_visit(HashJoinTable table, TupleVisitor visit, void *arg);

#endif
