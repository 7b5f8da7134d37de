/* Lets a merge mode's resolver pass over the keys that a scan's quals rule out. */
#ifndef APPEND_DELTA_SCAN_SIEVE_H
#define APPEND_DELTA_SCAN_SIEVE_H

#include "nodes/execnodes.h"

#include "scan/prune.h"
#include "table/resolve.h"

/* NULL if no qual is of use. It lives in the current memory context. The binder is a pruner's. */
extern Sieve *scan_sieve_create(ScanState *parent, List *quals, OperandBinder binder, void *arg);

/* Returns whether other keys may pass from now on. */
extern bool sieve_rescan(Sieve *sieve);

#endif
