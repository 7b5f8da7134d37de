/* Lists the expressions of a node of a finished plan. */
#ifndef APPEND_DELTA_PRUNE_PLAN_EXPRESSIONS_H
#define APPEND_DELTA_PRUNE_PLAN_EXPRESSIONS_H

#include "nodes/plannodes.h"

/* Every expression that the node itself evaluates. */
extern List *plan_expressions(Plan *plan);

#endif
