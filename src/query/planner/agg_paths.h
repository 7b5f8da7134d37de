/* Custom Scan (AppendDeltaAgg). */
#ifndef APPEND_DELTA_PLANNER_AGG_PATHS_H
#define APPEND_DELTA_PLANNER_AGG_PATHS_H

#include "nodes/pathnodes.h"

/* Takes the arguments of create_upper_paths_hook. */
extern void agg_paths_add(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                          RelOptInfo *output, void *extra);

#endif
