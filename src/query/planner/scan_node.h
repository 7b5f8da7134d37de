/* The executor node, as the rest of this folder sees it. */
#ifndef APPEND_DELTA_PLANNER_SCAN_NODE_H
#define APPEND_DELTA_PLANNER_SCAN_NODE_H

#include "query/planner/hashjoin_pushdown.h"

extern bool scan_node_is_unordered(const PlanState *state);

/* For a scan node: see row_security.h. */
extern bool scan_node_hides_rows(const PlanState *state);

/* For an unordered scan node: see early_stop.h. Until it is told, it takes itself not to be. */
extern void scan_node_set_drained(PlanState *state, bool drained);

/* The pushdown must last as long as the node. */
extern void scan_node_add_join(PlanState *state, HashJoinPushdown *pushdown);

#endif
