/*
 * Adds to compute/expr/fallible.c what is common in operands, keys and the inner sides of joins,
 * and cannot fail. What is missing only runs later.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "query/prune/zone_compare.h"
#include "query/prune/infallible.h"
#include "compute/expr/fallible.h"

/* So far from the present, dates and times are nowhere near the ends of their ranges. */
#define NEAR_YEARS 100
#define NEAR_DAYS (NEAR_YEARS * 366)

static const Const *as_constant(const Node *node)
{
    return IsA(node, Const) && !((const Const *)node)->constisnull ? (const Const *)node : NULL;
}

static bool is_short_span(const Node *node)
{
    const Const *span = as_constant(node);

    if (span == NULL)
        return false;
    if (span->consttype == INT4OID)
        return llabs(DatumGetInt32(span->constvalue)) <= NEAR_DAYS;
    if (span->consttype != INTERVALOID)
        return false;

    const Interval *interval = DatumGetIntervalP(span->constvalue);

    return llabs(interval->month) / MONTHS_PER_YEAR <= NEAR_YEARS &&
           llabs(interval->day) <= NEAR_DAYS && llabs(interval->time / USECS_PER_DAY) <= NEAR_DAYS;
}

static bool is_time_unit(const Node *node)
{
    static const char *const units[] = {"second", "minute", "hour",    "day",
                                        "week",   "month",  "quarter", "year"};
    const Const *unit = as_constant(node);

    for (size_t i = 0; unit != NULL && i < lengthof(units); i++)
        if (pg_strcasecmp(TextDatumGetCString(unit->constvalue), units[i]) == 0)
            return true;
    return false;
}

/* The function that a call or an operator runs, or InvalidOid. */
static Oid called_function(Node *node, List **args)
{
    switch (nodeTag(node)) {
    case T_FuncExpr:
        *args = ((FuncExpr *)node)->args;
        return ((FuncExpr *)node)->funcid;
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
        *args = ((OpExpr *)node)->args;
        return get_opcode(((OpExpr *)node)->opno);
    case T_ScalarArrayOpExpr:
        *args = ((ScalarArrayOpExpr *)node)->args;
        return get_opcode(((ScalarArrayOpExpr *)node)->opno);
    default:
        return InvalidOid;
    }
}

/* The clock, moved or rounded a little, as in now() - interval '1 day'. */
static bool is_near_present(Node *node)
{
    List *args = NIL;

    check_stack_depth();
    switch (called_function(node, &args)) {
    case F_NOW:
    case F_TRANSACTION_TIMESTAMP:
    case F_STATEMENT_TIMESTAMP:
        return true;
    case F_DATE_TIMESTAMP:
    case F_DATE_TIMESTAMPTZ:
    case F_TIMESTAMP_DATE:
    case F_TIMESTAMP_TIMESTAMPTZ:
    case F_TIMESTAMPTZ_DATE:
    case F_TIMESTAMPTZ_TIMESTAMP:
        return is_near_present(linitial(args));
    case F_DATE_PLI:
    case F_DATE_MII:
    case F_DATE_PL_INTERVAL:
    case F_DATE_MI_INTERVAL:
    case F_TIMESTAMP_PL_INTERVAL:
    case F_TIMESTAMP_MI_INTERVAL:
    case F_TIMESTAMPTZ_PL_INTERVAL:
    case F_TIMESTAMPTZ_MI_INTERVAL:
        return is_short_span(lsecond(args)) && is_near_present(linitial(args));
    case F_DATE_TRUNC_TEXT_TIMESTAMP:
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
        return is_time_unit(linitial(args)) && is_near_present(lsecond(args));
    default:
        return IsA(node, SQLValueFunction);
    }
}

static bool is_positive_integer(const Node *node)
{
    const Const *number = as_constant(node);

    return number != NULL &&
           (number->consttype == INT2OID   ? DatumGetInt16(number->constvalue)
            : number->consttype == INT4OID ? DatumGetInt32(number->constvalue)
                                           : DatumGetInt64(number->constvalue)) > 0;
}

/* LIKE refuses a pattern that ends in its escape character, and some collations. */
static bool is_valid_like(Node *call, const Node *node)
{
    const Const *pattern = as_constant(node);
    Oid collation = exprInputCollation(call);

    if (pattern == NULL || pattern->consttype != TEXTOID || !OidIsValid(collation) ||
        !get_collation_isdeterministic(collation))
        return false;

    const char *string = TextDatumGetCString(pattern->constvalue);

    return *string == '\0' || string[strlen(string) - 1] != '\\';
}

static bool function_is_infallible(Node *call, Oid function, List *args)
{
    switch (function) {
    case F_INT2DIV:
    case F_INT4DIV:
    case F_INT8DIV:
    case F_INT24DIV:
    case F_INT84DIV:
    case F_INT2MOD:
    case F_INT4MOD:
    case F_INT8MOD:
        return is_positive_integer(lsecond(args));
    case F_TEXTLIKE:
    case F_TEXTNLIKE:
    case F_TEXTICLIKE:
    case F_TEXTICNLIKE:
        return is_valid_like(call, lsecond(args));
    case F_LOWER_TEXT:
    case F_UPPER_TEXT:
        return OidIsValid(exprInputCollation(call));
    case F_LENGTH_TEXT:
    case F_TEXT_NAME:
    case F_GENERATE_SERIES_INT4_INT4:
    case F_GENERATE_SERIES_INT8_INT8:
    case F_UNNEST_ANYARRAY:
        return true;
    default:
        return zone_comparison_allows_cast(function) ||
               (!call_is_fallible(function, args) &&
                func_volatile(function) != PROVOLATILE_VOLATILE);
    }
}

/* Arrays and rows are left out, whose elements may turn out to have no order. */
static bool is_builtin_comparison(Oid op)
{
    if (!OidIsValid(op) || op >= FirstGenbkiObjectId)
        return false;

    CatCList *memberships = SearchSysCacheList1(AMOPOPID, ObjectIdGetDatum(op));
    bool found = false;

    for (int i = 0; i < memberships->n_members; i++) {
        Form_pg_amop member = (Form_pg_amop)GETSTRUCT(&memberships->members[i]->tuple);

        found |= member->amopmethod == BTREE_AM_OID &&
                 (member->amoplefttype == ANYENUMOID ||
                  get_typtype(member->amoplefttype) != TYPTYPE_PSEUDO);
    }
    ReleaseSysCacheList(memberships);
    return found;
}

static bool compares(Oid op)
{
    return is_builtin_comparison(op) ||
           (op < FirstGenbkiObjectId && is_builtin_comparison(get_negator(op)));
}

static bool call_is_infallible(Node *call)
{
    List *args = NIL;
    Oid function = called_function(call, &args);

    return function_is_infallible(call, function, args) || is_near_present(call);
}

bool node_is_infallible(Node *node)
{
    ListCell *cell;

    switch (nodeTag(node)) {
    case T_List:
    case T_TargetEntry:
    case T_RangeTblFunction:
    case T_Var:
    case T_Const:
    case T_SQLValueFunction:
    case T_PlaceHolderVar:
    case T_RelabelType:
    case T_BoolExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_CoalesceExpr:
    case T_RowExpr:
    case T_FieldSelect:
        return true;
    case T_ArrayExpr:
        return !((ArrayExpr *)node)->multidims;
    case T_MinMaxExpr:
        return get_typbyval(((MinMaxExpr *)node)->minmaxtype);
    case T_Aggref:
        return ((Aggref *)node)->aggfnoid == F_COUNT_;
    case T_FuncExpr:
        return call_is_infallible(node);
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
        return compares(((OpExpr *)node)->opno) || call_is_infallible(node);
    case T_ScalarArrayOpExpr:
        return compares(((ScalarArrayOpExpr *)node)->opno) ||
               get_func_leakproof(get_opcode(((ScalarArrayOpExpr *)node)->opno));
    case T_RowCompareExpr:
        foreach (cell, ((RowCompareExpr *)node)->opnos)
            if (!compares(lfirst_oid(cell)))
                return false;
        return true;
    default:
        return false;
    }
}
