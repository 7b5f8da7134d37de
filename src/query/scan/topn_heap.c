/*
 * A bounded heap with the worst row on top. A vector is first filtered by its leading key alone,
 * so that the other keys are decoded for the few rows that could enter.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "codec/base/cpu.h"
#include "query/scan/topn_heap.h"
#include "query/scan/vector_to_slot.h"

typedef struct HeapRow {
    KeyTuple keys;
    RowLocation location;
} HeapRow;

struct TopNHeap {
    ScanSort *sorter;
    MemoryContext context;
    int capacity;
    binaryheap *rows;
    bool copies_keys;        /* some key is by reference */
    KeyTuple row;            /* the keys of the row on offer */
    const Vector **vectors;  /* of each key, in the rows on offer */
    DecimalBuffer *decimals; /* likewise */
    uint16 survivors[VECTOR_ROWS];
};

static int compare_rows(Datum a, Datum b, void *sorter)
{
    return scan_sort_compare(sorter, &((HeapRow *)DatumGetPointer(a))->keys,
                             &((HeapRow *)DatumGetPointer(b))->keys);
}

TopNHeap *topn_heap_create(ScanSort *sorter, int capacity)
{
    TopNHeap *heap = palloc(sizeof(TopNHeap));

    heap->sorter = sorter;
    heap->context = CurrentMemoryContext;
    heap->capacity = capacity;
    heap->rows = binaryheap_allocate(capacity, compare_rows, sorter);
    heap->row = key_tuple_create(sorter->key_count);
    heap->vectors = palloc(sizeof(Vector *) * sorter->key_count);
    heap->decimals = palloc(sizeof(DecimalBuffer) * sorter->key_count);
    heap->copies_keys = false;
    for (int k = 0; k < sorter->key_count; k++)
        heap->copies_keys |= !sorter->keys[k].info.by_value;
    return heap;
}

Size topn_heap_row_size(int keys)
{
    return 2 * (sizeof(HeapRow) + sizeof(RowLocation) + (sizeof(Datum) + sizeof(bool)) * keys) + 48;
}

int topn_heap_count(const TopNHeap *heap)
{
    return heap->rows->bh_size;
}

static HeapRow *worst(const TopNHeap *heap)
{
    return (HeapRow *)DatumGetPointer(heap->rows->bh_nodes[0]);
}

const KeyTuple *topn_heap_threshold(const TopNHeap *heap)
{
    return topn_heap_count(heap) == heap->capacity ? &worst(heap)->keys : NULL;
}

void topn_heap_list(const TopNHeap *heap, RowLocation *locations)
{
    for (int i = 0; i < topn_heap_count(heap); i++)
        locations[i] = ((HeapRow *)DatumGetPointer(heap->rows->bh_nodes[i]))->location;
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

static int prefilter_integers(TopNHeap *heap, const Vector *vector, const Selection *rows,
                              Datum bound)
{
    const int64 *values = (const int64 *)vector->values;
    int64 flip = heap->sorter->keys[0].descending ? -1 : 0;
    int64 limit = (int64)bound ^ flip;
    int count = 0;

    if (rows->rows == NULL && count_within(values, rows->count, flip, limit) == 0)
        return 0;
    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        heap->survivors[count] = (uint16)row;
        count += (values[row] ^ flip) <= limit;
    }
    return count;
}

/* A small dictionary's entries are each compared once. */
static int prefilter_values(TopNHeap *heap, const Vector *vector, const Selection *rows,
                            const KeyTuple *threshold)
{
    enum {
        UNTESTED,
        KEEP,
        DROP
    };
    SortKey *key = &heap->sorter->keys[0];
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
            *verdict = sort_key_compare(key, is_null ? 0 : vector_datum(vector, row, &buffer),
                                        is_null, threshold->values[0], threshold->nulls[0]) <= 0
                           ? KEEP
                           : DROP;
        if (*verdict == KEEP)
            heap->survivors[count++] = (uint16)row;
    }
    return count;
}

/* The rows whose first key is no worse than the threshold's. */
static Selection prefilter(TopNHeap *heap, const Vector *vector, const Selection *rows)
{
    const KeyTuple *threshold = topn_heap_threshold(heap);

    if (threshold == NULL)
        return *rows;
    if (heap->sorter->keys[0].info.order == COMPARE_INTEGER && vector->form == VECTOR_FLAT &&
        vector->nulls == NULL && !threshold->nulls[0])
        return (Selection){prefilter_integers(heap, vector, rows, threshold->values[0]),
                           heap->survivors};
    return (Selection){prefilter_values(heap, vector, rows, threshold), heap->survivors};
}

static void load_row(TopNHeap *heap, int row)
{
    ScanSort *sorter = heap->sorter;

    for (int k = 0; k < sorter->key_count; k++)
        heap->row.values[k] =
            vector_value(heap->vectors[k], row, &heap->decimals[k], &heap->row.nulls[k]);
}

static void keep_row(TopNHeap *heap, HeapRow *kept, bool replaces, RowLocation location)
{
    for (int k = 0; k < heap->sorter->key_count; k++) {
        const SortKey *key = &heap->sorter->keys[k];
        bool is_null = heap->row.nulls[k];
        Datum value = heap->row.values[k];

        if (replaces && !key->info.by_value && !kept->keys.nulls[k])
            pfree(DatumGetPointer(kept->keys.values[k]));
        kept->keys.nulls[k] = is_null;
        kept->keys.values[k] =
            is_null || key->info.by_value ? value : datumCopy(value, false, key->info.length);
    }
    kept->location = location;
}

static void offer_row(TopNHeap *heap, int row, RowLocation first)
{
    const KeyTuple *threshold = topn_heap_threshold(heap);

    load_row(heap, row);
    if (threshold != NULL && scan_sort_compare(heap->sorter, &heap->row, threshold) >= 0)
        return;

    MemoryContext previous = MemoryContextSwitchTo(heap->context);
    HeapRow *kept = threshold ? worst(heap) : palloc(sizeof(HeapRow));

    if (threshold == NULL)
        kept->keys = key_tuple_create(heap->sorter->key_count);
    keep_row(heap, kept, threshold != NULL, first + row);
    (threshold ? binaryheap_replace_first : binaryheap_add)(heap->rows, PointerGetDatum(kept));
    MemoryContextSwitchTo(previous);
}

/* If the rows are in order, starting at the wrong end would put each in the heap in turn. */
static bool improves_towards_end(TopNHeap *heap, const Selection *rows)
{
    const Vector *vector = heap->vectors[0];
    DecimalBuffer buffers[2];
    bool nulls[2];
    Datum front = vector_value(vector, selection_row(rows, 0), &buffers[0], &nulls[0]);
    Datum back = vector_value(vector, selection_row(rows, rows->count - 1), &buffers[1], &nulls[1]);
    SortKey *key = &heap->sorter->keys[0];
    int result = sort_key_compare(key, back, nulls[1], front, nulls[0]);

    return result < 0 || (result == 0 && key->descending);
}

bool topn_heap_offer(TopNHeap *heap, const Selection *rows, RowLocation first)
{
    ScanSort *sorter = heap->sorter;

    heap->vectors[0] = scan_sort_key_vector(sorter, 0, rows);

    Selection survivors = prefilter(heap, heap->vectors[0], rows);

    if (survivors.count == 0)
        return true;
    for (int k = 1; k < sorter->key_count; k++)
        heap->vectors[k] = scan_sort_key_vector(sorter, k, &survivors);

    bool backward = improves_towards_end(heap, &survivors);

    for (int i = 0; i < survivors.count; i++) {
        offer_row(heap, selection_row(&survivors, backward ? survivors.count - 1 - i : i), first);
        if (heap->copies_keys &&
            MemoryContextMemAllocated(heap->context, false) > (Size)work_mem * 1024)
            return false;
    }
    return true;
}
