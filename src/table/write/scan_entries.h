/* Starts a scan, which must find the rows that this backend's earlier commands have buffered. */
#ifndef APPEND_DELTA_WRITE_SCAN_ENTRIES_H
#define APPEND_DELTA_WRITE_SCAN_ENTRIES_H

#include "table/read/entry_snapshot.h"

/* Writes out the buffered rows that the snapshot sees, and takes the predicate lock. */
extern void scan_entries_prepare(Relation rel, Snapshot snapshot);

/* Does that, and lists the entries to read. */
extern EntrySnapshot *scan_entries_read(Relation rel, Snapshot snapshot);

#endif
