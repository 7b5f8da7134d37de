/* The columns of a logical plan, and expressions on them. */
#ifndef APPEND_DELTA_LOGICAL_COLUMNS_H
#define APPEND_DELTA_LOGICAL_COLUMNS_H

#include "query/logical/logical.h"

/* A new id, of an expression's type; one for each of some expressions or target entries. */
extern int column_define(Translation *translation, const Node *expr);
extern List *columns_define(Translation *translation, List *exprs);

static inline LogicalColumn *column_get(const Translation *translation, int id)
{
    return list_nth(translation->columns, id - 1);
}

extern Expr *column_var(const Translation *translation, int id);
extern List *column_vars(const Translation *translation, List *ids);

/* The column that an expression is, but for a relabelling; or 0. */
extern int column_of(const Expr *expr);

/* The ids that expressions read; as a list, with an entry for each use. */
extern Bitmapset *columns_read(const void *exprs);
extern List *column_uses(const void *exprs);

extern List *columns_list(const Bitmapset *ids);

/* The ids that a tree reads and does not define. */
extern Bitmapset *columns_free(Logical *node);

/* Columns, and the expressions that stand for them. */
typedef struct Substitution {
    List *columns;
    List *exprs;
} Substitution;

extern void substitution_add(Substitution *substitution, int column, Expr *expr);

/* A copy of an expression, or of a list of them. */
extern void *substitute(const void *exprs, Substitution substitution);

/* A copy of an aggregation's spec, with that done to its expressions. */
extern AggSpec *substitute_in_agg(const AggSpec *spec, Substitution substitution);

/*
 * Whether a materialized subplan can give these. EXPLAIN names a record's fields after the
 * expression that made it, and cannot follow a reader to that.
 */
extern bool exprs_suit_reader(List *exprs);

/* A reader of all that a materialized subplan stores, with new ids. */
extern Logical *columns_read_subplan(Translation *translation, Subplan *source);

/* Vectors hold no C strings, which only the pseudo-types cstring and unknown have. */
extern bool expr_fits_vector(const void *expr);

/* Whether its equal values cannot differ, as 1.0 and 1.00 do. */
extern bool expr_equal_is_identical(const void *expr, Oid equality);

/* A target list of some expressions. */
extern List *make_targets(List *exprs);

/* Vars for the places of some expressions, counted on from `first`. */
extern List *place_vars(List *exprs, int varno, int first);

#endif
