/* Knows the built-in functions that have a result for all arguments, and no side effect. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "compute/expr/fallible.h"
#include "compute/expr/kernel_registry.h"

static bool ends_in_backslash(const Const *pattern)
{
    if (pattern->constisnull)
        return false;

    const text *string = DatumGetTextPP(pattern->constvalue);
    Size length = VARSIZE_ANY_EXHDR(string);

    return length > 0 && VARDATA_ANY(string)[length - 1] == '\\';
}

bool call_is_fallible(Oid function, List *args)
{
    const Kernel *kernel = kernel_registry_find(function);

    if (kernel && kernel->safe)
        return false;
    switch (function) {
    case F_JSONB_OBJECT_FIELD:
    case F_JSONB_OBJECT_FIELD_TEXT:
    case F_JSONB_ARRAY_ELEMENT:
    case F_JSONB_ARRAY_ELEMENT_TEXT:
    case F_JSONB_EXTRACT_PATH:
    case F_JSONB_EXTRACT_PATH_TEXT:
    case F_JSONB_CONTAINS:
    case F_JSONB_CONTAINED:
    case F_JSONB_EXISTS:
    case F_JSONB_EXISTS_ANY:
    case F_JSONB_EXISTS_ALL:
    case F_JSONB_TYPEOF:
    case F_ARRAYCONTAINS:
    case F_ARRAYCONTAINED:
    case F_ARRAYOVERLAP:
    case F_NETWORK_SUB:
    case F_NETWORK_SUBEQ:
    case F_NETWORK_SUP:
    case F_NETWORK_SUPEQ:
    case F_TS_MATCH_VQ:
    case F_TEXTCAT:
    case F_TEXT_BPCHAR:
    case F_BTRIM_TEXT:
    case F_MD5_TEXT:
        return false;
    case F_TEXTLIKE:
    case F_TEXTNLIKE:
    case F_TEXTICLIKE:
    case F_TEXTICNLIKE:
        return !IsA(lsecond(args), Const) || ends_in_backslash(lsecond(args));

    /* An invalid regular expression fails whatever the row: that is an error of the query. */
    case F_TEXTREGEXEQ:
    case F_TEXTREGEXNE:
    case F_TEXTICREGEXEQ:
    case F_TEXTICREGEXNE:
    case F_REGEXP_LIKE_TEXT_TEXT:
        return !IsA(lsecond(args), Const);
    default:
        return function >= FirstGenbkiObjectId || !get_func_leakproof(function);
    }
}

static bool find_fallible(Node *node, void *unused)
{
    if (!node)
        return false;
    switch (nodeTag(node)) {
    case T_FuncExpr:
        if (call_is_fallible(((FuncExpr *)node)->funcid, ((FuncExpr *)node)->args))
            return true;
        break;
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
        if (call_is_fallible(get_opcode(((OpExpr *)node)->opno), ((OpExpr *)node)->args))
            return true;
        break;
    case T_ScalarArrayOpExpr:
        if (call_is_fallible(get_opcode(((ScalarArrayOpExpr *)node)->opno),
                             ((ScalarArrayOpExpr *)node)->args))
            return true;
        break;
    case T_Param:
        /* The others may stand for a subquery that has not run yet. */
        return ((Param *)node)->paramkind != PARAM_EXTERN;
    case T_List:
    case T_Var:
    case T_Const:
    case T_RelabelType:
    case T_BoolExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_CoalesceExpr:
    case T_CaseExpr:
    case T_CaseTestExpr:
        break;
    default:
        return true;
    }
    return expression_tree_walker(node, find_fallible, unused);
}

bool expr_is_fallible(Expr *expr)
{
    return find_fallible((Node *)expr, NULL);
}
