/* Sorts any number of records within a memory budget, spilling sorted batches and merging them. */
#ifndef APPEND_DELTA_SORT_EXTERNAL_SORT_H
#define APPEND_DELTA_SORT_EXTERNAL_SORT_H

#include "compute/sort/radix_sort.h"

/* It takes memory a megabyte at a time, so smaller settings should be stretched to this. */
#define SORTER_LEAST_MEMORY ((Size)2 << 20)

typedef struct ExternalSort ExternalSort;

/*
 * The sorter lives in a child of the current memory context. `memory` is all it may use while it
 * takes records; `final_memory`, while it gives them back.
 */
extern ExternalSort *external_sort_create(const PackedKey *key, Size memory, Size final_memory,
                                          void (*poll)(void));
extern void external_sort_destroy(ExternalSort *sorter);

extern void external_sort_add(ExternalSort *sorter, const PackedBatch *batch);

/* Gives the next of some records that are in order already; NULL after the last. */
typedef const PackedBatch *(*SortedBatches)(void *arg);

/* These are neither kept nor spilled: they are asked for as the last merge needs them. */
extern void external_sort_add_sorted(ExternalSort *sorter, SortedBatches next, void *arg);

extern void external_sort_finish(ExternalSort *sorter);

/* The next record in order, which lasts until the next call; NULL after the last. */
extern const char *external_sort_next(ExternalSort *sorter);

/* All the records of a finished sorter, in order; false if they did not fit in memory. */
extern bool external_sort_items(const ExternalSort *sorter, const RadixItem **items, Size *count);

#endif
