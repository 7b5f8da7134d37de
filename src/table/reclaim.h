/* Frees the pages and slots of entries that were retired or rolled back. */
#ifndef APPEND_DELTA_TABLE_RECLAIM_H
#define APPEND_DELTA_TABLE_RECLAIM_H

#include "storage/buf.h"

#include "storage/directory.h"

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

/* Removes the index entries of dead entries and frees their slots. It reads every index whole. */
extern void reclaim_slots(Relation rel);

/* Whether an index entry can go. */
typedef bool (*DeadRowTest)(RowId id, void *arg);

/* The same, and also removes the entries of the rows that the test, if given, calls dead. */
extern void reclaim_indexes(Relation rel, DeadRowTest test, void *arg, double live_rows,
                            BufferAccessStrategy strategy);

#endif
