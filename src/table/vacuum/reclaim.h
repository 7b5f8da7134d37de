/* Frees the pages and slots of entries that were retired or rolled back. */
#ifndef APPEND_DELTA_VACUUM_RECLAIM_H
#define APPEND_DELTA_VACUUM_RECLAIM_H

#include "storage/page/directory.h"

typedef struct ReclaimResult {
    uint32 entries_freed;
    uint32 entries_waiting; /* for older transactions to end */
    uint64 rows_in_indexes; /* of dead entries, whose slots wait for the indexes to be cleaned */
} ReclaimResult;

/*
 * Does what the horizon allows. The caller holds ShareUpdateExclusiveLock. Its own snapshot and
 * xid hold the horizon back like any other, so call this first in a new transaction.
 */
extern ReclaimResult reclaim_space(Relation rel);

#endif
