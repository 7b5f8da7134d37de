/*
 * A lower aggregation reads the rows once. The upper one combines its results, and a projection
 * gives them their old ids and types. A mean is carried as its sum and its count.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compute/analysis/expr_tree.h"
#include "compute/vector/type_info.h"
#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/estimate.h"
#include "query/logical/make_expr.h"
#include "query/rewrite/two_step_agg.h"

#define LEAST_ROWS_PER_FINEST_GROUP 2
#define LEAST_ROWS_PER_EARLY_GROUP 4

/* A smaller table's columns come out of a join as dictionaries, which are cheap to group by. */
#define LEAST_JOINED_ROWS 20000
#define LEAST_LONG_KEYS 2

typedef struct Levels {
    Translation *translation;
    Logical *lower;
    Logical *upper;
    List *results; /* for each of the original aggregates */
} Levels;

static Expr *add_call(Translation *translation, Logical *agg, void *call)
{
    agg->agg->aggregates = lappend(agg->agg->aggregates, call);
    agg->columns = lappend_int(agg->columns, column_define(translation, call));
    return column_var(translation, llast_int(agg->columns));
}

/* The sum over the lower groups of another function of the call's arguments. */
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

/* The set without keys has a row even if there is no lower group. */
static Expr *count_of(const Levels *levels, const Aggref *call)
{
    return count_or_zero(
        plain_call(F_INT8_NUMERIC, list_make1(sum_of(levels, call, call->aggfnoid))));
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
        return OidIsValid(aggregate_extreme_order(call->aggfnoid)) ? extreme_of(levels, call)
                                                                   : NULL;
    }
}

/* The arguments of GROUPING() are only shown. */
static Node *on_upper_keys(Node *node, const AggSpec *upper)
{
    if (!IsA(node, GroupingFunc))
        return node;

    GroupingFunc *call = (GroupingFunc *)copyObject(node);
    ListCell *argument;
    ListCell *reference;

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

static Logical *make_upper(const Logical *agg, Logical *input, List *keys)
{
    Logical *upper = make_level(agg->agg, input, keys,
                                list_truncate(list_copy(agg->columns), list_length(keys)));

    upper->agg->sets = agg->agg->sets;
    return upper;
}

/* The rewrite adds and drops only built-in functions. */
static bool is_restricted(Oid function, void *translation)
{
    return function < FirstGenbkiObjectId && !function_is_public(translation, function);
}

static bool calls_restricted(Node *node, void *translation)
{
    return node && (check_functions_in_node(node, is_restricted, translation) ||
                    expression_tree_walker(node, calls_restricted, translation));
}

/* Gives the levels their aggregates. False if it cannot, or if the lower leaves too many rows. */
static bool split_aggregates(Levels *levels, const AggSpec *spec, double rows_per_group)
{
    Logical *lower = levels->lower;
    ListCell *cell;

    foreach (cell, spec->aggregates) {
        levels->results = lappend(
            levels->results, combined(levels, on_upper_keys(lfirst(cell), levels->upper->agg)));
        if (!llast(levels->results))
            return false;
    }
    if (estimate_groups(levels->translation, lower) * rows_per_group > logical_input(lower)->rows ||
        !agg_spec_is_supported(lower->agg) || !agg_spec_is_supported(levels->upper->agg) ||
        calls_restricted((Node *)list_make4(spec->aggregates, lower->agg->aggregates,
                                            levels->upper->agg->aggregates, levels->results),
                         levels->translation))
        return false;
    estimate_node(levels->translation, lower);
    return true;
}

static Logical *finish(const Levels *levels, const Logical *agg)
{
    Logical *top = logical_project(
        levels->upper, list_copy_tail(agg->columns, list_length(agg->agg->keys)), levels->results);

    estimate_node(levels->translation, levels->upper);
    estimate_node(levels->translation, top);
    return top;
}

/* For grouping sets of which none has every key. Where one has, the operator does this itself. */
static Logical *from_finest_groups(Translation *translation, Logical *agg)
{
    const AggSpec *spec = agg->agg;
    Logical *lower =
        make_level(spec, logical_input(agg), spec->keys, columns_define(translation, spec->keys));
    Levels levels = {.translation = translation,
                     .lower = lower,
                     .upper = make_upper(agg, lower, column_vars(translation, lower->columns))};

    return split_aggregates(&levels, spec, LEAST_ROWS_PER_FINEST_GROUP) ? finish(&levels, agg)
                                                                        : agg;
}

static int count_long_keys(const AggSpec *spec)
{
    int count = 0;
    ListCell *cell;

    foreach (cell, spec->keys)
        count += !get_typbyval(exprType(lfirst(cell)));
    return count;
}

/* Groups by some columns, which keep their ids. NULL unless they are all integers of some kind. */
static Logical *group_by_columns(Translation *translation, Logical *input, List *ids)
{
    AggSpec spec = {.may_shuffle = shuffle_enabled};
    ListCell *cell;

    foreach (cell, ids) {
        Oid type = column_get(translation, lfirst_int(cell))->type;
        Oid equality = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;

        if (!type_orders_as_integer(type) || !function_is_public(translation, get_opcode(equality)))
            return NULL;
        agg_spec_add_key(&spec, column_var(translation, lfirst_int(cell)), equality);
    }
    return ids != NIL ? make_level(&spec, input, spec.keys, ids) : NULL;
}

static JoinInput join_input(const Translation *translation, const Logical *input)
{
    return (JoinInput){input->rows, estimate_long_columns(translation, logical_output(input))};
}

/* The aggregates then see rows that the join removes, so they must not fail. */
static Logical *below_join(Translation *translation, Logical *agg)
{
    const AggSpec *spec = agg->agg;
    Logical *join = logical_input(agg);
    int side = logical_right(join)->rows > logical_input(join)->rows;
    Logical *input = list_nth(join->inputs, side);
    const Logical *other = list_nth(join->inputs, !side);
    Bitmapset *own = logical_output(input);

    if (other->rows < LEAST_JOINED_ROWS || 2 * join->rows < input->rows ||
        count_long_keys(spec) < LEAST_LONG_KEYS ||
        !bms_is_subset(columns_read(spec->aggregates), own) ||
        exprs_have_effects(translation, spec->aggregates))
        return agg;

    List *needed = columns_list(
        bms_intersect(columns_read(list_make2(spec->keys, logical_expressions(join))), own));
    Levels levels = {.translation = translation,
                     .lower = group_by_columns(translation, input, needed),
                     .upper = make_upper(agg, join, spec->keys)};

    if (!levels.lower || !split_aggregates(&levels, spec, LEAST_ROWS_PER_EARLY_GROUP))
        return agg;
    lfirst(list_nth_cell(join->inputs, side)) = levels.lower;
    join->rows *= levels.lower->rows / input->rows;
    join->own_cost = estimate_join_cost(&join->join, join_input(translation, logical_input(join)),
                                        join_input(translation, logical_right(join)), join->rows,
                                        &join->builds_left);
    estimate_node(translation, join);
    return finish(&levels, agg);
}

Logical *two_step_agg_plan(Translation *translation, Logical *agg)
{
    const AggSpec *spec = agg->agg;
    const Logical *input = logical_input(agg);

    estimate_node(translation, agg);
    if (spec->keys == NIL || spec->is_distinct_on)
        return agg;
    if (list_length(spec->sets) > 1)
        return list_member_int(spec->sets, (1 << list_length(spec->keys)) - 1)
                   ? agg
                   : from_finest_groups(translation, agg);
    return input->kind == LOGICAL_JOIN && input->join.kind == JOIN_KIND_INNER
               ? below_join(translation, agg)
               : agg;
}
