/*
 * Under ORDER BY and LIMIT, tells from their states which groups cannot be among the first rows,
 * so that they are never finished. A Sort above the node orders the others.
 */
#ifndef APPEND_DELTA_AGG_TOPN_GROUPS_H
#define APPEND_DELTA_AGG_TOPN_GROUPS_H

#include "compute/aggfunc/agg_finalize.h"
#include "query/agg/agg_spec.h"

typedef struct TopNGroups TopNGroups;

/* NULL if the query has no limit, or its order cannot be told from states. */
extern TopNGroups *topn_groups_create(const AggSpec *spec, const AggResult *columns);

/* Forgets the rows that were returned. */
extern void topn_groups_reset(TopNGroups *topn);

/* The first group from `group` on that may be needed, or the table's count. */
extern uint32 topn_groups_next(TopNGroups *topn, uint32 group);

/* Notes that the node has returned this group. */
extern void topn_groups_admit(TopNGroups *topn, uint32 group);

#endif
