/* Recognises the quals that a join can use as keys. */
#ifndef APPEND_DELTA_LOGICAL_JOIN_CLAUSE_H
#define APPEND_DELTA_LOGICAL_JOIN_CLAUSE_H

#include "nodes/primnodes.h"

/*
 * If a qual is a hashable equality, or IS NOT DISTINCT FROM, between expressions that read only
 * `left` and only `right`: that as a key of a JoinSpec, turned that way round. Otherwise NULL.
 */
extern OpExpr *join_clause_as_key(Expr *qual, const Bitmapset *left, const Bitmapset *right);

extern OpExpr *join_key_commute(const OpExpr *key);

/* The qual that a key stands for. */
extern Expr *join_key_qual(OpExpr *key);

/* Such a key, or NULL if the operator cannot hash these operands. */
extern OpExpr *join_key_make(Oid equality, Oid collation, Expr *left, Expr *right,
                             bool matches_null);

/* From the keys a = b and a = c, the key b = c; or NULL if that does not follow. */
extern OpExpr *join_key_implied(const OpExpr *first, const OpExpr *second);

#endif
