/* Turns a vector of any form into plain Datums. */
#ifndef APPEND_DELTA_VECTOR_FLATTEN_H
#define APPEND_DELTA_VECTOR_FLATTEN_H

#include "codec/base/vector.h"

/* Room for a flattened vector. */
typedef struct FlatBuffer {
    Datum values[VECTOR_ROWS];
    DecimalBuffer decimals[VECTOR_ROWS];
} FlatBuffer;

/*
 * Any vector as plain Datums, indexed by row and valid in the given rows that are not NULL. They
 * last as long as both the vector and the buffer.
 */
extern const Datum *vector_flatten(const Vector *vector, const Selection *rows, FlatBuffer *buffer);

/* Loads, many at a time, the entries that some rows have in a large dictionary that is decoded. */
extern void vector_prefetch(const Vector *vector, const Selection *rows);

#endif
