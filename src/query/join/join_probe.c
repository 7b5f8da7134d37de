/* Probes the dimensions of a star join a vector at a time, and prunes the facts by their keys. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "query/join/join_build.h"
#include "query/join/join_probe.h"
#include "compat.h"
#include "query/prune/expr_effects.h"
#include "query/planner/scan_hooks.h"
#include "compute/vector/type_order.h"
#include "compute/expr/filter.h"

/* A source is told up to so many keys one by one; of more integers, only their range. */
#define MAX_LISTED_KEYS 8192

typedef struct Link {
    JoinProbe *star;
    const JoinSpec *spec;
    PlanState *child;
    PlanSource *feed;
    int first_column;
    int key_count;
    KeyType *key_types;
    VectorExpr **outer_keys;
    VectorExpr **inner_keys;
    VectorFilter *filter;
    bool may_fail;        /* in computing the inner keys */
    JoinBuild *dimension; /* NULL until it is loaded */
    uint32 matches[VECTOR_ROWS];
    uint16 kept[VECTOR_ROWS];
} Link;

struct JoinProbe {
    VectorInput input;
    PlanSource *facts;
    int link_count;
    Link *links;
    MemoryContext dimensions;
    MemoryContext scratch;
    MemoryContext load_scratch;
    const VectorSink *sink;
    Link *loading;
    VectorScan *source; /* of the facts, the last to be opened; or NULL */
    const AttrNumber *attnums;

    /* A row with several matches is pushed once for each, so later rounds may need any row. */
    bool repeats_rows;
    Selection fact_rows;
};

static const Vector *input_column(void *arg, const Var *var, const Selection *needed)
{
    JoinProbe *star = arg;
    int column = var->varattno - 1;
    int j = star->link_count - 1;

    while (j >= 0 && column < star->links[j].first_column)
        j--;
    if (j < 0)
        return plan_source_column(star->facts, column,
                                  star->repeats_rows ? &star->fact_rows : needed);

    Link *link = &star->links[j];

    if (link == star->loading)
        return plan_source_column(link->feed, column - link->first_column, needed);
    return join_build_column(link->dimension, column - link->first_column,
                             needed ? *needed : star->fact_rows, link->matches);
}

static void compile_link(Link *link, PlanState *parent)
{
    const VectorInput *input = &link->star->input;

    link->key_count = list_length(link->spec->clauses);
    link->key_types = palloc0(link->key_count * sizeof(KeyType));
    link->outer_keys = palloc(link->key_count * sizeof(VectorExpr *));
    link->inner_keys = palloc(link->key_count * sizeof(VectorExpr *));
    for (int k = 0; k < link->key_count; k++) {
        OpExpr *clause = list_nth_node(OpExpr, link->spec->clauses, k);
        Oid left;
        Oid right;

        /* Sides of different types are integers, whose Datums agree as int8s. */
        op_input_types(clause->opno, &left, &right);
        key_type_init(&link->key_types[k],
                      left == right ? exprType(lsecond(clause->args)) : INT8OID, clause->opno,
                      clause->inputcollid);
        link->outer_keys[k] = vector_expr_compile(linitial(clause->args), parent, input);
        link->inner_keys[k] = vector_expr_compile(lsecond(clause->args), parent, input);
        link->may_fail |= expr_may_fail_now(parent->state, lsecond(clause->args));
    }
    link->filter =
        link->spec->quals ? vector_filter_compile(link->spec->quals, parent, input) : NULL;
}

JoinProbe *join_probe_create(PlanState *parent, List *children, List *joins)
{
    JoinProbe *star = palloc0(sizeof(JoinProbe));

    star->input = (VectorInput){
        .column = input_column, .arg = star, .has_barrier = scan_tree_hides_rows(parent)};
    star->facts = plan_source_create(linitial(children));
    if (joins == NIL)
        return star;
    star->link_count = list_length(joins);
    star->links = palloc0(star->link_count * sizeof(Link));
    star->dimensions = AllocSetContextCreate(CurrentMemoryContext, "append_delta dimensions",
                                             ALLOCSET_DEFAULT_SIZES);
    star->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta join", ALLOCSET_DEFAULT_SIZES);
    star->load_scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta load", ALLOCSET_DEFAULT_SIZES);
    for (int j = 0, columns = plan_source_width(star->facts); j < star->link_count; j++) {
        Link *link = &star->links[j];

        link->star = star;
        link->spec = list_nth(joins, j);
        link->child = list_nth(children, j + 1);
        link->feed = plan_source_create(link->child);
        link->first_column = columns;
        columns += plan_source_width(link->feed);
        compile_link(link, parent);
    }
    return star;
}

void join_probe_rescan(JoinProbe *star)
{
    for (int j = 0; j < star->link_count; j++) {
        Link *link = &star->links[j];

        for (int k = 0; k < link->key_count; k++) {
            vector_expr_rescan(link->outer_keys[k]);
            vector_expr_rescan(link->inner_keys[k]);
        }
        if (link->filter)
            vector_filter_rescan(link->filter);
    }
}

const VectorInput *join_probe_input(const JoinProbe *star)
{
    return &star->input;
}

const PlanSource *join_probe_facts(const JoinProbe *star)
{
    return star->facts;
}

static void load_vector(void *arg, Selection rows)
{
    Link *link = arg;
    MemoryContext caller = MemoryContextSwitchTo(link->star->load_scratch);
    const Vector **columns = palloc(plan_source_width(link->feed) * sizeof(Vector *));
    const Vector *keys[GROUP_MAX_KEYS];

    for (int c = 0; c < plan_source_width(link->feed); c++)
        columns[c] = plan_source_column(link->feed, c, &rows);
    for (int k = 0; k < link->key_count; k++)
        keys[k] = vector_expr_evaluate(link->inner_keys[k], &rows, NULL);
    join_build_add(link->dimension, keys, columns, rows);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(link->star->load_scratch);
}

static void load_dimension(JoinProbe *star, Link *link)
{
    MemoryContext caller = MemoryContextSwitchTo(star->dimensions);
    VectorSink sink = {.vector = load_vector, .arg = link};

    link->dimension =
        join_build_create(ExecGetResultType(link->child), link->key_types, link->key_count);
    MemoryContextSwitchTo(link->child->state->es_query_cxt);
    star->loading = link;
    plan_source_run(link->feed, &sink);
    star->loading = NULL;
    join_build_seal(link->dimension);
    MemoryContextSwitchTo(caller);
}

static inline bool needs_match(const Link *link)
{
    return link->spec->type == JOIN_INNER || link->spec->type == JOIN_SEMI;
}

static inline bool repeats_rows(const Link *link)
{
    return (link->dimension == NULL || link->dimension->has_duplicates) &&
           (link->spec->type == JOIN_INNER || link->spec->type == JOIN_LEFT);
}

static void restrict_column(VectorScan *source, AttrNumber attnum, const OpExpr *clause,
                            const GroupTable *keys, int k)
{
    const Datum *words = (const Datum *)keys->columns[k].words;
    const Interner *pool = keys->pools[k];
    uint32 count = pool ? pool->count : keys->count;
    int64 low = PG_INT64_MAX;
    int64 high = PG_INT64_MIN;

    if (count <= MAX_LISTED_KEYS) {
        vector_scan_restrict_keys(source, attnum, clause->opno, clause->inputcollid,
                                  pool ? pool->values : words, (int)count);
        return;
    }
    if (!type_order_is_integer(exprType(lsecond(clause->args))))
        return;
    for (uint32 i = 0; i < count; i++) {
        low = Min(low, (int64)words[i]);
        high = Max(high, (int64)words[i]);
    }
    vector_scan_restrict_range(source, attnum, clause->opno, clause->inputcollid, low, high);
}

static void restrict_source(const JoinProbe *star, const Link *link)
{
    if (star->source == NULL || link->dimension == NULL || !needs_match(link))
        return;
    for (int k = 0; k < link->key_count; k++) {
        const OpExpr *clause = list_nth_node(OpExpr, link->spec->clauses, k);
        const Expr *outer = expr_strip_relabels(linitial(clause->args));

        if (IsA(outer, Var) && ((const Var *)outer)->varattno <= plan_source_width(star->facts))
            restrict_column(star->source, star->attnums[((const Var *)outer)->varattno - 1], clause,
                            link->dimension->keys, k);
    }
}

static void open_source(void *arg, VectorScan *source, const AttrNumber *attnums)
{
    JoinProbe *star = arg;

    star->source = source;
    star->attnums = attnums;
    for (int j = 0; j < star->link_count; j++)
        restrict_source(star, &star->links[j]);
}

static Selection keep_rows(Link *link, Selection rows, bool matched)
{
    int count = 0;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        link->kept[count] = row;
        count += (link->matches[row] != DIMENSION_NO_ROW) == matched;
    }
    return count == rows.count ? rows : (Selection){count, link->kept};
}

static void join_rows(JoinProbe *star, int j, Selection rows)
{
    if (j == star->link_count) {
        star->sink->vector(star->sink->arg, rows);
        return;
    }

    Link *link = &star->links[j];
    const Vector *keys[GROUP_MAX_KEYS];

    if (link->dimension == NULL) {
        load_dimension(star, link);
        restrict_source(star, link);
    }
    if (link->dimension->keys->count == 0 && needs_match(link))
        return;
    for (int k = 0; k < link->key_count; k++)
        keys[k] = vector_expr_evaluate(link->outer_keys[k], &rows, NULL);
    join_build_match(link->dimension, keys, rows, link->matches);
    if (link->spec->type != JOIN_LEFT)
        rows = keep_rows(link, rows, needs_match(link));
    while (rows.count > 0) {
        Selection passed = link->filter ? vector_filter_apply(link->filter, &rows, NULL) : rows;

        if (passed.count > 0)
            join_rows(star, j + 1, passed);
        if (!repeats_rows(link))
            break;
        CHECK_FOR_INTERRUPTS();
        for (int i = 0; i < rows.count; i++) {
            uint32 *match = &link->matches[selection_row(&rows, i)];

            *match = link->dimension->next_rows[*match];
        }
        rows = keep_rows(link, rows, true);
    }
}

static void join_vector(void *arg, Selection rows)
{
    JoinProbe *star = arg;
    MemoryContext caller = MemoryContextSwitchTo(star->scratch);

    star->fact_rows = rows;
    star->repeats_rows = false;
    for (int j = 0; j < star->link_count; j++)
        star->repeats_rows |= repeats_rows(&star->links[j]);
    join_rows(star, 0, rows);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(star->scratch);
}

void join_probe_run(JoinProbe *star, const VectorSink *sink)
{
    VectorSink joiner = {.open = open_source, .vector = join_vector, .arg = star};
    bool may_have_rows = true;

    if (star->link_count == 0) {
        plan_source_run(star->facts, sink);
        return;
    }
    star->sink = sink;
    star->source = NULL;
    for (int j = 0; may_have_rows && j < star->link_count; j++) {
        Link *link = &star->links[j];

        /* Core does not run the inner side of a join that has no outer row. */
        link->dimension = NULL;
        if (link->may_fail || subtree_may_fail(link->child))
            continue;
        load_dimension(star, link);
        may_have_rows = link->dimension->keys->count > 0 || !needs_match(link);
    }
    if (may_have_rows)
        plan_source_run(star->facts, &joiner);
    MemoryContextReset(star->dimensions);
}
