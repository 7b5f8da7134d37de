/* Lifts set operations, and core's nodes that group rows. What only removes duplicates aggregates.
 */
#ifndef APPEND_DELTA_LOGICAL_LIFT_SET_OP_H
#define APPEND_DELTA_LOGICAL_LIFT_SET_OP_H

#include "query/logical/lift_expr.h"

extern Lifted lift_set_op(const Lifter *lifter, SetOp *set_op, Demand demand);

/* Of an Agg, a Group or a Unique. */
extern Lifted lift_grouping(const Lifter *lifter, Plan *plan, Demand demand);

#endif
