/* The sort keys of an ordered scan, and a sort by them of rows that come as vectors. */
#ifndef APPEND_DELTA_SCAN_SCAN_SORT_H
#define APPEND_DELTA_SCAN_SCAN_SORT_H

#include "utils/tuplesort.h"

#include "query/scan/vector_to_slot.h"
#include "query/scan/vector_scan.h"

typedef struct SortKey {
    SortSupportData sort;
    Oid op;
    AttrNumber column;      /* or InvalidAttrNumber if the key is an expression */
    VectorExpr *expr;       /* in that case; it reads the scan's own cursor */
    ZoneCacheColumn *zones; /* NULL unless the column's zone maps are in this order */
    bool is_integer;        /* Datums compare as int64 */
    int16 length;
    bool by_value;
} SortKey;

/* The keys of a row, or a bound on those of many, in which only the first `count` are known. */
typedef struct KeyTuple {
    int count;
    Datum *values;
    bool *nulls;
} KeyTuple;

typedef struct ScanSort {
    VectorScan *scan;
    int key_count;
    SortKey *keys;
    const Vector **vectors;  /* scratch: one for each key */
    DecimalBuffer *decimals; /* likewise */
    VectorToSlot batch;      /* on the scan's own cursor */
    int *places; /* of the batch's columns in a sorted tuple, which starts with the keys */
    TupleTableSlot *input;
    TupleTableSlot *output;
    Tuplesortstate *state; /* NULL until a row is added */
    bool random_access;
} ScanSort;

extern ScanSort *scan_sort_create(VectorScan *scan, const ScanOrder *order, bool random_access);

/* Drops the rows. For a rescan it also forgets the values of parameters. */
extern void scan_sort_clear(ScanSort *sorter);
extern void scan_sort_rescan(ScanSort *sorter);

/* A key in some rows of the current vector of the scan's own cursor. */
extern const Vector *scan_sort_key_vector(ScanSort *sorter, int key, const Selection *rows);

/* Adds rows of that vector. */
extern void scan_sort_add(ScanSort *sorter, const Selection *rows);

/* Adds every row that passes in the entry which that cursor has open. */
extern void scan_sort_add_entry(ScanSort *sorter);

extern void scan_sort_sort(ScanSort *sorter);

/* Moves to the next or the previous sorted row; false at either end. */
extern bool scan_sort_step(ScanSort *sorter, bool forward);

/* The keys of that row, and the row itself in a slot of the table's row type. */
extern KeyTuple scan_sort_keys(const ScanSort *sorter);
extern void scan_sort_store(const ScanSort *sorter, TupleTableSlot *slot);

/* Where either knows fewer keys than it takes to tell them apart, the result is `unknown`. */
static inline int scan_sort_compare(ScanSort *sorter, const KeyTuple *a, const KeyTuple *b,
                                    int unknown)
{
    for (int k = 0; k < sorter->key_count; k++) {
        if (k >= a->count || k >= b->count)
            return unknown;

        int result = ApplySortComparator(a->values[k], a->nulls[k], b->values[k], b->nulls[k],
                                         &sorter->keys[k].sort);

        if (result != 0)
            return result;
    }
    return 0;
}

/* Orders lower bounds, in which what is unknown comes first. */
static inline int scan_sort_compare_starts(ScanSort *sorter, const KeyTuple *a, const KeyTuple *b)
{
    return scan_sort_compare(sorter, a, b, a->count - b->count);
}

/* Room for all the keys, in one piece of the current memory context that starts at `values`. */
extern KeyTuple scan_sort_make_keys(const ScanSort *sorter);

#endif
