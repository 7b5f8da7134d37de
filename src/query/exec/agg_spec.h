/*
 * What the planner tells the node. Its first child gives the rows to aggregate, and each other
 * child a small table to join them to. In expressions, a Var's attribute number counts from 1
 * through the columns of all the children in turn.
 *
 * The node's scan tuple has the keys, then the aggregates.
 */
#ifndef APPEND_DELTA_EXEC_AGG_SPEC_H
#define APPEND_DELTA_EXEC_AGG_SPEC_H

#include "nodes/pg_list.h"

/* With more groups than this in a process, they are shuffled rather than gathered. */
#define GATHER_MAX_GROUPS 16384

#define ORDER_DESCENDING 0x1
#define ORDER_NULLS_FIRST 0x2
#define ORDER_ROUNDED 0x4 /* to as many digits as the flags hold from ORDER_DIGITS_SHIFT up */
#define ORDER_DIGITS_SHIFT 8

typedef struct JoinSpec {
    JoinType type; /* inner, left, semi or anti */
    List *clauses; /* hashable OpExprs, with the small table on the right, whatever their opno */
    List *quals;   /* for the joined rows */
} JoinSpec;

typedef struct AggSpec {
    List *keys;
    List *equalities; /* the keys' operators */
    List *references; /* and their sortgroupref numbers, by which GROUPING() names them */
    List *sets;       /* for each grouping set, a bit for each of its keys; NIL without any */
    List *aggregates; /* Aggrefs, GroupingFuncs, and columns that the keys determine */
    List *joins;      /* JoinSpecs */
    bool may_shuffle;
    bool expects_shuffle;

    /* For DISTINCT ON, the "aggregates" are columns of each group's first row in this order. */
    bool is_distinct_on;
    List *criteria;
    List *criterion_clauses; /* their SortGroupClauses */

    /* Only the first `limit` rows in this order are wanted; no columns when all rows are. */
    List *order_columns; /* places in the scan tuple, from 0 */
    List *order_flags;
    bool order_is_whole; /* rows that tie on these columns are interchangeable */
    int limit;
} AggSpec;

/* To and from a form that can be copied and sent to workers. */
extern List *agg_spec_to_list(const AggSpec *spec);
extern AggSpec *agg_spec_from_list(List *list);

#endif
