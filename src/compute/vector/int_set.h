/* An exact set of 64-bit integers that is built once and then tested a vector at a time. */
#ifndef APPEND_DELTA_VECTOR_INT_SET_H
#define APPEND_DELTA_VECTOR_INT_SET_H

#include "compute/vector/selection.h"

typedef struct IntSet IntSet;

/* In the current memory context. It takes over the keys, which may repeat, and sorts them. */
extern IntSet *int_set_create(int64 *keys, int count);

/*
 * Finds the rows whose value is in the set; the bits of other rows are arbitrary. No value that
 * matters lies outside [low, high], and the narrower that is, the fewer keys have to be tried.
 */
extern void int_set_find(const IntSet *set, const int64 *values, int64 low, int64 high, Rows *rows,
                         RowMask *found);

#endif
