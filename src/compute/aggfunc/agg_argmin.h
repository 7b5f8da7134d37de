/*
 * An argmin keeps the row of each group that comes first in an order, as for DISTINCT ON. It is fed
 * by these functions in place of accumulator_add(). Its fields are read with accumulator_value(),
 * and are merged with it, never by themselves.
 */
#ifndef APPEND_DELTA_AGGFUNC_AGG_ARGMIN_H
#define APPEND_DELTA_AGGFUNC_AGG_ARGMIN_H

#include "compute/aggfunc/accumulator.h"

extern Accumulator *argmin_add_field(Accumulator *argmin, Oid type);

/* A field that also orders the rows, where the earlier keys tie. */
extern Accumulator *argmin_add_key(Accumulator *argmin, Oid type, Oid precedes, Oid collation,
                                   bool nulls_first);

/* Some of the placed rows, less many that the first key alone rules out. */
extern Selection argmin_shortlist(Accumulator *argmin, RowGroups *placed, const Vector *first,
                                  Selection rows, uint16 *buffer);

/*
 * Offers rows, with a vector for each key. Returns those that are now their group's best.
 * They must go to argmin_store() for each other field.
 */
extern Selection argmin_offer(Accumulator *argmin, RowGroups *placed, const Vector *const *keys,
                              Selection rows, uint16 *buffer);
extern void argmin_store(Accumulator *field, RowGroups *placed, const Vector *vector,
                         Selection rows);

#endif
