/* Means and variances of sums that are decimals, with the digits that core's numerics give. */
#ifndef APPEND_DELTA_AGGFUNC_DECIMAL_MOMENTS_H
#define APPEND_DELTA_AGGFUNC_DECIMAL_MOMENTS_H

#include "compute/aggfunc/agg_finalize.h"

/* A numeric in the current memory context; or 0 if the sums or the result are too wide. */
extern Datum decimal_moment(const AggResult *result, uint32 group, int64 count);

#endif
