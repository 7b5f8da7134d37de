/* Finds the rows of a table that one of its indexes lacks. */
#ifndef APPEND_DELTA_VACUUM_INDEX_VERIFY_H
#define APPEND_DELTA_VACUUM_INDEX_VERIFY_H

#include "table/read/entry_snapshot.h"

/* Called once for each entry that has such rows. */
typedef void (*MissingRowsReport)(Relation index, const Entry *entry, RowId first, uint32 count,
                                  void *arg);

/*
 * Checks the rows that an MVCC snapshot sees in its entry snapshot. Passes over an index that a
 * query under the snapshot would not use, and one of a kind that cannot be listed. Runs the owner's
 * code, so the caller has become the owner.
 */
extern void index_verify_run(Relation rel, Relation index, Snapshot snapshot,
                             const EntrySnapshot *visible, MissingRowsReport report, void *arg);

#endif
