/*
 * What an ACCUMULATE_BEST takes in place of accumulator_add(). Its fields are read with
 * accumulator_value(), and are merged with it, never by themselves.
 */
#ifndef APPEND_DELTA_AGGFUNC_AGG_ARGMIN_H
#define APPEND_DELTA_AGGFUNC_AGG_ARGMIN_H

#include "compute/aggfunc/accumulator.h"

extern Accumulator *best_add_field(Accumulator *best, Oid type);

/* A field that also orders the rows, where the earlier criteria tie. */
extern Accumulator *best_add_criterion(Accumulator *best, Oid type, Oid precedes, Oid collation,
                                       bool nulls_first);

/* The placed rows, less many that the first criterion alone rules out. */
extern Selection best_shortlist(Accumulator *best, Placement *placement, const Vector *first,
                                uint16 *buffer);

/*
 * Offers rows, with a vector for each criterion. Returns rows that became their group's best, the
 * last of each group among them. They must go to best_store() for each other field.
 */
extern Selection best_offer(Accumulator *best, Placement *placement, const Vector *const *criteria,
                            Selection rows, uint16 *buffer);
extern void best_store(Accumulator *field, Placement *placement, const Vector *vector,
                       Selection rows);

#endif
