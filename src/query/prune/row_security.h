/*
 * Zone maps cover the rows that a role may not see too. What they spare a scan must then not show
 * in its costs or its counters, or EXPLAIN would tell a hidden value from an absent one.
 */
#ifndef APPEND_DELTA_PRUNE_ROW_SECURITY_H
#define APPEND_DELTA_PRUNE_ROW_SECURITY_H

#include "nodes/pathnodes.h"

/* Whether row security or a barrier view may stand between a table and the role. */
extern bool row_security_hides_rows(PlannerInfo *root, const RelOptInfo *rel);

/*
 * Whether the quals test a column that may not be read. Core refuses the query only after it has
 * been planned, and debug_print_plan shows the plan to anyone.
 */
extern bool row_security_hides_columns(PlannerInfo *root, const RelOptInfo *rel, List *quals);

#endif
