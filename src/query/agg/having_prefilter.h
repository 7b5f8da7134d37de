/*
 * Tells from their states which groups must fail HAVING, where that begins by comparing aggregates
 * with constants. The others still have to pass it.
 */
#ifndef APPEND_DELTA_AGG_HAVING_PREFILTER_H
#define APPEND_DELTA_AGG_HAVING_PREFILTER_H

#include "compute/aggfunc/agg_finalize.h"

typedef struct Having Having;

/* The quals read the node's scan tuple. NULL if they are not of that kind. */
extern Having *having_create(List *quals, const ResultColumn *columns);

/* The first group from `group` on that may pass, or the table's count. */
extern uint32 having_next(Having *having, uint32 group);

#endif
