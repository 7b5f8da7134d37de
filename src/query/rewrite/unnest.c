/* Both ways go down the subquery to its lowest references, and rebuild it from there up. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compute/vector/group_table.h"
#include "query/logical/dependencies.h"
#include "query/logical/join_clause.h"
#include "query/logical/make_expr.h"
#include "query/rewrite/unnest.h"

typedef struct Unnesting {
    Translation *translation;
    const Bitmapset *correlated;

    /* For a domain */
    List *readers; /* of the outer query, which get their source once all has gone well */
    List *outer_columns;
} Unnesting;

static bool is_correlated(const Unnesting *unnesting, const void *exprs)
{
    return bms_overlap(columns_read(exprs), unnesting->correlated);
}

static bool tree_is_correlated(const Unnesting *unnesting, Logical *node)
{
    return bms_overlap(columns_free(node), unnesting->correlated);
}

static bool is_plain_agg(const AggSpec *spec)
{
    return spec->sets == NIL && spec->order_columns == NIL && !spec->is_distinct_on;
}

static Logical *with_input(const Logical *node, Logical *input)
{
    Logical *copy = logical_copy_node(node);

    linitial(copy->inputs) = input;
    return copy;
}

/* A count of no rows is 0. Every other aggregate that the operator knows is NULL. */
static void make_total(Translation *translation, Logical *agg, Unnested *result)
{
    ListCell *cell;

    result->is_total = true;
    foreach (cell, agg->agg->aggregates) {
        const Aggref *call = lfirst(cell);
        int *column = &lfirst_int(
            list_nth_cell(agg->columns, list_length(agg->agg->keys) + foreach_current_index(cell)));

        if (!IsA(call, Aggref) || (call->aggfnoid != F_COUNT_ && call->aggfnoid != F_COUNT_ANY &&
                                   call->aggfnoid != F_REGR_COUNT))
            continue;

        int shown = *column;

        *column = column_define(translation, (const Node *)call);
        substitution_add(&result->computed, shown, count_or_zero(column_var(translation, *column)));
    }
}

/* Groups by the inner side of an equality, and gives the same equality on the new key. */
static Expr *add_key(Translation *translation, Logical *agg, OpExpr *key)
{
    AggSpec *spec = agg->agg;
    Expr *inner = lsecond(key->args);
    Oid equality;

    if (!get_compatible_hash_operators(key->opno, NULL, &equality) ||
        exprCollation((Node *)inner) != key->inputcollid || !vector_expr_supported(inner) ||
        !expr_fits_vector(inner) || list_length(spec->keys) >= GROUP_MAX_KEYS / 2)
        return NULL;

    OpExpr *own = copyObject(key);
    int column = column_define(translation, (Node *)inner);

    agg->columns = list_insert_nth_int(agg->columns, list_length(spec->keys), column);
    agg_spec_add_key(spec, inner, equality);
    lsecond(own->args) = column_var(translation, column);
    return join_key_qual(own);
}

/* `result` is that of the aggregation's input. */
static bool unnest_agg(const Unnesting *unnesting, const Logical *node, AggSpec *spec,
                       Unnested *result)
{
    Translation *translation = unnesting->translation;
    Logical *agg = with_input(node, result->node);
    Bitmapset *inner = logical_output(result->node);
    bool had_keys = spec->keys != NIL;
    List *quals = NIL;
    ListCell *cell;

    agg->agg = spec;
    agg->columns = list_copy(node->columns);
    if (result->is_total || !is_plain_agg(spec) ||
        is_correlated(unnesting, logical_expressions(agg)))
        return false;
    foreach (cell, result->quals) {
        OpExpr *key = join_clause_as_key(lfirst(cell), unnesting->correlated, inner);
        Expr *qual = key ? add_key(translation, agg, key) : lfirst(cell);

        if (!qual || (!key && bms_overlap(columns_read(qual), inner)) ||
            exprs_have_effects(translation, qual))
            return false;
        quals = lappend(quals, qual);
    }
    *result = (Unnested){.node = agg, .quals = quals};
    if (!had_keys)
        make_total(translation, agg, result);
    return spec->keys != NIL && agg_spec_is_supported(spec);
}

/* What stands above an aggregation without keys is computed after the join. */
static bool defer(const Logical *node, Unnested *result)
{
    List *exprs = substitute(node->exprs, result->computed);
    ListCell *column;
    ListCell *expr;

    if (node->kind == LOGICAL_FILTER) {
        result->having = list_concat(result->having, exprs);
        return true;
    }
    forboth (column, node->columns, expr, exprs)
        substitution_add(&result->computed, lfirst_int(column), lfirst(expr));
    return node->kind == LOGICAL_PROJECT && !contain_subplans((Node *)exprs);
}

/* Pulling up. What stood above a pulled qual now sees more rows, so it must have no effects. */

static bool pull(const Unnesting *unnesting, Logical *node, Unnested *result);

/* Returns the quals that can stay where they are. */
static List *pull_quals(const Unnesting *unnesting, List *quals, Unnested *result)
{
    List *staying = NIL;
    ListCell *cell;

    foreach (cell, (List *)substitute(quals, result->computed)) {
        bool goes =
            is_correlated(unnesting, lfirst(cell)) ||
            (result->quals != NIL && exprs_have_effects(unnesting->translation, lfirst(cell)));
        List **list = goes ? &result->quals : &staying;

        *list = lappend(*list, lfirst(cell));
    }
    return staying;
}

/*
 * Core drops a join's a = b if it can test a = $1 and b = $1 instead. Given a qual pulled from the
 * right side, this finds that key again, without which the join would be a cross product.
 */
static OpExpr *lost_key(const Unnesting *unnesting, const Logical *join, List *left_quals,
                        Expr *qual)
{
    const Bitmapset *outer = unnesting->correlated;
    OpExpr *right = join_clause_as_key(qual, outer, logical_output(logical_right(join)));
    ListCell *cell;

    foreach (cell, right ? left_quals : NIL) {
        OpExpr *left = join_clause_as_key(lfirst(cell), outer, logical_output(logical_input(join)));
        OpExpr *key = left ? join_key_implied(left, right) : NULL;

        if (key && !exprs_have_effects(unnesting->translation, key))
            return key;
    }
    return NULL;
}

/* Only a join's key can make the mark of IN NULL, and a comparison with a constant is no key. */
static bool loses_null_aware_key(const Logical *join)
{
    return join->join.is_null_aware &&
           !join_clause_as_key(linitial(join->exprs), logical_output(logical_input(join)),
                               logical_output(logical_right(join)));
}

static bool pull_join(const Unnesting *unnesting, const Logical *node, Unnested *result)
{
    Logical *join = result->node = with_input(node, result->node);
    List *keys = NIL;
    Unnested right;
    ListCell *cell;

    if (node->join.kind != JOIN_KIND_INNER) {
        join->exprs = substitute(node->exprs, result->computed);
        return node->join.kind != JOIN_KIND_FULL && !node->is_pinned &&
               !loses_null_aware_key(join) && !tree_is_correlated(unnesting, logical_right(node)) &&
               !is_correlated(unnesting, join->exprs) &&
               !exprs_have_effects(unnesting->translation, join->exprs) &&
               !tree_has_effects(unnesting->translation, logical_right(node));
    }
    if (!pull(unnesting, logical_right(node), &right) || right.is_total)
        return false;
    lsecond(join->inputs) = right.node;
    foreach (cell, right.quals) {
        OpExpr *key = lost_key(unnesting, join, result->quals, lfirst(cell));

        if (key)
            keys = lappend(keys, key);
        else
            result->quals = lappend(result->quals, lfirst(cell));
    }
    result->computed.columns = list_concat_copy(result->computed.columns, right.computed.columns);
    result->computed.exprs = list_concat_copy(result->computed.exprs, right.computed.exprs);
    if (exprs_have_effects(unnesting->translation, substitute(node->exprs, result->computed)))
        return false;
    join->exprs = list_concat(keys, pull_quals(unnesting, node->exprs, result));
    return true;
}

static bool pull(const Unnesting *unnesting, Logical *node, Unnested *result)
{
    check_stack_depth();
    *result = (Unnested){.node = node};
    if (!tree_is_correlated(unnesting, node))
        return true;
    if (node->kind < LOGICAL_AGG || node->kind == LOGICAL_SORT || node->kind == LOGICAL_WINDOW ||
        !pull(unnesting, logical_input(node), result))
        return false;
    if (node->kind == LOGICAL_PROJECT || result->is_total)
        return defer(node, result);
    switch (node->kind) {
    case LOGICAL_FILTER:
        result->node = logical_filter(result->node, pull_quals(unnesting, node->exprs, result));
        return true;
    case LOGICAL_FENCE:
        result->node = logical_filter(result->node, pull_quals(unnesting, node->exprs, result));
        return !node->fence.is_barrier && node->init_plans == NIL &&
               !tree_has_effects(unnesting->translation, node);
    case LOGICAL_JOIN:
        return pull_join(unnesting, node, result);
    default: {
        AggSpec *spec = substitute_in_agg(node->agg, result->computed);

        return !exprs_have_effects(unnesting->translation,
                                   list_make2(spec->keys, spec->aggregates)) &&
               unnest_agg(unnesting, node, spec, result);
    }
    }
}

bool unnest_by_pulling(Translation *translation, Logical *subquery, const Bitmapset *correlated,
                       Unnested *result)
{
    return pull(&(Unnesting){.translation = translation, .correlated = correlated}, subquery,
                result) &&
           !contain_subplans((Node *)list_make2(result->quals, result->having));
}

/* Pushing a domain down. A result's quals equate each outer column with that of its domain. */

static Oid equality_of(const LogicalColumn *column)
{
    return lookup_type_cache(column->type, TYPECACHE_EQ_OPR)->eq_opr;
}

/* One value stands for all that equal it, so equal values must not differ, as 1.0 and 1.00 do. */
static bool suits_domain(const Translation *translation, int id)
{
    const LogicalColumn *column = column_get(translation, id);
    Expr *var = column_var(translation, id);

    return join_key_make(equality_of(column), column->collation, var, var, false) &&
           expr_equal_is_identical(var, equality_of(column));
}

/*
 * NULLs match even in a column that is declared NOT NULL. It can have them above an outer join,
 * under a snapshot older than the constraint, in a merge mode's history, or in a foreign table.
 */
static Expr *equate(const Unnesting *unnesting, Expr *left, Expr *right)
{
    const LogicalColumn *column = column_get(unnesting->translation, column_of(right));

    return join_key_qual(join_key_make(equality_of(column), column->collation, left, right, true));
}

static Logical *make_domain(Unnesting *unnesting, List **quals)
{
    Translation *translation = unnesting->translation;
    Logical *reader = logical_make(LOGICAL_CTE, NULL);
    Logical *domain = logical_make(LOGICAL_AGG, reader);
    AggSpec *spec = domain->agg = palloc0(sizeof(AggSpec));
    ListCell *outer;
    ListCell *read;

    reader->columns =
        columns_define(translation, column_vars(translation, unnesting->outer_columns));
    unnesting->readers = lappend(unnesting->readers, reader);
    spec->may_shuffle = true;
    forboth (outer, unnesting->outer_columns, read, reader->columns) {
        if (!bms_is_member(lfirst_int(outer), unnesting->correlated))
            continue;
        agg_spec_add_key(spec, column_var(translation, lfirst_int(read)),
                         equality_of(column_get(translation, lfirst_int(read))));
        domain->columns =
            lappend_int(domain->columns, column_define(translation, llast(spec->keys)));
        *quals = lappend(*quals, equate(unnesting, column_var(translation, lfirst_int(outer)),
                                        column_var(translation, llast_int(domain->columns))));
    }
    return domain;
}

static Substitution domain_columns(const Unnested *result)
{
    Substitution substitution = {NIL, NIL};
    ListCell *cell;

    foreach (cell, result->quals) {
        const OpExpr *key =
            is_notclause(lfirst(cell)) ? (OpExpr *)get_notclausearg(lfirst(cell)) : lfirst(cell);

        substitution_add(&substitution, column_of(linitial(key->args)), lsecond(key->args));
    }
    return substitution;
}

static bool push(Unnesting *unnesting, Logical *node, Unnested *result);

static bool push_join(Unnesting *unnesting, const Logical *node, Unnested *result)
{
    bool in_right = tree_is_correlated(unnesting, logical_right(node));
    bool only_right = in_right && node->join.kind == JOIN_KIND_INNER &&
                      !tree_is_correlated(unnesting, logical_input(node));
    Logical *join = logical_copy_node(node);
    List *same_domain = NIL;
    Unnested right;
    ListCell *left_column;
    ListCell *right_column;

    if (node->join.kind == JOIN_KIND_FULL || (node->join.is_null_aware && in_right) ||
        !push(unnesting, list_nth(node->inputs, only_right), result) || result->is_total)
        return false;
    lfirst(list_nth_cell(join->inputs, only_right)) = result->node;
    if (in_right && !only_right) {
        if (!push(unnesting, logical_right(node), &right) || right.is_total)
            return false;

        List *left_columns = domain_columns(result).exprs;
        List *right_columns = domain_columns(&right).exprs;

        lsecond(join->inputs) = right.node;
        forboth (left_column, left_columns, right_column, right_columns)
            same_domain =
                lappend(same_domain, equate(unnesting, lfirst(left_column), lfirst(right_column)));
    }
    join->exprs = list_concat(same_domain, substitute(node->exprs, domain_columns(result)));
    result->node = join;
    return true;
}

static bool push(Unnesting *unnesting, Logical *node, Unnested *result)
{
    check_stack_depth();
    *result = (Unnested){0};
    if (!tree_is_correlated(unnesting, node)) {
        result->node =
            logical_join(JOIN_KIND_INNER, node, make_domain(unnesting, &result->quals), NIL);
        return true;
    }
    if (node->kind == LOGICAL_JOIN)
        return push_join(unnesting, node, result);
    if ((node->kind != LOGICAL_AGG && node->kind != LOGICAL_FILTER &&
         node->kind != LOGICAL_PROJECT) ||
        !push(unnesting, logical_input(node), result))
        return false;
    if (result->is_total)
        return defer(node, result);
    if (node->kind == LOGICAL_AGG)
        return unnest_agg(unnesting, node, substitute_in_agg(node->agg, domain_columns(result)),
                          result);
    result->node = with_input(node, result->node);
    result->node->exprs = substitute(node->exprs, domain_columns(result));
    return true;
}

bool unnest_by_domain(Translation *translation, Logical *subquery, const Bitmapset *correlated,
                      Logical **outer, Unnested *result)
{
    Unnesting unnesting = {translation, correlated,
                           .outer_columns = columns_list(logical_output(*outer))};
    ListCell *cell;

    if (!tree_is_constant(translation, *outer) ||
        bms_num_members(correlated) >= GROUP_MAX_KEYS / 2 ||
        !exprs_suit_reader(column_vars(translation, unnesting.outer_columns)))
        return false;
    foreach (cell, columns_list(correlated))
        if (!suits_domain(translation, lfirst_int(cell)))
            return false;
    if (!push(&unnesting, subquery, result) || contain_subplans((Node *)result->having))
        return false;

    Subplan *source = translation_materialize(translation, *outer, unnesting.outer_columns);

    *outer = logical_make(LOGICAL_CTE, NULL);
    (*outer)->columns = unnesting.outer_columns;
    foreach (cell, lappend(unnesting.readers, *outer))
        ((Logical *)lfirst(cell))->source = source;
    return true;
}
