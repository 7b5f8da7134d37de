/*
 * A lower aggregation reads the rows once. The upper one keeps each aggregate in its place, and
 * combines the lower one's results; a mean is carried as its sum and its count.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "query/logical/aggregate_call.h"
#include "query/logical/columns.h"
#include "query/logical/estimate.h"
#include "query/logical/finest_grouping.h"

#define LEAST_ROWS_PER_GROUP 2

typedef struct Levels {
    Translation *translation;
    Logical *lower;
    Logical *upper;
} Levels;

static Expr *add_call(Translation *translation, Logical *agg, void *call)
{
    agg->agg->aggregates = lappend(agg->agg->aggregates, call);
    agg->columns = lappend_int(agg->columns, column_define(translation, call));
    return column_var(translation, llast_int(agg->columns));
}

static Expr *plain_call(Oid function, List *arguments)
{
    return (Expr *)makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid,
                                InvalidOid, COERCE_EXPLICIT_CALL);
}

/* The sum over the finest groups of another function of the call's arguments. */
static Expr *sum_of(const Levels *levels, const Aggref *call, Oid function)
{
    Aggref *part = copyObject(unconstify(Aggref *, call));

    part->aggfnoid = function;
    part->aggtype = get_func_rettype(function);

    Oid sum = part->aggtype == INT8OID      ? F_SUM_INT8
              : part->aggtype == NUMERICOID ? F_SUM_NUMERIC
                                            : F_SUM_FLOAT8;

    return add_call(levels->translation, levels->upper,
                    aggregate_call(sum, add_call(levels->translation, levels->lower, part)));
}

static Expr *mean_of(const Levels *levels, const Aggref *call, Oid sum_function)
{
    Expr *sum = sum_of(levels, call, sum_function);

    return plain_call(F_NUMERIC_DIV, list_make2(sum, sum_of(levels, call, F_COUNT_ANY)));
}

/* The set without keys has a row even if there is no finest group. */
static Expr *count_of(const Levels *levels, const Aggref *call)
{
    CoalesceExpr *count = makeNode(CoalesceExpr);

    count->coalescetype = INT8OID;
    count->args =
        list_make2(plain_call(F_INT8_NUMERIC, list_make1(sum_of(levels, call, call->aggfnoid))),
                   bigint_constant(0));
    count->location = -1;
    return (Expr *)count;
}

static Expr *extreme_of(const Levels *levels, Aggref *call)
{
    Aggref *whole = copyObject(call);

    whole->aggfilter = NULL;
    linitial_node(TargetEntry, whole->args)->expr =
        add_call(levels->translation, levels->lower, call);
    return add_call(levels->translation, levels->upper, whole);
}

/* NULL if the aggregate cannot be computed in two steps. */
static Expr *combined(const Levels *levels, Node *node)
{
    Aggref *call = (Aggref *)node;

    if (IsA(node, GroupingFunc))
        return add_call(levels->translation, levels->upper, node);
    if (!IsA(node, Aggref) || call->aggdistinct != NIL || call->aggorder != NIL)
        return NULL;
    switch (call->aggfnoid) {
    case F_COUNT_:
    case F_COUNT_ANY:
        return count_of(levels, call);
    case F_SUM_INT2:
    case F_SUM_INT4:
        return plain_call(F_INT8_NUMERIC, list_make1(sum_of(levels, call, call->aggfnoid)));
    case F_SUM_INT8:
    case F_SUM_NUMERIC:
    case F_SUM_FLOAT8:
        return sum_of(levels, call, call->aggfnoid);
    case F_AVG_INT2:
        return mean_of(levels, call, F_SUM_INT2);
    case F_AVG_INT4:
        return mean_of(levels, call, F_SUM_INT4);
    case F_AVG_INT8:
        return mean_of(levels, call, F_SUM_INT8);
    case F_AVG_NUMERIC:
        return mean_of(levels, call, F_SUM_NUMERIC);
    default:
        return OidIsValid(window_extreme_order(call->aggfnoid)) ? extreme_of(levels, call) : NULL;
    }
}

/* The arguments of GROUPING() are only shown. */
static Node *on_finest_keys(Node *node, const AggSpec *upper)
{
    GroupingFunc *call = (GroupingFunc *)copyObject(node);
    ListCell *argument;
    ListCell *reference;

    if (!IsA(node, GroupingFunc))
        return node;
    forboth (argument, call->args, reference, call->refs) {
        for (int k = 0; k < list_length(upper->keys); k++) {
            if (list_nth_int(upper->references, k) == lfirst_int(reference))
                lfirst(argument) = list_nth(upper->keys, k);
        }
    }
    return (Node *)call;
}

static Logical *make_level(const AggSpec *spec, Logical *input, List *keys, List *columns)
{
    Logical *agg = logical_make(LOGICAL_AGG, input);

    agg->agg = palloc(sizeof(AggSpec));
    *agg->agg = (AggSpec){.keys = keys,
                          .equalities = spec->equalities,
                          .references = spec->references,
                          .may_shuffle = spec->may_shuffle};
    agg->columns = columns;
    return agg;
}

Logical *finest_grouping_plan(Translation *translation, Logical *agg)
{
    const AggSpec *spec = agg->agg;
    int key_count = list_length(spec->keys);
    List *results = NIL;
    ListCell *cell;

    estimate_node(translation, agg);
    if (list_length(spec->sets) < 2 || key_count == 0)
        return agg;

    Logical *lower =
        make_level(spec, logical_input(agg), spec->keys, columns_define(translation, spec->keys));
    Logical *upper = make_level(spec, lower, column_vars(translation, lower->columns),
                                list_truncate(list_copy(agg->columns), key_count));
    Levels levels = {translation, lower, upper};

    upper->agg->sets = spec->sets;
    foreach (cell, spec->aggregates) {
        results = lappend(results, combined(&levels, on_finest_keys(lfirst(cell), upper->agg)));
        if (!llast(results))
            return agg;
    }
    estimate_node(translation, lower);
    if (lower->rows * LEAST_ROWS_PER_GROUP > logical_input(agg)->rows ||
        !agg_spec_is_supported(lower->agg) || !agg_spec_is_supported(upper->agg))
        return agg;
    estimate_node(translation, upper);

    Logical *top = logical_project(upper, list_copy_tail(agg->columns, key_count), results);

    estimate_node(translation, top);
    return top;
}
