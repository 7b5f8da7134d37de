/* Reads what a query groups by and computes, and whether the node can do it. */
#ifndef APPEND_DELTA_PLANNER_AGG_ANALYZE_H
#define APPEND_DELTA_PLANNER_AGG_ANALYZE_H

#include "nodes/pathnodes.h"

#include "query/agg/agg_spec.h"

/* One GROUP BY or SELECT DISTINCT, in terms of the relation that it reads. */
typedef struct Grouping {
    List *clauses;     /* SortGroupClauses */
    List *sets;        /* lists of their references; NIL without grouping sets */
    List *target_list; /* that they refer to */
    PathTarget *target;
    List *having;
    bool is_distinct; /* its target is that of its input */
    bool is_distinct_on;
    bool feeds_limit; /* nothing but ORDER BY comes between it and any LIMIT */
} Grouping;

typedef struct AggAnalysis {
    AggSpec spec;      /* its Vars are places in `input` */
    PathTarget *input; /* the one given, and then any arguments that are better computed there */
    List *outputs;     /* the keys and the aggregates, with the planner's own Vars */
} AggAnalysis;

extern bool agg_analyze(PlannerInfo *root, const Grouping *grouping, PathTarget *input,
                        AggAnalysis *analysis);

#endif
