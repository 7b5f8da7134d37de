/*
 * Keeps values from each group's first row in some order: all the results of a DISTINCT ON, or the
 * aggregates of the form (array_agg(x ORDER BY ...))[1] that share an order.
 */
#ifndef APPEND_DELTA_AGG_FIRST_ROW_H
#define APPEND_DELTA_AGG_FIRST_ROW_H

#include "query/agg/partitioned_agg.h"
#include "compute/expr/expr.h"

typedef struct FirstRow FirstRow;

typedef struct FirstRowOrder {
    List *criteria;
    List *clauses; /* their SortGroupClauses */

    /* Other aggregates read the same columns, and every row's errors count. */
    bool is_of_aggregate;
} FirstRowOrder;

/* In the current memory context. */
extern FirstRow *first_row_create(FirstRowOrder order, PartitionedAgg *agg, PlanState *parent,
                                  const VectorInput *input);
extern bool first_row_has_order(const FirstRow *state, FirstRowOrder order);

/* Has the expression's value in that row kept, and returns where. */
extern Accumulator *first_row_keep(FirstRow *state, Expr *expr);

/* Offers some of the placed rows, at least one. */
extern void first_row_add(FirstRow *state, RowGroups *row_groups, Selection rows);
extern void first_row_rescan(FirstRow *state);

#endif
