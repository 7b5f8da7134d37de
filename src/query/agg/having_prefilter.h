/*
 * Tells from their states which groups must fail HAVING, where that begins by comparing aggregates
 * with constants. The others still have to pass it.
 */
#ifndef APPEND_DELTA_AGG_HAVING_PREFILTER_H
#define APPEND_DELTA_AGG_HAVING_PREFILTER_H

#include "compute/aggfunc/agg_finalize.h"

typedef struct HavingPrefilter HavingPrefilter;

/* The quals read the node's scan tuple. NULL if they are not of that kind. */
extern HavingPrefilter *having_prefilter_create(List *quals, const AggResult *columns);

/* The first group from `group` on that may pass, or the table's count. */
extern uint32 having_prefilter_next(HavingPrefilter *having, uint32 group);

#endif
