/*
 * Sorts any number of packed rows within a memory budget, spilling sorted batches and merging them:
 *
 *     sorter = external_sort_create(...);
 *     for each vector: external_sort_add_vectors(sorter, ...);
 *     external_sort_finish(sorter);
 *     while ((row = external_sort_next(sorter)) != NULL) ...
 */
#ifndef APPEND_DELTA_SORT_EXTERNAL_SORT_H
#define APPEND_DELTA_SORT_EXTERNAL_SORT_H

#include "compute/sort/radix_sort.h"

/* It takes memory up to a megabyte at a time, so it uses this much whatever it is allowed. */
#define EXTERNAL_SORT_MIN_MEMORY ((Size)2 << 20)

typedef struct ExternalSort ExternalSort;

/*
 * The sorter lives in a child of the current memory context, and the order must outlive it.
 * `memory` is all it may use while it takes rows; `final_memory`, while it gives them back. `poll`
 * is called now and then in place of a check for interrupts, and may be NULL.
 */
extern ExternalSort *external_sort_create(const RowOrder *order, Size memory, Size final_memory,
                                          void (*poll)(void));
extern void external_sort_destroy(ExternalSort *sorter);

extern void external_sort_add(ExternalSort *sorter, const PackedBatch *batch);
extern void external_sort_add_row(ExternalSort *sorter, const char *row);

/* Adds rows of one vector for each field of the batch, which it uses as scratch space. */
extern void external_sort_add_vectors(ExternalSort *sorter, PackedBatch *batch,
                                      const Vector *const *vectors, const Selection *rows);

/* Gives the next of some rows that are in order already; NULL after the last. */
typedef const PackedBatch *(*SortedBatches)(void *arg);

/* These are neither kept nor spilled: they are asked for as the last merge needs them. */
extern void external_sort_add_sorted(ExternalSort *sorter, SortedBatches next, void *arg);

extern void external_sort_finish(ExternalSort *sorter);

/* The same, but external_sort_previous() works too. If rows were spilled, it costs one more pass.
 */
extern void external_sort_finish_scrollable(ExternalSort *sorter);

/*
 * Each moves by one row and returns it, until the next call. Beyond either end it returns NULL, and
 * a step in the other direction then gives the row at that end.
 */
extern const char *external_sort_next(ExternalSort *sorter);
extern const char *external_sort_previous(ExternalSort *sorter);

/* All the rows of a finished sorter, in order; false if they did not fit in memory. */
extern bool external_sort_items(const ExternalSort *sorter, const SortItem **items, Size *count);

extern Size external_sort_memory_bytes(const ExternalSort *sorter);
extern uint64 external_sort_file_bytes(const ExternalSort *sorter);

#endif
