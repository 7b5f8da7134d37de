/* Runs a join from its first row on, and passes runtime filters through it. */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "query/exec/operator_steps.h"
#include "query/join/join_build.h"
#include "query/join/join_node.h"
#include "query/join/join_spill.h"
#include "query/prune/expr_effects.h"

static void begin(Operator *op)
{
    HashJoinOperator *join = (HashJoinOperator *)op;

    join->spec = join_spec_unpack(op->plan);
    join_keys_init(&join->probe_keys, &join->spec, LEFT_OPERAND, 0);
    join_keys_init(&join->build_keys, &join->spec, RIGHT_OPERAND, op->outer->width);
    table_layout_init(&join->layout, &join->spec, &join->build_keys,
                      ExecGetResultType(op->inner->node));
    join->filters = join_filters_create(op, &join->spec, &join->probe_keys, &join->build_keys);
    join->probe = join_probe_create(op, &join->spec, &join->probe_keys, op->outer->width);
}

static void init_shared(Operator *op)
{
    SharedJoin *shared = op->shared;

    shared_table_init(&shared->table);
    join_filters_init_shared(&shared->filters);
    pg_atomic_init_u64(&shared->bytes, 0);
    spill_files_init(&shared->build_files);
    spill_files_init(&shared->probe_files);
    pg_atomic_init_u32(&shared->next_partition, 0);
}

/* The last process frees the table. */
static int decide(Operator *op)
{
    HashJoinOperator *join = (HashJoinOperator *)op;
    SharedJoin *shared = op->shared;

    if (op->step == STEP_PROBE && join_keeps_build(join->spec.kind) && !shared->is_abandoned)
        return STEP_UNMATCHED;
    if (!join->keeps_table) {
        join_table_free(&join->table);
        join_filters_free(join->filters, &shared->filters);
    }
    return STEP_DONE;
}

static void let_go(HashJoinOperator *join)
{
    join_filters_withdraw(join->filters);
    join_table_close(&join->table);
    join_spill_end(join);
}

/* False if nothing is left for this process. */
static bool end_step(HashJoinOperator *join)
{
    Operator *op = &join->op;

    if (op->step == STEP_PROBE && join_keeps_build(join->spec.kind) && join->spec.may_wait)
        operator_advance(op, decide);
    else if (!operator_advance_last(op, decide))
        op->step = STEP_DONE;
    return op->step != STEP_DONE;
}

static bool next_probed(HashJoinOperator *join, Selection *rows)
{
    if (join_probe_next(join->probe, rows))
        return true;
    if ((join->table.store->rows == 0 && !join_keeps_probe(join->spec.kind)) ||
        !join_next_probe_batch(join, rows))
        return false;
    join_probe_start(join->probe, join->op.outer, *rows, NULL);
    rows->count = 0;
    return true;
}

static bool next_in_memory(HashJoinOperator *join, Selection *rows)
{
    while (join->op.step == STEP_PROBE ? !next_probed(join, rows)
                                       : !join_probe_next_unmatched(join->probe, rows)) {
        if (!end_step(join))
            return false;
    }
    return true;
}

static bool next(Operator *op, Selection *rows)
{
    HashJoinOperator *join = (HashJoinOperator *)op;

    if (!join->has_started)
        join_build(join);
    join->has_started = true;
    if (op->step == STEP_PARTITIONS ? join_spill_next(join, rows)
                                    : op->step != STEP_DONE && next_in_memory(join, rows))
        return true;
    operator_leave(op);
    if (!join->keeps_table || join->spill) {
        let_go(join);
        grant_resize(&op->grant, 0);
    }
    return false;
}

static const Vector *column(Operator *op, int c, const Selection *needed)
{
    return join_probe_column(((HashJoinOperator *)op)->probe, c, needed);
}

static void filter_build(HashJoinOperator *join, int c, FilterRequest request)
{
    stream_add_filter(join->op.inner, c, request);
    join->build_is_filtered = true;
}

/* Build rows whose key fails a filter on the probe side's can only match rows that fail it too. */
static void filter_equal_keys(HashJoinOperator *join, int c, FilterRequest request)
{
    const JoinSpec *spec = &join->spec;
    const RuntimeFilter *filter = request.filter;

    if (join_keeps_probe(spec->kind) && (request.is_below_fallible || spec->is_null_aware))
        return;
    for (int k = 0; k < join->probe_keys.count; k++) {
        const OpExpr *clause = list_nth(spec->keys, k);
        const JoinKey *build = &join->build_keys.keys[k];
        bool is_same_equality =
            filter->of_integers
                ? vector_hash_is_identity(clause->opno, clause->inputcollid)
                : clause->opno == filter->equality && clause->inputcollid == filter->collation;

        if (join->probe_keys.keys[k].column == c && build->type == filter->column_type &&
            is_same_equality)
            filter_build(join, build->column, request);
    }
}

/* A side can lose rows unless that would leave rows of the other unmatched, to come out as such. */
static bool push_filter(Operator *op, int c, FilterRequest request)
{
    HashJoinOperator *join = (HashJoinOperator *)op;
    int build_column = c - op->outer->width;

    request.is_below_fallible |=
        join->spec.is_single || expr_may_fail(NULL, (Node *)join->spec.quals);
    if (build_column < 0 && !join_flags_build(join->spec.kind)) {
        stream_add_filter(op->outer, c, request);
        filter_equal_keys(join, c, request);
        return true;
    }
    if (build_column < 0 || build_column == op->inner->width || join_keeps_probe(join->spec.kind))
        return false;
    filter_build(join, build_column, request);
    return true;
}

static void stop(Operator *op)
{
    HashJoinOperator *join = (HashJoinOperator *)op;

    if (op->is_attached && op->step == STEP_PROBE)
        ((SharedJoin *)op->shared)->is_abandoned = true;
    let_go(join);
    join->has_started = false;
    join->awaited.count = 0;
    if (!op->parallel)
        MemoryContextReset(op->area.context);
}

/* A join that is rescanned once will be again, and keeps its table from then on if it can. */
static void rescan(Operator *op)
{
    HashJoinOperator *join = (HashJoinOperator *)op;
    bool may_reuse = !op->parallel && !operator_input_changed(op->inner) &&
                     !join->build_is_filtered && !join_tests_build(join->spec.kind);

    join_probe_rescan(join->probe);
    if (may_reuse && join->table.store) {
        join_table_clear_flags(&join->table);
        join->awaited.count = 0;
        op->step = STEP_PROBE;
    } else {
        operator_reset(op);
        stream_rescan(op->inner);
    }
    join->keeps_table = may_reuse;
    stream_rescan(op->outer);
}

static void explain(Operator *op, List *ancestors, ExplainState *es)
{
    const JoinSpec *spec = &((HashJoinOperator *)op)->spec;

    ExplainPropertyText("Join Type",
                        psprintf("%s%s%s", spec->is_null_aware ? "Null-Aware " : "",
                                 join_kind_name(spec->kind), spec->is_single ? " Single" : ""),
                        es);
    operator_explain_quals(op, "Hash Cond", join_spec_key_quals(spec), ancestors, es);
    operator_explain_quals(op, "Join Filter", spec->quals, ancestors, es);
}

const OperatorMethods join_methods = {OPERATOR_NODE("AppendDeltaJoin", HashJoinOperator),
                                      .shared_size = sizeof(SharedJoin),
                                      .begin = begin,
                                      .next = next,
                                      .column = column,
                                      .push_filter = push_filter,
                                      .init_shared = init_shared,
                                      .stop = stop,
                                      .rescan = rescan,
                                      .explain = explain};
