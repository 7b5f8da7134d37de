/* Returns a table's rows in the order of a prefix of its linear key, or in the reverse. */
#ifndef APPEND_DELTA_SCAN_MERGE_SCAN_H
#define APPEND_DELTA_SCAN_MERGE_SCAN_H

#include "query/scan/scan_sort.h"

typedef struct Merge Merge;

/* The sorter's keys are the first columns of the table's key, all in one direction. */
extern Merge *merge_create(RowSort *sorter);
extern void merge_rescan(Merge *merge);
extern void merge_end(Merge *merge);

/* False at the end. */
extern bool merge_next(Merge *merge, TupleTableSlot *slot);

#endif
