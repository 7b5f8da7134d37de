/* Puts a scan's morsel queue and counters in the shared memory of a parallel query. */
#ifndef APPEND_DELTA_SCAN_PARALLEL_SCAN_H
#define APPEND_DELTA_SCAN_PARALLEL_SCAN_H

#include "query/scan/scan_state.h"

/* One call for each parallel callback of a custom node. Without them a VectorScan works alone. */
extern Size parallel_scan_size(VectorScan *scan);
extern void parallel_scan_init(VectorScan *scan, void *shared);
extern void parallel_scan_reset(VectorScan *scan);
extern void parallel_scan_attach(VectorScan *scan, void *shared);
extern void parallel_scan_shutdown(VectorScan *scan);

#endif
