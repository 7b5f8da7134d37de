/* Estimates the groups of an aggregation and the cost of the node's own work. */
#ifndef APPEND_DELTA_PLANNER_AGG_COST_H
#define APPEND_DELTA_PLANNER_AGG_COST_H

#include "query/planner/input_paths.h"
#include "query/planner/star_join_plan.h"

typedef struct AggEstimate {
    double groups;
    bool has_many_groups; /* or many distinct values within them */
    double rows;          /* that the node returns */
    Cost per_process;     /* done in full by each: loading the dimensions */
    Cost shared;          /* reading and aggregating */
    Cost output;
} AggEstimate;

/* The spec has the planner's own Vars. `input` is the table or the whole join. */
extern void agg_estimate(PlannerInfo *root, const AggSpec *spec, const StarJoinPlan *star,
                         const InputPaths *facts, RelOptInfo *input, List *having,
                         AggEstimate *estimate);

#endif
