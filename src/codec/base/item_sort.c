/*
 * Sorts from the highest bits in which keys differ. Strings are sorted seven bytes at a time, so
 * those with long common prefixes, which would make every comparison slow, are read about once.
 */
#include "postgres.h"

#include "codec/base/item_sort.h"
#include "codec/base/runtime.h"

#define MAX_DIGIT_BITS 11
#define INSERTION_ITEMS 24 /* no more than these are sorted by insertion */

static inline void insertion_sort(SortItem *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        SortItem item = items[i];
        size_t place = i;

        for (; place > 0 && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static inline int bit_length(uint64 value)
{
    return 64 - __builtin_clzll(value);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level takes five bits of the key or more */
static pg_noinline void sort_by_digits(SortItem *items, SortItem *spare, size_t count,
                                       void (*poll)(void))
{
    uint64 low = items[0].key;
    uint64 high = low;
    bool sorted = true;

    for (size_t i = 1; i < count; i++) {
        sorted &= items[i - 1].key <= items[i].key;
        low = Min(low, items[i].key);
        high = Max(high, items[i].key);
    }
    if (sorted)
        return;

    int shift = Max(0, bit_length(high - low) - Min(MAX_DIGIT_BITS, bit_length(count)));
    int digits = (int)((high - low) >> shift) + 1;
    uint32 ends[(1 << MAX_DIGIT_BITS) + 1];

    memset(ends, 0, sizeof(uint32) * (digits + 1));
    for (size_t i = 0; i < count; i++)
        ends[((items[i].key - low) >> shift) + 1]++;
    for (int digit = 1; digit < digits; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++) {
        spare[ends[(items[i].key - low) >> shift]++] = items[i];
        sort_poll_at(i, poll);
    }
    memcpy(items, spare, sizeof(SortItem) * count);

    /* Digits are taken from the items, because in text most of them do not occur. */
    for (size_t first = 0, polled = 0, end; shift > 0 && first < count; first = end) {
        end = ends[(items[first].key - low) >> shift];
        if (end - polled >= SORT_POLL_ITEMS) {
            polled = end;
            poll();
        }
        if (end - first > INSERTION_ITEMS)
            sort_by_digits(items + first, spare + first, end - first, poll);
        else
            insertion_sort(items + first, end - first);
    }
}

void item_sort(SortItem *items, SortItem *spare, size_t count, void (*poll)(void))
{
    Assert(count <= PG_UINT32_MAX);
    if (count > INSERTION_ITEMS)
        sort_by_digits(items, spare, count, poll);
    else
        insertion_sort(items, count);
}

void item_sort_by_key(SortItem *items, size_t count)
{
    SortItem *spare = codec_alloc(count * sizeof(SortItem));

    item_sort(items, spare, count, codec_check_interrupts);
    codec_free(spare);
}

/* Two or more items whose strings agree in their first `depth` bytes. */
typedef struct TiedItems {
    uint32 start;
    uint32 count;
    uint32 depth;
} TiedItems;

static void load_string_keys(SortItem *items, uint32 count, const Bytes *strings, uint32 depth)
{
    for (uint32 i = 0; i < count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < count) {
            __builtin_prefetch(&strings[items[i + 2 * PREFETCH_DISTANCE].index]);
            bytes_prefetch(strings[items[i + PREFETCH_DISTANCE].index]);
        }
        items[i].key = string_sort_key(strings[items[i].index], depth);
    }
}

void item_sort_by_string(SortItem *items, uint32 count, const Bytes *strings)
{
    SortItem *spare = codec_alloc(count * sizeof(SortItem));
    TiedItems *pending = codec_alloc((count / 2 + 1) * sizeof(TiedItems));
    uint32 pending_count = 1;

    pending[0] = (TiedItems){0, count, 0};
    while (pending_count > 0) {
        TiedItems tied = pending[--pending_count];
        SortItem *range = items + tied.start;

        codec_check_interrupts();
        load_string_keys(range, tied.count, strings, tied.depth);
        item_sort(range, spare, tied.count, codec_check_interrupts);
        for (uint32 first = 0, end; first < tied.count; first = end) {
            end = (uint32)item_sort_tie_end(range, first, tied.count);
            if (end - first > 1)
                pending[pending_count++] =
                    (TiedItems){tied.start + first, end - first, tied.depth + STRING_KEY_BYTES};
        }
    }
    codec_free(spare);
    codec_free(pending);
}
