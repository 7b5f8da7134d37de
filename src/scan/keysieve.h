/* Lets a merge mode's resolver pass over the keys that a scan's quals rule out. */
#ifndef APPEND_DELTA_SCAN_KEYSIEVE_H
#define APPEND_DELTA_SCAN_KEYSIEVE_H

#include "nodes/execnodes.h"

#include "scan/prune.h"
#include "table/resolve.h"

/* NULL if no qual is of use. It lives in the current memory context. The binder is a pruner's. */
extern KeySieve *keysieve_create(ScanState *parent, List *quals, OperandBinder binder, void *arg);

/* Returns whether other keys may pass from now on. */
extern bool keysieve_rescan(KeySieve *sieve);

#endif
