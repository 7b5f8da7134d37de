/* Returns a table's rows in any order of its columns, the first few of them cheaply. */
#ifndef APPEND_DELTA_SCAN_TOPN_H
#define APPEND_DELTA_SCAN_TOPN_H

#include "query/scan/scan_sort.h"

typedef struct TopN TopN;

/* The most rows that a pass can pick within work_mem. */
extern int topn_max_rows(int keys);

/* With no rows expected it sorts them all at once, which is what stepping backward needs. */
extern TopN *topn_create(ScanSort *sorter, int expected_rows);
extern void topn_rescan(TopN *top);

/* False at the end. */
extern bool topn_next(TopN *top, bool forward, TupleTableSlot *slot);

#endif
