/* Means and variances of sums that are decimals, with the digits that core's numerics give. */
#ifndef APPEND_DELTA_AGGFUNC_DECIMAL_MOMENTS_H
#define APPEND_DELTA_AGGFUNC_DECIMAL_MOMENTS_H

#include "compute/aggfunc/accumulator.h"
#include "compute/aggfunc/agg_catalog.h"

/* A numeric in the current memory context; or 0 if the sums or the result are too wide. */
extern Datum decimal_moment(const AggDefinition *def, const Accumulator *sums,
                            const Accumulator *squared, uint32 group, int64 count);

#endif
