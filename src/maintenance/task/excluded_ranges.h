/*
 * The rows of a merge-mode table that a rewrite does not hold: those of other entries, and those
 * that unfinished and future transactions may yet commit. Only their ranges are known.
 */
#ifndef APPEND_DELTA_TASK_EXCLUDED_RANGES_H
#define APPEND_DELTA_TASK_EXCLUDED_RANGES_H

#include "maintenance/policy/table_state.h"

typedef struct ExcludedRanges ExcludedRanges;

/* Call it before the rewrite writes anything. It lives in the current memory context. */
extern ExcludedRanges *excluded_ranges_find(TableState *state, Piece *const *inputs, int count);

/* Moves on to a key, which must not be below the last. Returns whether any is committed for it. */
extern bool excluded_ranges_move(ExcludedRanges *excluded, const KeyBound *key);

/* Whether the key may have, now or later, another row numbered from `low` to `high`. */
extern bool excluded_ranges_between(const ExcludedRanges *excluded, uint64 low, uint64 high);

#endif
