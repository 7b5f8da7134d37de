/* Custom Scan (AppendDeltaScan) in the executor. */
#ifndef APPEND_DELTA_EXEC_SCAN_NODE_H
#define APPEND_DELTA_EXEC_SCAN_NODE_H

#include "nodes/extensible.h"

#include "query/prune/runtime_filter.h"
#include "query/scan/vector_scan.h"

extern const CustomScanMethods scan_node_methods;

extern bool scan_node_is_unordered(const PlanState *state);

/*
 * The VectorScan of an unordered scan node that leaves no qual to run row by row; otherwise NULL.
 * A parent may read from it instead of running the node, which still rescans and shares it.
 */
extern VectorScan *scan_node_vector_scan(PlanState *state);

/* For an unordered scan node: see early_stop.h. Until it is told, it takes itself not to be. */
extern void scan_node_set_drained(PlanState *state, bool drained);

/* For any node, as stream_push_filter(). */
extern bool scan_node_push_filter(PlanState *state, int column, const RuntimeFilter *filter);

#endif
