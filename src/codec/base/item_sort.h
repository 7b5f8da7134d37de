/* The radix sort, of items with 64-bit keys, behind dictionaries, symbol tables and row sorts. */
#ifndef APPEND_DELTA_BASE_ITEM_SORT_H
#define APPEND_DELTA_BASE_ITEM_SORT_H

#include "port/pg_bswap.h"

#include "codec/base/bytes.h"

typedef struct SortItem {
    uint64 key;

    /* What the item stands for, which is up to the caller. */
    union {
        struct {
            uint32 index;
            uint32 payload;
        };
        const char *row;
    };
} SortItem;

#define SORT_POLL_ITEMS 8192

/* Polls now and then in a loop over items, which would feel a count kept in memory. */
static inline void sort_poll_at(size_t item, void (*poll)(void))
{
    if (unlikely((item + 1) % SORT_POLL_ITEMS == 0))
        poll();
}

/*
 * Sorts fewer than 2^32 items by key, keeping the order of equal ones. `spare` is scratch space for
 * as many. A long sort calls `poll` now and then.
 */
extern void item_sort(SortItem *items, SortItem *spare, size_t count, void (*poll)(void));

/* The same with scratch space of its own. It checks for interrupts. */
extern void item_sort_by_key(SortItem *items, size_t count);

/* Sorts as memcmp would the strings that the items index, which must be distinct. */
extern void item_sort_by_string(SortItem *items, uint32 count, const Bytes *strings);

/* The end of the sorted items that have the key of item `first`. */
static inline size_t item_sort_tie_end(const SortItem *items, size_t first, size_t count)
{
    size_t end = first + 1;

    while (end < count && items[end].key == items[first].key)
        end++;
    return end;
}

#define STRING_KEY_BYTES 7
#define STRING_KEY_CONTINUES 0xFF

/*
 * Orders strings that agree in their first `depth` bytes: the next seven, and then a byte that
 * counts them, or is STRING_KEY_CONTINUES if there are more.
 */
static inline uint64 string_sort_key(Bytes string, uint32 depth)
{
    uint32 left = string.length - depth;

    if (left > STRING_KEY_BYTES)
        return pg_bswap64(load_word(string.data + depth)) | STRING_KEY_CONTINUES;
    return pg_bswap64(load_short(string.data + depth, left)) | left;
}

#endif
