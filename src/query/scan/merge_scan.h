/* Returns a table's rows in the order of a prefix of its linear key, or in the reverse. */
#ifndef APPEND_DELTA_SCAN_MERGE_SCAN_H
#define APPEND_DELTA_SCAN_MERGE_SCAN_H

#include "query/scan/scan_sort.h"

typedef struct MergeScan MergeScan;

/* The sorter's keys are the first columns of the table's key, all in one direction. */
extern MergeScan *merge_scan_create(ScanSort *sorter);
extern void merge_scan_rescan(MergeScan *merge);
extern void merge_scan_end(MergeScan *merge);

/* False at the end. */
extern bool merge_scan_next(MergeScan *merge, TupleTableSlot *slot);

#endif
