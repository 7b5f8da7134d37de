/* Offers the planner the scan node in its various forms. */
#ifndef APPEND_DELTA_PLANNER_SCAN_PATHS_H
#define APPEND_DELTA_PLANNER_SCAN_PATHS_H

#include "nodes/pathnodes.h"

/* If the relation is one of our tables, revises core's paths and adds ours. */
extern void scan_paths_add(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);

/* Adds the paths that return rows in an order of use to the query. */
extern void scan_paths_add_ordered(PlannerInfo *root, RelOptInfo *rel, Relation table);

#endif
