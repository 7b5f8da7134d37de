/* Makes a pipeline: lays out the lanes, terms and accumulators that a query's aggregates need. */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_operator_d.h"
#include "catalog/pg_proc_d.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "query/agg/agg_sink.h"
#include "compat.h"

typedef struct Builder {
    AggSink *pipeline;
    PlanState *parent;
    const VectorInput *input;
} Builder;

static FilterGroup *find_lane(const Builder *builder, Expr *filter)
{
    AggSink *pipeline = builder->pipeline;
    ListCell *cell;

    foreach (cell, pipeline->lanes) {
        if (equal(((FilterGroup *)lfirst(cell))->expr, filter))
            return lfirst(cell);
    }

    FilterGroup *lane = palloc0(sizeof(FilterGroup));

    lane->expr = filter;
    if (filter)
        lane->filter =
            vector_filter_compile(make_ands_implicit(filter), builder->parent, builder->input);
    pipeline->lanes = lappend(pipeline->lanes, lane);
    return lane;
}

static PartitionedAgg *create_distinct_stage(AggSink *pipeline, const AggDefinition *recipe)
{
    List *values = recipe->fields ? recipe->fields : list_make1(recipe->argument);
    int count = pipeline->key_count + list_length(values);
    KeyType *types = palloc(count * sizeof(KeyType));
    ListCell *cell;

    memcpy(types, pipeline->key_types, pipeline->key_count * sizeof(KeyType));
    foreach (cell, values) {
        Oid type = exprType(lfirst(cell));

        key_type_init(&types[pipeline->key_count + foreach_current_index(cell)], type,
                      recipe->fields ? lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr
                                     : recipe->distinct_equality,
                      exprCollation(lfirst(cell)));
    }
    pipeline->stages =
        lappend(pipeline->stages,
                partitioned_agg_create(types, count, grouping_sets_count(pipeline->sets)));
    return llast(pipeline->stages);
}

static AggArgument *find_term(const Builder *builder, FilterGroup *lane,
                              const AggDefinition *recipe)
{
    ListCell *cell;

    foreach (cell, lane->terms) {
        AggArgument *known = lfirst(cell);

        if (equal(known->expr, recipe->argument) && equal(known->partner, recipe->partner) &&
            known->collation == recipe->collation &&
            known->distinct_equality == recipe->distinct_equality &&
            known->sorting == recipe->sorting)
            return known;
    }

    AggArgument *term = palloc0(sizeof(AggArgument));

    term->expr = recipe->argument;
    if (recipe->fields == NIL)
        term->compiled = vector_expr_compile(term->expr, builder->parent, builder->input);
    term->partner = recipe->partner;
    if (term->partner)
        term->compiled_partner =
            vector_expr_compile(term->partner, builder->parent, builder->input);
    foreach (cell, recipe->fields)
        term->fields = lappend(term->fields,
                               vector_expr_compile(lfirst(cell), builder->parent, builder->input));
    term->collation = recipe->collation;
    term->sorting = recipe->sorting;
    term->distinct_equality = recipe->distinct_equality;
    term->only_summed = !OidIsValid(term->distinct_equality);
    if (OidIsValid(term->distinct_equality))
        term->distinct = create_distinct_stage(builder->pipeline, recipe);
    lane->terms = lappend(lane->terms, term);
    return term;
}

static Accumulator *find_accumulator(PartitionedAgg *stage, AggArgument *term, AccumulatorKind kind,
                                     Oid function)
{
    ListCell *cell;

    foreach (cell, term->accumulators) {
        Accumulator *known = lfirst(cell);

        if (known->kind == kind && known->function == function)
            return known;
    }
    term->only_summed &= kind == ACCUMULATE_NUMERIC_SUM;
    Accumulator *accumulator = partitioned_agg_add_accumulator(
        stage, kind, exprType((Node *)term->expr), function, term->collation);

    term->accumulators = lappend(term->accumulators, accumulator);
    return accumulator;
}

static Accumulator *find_count(PartitionedAgg *stage, Accumulator **count)
{
    if (!*count)
        *count = partitioned_agg_add_accumulator(stage, ACCUMULATE_COUNT, InvalidOid, InvalidOid,
                                                 InvalidOid);
    return *count;
}

static void check_may_execute(Oid aggregate)
{
    AclResult result = compat_function_aclcheck(aggregate, GetUserId(), ACL_EXECUTE);

    if (result != ACLCHECK_OK)
        aclcheck_error(result, OBJECT_AGGREGATE, get_func_name(aggregate));
    InvokeFunctionExecuteHook(aggregate);
}

static void plan_sorted(const AggSink *pipeline, AggArgument *term, AggResult *result)
{
    PartitionedAgg *stage = term->distinct;

    find_count(stage, &term->tally);
    if (!term->spelling && !key_is_exact(&stage->groups->key_types[pipeline->key_count]))
        term->spelling = partitioned_agg_add_accumulator(
            stage, ACCUMULATE_FIRST, exprType((Node *)term->expr), InvalidOid, InvalidOid);
    result->state = partitioned_agg_add_accumulator(pipeline->main, ACCUMULATE_ONLY, result->type,
                                                    InvalidOid, InvalidOid);
    term->sorted = lappend(term->sorted, result);
}

static void plan_aggregate(const Builder *builder, Expr *expr, AggResult *result)
{
    PartitionedAgg *stage = builder->pipeline->main;
    const AggDefinition *recipe = &result->recipe;

    if (!agg_catalog_find(expr, &result->recipe))
        elog(ERROR, "unexpected aggregate in AppendDeltaAgg");
    if (IsA(expr, GroupingFunc)) {
        result->key = builder->pipeline->key_count - 1;
        result->by_set = grouping_sets_grouping(builder->pipeline->sets, (GroupingFunc *)expr);
        return;
    }
    if (builder->pipeline->best_row) {
        result->state = distinct_on_keep(builder->pipeline->best_row, expr);
        return;
    }
    if (IsA(expr, Aggref))
        check_may_execute(((Aggref *)expr)->aggfnoid);

    FilterGroup *lane = find_lane(builder, recipe->filter);
    AggArgument *term = recipe->argument ? find_term(builder, lane, recipe) : NULL;

    if (term && recipe->sorting != SORTING_NONE) {
        plan_sorted(builder->pipeline, term, result);
        return;
    }
    if (agg_result_needs_count(recipe) && term && term->distinct) {
        result->rows = find_count(stage, &term->count);
    } else if (agg_result_needs_count(recipe)) {
        result->rows = find_count(stage, &lane->count);
        result->nulls = term ? find_count(stage, &term->count) : NULL;
    }
    if (!term || recipe->kind == ACCUMULATE_COUNT)
        return;
    result->state = find_accumulator(stage, term, recipe->kind, recipe->function);
    if (recipe->finish == FINISH_NUMERIC_VARIANCE)
        result->squares = find_accumulator(stage, term, ACCUMULATE_NUMERIC_SQUARES, InvalidOid);
}

static void plan_results(const Builder *builder)
{
    AggSink *pipeline = builder->pipeline;
    List *exprs = list_concat_copy(pipeline->spec->keys, pipeline->spec->aggregates);
    ListCell *cell;

    pipeline->results = palloc0(list_length(exprs) * sizeof(AggResult));
    foreach (cell, exprs) {
        int place = foreach_current_index(cell);
        AggResult *result = &pipeline->results[place];

        result->type = exprType(lfirst(cell));
        result->groups = pipeline->main->groups;
        result->key = place < list_length(pipeline->spec->keys) ? place : -1;

        /* Of the equal spellings of a key, a group shows one that its own rows have. */
        if (result->key >= 0 && key_is_exact(&pipeline->key_types[place]))
            result->recipe.finish = FINISH_KEY;
        else
            plan_aggregate(builder, lfirst(cell), result);
    }
}

static void plan_keys(const Builder *builder)
{
    AggSink *pipeline = builder->pipeline;
    const AggSpec *spec = pipeline->spec;
    List *equalities = list_copy(spec->equalities);

    pipeline->key_exprs = list_copy(spec->keys);
    if (spec->sets != NIL) {
        pipeline->key_exprs = lappend(pipeline->key_exprs, makeNullConst(INT4OID, -1, InvalidOid));
        equalities = lappend_oid(equalities, Int4EqualOperator);
    }
    pipeline->key_count = list_length(pipeline->key_exprs);
    pipeline->key_types = palloc0(pipeline->key_count * sizeof(KeyType));
    for (int k = 0; k < pipeline->key_count; k++) {
        Node *key = list_nth(pipeline->key_exprs, k);

        key_type_init(&pipeline->key_types[k], exprType(key), list_nth_oid(equalities, k),
                      exprCollation(key));
    }
    pipeline->keys = palloc(list_length(spec->keys) * sizeof(VectorExpr *));
    for (int k = 0; k < list_length(spec->keys); k++)
        pipeline->keys[k] =
            vector_expr_compile(list_nth(spec->keys, k), builder->parent, builder->input);
}

AggSink *agg_sink_create(const AggSpec *spec, PlanState *parent, const VectorInput *input)
{
    AggSink *pipeline = palloc0(sizeof(AggSink));
    Builder builder = {pipeline, parent, input};

    pipeline->spec = spec;
    plan_keys(&builder);
    pipeline->sets = grouping_sets_create(spec, pipeline->key_types);
    pipeline->main = partitioned_agg_create(pipeline->key_types, pipeline->key_count,
                                            grouping_sets_count(pipeline->sets));
    pipeline->stages = list_make1(pipeline->main);
    pipeline->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta scratch", ALLOCSET_DEFAULT_SIZES);
    if (spec->is_distinct_on)
        pipeline->best_row = distinct_on_create(spec, pipeline->main, parent, input);
    plan_results(&builder);
    return pipeline;
}
