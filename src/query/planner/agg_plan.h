/* Makes the node's paths, and turns the chosen one into a plan. */
#ifndef APPEND_DELTA_PLANNER_AGG_PLAN_H
#define APPEND_DELTA_PLANNER_AGG_PLAN_H

#include "nodes/pathnodes.h"

#include "query/exec/agg_spec.h"

/* The columns of a relation that the spec reads, as its scan would return them. */
extern List *agg_plan_columns(const AggSpec *spec, const RelOptInfo *rel);

/* A path with no costs or rows. The spec has the planner's own Vars. */
extern Path *agg_plan_path(RelOptInfo *output, PathTarget *target, const AggSpec *spec,
                           List *having, List *children, int workers);

#endif
