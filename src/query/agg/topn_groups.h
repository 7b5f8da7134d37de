/*
 * Under ORDER BY and LIMIT, tells from their states which groups cannot be among the first rows,
 * so that they are never finished. A Sort above the node orders the others.
 */
#ifndef APPEND_DELTA_AGG_TOPN_GROUPS_H
#define APPEND_DELTA_AGG_TOPN_GROUPS_H

#include "compute/aggfunc/agg_finalize.h"
#include "query/exec/agg_spec.h"

typedef struct Cutoff Cutoff;

/* NULL if the query has no limit, or its order cannot be told from states. */
extern Cutoff *cutoff_create(const AggSpec *spec, const ResultColumn *columns);

/* Forgets the rows that were returned. */
extern void cutoff_reset(Cutoff *cutoff);

/* The first group from `group` on that may be needed, or the table's count. */
extern uint32 cutoff_next(Cutoff *cutoff, uint32 group);

/* Notes that the node has returned this group. */
extern void cutoff_admit(Cutoff *cutoff, uint32 group);

#endif
