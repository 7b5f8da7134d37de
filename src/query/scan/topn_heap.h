/* The best rows seen so far in a top-N scan: their keys and where they lie, and nothing else. */
#ifndef APPEND_DELTA_SCAN_TOPN_HEAP_H
#define APPEND_DELTA_SCAN_TOPN_HEAP_H

#include "query/scan/scan_sort.h"

/* Like a RowId, but with the entry's place in the morsel queue for its slot. */
typedef uint64 RowLocation;

typedef struct TopNHeap TopNHeap;

/* Takes the current memory context for its own, to measure what it uses. */
extern TopNHeap *topn_heap_create(ScanSort *sorter, int capacity);

/* Roughly what one row takes, apart from keys by reference. */
extern Size topn_heap_row_size(int keys);

/* The keys that a row must beat, or NULL while there is room for any. */
extern const KeyTuple *topn_heap_threshold(const TopNHeap *heap);

/*
 * Offers rows of the current vector of the scan's cursor, whose row 0 is at `first`. False if the
 * keys have outgrown work_mem, and the heap is of no more use.
 */
extern bool topn_heap_offer(TopNHeap *heap, const Selection *rows, RowLocation first);

extern int topn_heap_count(const TopNHeap *heap);

/* In no order. */
extern void topn_heap_list(const TopNHeap *heap, RowLocation *locations);

#endif
