/*
 * What computing an expression can do besides giving a value: raise an error, or call a volatile
 * function. One that may fail must not be computed for a row that core would spare it, and a
 * volatile one must be computed for every row that core would. In doubt, the answer is true.
 */
#ifndef APPEND_DELTA_PRUNE_EXPR_EFFECTS_H
#define APPEND_DELTA_PRUNE_EXPR_EFFECTS_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

/* Planning. These take bare expressions or lists of them. */

extern bool expr_may_fail(PlannerInfo *root, Node *expr);

/* Unlike contain_volatile_functions(), it looks into subqueries that have been planned. */
extern bool expr_is_volatile(PlannerInfo *root, Node *expr);

/* Whether anything in the query's FROM or WHERE is volatile, policies included. */
extern bool jointree_is_volatile(PlannerInfo *root);

/*
 * Whether it would show if a volatile call were made before earlier rows are done with. The call
 * may read what the statement writes, or set what a default, a trigger or the output reads.
 */
extern bool statement_observes_calls(const PlannedStmt *statement);

/* Execution. A subquery that has run is only a value. */

extern bool expr_may_fail_now(EState *estate, Node *expr);
extern bool expr_is_volatile_now(EState *estate, Node *expr);

/* Of the expressions of a node and of everything below it. */
extern bool subtree_may_fail(PlanState *state);

/* Whether its rows must not be read ahead, because the statement observes its volatile calls. */
extern bool subtree_must_keep_step(PlanState *state);

#endif
