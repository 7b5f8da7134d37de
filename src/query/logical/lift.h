/* Turns core's finished plan into a logical plan. The original is left as it is. */
#ifndef APPEND_DELTA_LOGICAL_LIFT_H
#define APPEND_DELTA_LOGICAL_LIFT_H

#include "query/logical/lift_expr.h"

extern Lifted lift_plan(const Lifter *lifter, Plan *plan, Demand demand);

/* Keeps core's node, and lifts its children. */
extern Lifted lift_keep(const Lifter *lifter, Plan *plan, Demand demand, RowReason reason);

/* What a join compares, in the order in which core would. */
extern List *lift_join_quals(const Lifter *lifter, Join *join, const VarScope *scope);

/* The plan that gives the rows of a join's inner side, below any node that only holds them. */
extern Plan *join_inner_source(const Join *join);

#endif
