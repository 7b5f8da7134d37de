/*
 * The memory that a table's values take once they are detoasted. Statistics do not tell it: they
 * give the width of a compressed value, or of a pointer.
 */
#ifndef APPEND_DELTA_PLANNER_DETOASTED_SIZE_H
#define APPEND_DELTA_PLANNER_DETOASTED_SIZE_H

#include "nodes/pathnodes.h"

/* In bytes, for the output columns of variable length, before any filter. Reads from the table. */
extern double detoasted_size_of_values(PlannerInfo *root, const RelOptInfo *rel);

#endif
