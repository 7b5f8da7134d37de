/*
 * A bounded heap with the worst winner on top. A vector is first sifted by its leading key alone,
 * so that the other keys are decoded for the few rows that could win.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "codec/base/cpu.h"
#include "query/scan/topn_heap.h"

typedef struct Winner {
    KeyTuple keys;
    Location location;
} Winner;

struct TopNHeap {
    ScanSort *sorter;
    MemoryContext context;
    int capacity;
    binaryheap *heap;
    bool copies_keys; /* some key is by reference */
    KeyTuple row;     /* the keys of the row on offer */
    uint16 sifted[VECTOR_ROWS];
};

static int compare_winners(Datum a, Datum b, void *sorter)
{
    return scan_sort_compare(sorter, &((Winner *)DatumGetPointer(a))->keys,
                             &((Winner *)DatumGetPointer(b))->keys, 0);
}

TopNHeap *topn_heap_create(ScanSort *sorter, int capacity)
{
    TopNHeap *winners = palloc(sizeof(TopNHeap));

    winners->sorter = sorter;
    winners->context = CurrentMemoryContext;
    winners->capacity = capacity;
    winners->heap = binaryheap_allocate(capacity, compare_winners, sorter);
    winners->row = scan_sort_make_keys(sorter);
    winners->copies_keys = false;
    for (int k = 0; k < sorter->key_count; k++)
        winners->copies_keys |= !sorter->keys[k].by_value;
    return winners;
}

Size topn_heap_row_size(int keys)
{
    return 2 * (sizeof(Winner) + sizeof(Location) + (sizeof(Datum) + sizeof(bool)) * keys) + 48;
}

int topn_heap_count(const TopNHeap *winners)
{
    return winners->heap->bh_size;
}

static Winner *worst(const TopNHeap *winners)
{
    return (Winner *)DatumGetPointer(winners->heap->bh_nodes[0]);
}

const KeyTuple *topn_heap_threshold(const TopNHeap *winners)
{
    return topn_heap_count(winners) == winners->capacity ? &worst(winners)->keys : NULL;
}

void topn_heap_list(const TopNHeap *winners, Location *locations)
{
    for (int i = 0; i < topn_heap_count(winners); i++)
        locations[i] = ((Winner *)DatumGetPointer(winners->heap->bh_nodes[i]))->location;
}

/* Flipping every bit reverses the order of integers, which makes one loop serve both directions. */
CPU_KERNEL(static, int, count_within, (const int64 *values, int count, int64 flip, int64 limit),
           (values, count, flip, limit))
{
    int64 within = 0;

    for (int i = 0; i < count; i++)
        within += (values[i] ^ flip) <= limit;
    return (int)within;
}

static int sift_integers(TopNHeap *winners, const Vector *vector, const Selection *rows,
                         Datum bound)
{
    const int64 *values = (const int64 *)vector->values;
    int64 flip = winners->sorter->keys[0].sort.ssup_reverse ? -1 : 0;
    int64 limit = (int64)bound ^ flip;
    int count = 0;

    if (rows->rows == NULL && count_within(values, rows->count, flip, limit) == 0)
        return 0;
    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        winners->sifted[count] = (uint16)row;
        count += (values[row] ^ flip) <= limit;
    }
    return count;
}

/* A small dictionary's entries are each compared once. */
static int sift_values(TopNHeap *winners, const Vector *vector, const Selection *rows,
                       const KeyTuple *threshold)
{
    enum {
        UNTESTED,
        KEEP,
        DROP
    };
    SortSupport sort = &winners->sorter->keys[0].sort;
    bool by_code = vector->form == VECTOR_DICTIONARY && vector->dictionary->count <= VECTOR_ROWS;
    uint8 verdicts[VECTOR_ROWS] = {UNTESTED};
    DecimalBuffer buffer;
    int count = 0;

    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);
        bool is_null = vector_is_null(vector, row);
        uint8 own = UNTESTED;
        uint8 *verdict = by_code && !is_null ? &verdicts[vector->codes[row]] : &own;

        if (*verdict == UNTESTED)
            *verdict =
                ApplySortComparator(is_null ? 0 : vector_datum(vector, row, &buffer), is_null,
                                    threshold->values[0], threshold->nulls[0], sort) <= 0
                    ? KEEP
                    : DROP;
        if (*verdict == KEEP)
            winners->sifted[count++] = (uint16)row;
    }
    return count;
}

/* The rows whose first key is no worse than the threshold's. */
static Selection sift(TopNHeap *winners, const Vector *vector, const Selection *rows)
{
    const KeyTuple *threshold = topn_heap_threshold(winners);

    if (threshold == NULL)
        return *rows;
    if (winners->sorter->keys[0].is_integer && vector->form == VECTOR_FLAT &&
        vector->nulls == NULL && !threshold->nulls[0])
        return (Selection){sift_integers(winners, vector, rows, threshold->values[0]),
                           winners->sifted};
    return (Selection){sift_values(winners, vector, rows, threshold), winners->sifted};
}

static void load_row(TopNHeap *winners, int row)
{
    ScanSort *sorter = winners->sorter;

    for (int k = 0; k < sorter->key_count; k++)
        winners->row.values[k] =
            vector_value(sorter->vectors[k], row, &sorter->decimals[k], &winners->row.nulls[k]);
}

static void keep_row(TopNHeap *winners, Winner *winner, bool replaces, Location location)
{
    for (int k = 0; k < winners->sorter->key_count; k++) {
        const SortKey *key = &winners->sorter->keys[k];
        bool is_null = winners->row.nulls[k];
        Datum value = winners->row.values[k];

        if (replaces && !key->by_value && !winner->keys.nulls[k])
            pfree(DatumGetPointer(winner->keys.values[k]));
        winner->keys.nulls[k] = is_null;
        winner->keys.values[k] =
            is_null || key->by_value ? value : datumCopy(value, false, key->length);
    }
    winner->location = location;
}

static void offer_row(TopNHeap *winners, int row, Location first)
{
    const KeyTuple *threshold = topn_heap_threshold(winners);

    load_row(winners, row);
    if (threshold != NULL && scan_sort_compare(winners->sorter, &winners->row, threshold, 0) >= 0)
        return;

    MemoryContext previous = MemoryContextSwitchTo(winners->context);
    Winner *winner = threshold ? worst(winners) : palloc(sizeof(Winner));

    if (threshold == NULL)
        winner->keys = scan_sort_make_keys(winners->sorter);
    keep_row(winners, winner, threshold != NULL, first + row);
    (threshold ? binaryheap_replace_first : binaryheap_add)(winners->heap, PointerGetDatum(winner));
    MemoryContextSwitchTo(previous);
}

/* In rows that are already in order, starting at the wrong end would make each a winner in turn. */
static bool improves_towards_end(TopNHeap *winners, const Selection *rows)
{
    const Vector *vector = winners->sorter->vectors[0];
    DecimalBuffer buffers[2];
    bool nulls[2];
    Datum front = vector_value(vector, selection_row(rows, 0), &buffers[0], &nulls[0]);
    Datum back = vector_value(vector, selection_row(rows, rows->count - 1), &buffers[1], &nulls[1]);
    SortSupport sort = &winners->sorter->keys[0].sort;
    int result = ApplySortComparator(back, nulls[1], front, nulls[0], sort);

    return result < 0 || (result == 0 && sort->ssup_reverse);
}

bool topn_heap_offer(TopNHeap *winners, const Selection *rows, Location first)
{
    ScanSort *sorter = winners->sorter;

    sorter->vectors[0] = scan_sort_key_vector(sorter, 0, rows);

    Selection sifted = sift(winners, sorter->vectors[0], rows);

    if (sifted.count == 0)
        return true;
    for (int k = 1; k < sorter->key_count; k++)
        sorter->vectors[k] = scan_sort_key_vector(sorter, k, &sifted);

    bool backward = improves_towards_end(winners, &sifted);

    for (int i = 0; i < sifted.count; i++) {
        offer_row(winners, selection_row(&sifted, backward ? sifted.count - 1 - i : i), first);
        if (winners->copies_keys &&
            MemoryContextMemAllocated(winners->context, false) > (Size)work_mem * 1024)
            return false;
    }
    return true;
}
