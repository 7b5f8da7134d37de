/* Counts what a scan reads and prunes, for EXPLAIN ANALYZE. */
#ifndef APPEND_DELTA_SCAN_SCAN_COUNTERS_H
#define APPEND_DELTA_SCAN_SCAN_COUNTERS_H

#include "query/scan/scan_state.h"

extern void scan_counters_init(ScanCounters *counters);

/* Counts an entry as read or as pruned, and its bucket with it. */
extern void scan_counters_add_entry(VectorScan *scan, int entry, bool read);

static inline void scan_counters_add(VectorScan *scan, ScanCounter counter, int64 amount)
{
    if (scan->counters != NULL && !scan->hides_rows)
        pg_atomic_fetch_add_u64(&scan->counters->values[counter], amount);
}

/*
 * Where row security hides rows, those two count nothing. Every entry then counts as pruned from
 * the start of the scan, until one of its rows is returned.
 */
extern void scan_counters_start(VectorScan *scan);
extern void scan_counters_add_returned(VectorScan *scan, int entry, int64 rows);
extern void scan_counters_add_returned_row(VectorScan *scan, RowId row);

#endif
