/* Sorts records in memory, on keys that are turned into unsigned integers wherever they can be. */
#ifndef APPEND_DELTA_SORT_RADIX_SORT_H
#define APPEND_DELTA_SORT_RADIX_SORT_H

#include "compute/sort/row_format.h"

typedef struct RadixItem {
    uint64 word; /* scratch: stands for the part of the key that is being sorted on */
    const char *record;
} RadixItem;

/* `spare` is as long as `items`. Records with equal keys may end in any order. */
extern void radix_sort(const PackedKey *key, RadixItem *items, RadixItem *spare, Size count,
                       void (*poll)(void));

/* The poll of a sort that has nothing else to do meanwhile. */
extern void radix_check_interrupts(void);

/* Sorts by the words alone, which it leaves as they are. It checks for interrupts. */
extern void radix_sort_words(RadixItem *items, Size count);

/* Whether radix_word() orders a column's values. */
static inline bool radix_has_words(const ZoneColumn *column)
{
    return column->info.order == COMPARE_INTEGER || column->info.order == COMPARE_FLOAT;
}

static inline uint64 radix_word(const ZoneColumn *column, Datum value)
{
    const uint64 sign = UINT64CONST(1) << 63;

    if (column->info.order == COMPARE_FLOAT)
        value = float_order_key(value, column->info.length);
    return value ^ sign;
}

#endif
