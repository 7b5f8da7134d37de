/* Removes the index entries that point at reclaimed segments and at dead rows. */
#ifndef APPEND_DELTA_VACUUM_INDEX_CLEANUP_H
#define APPEND_DELTA_VACUUM_INDEX_CLEANUP_H

#include "storage/buf.h"

#include "storage/page/directory.h"

/*
 * Removes the index entries of dead entries and frees their slots. It reads every index whole, and
 * returns false, with no slot freed, if a scan keeps one of their pages pinned. `poll` is called
 * often, with a page locked, and may raise an error.
 */
extern bool index_cleanup_for_maintenance(Relation rel, void (*poll)(void));

/* What VACUUM adds to that. */
typedef struct IndexVacuum {
    bool (*is_dead)(RowId id, void *arg); /* further rows whose entries can go; may be NULL */
    bool (*must_stop)(void *arg);         /* asked before each index */
    void *arg;
    bool spares_dead_slots; /* leaves their index entries to maintenance */
    double live_rows;       /* negative if not known */
    BufferAccessStrategy strategy;
} IndexVacuum;

/* The same for VACUUM. It waits for pins only where it would on heap: for the sake of `is_dead`. */
extern void index_cleanup_for_vacuum(Relation rel, const IndexVacuum *vacuum);

#endif
