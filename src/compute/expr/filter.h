/*
 * Finds the rows of a vector that pass a list of quals. Quals run in the order given, except that
 * neighbours which can neither raise an error nor leak a value are ordered by what they are seen
 * to cost and reject.
 */
#ifndef APPEND_DELTA_EXPR_FILTER_H
#define APPEND_DELTA_EXPR_FILTER_H

#include "compute/expr/expr.h"
#include "compute/vector/selection.h"

typedef struct VectorFilter VectorFilter;

/* Takes bare expressions, implicitly ANDed, that pass vector_expr_supported(); possibly none. */
extern VectorFilter *vector_filter_compile(List *quals, PlanState *parent,
                                           const VectorInput *input);
extern void vector_filter_rescan(VectorFilter *filter);

/*
 * The given rows (possibly none) in which every qual is true, until the next call. Each column is
 * requested for at least the rows returned; `cover` is as for vector_expr_evaluate(), and is NULL
 * for a WHERE clause.
 */
extern Selection vector_filter_apply(VectorFilter *filter, const Selection *rows,
                                     const Selection *cover);

/*
 * The same for a WHERE clause, on a set that it changes. Quals known to hold in all these rows, as
 * from a zone map, can be skipped by their positions in the list, from 0; `proven` may be NULL.
 */
extern void vector_filter_narrow(VectorFilter *filter, Rows *rows, const Bitmapset *proven);

/*
 * The same for a reader that may stop before it gets to some of the rows, which then must raise no
 * error. Rows that cannot be judged without that risk stay in the set. If there are any, this
 * returns false, and the reader asks vector_filter_decide() about each row that it does get to,
 * while the set, the vector and `proven` stay as they are.
 */
extern bool vector_filter_speculate(VectorFilter *filter, Rows *rows, const Bitmapset *proven);
extern bool vector_filter_decide(VectorFilter *filter, int row);

#endif
