/*
 * Core's own state for the aggregates of numerics, in the serial form that it sends between
 * processes. Its sums can exceed what a numeric holds, and its final functions round as core does.
 * Results are in the current memory context.
 */
#ifndef APPEND_DELTA_AGGFUNC_NUMERIC_STATE_H
#define APPEND_DELTA_AGGFUNC_NUMERIC_STATE_H

#include "fmgr.h"

/* Whether sums of a value's square might be rounded or overflow, if they were kept as numerics. */
extern bool numeric_state_is_needed(Datum value);

extern Datum numeric_state_of_value(Datum value);

/* Of so many values, at least one, with these finite sums. */
extern Datum numeric_state_of_sums(int64 count, Datum sum, Datum squares);

extern Datum numeric_state_combine(Datum state, Datum other);
extern int64 numeric_state_count(Datum state);

/* The final function must not return NULL. */
extern Datum numeric_state_finish(Datum state, PGFunction final);

#endif
