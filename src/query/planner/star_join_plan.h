/* Sees a join as a star: one large table of ours, and small tables that are looked up from it. */
#ifndef APPEND_DELTA_PLANNER_STAR_JOIN_PLAN_H
#define APPEND_DELTA_PLANNER_STAR_JOIN_PLAN_H

#include "nodes/pathnodes.h"

#include "query/exec/agg_spec.h"

typedef struct StarJoinPlan {
    RelOptInfo *facts;
    List *dimensions; /* RelOptInfos, in the order of probing */
    List *joins;      /* a JoinSpec for each, with the planner's own Vars */
} StarJoinPlan;

/* A single table is a star with no dimensions. False if the relation is not one. */
extern bool star_join_plan(PlannerInfo *root, RelOptInfo *input, StarJoinPlan *star);

#endif
