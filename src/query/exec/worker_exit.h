/*
 * A worker that has finished takes milliseconds more to exit, mostly to unmap the shared buffers
 * that it has read. It holds no lock and no transaction by then, so a query need not wait for it.
 */
#ifndef APPEND_DELTA_EXEC_WORKER_EXIT_H
#define APPEND_DELTA_EXEC_WORKER_EXIT_H

#include "access/parallel.h"

/* While the context's shared memory is being set up. */
extern void worker_exit_unawaited(ParallelContext *context);

#endif
