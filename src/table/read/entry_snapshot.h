/* The entries of a table that a snapshot sees: where its rows are, for that snapshot. */
#ifndef APPEND_DELTA_READ_ENTRY_SNAPSHOT_H
#define APPEND_DELTA_READ_ENTRY_SNAPSHOT_H

#include "utils/snapshot.h"

#include "storage/page/directory.h"

typedef struct EntrySnapshot {
    int count;
    Entry *entries; /* segments and tail slots, in arrival order */
    int metadata_count;
    Entry *metadata; /* entries without rows (summaries, curves), oldest first */
} EntrySnapshot;

/*
 * Has no side effects, and so misses the rows that this backend has not written out: a scan uses
 * scan_entries_read(). The entries are plain data and stay good while the snapshot is held, in
 * parallel workers too.
 */
extern EntrySnapshot *entry_snapshot_for_inspection(Relation rel, Snapshot snapshot);

/* The same, but under SERIALIZABLE it reports the conflicts with writers that it does not see. */
extern EntrySnapshot *entry_snapshot_with_conflicts(Relation rel, Snapshot snapshot);

/* As for inspection but in no order, which is all that the planner needs. */
extern EntrySnapshot *entry_snapshot_for_planner(Relation rel, Snapshot snapshot);

/*
 * For maintenance, which holds ShareUpdateExclusiveLock: what is committed now, with this
 * transaction's moves applied and its own inserted segments left out.
 */
extern EntrySnapshot *entry_snapshot_for_maintenance(Relation rel);

extern void entry_snapshot_free(EntrySnapshot *visible);

#endif
