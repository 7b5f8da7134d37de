/* The entries of a table that a snapshot sees: where its rows are, for that snapshot. */
#ifndef APPEND_DELTA_READ_ENTRY_SNAPSHOT_H
#define APPEND_DELTA_READ_ENTRY_SNAPSHOT_H

#include "utils/snapshot.h"

#include "storage/page/directory.h"

typedef struct Layout {
    int count;
    Entry *entries; /* segments and tail slots, in arrival order */
    int note_count;
    Entry *notes; /* summaries and curves, oldest first */
} Layout;

/*
 * For a scan. Writes out this backend's buffered rows first, and takes the predicate lock. The
 * entries are plain data and stay good while the snapshot is held, in parallel workers too.
 */
extern Layout *layout_read(Relation rel, Snapshot snapshot);

/* What layout_read() does before it reads: for scans that find their rows another way. */
extern void layout_prepare(Relation rel, Snapshot snapshot);

/* The same entries with no side effects, for inspection. */
extern Layout *layout_peek(Relation rel, Snapshot snapshot);

/* The same again but in no order, which is all that the planner needs. */
extern Layout *layout_glance(Relation rel, Snapshot snapshot);

/*
 * For maintenance, which holds ShareUpdateExclusiveLock: what is committed now, with this
 * transaction's swaps applied and its own inserted segments left out.
 */
extern Layout *layout_current(Relation rel);

extern void layout_free(Layout *layout);

/* The rows that committed transactions have ever inserted and rewritten. */
extern void layout_totals(Relation rel, uint64 *inserted, uint64 *rewritten);

/* Adds one entry's share of those totals. */
extern void layout_count_entry(Relation rel, const Entry *entry, uint64 *inserted,
                               uint64 *rewritten);

/* The rows of a tail slot whose insertion has taken effect. Whoever retires it notes them. */
extern uint64 layout_tail_inserts(Relation rel, const Entry *entry);

#endif
