/* DISTINCT ON: every result of a group is from one row, the first in the query's order. */
#ifndef APPEND_DELTA_AGG_DISTINCT_ON_H
#define APPEND_DELTA_AGG_DISTINCT_ON_H

#include "query/exec/agg_spec.h"
#include "query/agg/partitioned_agg.h"
#include "compute/expr/expr.h"

typedef struct BestRow BestRow;

/* In the current memory context. */
extern BestRow *bestrow_create(const AggSpec *spec, Stage *stage, PlanState *parent,
                               const VectorInput *input);

/* Has the expression's value in that row kept, and returns where. */
extern Accumulator *bestrow_keep(BestRow *best, Expr *expr);

extern void bestrow_add(BestRow *best, Placement *placement);
extern void bestrow_rescan(BestRow *best);

#endif
