/* Frees the pages and slots of entries that were retired or rolled back. */
#ifndef APPEND_DELTA_VACUUM_RECLAIM_H
#define APPEND_DELTA_VACUUM_RECLAIM_H

#include "storage/buf.h"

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

/*
 * Removes the index entries of dead entries and frees their slots. It reads every index whole, and
 * returns false, with no slot freed, if a scan keeps one of their pages pinned. `poll` is called
 * often, with a page locked, and may raise an error.
 */
extern bool reclaim_slots(Relation rel, void (*poll)(void));

/* What VACUUM adds to that. */
typedef struct IndexVacuum {
    bool (*is_dead)(RowId id, void *arg); /* further rows whose entries can go; may be NULL */
    bool (*must_stop)(void *arg);         /* asked before each index */
    void *arg;
    double live_rows; /* negative if not known */
    BufferAccessStrategy strategy;
} IndexVacuum;

/* The same for VACUUM, which waits for pins as it does on heap. */
extern void reclaim_indexes(Relation rel, const IndexVacuum *vacuum);

#endif
