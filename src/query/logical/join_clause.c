/* Checks and turns equalities: see join_clause.h. */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "query/logical/columns.h"
#include "query/logical/join_clause.h"

OpExpr *join_key_make(Oid equality, Oid collation, Expr *left, Expr *right, bool matches_null)
{
    if (!OidIsValid(equality) || !op_hashjoinable(equality, exprType((Node *)left)) ||
        !op_hashjoinable(equality, exprType((Node *)right)) || !op_strict(equality) ||
        !OidIsValid(get_commutator(equality)))
        return NULL;

    OpExpr *key =
        (OpExpr *)make_opclause(equality, BOOLOID, false, left, right, InvalidOid, collation);

    set_opfuncid(key);
    if (matches_null)
        NodeSetTag(key, T_DistinctExpr);
    return key;
}

OpExpr *join_key_commute(const OpExpr *key)
{
    return join_key_make(get_commutator(key->opno), key->inputcollid, lsecond(key->args),
                         linitial(key->args), IsA(key, DistinctExpr));
}

OpExpr *join_key_implied(const OpExpr *first, const OpExpr *second)
{
    Oid shared;
    Oid left;
    Oid right;
    ListCell *cell;

    if (!IsA(first, OpExpr) || !IsA(second, OpExpr) || first->inputcollid != second->inputcollid ||
        !equal(linitial(first->args), linitial(second->args)))
        return NULL;
    op_input_types(first->opno, &shared, &left);
    op_input_types(second->opno, &shared, &right);
    foreach (cell, get_mergejoin_opfamilies(first->opno)) {
        if (op_in_opfamily(second->opno, lfirst_oid(cell)))
            return join_key_make(
                get_opfamily_member(lfirst_oid(cell), left, right, BTEqualStrategyNumber),
                first->inputcollid, lsecond(first->args), lsecond(second->args), false);
    }
    return NULL;
}

Expr *join_key_qual(OpExpr *key)
{
    return IsA(key, DistinctExpr) ? make_notclause((Expr *)key) : (Expr *)key;
}

static bool reads_only(const Expr *expr, const Bitmapset *columns)
{
    Bitmapset *read = columns_read(expr);

    return !bms_is_empty(read) && bms_is_subset(read, columns);
}

OpExpr *join_clause_as_key(Expr *qual, const Bitmapset *left, const Bitmapset *right)
{
    bool matches_null = is_notclause(qual) && IsA(get_notclausearg(qual), DistinctExpr);
    const OpExpr *test = (OpExpr *)(matches_null ? get_notclausearg(qual) : qual);

    if ((!matches_null && !IsA(test, OpExpr)) || list_length(test->args) != 2)
        return NULL;

    Expr *first = linitial(test->args);
    Expr *second = lsecond(test->args);
    bool is_straight = reads_only(first, left) && reads_only(second, right);

    if (!is_straight && !(reads_only(first, right) && reads_only(second, left)))
        return NULL;

    OpExpr *key = join_key_make(test->opno, test->inputcollid, first, second, matches_null);
    OpExpr *commuted = key ? join_key_commute(key) : NULL;

    return commuted && is_straight ? key : commuted;
}
