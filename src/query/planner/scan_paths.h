/* Offers the planner the scan node in its various forms. */
#ifndef APPEND_DELTA_PLANNER_SCAN_PATHS_H
#define APPEND_DELTA_PLANNER_SCAN_PATHS_H

#include "nodes/pathnodes.h"

extern void scan_paths_init(void);

/* Adds the paths that return rows in an order of use to the query. */
extern void scan_paths_add_ordered(PlannerInfo *root, RelOptInfo *rel, Relation table);

#endif
