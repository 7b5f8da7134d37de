/* Radix sorts for dictionaries and symbol tables. */
#ifndef APPEND_DELTA_BASE_ITEM_SORT_H
#define APPEND_DELTA_BASE_ITEM_SORT_H

#include "codec/base/bytes.h"

typedef struct SortItem {
    uint64 key;
    uint32 index;
    uint32 payload;
} SortItem;

/* Sorts by key, keeping the order of equal items. */
extern void sort_by_key(SortItem *items, uint32 count);

/* Sorts as memcmp would the strings that the items index, which must be distinct. */
extern void sort_by_string(SortItem *items, uint32 count, const Bytes *strings);

#endif
