/* Moves the rows of some pieces into new segments: sorted, if the table has a key. */
#ifndef APPEND_DELTA_TASK_REWRITE_H
#define APPEND_DELTA_TASK_REWRITE_H

#include "maintenance/policy/curve_boundaries.h"
#include "maintenance/policy/table_state.h"

typedef struct Rewrite {
    TableState *state;
    Piece **inputs; /* with no key: neighbours, in arrival order */
    int count;
    CurveBoundaries *boundaries; /* NULL unless the table has a curve */
    uint32 run;                  /* that the new segments join; 0 with no key */
    uint64 credit;

    /* If set, segments that reach above this join a new run, which `overflow_run` then names. */
    const KeyBound *limit;
    uint32 overflow_run;
} Rewrite;

/* Runs a move in the current transaction, and returns how many rows it wrote. */
extern uint64 rewrite_pieces(Rewrite *rewrite, void (*poll)(void));

#endif
