/* DISTINCT ON: every result of a group is from one row, the first in the query's order. */
#ifndef APPEND_DELTA_AGG_DISTINCT_ON_H
#define APPEND_DELTA_AGG_DISTINCT_ON_H

#include "query/agg/agg_spec.h"
#include "query/agg/partitioned_agg.h"
#include "compute/expr/expr.h"

typedef struct DistinctOn DistinctOn;

/* In the current memory context. */
extern DistinctOn *distinct_on_create(const AggSpec *spec, PartitionedAgg *agg, PlanState *parent,
                                      const VectorInput *input);

/* Has the expression's value in that row kept, and returns where. */
extern Accumulator *distinct_on_keep(DistinctOn *state, Expr *expr);

extern void distinct_on_add(DistinctOn *state, RowGroups *row_groups);
extern void distinct_on_rescan(DistinctOn *state);

#endif
