/* Custom Scan (AppendDeltaScan): what other subsystems need of it. */
#ifndef APPEND_DELTA_PLANNER_SCAN_HOOKS_H
#define APPEND_DELTA_PLANNER_SCAN_HOOKS_H

#include "executor/execdesc.h"
#include "nodes/pathnodes.h"

#include "query/scan/vector_scan.h"

extern void scan_init(void);

/* Adjust core's nodes around ours. `count` is that of ExecutorRun(). */
extern void scan_after_start(QueryDesc *query, int flags);
extern void scan_before_run(QueryDesc *query, uint64 count);

/*
 * A new path that returns `target` in no order, parallel-aware if there are workers. It is not
 * added to the relation. NULL unless that is a plain scan of one of our tables and the node is on.
 */
extern Path *scan_path_create(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, int workers);

/*
 * The VectorScan of an unordered AppendDeltaScan that leaves no qual to run row by row; otherwise
 * NULL. A parent may read from it instead of running the node, which still rescans and shares it.
 */
extern VectorScan *scan_node_vector_scan(PlanState *state);

/* Whether the dictionaries of any scan in a plan may have values that the role must not see. */
extern bool scan_tree_hides_rows(PlanState *top);

#endif
