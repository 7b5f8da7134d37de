/* Reads what a query groups by and computes, and whether the node can do it. */
#ifndef APPEND_DELTA_PLANNER_AGG_ANALYZE_H
#define APPEND_DELTA_PLANNER_AGG_ANALYZE_H

#include "nodes/pathnodes.h"

#include "query/exec/agg_spec.h"

/* One GROUP BY or SELECT DISTINCT, in terms of the relation that it reads. */
typedef struct Grouping {
    List *clauses;     /* SortGroupClauses */
    List *sets;        /* lists of their references; NIL without grouping sets */
    List *target_list; /* that they refer to */
    PathTarget *target;
    List *having;
    bool is_distinct_on;
    bool feeds_limit; /* nothing but ORDER BY comes between it and any LIMIT */
} Grouping;

/* Fills in the keys, the aggregates and the order, with the planner's own Vars. */
extern bool agg_analyze(PlannerInfo *root, const Grouping *grouping, AggSpec *spec);

#endif
