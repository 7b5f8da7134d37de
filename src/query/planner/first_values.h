/*
 * Below a window, or a select list that waits for a LIMIT, core asks an aggregation for the bare
 * array of (array_agg(x ORDER BY ...))[1]. An array of just the first element serves as well.
 */
#ifndef APPEND_DELTA_PLANNER_FIRST_VALUES_H
#define APPEND_DELTA_PLANNER_FIRST_VALUES_H

#include "nodes/pathnodes.h"

/* Replaces such aggregates in the list, unless the query reads more of any ordered array. */
extern void first_values_shorten_arrays(PlannerInfo *root, List *having, List *aggregates);

#endif
