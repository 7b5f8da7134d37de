/*
 * What an ACCUMULATE_BEST takes in place of accumulator_add(). Its fields are read with
 * accumulator_value(), and are merged with it, never by themselves.
 */
#ifndef APPEND_DELTA_AGGFUNC_AGG_ARGMIN_H
#define APPEND_DELTA_AGGFUNC_AGG_ARGMIN_H

#include "compute/aggfunc/accumulator.h"

extern Accumulator *argmin_add_field(Accumulator *best, Oid type);

/* A field that also orders the rows, where the earlier criteria tie. */
extern Accumulator *argmin_add_criterion(Accumulator *best, Oid type, Oid precedes, Oid collation,
                                         bool nulls_first);

/* The placed rows, less many that the first criterion alone rules out. */
extern Selection argmin_shortlist(Accumulator *best, RowGroups *placement, const Vector *first,
                                  uint16 *buffer);

/*
 * Offers rows, with a vector for each criterion. Returns rows that became their group's best, the
 * last of each group among them. They must go to argmin_store() for each other field.
 */
extern Selection argmin_offer(Accumulator *best, RowGroups *placement,
                              const Vector *const *criteria, Selection rows, uint16 *buffer);
extern void argmin_store(Accumulator *field, RowGroups *placement, const Vector *vector,
                         Selection rows);

#endif
