/* Decides when a pass rewrites segments for the sake of compact_within. */
#ifndef APPEND_DELTA_TASK_ERASE_H
#define APPEND_DELTA_TASK_ERASE_H

#include "datatype/timestamp.h"

#include "maintenance/policy/table_state.h"

/* The erasing of one pass. It starts as zeros. */
typedef struct Erasure {
    bool decided;
    TimestampTz began; /* 0 unless the pass erases */
} Erasure;

/* True at most once in a pass: if it is to erase from now on. The state must have been assessed. */
extern bool erase_begin(Erasure *erasure, const TableState *state);

/*
 * Ends a pass, which is `blocked` if it has left work that waits for other transactions. Returns
 * when the next must come, or DT_NOEND.
 */
extern TimestampTz erase_finish(const Erasure *erasure, const TableState *state, bool blocked,
                                void (*poll)(void));

#endif
