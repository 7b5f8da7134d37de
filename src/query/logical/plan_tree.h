/* Looks into core's finished plans, whose nodes keep their children and expressions anywhere. */
#ifndef APPEND_DELTA_LOGICAL_PLAN_TREE_H
#define APPEND_DELTA_LOGICAL_PLAN_TREE_H

#include "query/prune/plan_expressions.h"

/* The places (Plan **) where a node keeps its children; and the children. Subplans are not. */
extern List *plan_child_places(Plan *plan);
extern List *plan_children(Plan *plan);

/* A copy that shares its children with the original. */
extern Plan *plan_copy_node(Plan *plan);

/* Whether any plan that gives the same columns can stand in for one of the node's children. */
extern bool plan_takes_any_input(const Plan *plan);

/* Whether a node above might rely on the order of its rows. */
extern bool plan_is_ordered(const PlannedStmt *statement, Plan *plan);

/* Whether the node reads all of its children before it returns a row. */
extern bool plan_is_blocking(const Plan *plan);

/* Whether it runs a child, counted from 0, again and again. */
extern bool plan_rescans_child(const Plan *plan, int child);

/* Visits the nodes of a tree, or of all a statement's trees, until the visitor returns true. */
typedef bool (*PlanVisitor)(Plan *plan, void *arg);

extern bool plan_find(Plan *plan, PlanVisitor visit, void *arg);
extern bool statement_find(const PlannedStmt *statement, PlanVisitor visit, void *arg);

#endif
