/*
 * Closes the gaps in a selection that leaves few rows out. Copying the stretches between them
 * together costs less than having every later loop go through a list, and keeps the rows' order.
 */
#ifndef APPEND_DELTA_VECTOR_COMPACT_SELECTION_H
#define APPEND_DELTA_VECTOR_COMPACT_SELECTION_H

#include "compute/vector/selection.h"

/* Stretches must be this long on average. */
#define SQUEEZE_STRETCH_ROWS 32

typedef struct Compaction {
    Selection rows; /* row i of a squeezed vector is the i-th of these */
    int edge_count;
    uint16 edges[2 * VECTOR_ROWS / SQUEEZE_STRETCH_ROWS]; /* where each stretch starts and ends */
} Compaction;

typedef struct CompactedVector {
    Vector vector;
    union {
        Datum values[VECTOR_ROWS];
        uint32 codes[VECTOR_ROWS];
    };
    bool nulls[VECTOR_ROWS];
} CompactedVector;

/* False if there are no gaps, or too many. The rows must outlast the squeeze. */
extern bool compaction_plan(Compaction *squeeze, Rows *rows);

/* The rows that some squeezed ones stand for; all of them for NULL. It may use the buffer. */
extern Selection compaction_origins(const Compaction *squeeze, const Selection *squeezed,
                                    uint16 *buffer);

extern void compaction_vector(const Compaction *squeeze, const Vector *vector,
                              CompactedVector *out);

#endif
