/*
 * Under a LIMIT, core costs a plan that groups sorted rows as if all groups were of one size. The
 * first groups of a cluster key are often its largest, such as the oldest tenants.
 */
#ifndef APPEND_DELTA_PLANNER_GROUP_SKEW_COST_H
#define APPEND_DELTA_PLANNER_GROUP_SKEW_COST_H

#include "nodes/pathnodes.h"

#include "query/planner/agg_analyze.h"

/* Adds the common values that come first to the startup cost of such paths of the relation. */
extern void group_skew_charge_sorted_paths(PlannerInfo *root, RelOptInfo *output,
                                           const AggAnalysis *analysis);

#endif
