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
#include "compute/vector/type_info.h"
#include "compute/expr/filter.h"
#include "query/scan/runtime_filter_apply.h"

/* A source is told up to so many keys one by one; of more integers, only their range. */
#define MAX_LISTED_KEYS 8192

typedef struct Link {
    JoinProbe *probe;
    const JoinSpec *spec;
    PlanState *child;
    PlanSource *source;
    int first_column;
    int key_count;
    TypeInfo *key_types;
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
    VectorScan *scan; /* of the facts, the last to be opened; or NULL */
    const AttrNumber *attnums;

    /* A row with several matches is pushed once for each, so later rounds may need any row. */
    bool repeats_rows;
    Selection fact_rows;
};

static const Vector *input_column(void *arg, const Var *var, const Selection *needed)
{
    JoinProbe *probe = arg;
    int column = var->varattno - 1;
    int j = probe->link_count - 1;

    while (j >= 0 && column < probe->links[j].first_column)
        j--;
    if (j < 0)
        return plan_source_column(probe->facts, column,
                                  probe->repeats_rows ? &probe->fact_rows : needed);

    Link *link = &probe->links[j];

    if (link == probe->loading)
        return plan_source_column(link->source, column - link->first_column, needed);
    return join_build_column(link->dimension, column - link->first_column,
                             needed ? *needed : probe->fact_rows, link->matches);
}

static void compile_link(Link *link, PlanState *parent)
{
    const VectorInput *input = &link->probe->input;

    link->key_count = list_length(link->spec->clauses);
    link->key_types = palloc0(link->key_count * sizeof(TypeInfo));
    link->outer_keys = palloc(link->key_count * sizeof(VectorExpr *));
    link->inner_keys = palloc(link->key_count * sizeof(VectorExpr *));
    for (int k = 0; k < link->key_count; k++) {
        OpExpr *clause = list_nth_node(OpExpr, link->spec->clauses, k);
        Oid left;
        Oid right;

        /* Sides of different types are integers, whose Datums agree as int8s. */
        op_input_types(clause->opno, &left, &right);
        type_info_for_equality(&link->key_types[k],
                               left == right ? exprType(lsecond(clause->args)) : INT8OID,
                               clause->opno, clause->inputcollid);
        link->outer_keys[k] = vector_expr_compile(linitial(clause->args), parent, input);
        link->inner_keys[k] = vector_expr_compile(lsecond(clause->args), parent, input);
        link->may_fail |= expr_may_fail_now(parent->state, lsecond(clause->args));
    }
    link->filter =
        link->spec->quals ? vector_filter_compile(link->spec->quals, parent, input) : NULL;
}

JoinProbe *join_probe_create(PlanState *parent, List *children, List *joins)
{
    JoinProbe *probe = palloc0(sizeof(JoinProbe));

    probe->input = (VectorInput){
        .column = input_column, .arg = probe, .has_barrier = scan_tree_hides_rows(parent)};
    probe->facts = plan_source_create(linitial(children));
    if (joins == NIL)
        return probe;
    probe->link_count = list_length(joins);
    probe->links = palloc0(probe->link_count * sizeof(Link));
    probe->dimensions = AllocSetContextCreate(CurrentMemoryContext, "append_delta dimensions",
                                              ALLOCSET_DEFAULT_SIZES);
    probe->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta join", ALLOCSET_DEFAULT_SIZES);
    probe->load_scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta load", ALLOCSET_DEFAULT_SIZES);
    for (int j = 0, columns = plan_source_width(probe->facts); j < probe->link_count; j++) {
        Link *link = &probe->links[j];

        link->probe = probe;
        link->spec = list_nth(joins, j);
        link->child = list_nth(children, j + 1);
        link->source = plan_source_create(link->child);
        link->first_column = columns;
        columns += plan_source_width(link->source);
        compile_link(link, parent);
    }
    return probe;
}

void join_probe_rescan(JoinProbe *probe)
{
    for (int j = 0; j < probe->link_count; j++) {
        Link *link = &probe->links[j];

        for (int k = 0; k < link->key_count; k++) {
            vector_expr_rescan(link->outer_keys[k]);
            vector_expr_rescan(link->inner_keys[k]);
        }
        if (link->filter)
            vector_filter_rescan(link->filter);
    }
}

const VectorInput *join_probe_input(const JoinProbe *probe)
{
    return &probe->input;
}

const PlanSource *join_probe_facts(const JoinProbe *probe)
{
    return probe->facts;
}

static void load_vector(void *arg, Selection rows)
{
    Link *link = arg;
    MemoryContext caller = MemoryContextSwitchTo(link->probe->load_scratch);
    const Vector **columns = palloc(plan_source_width(link->source) * sizeof(Vector *));
    const Vector *keys[GROUP_MAX_KEYS];

    for (int c = 0; c < plan_source_width(link->source); c++)
        columns[c] = plan_source_column(link->source, c, &rows);
    for (int k = 0; k < link->key_count; k++)
        keys[k] = vector_expr_evaluate(link->inner_keys[k], &rows, NULL);
    join_build_add(link->dimension, keys, columns, rows);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(link->probe->load_scratch);
}

static void load_dimension(JoinProbe *probe, Link *link)
{
    MemoryContext caller = MemoryContextSwitchTo(probe->dimensions);
    VectorSink sink = {.vector = load_vector, .arg = link};

    link->dimension =
        join_build_create(ExecGetResultType(link->child), link->key_types, link->key_count);
    MemoryContextSwitchTo(link->child->state->es_query_cxt);
    probe->loading = link;
    plan_source_run(link->source, &sink);
    probe->loading = NULL;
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

static void restrict_column(VectorScan *scan, AttrNumber attnum, const OpExpr *clause,
                            const GroupTable *keys, int k)
{
    const Datum *words = (const Datum *)keys->columns[k].words;
    const Interner *interner = keys->interners[k];
    uint32 count = interner ? interner->count : keys->count;
    int64 low = PG_INT64_MAX;
    int64 high = PG_INT64_MIN;

    if (count <= MAX_LISTED_KEYS) {
        runtime_filter_push_keys(scan, attnum, clause->opno, clause->inputcollid,
                                 interner ? interner->values : words, (int)count);
        return;
    }
    if (!type_orders_as_integer(exprType(lsecond(clause->args))))
        return;
    for (uint32 i = 0; i < count; i++) {
        low = Min(low, (int64)words[i]);
        high = Max(high, (int64)words[i]);
    }
    runtime_filter_push_range(scan, attnum, clause->opno, clause->inputcollid, low, high);
}

static void restrict_scan(const JoinProbe *probe, const Link *link)
{
    if (probe->scan == NULL || link->dimension == NULL || !needs_match(link))
        return;
    for (int k = 0; k < link->key_count; k++) {
        const OpExpr *clause = list_nth_node(OpExpr, link->spec->clauses, k);
        const Expr *outer = expr_strip_relabels(linitial(clause->args));

        if (IsA(outer, Var) && ((const Var *)outer)->varattno <= plan_source_width(probe->facts))
            restrict_column(probe->scan, probe->attnums[((const Var *)outer)->varattno - 1], clause,
                            link->dimension->keys, k);
    }
}

static void open_scan(void *arg, VectorScan *scan, const AttrNumber *attnums)
{
    JoinProbe *probe = arg;

    probe->scan = scan;
    probe->attnums = attnums;
    for (int j = 0; j < probe->link_count; j++)
        restrict_scan(probe, &probe->links[j]);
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

static void join_rows(JoinProbe *probe, int j, Selection rows)
{
    if (j == probe->link_count) {
        probe->sink->vector(probe->sink->arg, rows);
        return;
    }

    Link *link = &probe->links[j];
    const Vector *keys[GROUP_MAX_KEYS];

    if (link->dimension == NULL) {
        load_dimension(probe, link);
        restrict_scan(probe, link);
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
            join_rows(probe, j + 1, passed);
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
    JoinProbe *probe = arg;
    MemoryContext caller = MemoryContextSwitchTo(probe->scratch);

    probe->fact_rows = rows;
    probe->repeats_rows = false;
    for (int j = 0; j < probe->link_count; j++)
        probe->repeats_rows |= repeats_rows(&probe->links[j]);
    join_rows(probe, 0, rows);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(probe->scratch);
}

void join_probe_run(JoinProbe *probe, const VectorSink *sink)
{
    VectorSink joiner = {.open = open_scan, .vector = join_vector, .arg = probe};
    bool may_have_rows = true;

    if (probe->link_count == 0) {
        plan_source_run(probe->facts, sink);
        return;
    }
    probe->sink = sink;
    probe->scan = NULL;
    for (int j = 0; may_have_rows && j < probe->link_count; j++) {
        Link *link = &probe->links[j];

        /* Core does not run the inner side of a join that has no outer row. */
        link->dimension = NULL;
        if (link->may_fail || subtree_may_fail(link->child))
            continue;
        load_dimension(probe, link);
        may_have_rows = link->dimension->keys->count > 0 || !needs_match(link);
    }
    if (may_have_rows)
        plan_source_run(probe->facts, &joiner);
    MemoryContextReset(probe->dimensions);
}
