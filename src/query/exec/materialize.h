/*
 * AppendDeltaMaterialize stores its input for any number of AppendDeltaCteScans to read. It is the
 * top of a subplan, as core's CTEs are, and returns no row itself. The input depends on no
 * parameter that changes, and the order of its rows is not kept.
 */
#ifndef APPEND_DELTA_EXEC_MATERIALIZE_H
#define APPEND_DELTA_EXEC_MATERIALIZE_H

#include "query/exec/operator_node.h"

extern const OperatorMethods materialize_methods;

/* A reader that is parallel-aware shares the rows out. Otherwise it gives all, in one order. */
extern const OperatorMethods cte_scan_methods;

/* A reader's custom_private: the subplan, its name, and the stored column for each of its own. */
extern List *cte_scan_private(int plan_id, const char *name, List *columns);

/* Helps to store the rows of a subplan, and returns when all are stored. */
extern void materialize_fill(EState *estate, int plan_id);

#endif
