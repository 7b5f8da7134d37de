/*
 * Sorts from the highest bits in which keys differ. A string's key is seven of its bytes and how
 * many it has left; where keys tie, the next seven are loaded. Strings with long common prefixes,
 * which would make every comparison slow, are thus read about once.
 */
#include "postgres.h"

#include "port/pg_bswap.h"

#include "codec/base/runtime.h"
#include "codec/base/item_sort.h"

#define KEY_BYTES 7
#define RADIX_BITS 8
#define RADIX (1 << RADIX_BITS)
#define SMALL_RANGE 24

typedef struct Range {
    uint32 start;
    uint32 count;
    uint32 depth; /* of the keys in the strings */
} Range;

typedef struct ExternalSort {
    SortItem *items;
    SortItem *spare;
    const Bytes *strings; /* or NULL */
    Range *pending;       /* disjoint, and of two items or more */
    uint32 pending_count;
} ExternalSort;

static void push(ExternalSort *sorter, uint32 start, uint32 count, uint32 depth)
{
    sorter->pending[sorter->pending_count] = (Range){start, count, depth};
    sorter->pending_count += count > 1;
}

static void load_keys(ExternalSort *sorter, uint32 start, uint32 count, uint32 depth)
{
    SortItem *items = sorter->items + start;

    for (uint32 i = 0; i < count; i++) {
        Bytes string = sorter->strings[items[i].index];
        uint32 left = string.length - depth;

        if (i + 2 * PREFETCH_DISTANCE < count) {
            __builtin_prefetch(&sorter->strings[items[i + 2 * PREFETCH_DISTANCE].index]);
            bytes_prefetch(sorter->strings[items[i + PREFETCH_DISTANCE].index]);
        }
        if (left > KEY_BYTES)
            items[i].key = pg_bswap64(load_word(string.data + depth)) | 0xFF;
        else
            items[i].key = pg_bswap64(load_short(string.data + depth, left)) | left;
    }
    push(sorter, start, count, depth);
}

static void break_tie(ExternalSort *sorter, uint32 start, uint32 count, uint32 depth)
{
    if (sorter->strings && count > 1) {
        codec_check_interrupts();
        load_keys(sorter, start, count, depth + KEY_BYTES);
    }
}

static void sort_small(ExternalSort *sorter, Range range)
{
    SortItem *items = sorter->items + range.start;
    uint32 tie = 0;

    for (uint32 i = 1; i < range.count; i++) {
        SortItem item = items[i];
        uint32 j = i;

        for (; j > 0 && items[j - 1].key > item.key; j--)
            items[j] = items[j - 1];
        items[j] = item;
    }
    for (uint32 i = 1; i <= range.count; i++) {
        if (i == range.count || items[i].key != items[tie].key) {
            break_tie(sorter, range.start + tie, i - tie, range.depth);
            tie = i;
        }
    }
}

static void partition(ExternalSort *sorter, Range range)
{
    SortItem *items = sorter->items + range.start;
    uint32 next[RADIX] = {0};
    uint64 differing = 0;
    uint32 start = 0;

    for (uint32 i = 1; i < range.count; i++)
        differing |= items[i].key ^ items[0].key;
    if (differing == 0) {
        break_tie(sorter, range.start, range.count, range.depth);
        return;
    }

    int shift = Max(64 - RADIX_BITS - __builtin_clzll(differing), 0);

    for (uint32 i = 0; i < range.count; i++)
        next[(items[i].key >> shift) % RADIX]++;

    /* Only digits that differ from the first in differing bits can occur: few of them, in text. */
    uint32 varying = (differing >> shift) % RADIX;
    uint32 fixed = (items[0].key >> shift) % RADIX & ~varying;
    uint32 bits = 0;

    do {
        uint32 count = next[fixed | bits];

        push(sorter, range.start + start, count, range.depth);
        next[fixed | bits] = start;
        start += count;
        bits = (bits - varying) & varying;
    } while (bits != 0);
    for (uint32 i = 0; i < range.count; i++)
        sorter->spare[next[(items[i].key >> shift) % RADIX]++] = items[i];
    memcpy(items, sorter->spare, range.count * sizeof(SortItem));
}

void sort_by_string(SortItem *items, uint32 count, const Bytes *strings)
{
    ExternalSort sorter = {.items = items,
                           .spare = codec_alloc(count * sizeof(SortItem)),
                           .strings = strings,
                           .pending = codec_alloc((count / 2 + 1) * sizeof(Range))};

    if (strings)
        load_keys(&sorter, 0, count, 0);
    else
        push(&sorter, 0, count, 0);
    while (sorter.pending_count > 0) {
        Range range = sorter.pending[--sorter.pending_count];

        if (range.count <= SMALL_RANGE)
            sort_small(&sorter, range);
        else
            partition(&sorter, range);
    }
    codec_free(sorter.spare);
    codec_free(sorter.pending);
}

void sort_by_key(SortItem *items, uint32 count)
{
    sort_by_string(items, count, NULL);
}
