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
 * For a scan. Writes out this backend's buffered rows first, and takes the predicate lock. The
 * entries are plain data and stay good while the snapshot is held, in parallel workers too.
 */
extern EntrySnapshot *entry_snapshot_for_scan(Relation rel, Snapshot snapshot);

/*
 * What entry_snapshot_for_scan() does before it reads: for scans that find their rows another way.
 */
extern void entry_snapshot_prepare_scan(Relation rel, Snapshot snapshot);

/* The same entries with no side effects, for inspection. */
extern EntrySnapshot *entry_snapshot_for_inspection(Relation rel, Snapshot snapshot);

/* The same again but in no order, which is all that the planner needs. */
extern EntrySnapshot *entry_snapshot_for_planner(Relation rel, Snapshot snapshot);

/*
 * For maintenance, which holds ShareUpdateExclusiveLock: what is committed now, with this
 * transaction's swaps applied and its own inserted segments left out.
 */
extern EntrySnapshot *entry_snapshot_for_maintenance(Relation rel);

extern void entry_snapshot_free(EntrySnapshot *visible);

/* The rows that committed transactions have ever inserted and rewritten. */
extern void entry_snapshot_totals(Relation rel, uint64 *inserted, uint64 *rewritten);

/* Adds one entry's share of those totals. */
extern void entry_snapshot_count_entry(Relation rel, const Entry *entry, uint64 *inserted,
                                       uint64 *rewritten);

/* The rows of a tail slot whose insertion has taken effect. Whoever retires it notes them. */
extern uint64 entry_snapshot_tail_inserts(Relation rel, const Entry *entry);

#endif
