/*
 * Closes the gaps in a selection that leaves few rows out. Copying the stretches between them
 * together costs less than having every later loop go through a list, and keeps the rows' order.
 */
#ifndef APPEND_DELTA_VECTOR_COMPACT_SELECTION_H
#define APPEND_DELTA_VECTOR_COMPACT_SELECTION_H

#include "compute/vector/selection.h"

/* Stretches must be this long on average. */
#define SQUEEZE_STRETCH_ROWS 32

typedef struct Squeeze {
    Selection rows; /* row i of a squeezed vector is the i-th of these */
    int edge_count;
    uint16 edges[2 * VECTOR_ROWS / SQUEEZE_STRETCH_ROWS]; /* where each stretch starts and ends */
} Squeeze;

typedef struct SqueezedVector {
    Vector vector;
    union {
        Datum values[VECTOR_ROWS];
        uint32 codes[VECTOR_ROWS];
    };
    bool nulls[VECTOR_ROWS];
} SqueezedVector;

/* False if there are no gaps, or too many. The rows must outlast the squeeze. */
extern bool squeeze_plan(Squeeze *squeeze, Rows *rows);

/* The rows that some squeezed ones stand for; all of them for NULL. It may use the buffer. */
extern Selection squeeze_origins(const Squeeze *squeeze, const Selection *squeezed, uint16 *buffer);

extern void squeeze_vector(const Squeeze *squeeze, const Vector *vector, SqueezedVector *out);

#endif
