/* Custom Scan (AppendDeltaScan): what other subsystems need of it. */
#ifndef APPEND_DELTA_PLANNER_SCAN_HOOKS_H
#define APPEND_DELTA_PLANNER_SCAN_HOOKS_H

#include "executor/execdesc.h"

extern void scan_init(void);

/* Adjust core's nodes around ours. `count` is that of ExecutorRun(). */
extern void scan_after_start(QueryDesc *query, int flags);
extern void scan_before_run(QueryDesc *query, uint64 count);

#endif
