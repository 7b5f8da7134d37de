/* The percentiles of one argument whose values fit a word, by selection from a bag of them. */
#ifndef APPEND_DELTA_AGGFUNC_AGG_PERCENTILE_H
#define APPEND_DELTA_AGGFUNC_AGG_PERCENTILE_H

#include "compute/aggfunc/agg_catalog.h"
#include "compute/aggfunc/word_bag.h"

typedef struct Percentiles Percentiles;

/* Given an ACCUMULATE_BAG, and an ACCUMULATE_ONLY for its own use; both of type bytea. */
extern Percentiles *percentiles_create(Expr *argument, Accumulator *bag, Accumulator *picked,
                                       BlockStore *store);

/* Adds a result. The definition must last. */
extern void percentiles_want(Percentiles *percentiles, const AggDefinition *def);

/* As accumulator_add(). */
extern void percentiles_add(Percentiles *percentiles, RowGroups *placed, const Vector *vector,
                            Selection rows);

/* Of a finished group, in the current memory context. */
extern Datum percentiles_value(Percentiles *percentiles, const AggDefinition *def, uint32 group,
                               bool *is_null);

#endif
