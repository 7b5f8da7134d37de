/* The sort keys of an ordered scan, and an external sort by them of the rows that it reads. */
#ifndef APPEND_DELTA_SCAN_SCAN_SORT_H
#define APPEND_DELTA_SCAN_SCAN_SORT_H

#include "compute/sort/external_sort.h"
#include "query/scan/vector_scan.h"

/* Where the values of a sort key come from. */
typedef struct KeySource {
    AttrNumber column;      /* or InvalidAttrNumber if the key is an expression */
    VectorExpr *expr;       /* in that case; it reads the scan's own cursor */
    ZoneCacheColumn *zones; /* NULL unless the column's zone maps are in the key's order */
} KeySource;

typedef struct ScanSort {
    VectorScan *scan;
    int key_count;
    SortKey *keys;
    KeySource *sources;
    int column_count; /* that the scan returns */

    /* Private */
    struct SortedColumn *columns;
    RowFormat format; /* the keys, the columns that are not keys, and the RowId */
    RowOrder order;
    bool is_scrollable;
    const Vector **vectors; /* for each field, of the rows being added */
    Datum *row_ids;         /* likewise */
    PackedBatch *batch;     /* NULL until a row is added */
    ExternalSort *sort;     /* NULL while it has no rows */
    const char *row;        /* the current one */
} ScanSort;

/* Only a scrollable one can step backward. */
extern ScanSort *scan_sort_create(VectorScan *scan, const ScanOrder *order, bool is_scrollable);

/* Drops the rows. For a rescan it also forgets the values of parameters. */
extern void scan_sort_clear(ScanSort *sorter);
extern void scan_sort_rescan(ScanSort *sorter);

/* A key in some rows of the current vector of the scan's own cursor. */
extern const Vector *scan_sort_key_vector(ScanSort *sorter, int key, const Selection *rows);

/* Adds rows of that vector. */
extern void scan_sort_add(ScanSort *sorter, const Selection *rows);

/* Adds every row that passes in the entry which that cursor has open. */
extern void scan_sort_add_entry(ScanSort *sorter);

/* After the last row is added. */
extern void scan_sort_finish(ScanSort *sorter);

/* Moves to the next or the previous sorted row; false at either end. */
extern bool scan_sort_step(ScanSort *sorter, bool forward);

/* The keys of that row, and the row itself in a slot of the table's row type, until it moves. */
extern void scan_sort_load_keys(const ScanSort *sorter, KeyTuple *keys);
extern void scan_sort_store(const ScanSort *sorter, TupleTableSlot *slot);

static inline int scan_sort_compare(ScanSort *sorter, const KeyTuple *a, const KeyTuple *b)
{
    return key_tuple_compare(sorter->keys, sorter->key_count, a, b);
}

#endif
