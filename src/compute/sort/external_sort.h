/* Sorts any number of records within a memory budget, spilling sorted batches and merging them. */
#ifndef APPEND_DELTA_SORT_EXTERNAL_SORT_H
#define APPEND_DELTA_SORT_EXTERNAL_SORT_H

#include "compute/sort/radix_sort.h"

/* It takes memory a megabyte at a time, so smaller settings should be stretched to this. */
#define SORTER_LEAST_MEMORY ((Size)2 << 20)

typedef struct Sorter Sorter;

/*
 * The sorter lives in a child of the current memory context. `memory` is all it may use while it
 * takes records; `final_memory`, while it gives them back.
 */
extern Sorter *sorter_create(const RecordKey *key, Size memory, Size final_memory,
                             void (*poll)(void));
extern void sorter_destroy(Sorter *sorter);

extern void sorter_add(Sorter *sorter, const RecordBatch *batch);

/* Gives the next of some records that are in order already; NULL after the last. */
typedef const RecordBatch *(*SortedBatches)(void *arg);

/* These are neither kept nor spilled: they are asked for as the last merge needs them. */
extern void sorter_add_sorted(Sorter *sorter, SortedBatches next, void *arg);

extern void sorter_finish(Sorter *sorter);

/* The next record in order, which lasts until the next call; NULL after the last. */
extern const char *sorter_next(Sorter *sorter);

/* All the records of a finished sorter, in order; false if they did not fit in memory. */
extern bool sorter_items(const Sorter *sorter, const RecordItem **items, Size *count);

#endif
