/* Sorts packed rows in memory, on keys that are turned into integers wherever they can be. */
#ifndef APPEND_DELTA_SORT_RADIX_SORT_H
#define APPEND_DELTA_SORT_RADIX_SORT_H

#include "codec/base/item_sort.h"
#include "compute/sort/row_format.h"

/*
 * Sorts items by the rows that they point at, and overwrites their keys. `spare` is scratch space
 * for as many. Rows that tie may end in any order. A long sort calls `poll` now and then, which
 * must at least check for interrupts.
 */
extern void radix_sort(const RowOrder *order, SortItem *items, SortItem *spare, Size count,
                       void (*poll)(void));

#endif
