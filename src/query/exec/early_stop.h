/*
 * Core tests no row beyond the last that its reader takes. So a scan may raise the error of any row
 * of a vector only if it is sure to be read to its end, and this tells the scans that are.
 */
#ifndef APPEND_DELTA_EXEC_EARLY_STOP_H
#define APPEND_DELTA_EXEC_EARLY_STOP_H

#include "nodes/execnodes.h"

/* Before each run of a plan or subplan. With `drained`, `top` will be asked for all its rows. */
extern void early_stop_announce(PlanState *top, bool drained);

#endif
