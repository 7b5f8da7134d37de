/* Evaluates the first sort key in every row, and the rest only in rows that may come first. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "query/agg/distinct_on.h"
#include "compute/aggfunc/agg_argmin.h"

typedef struct KeptExpr {
    Expr *expr;
    VectorExpr *compiled;
    Accumulator *field;
} KeptExpr;

struct DistinctOn {
    Accumulator *accumulator;
    List *kept; /* the sort keys first */
    int sort_key_count;
    PlanState *parent;
    VectorInput input;
};

static Accumulator *add_kept(DistinctOn *state, Expr *expr, Accumulator *field)
{
    KeptExpr *kept = palloc(sizeof(KeptExpr));

    *kept = (KeptExpr){expr, vector_expr_compile(expr, state->parent, &state->input), field};
    state->kept = lappend(state->kept, kept);
    return field;
}

DistinctOn *distinct_on_create(const AggSpec *spec, PartitionedAgg *agg, PlanState *parent,
                               const VectorInput *input)
{
    DistinctOn *state = palloc(sizeof(DistinctOn));

    *state = (DistinctOn){.accumulator = partitioned_agg_add_accumulator(
                              agg, ACCUMULATE_ARGMIN, InvalidOid, InvalidOid, InvalidOid),
                          .sort_key_count = list_length(spec->criteria),
                          .parent = parent,
                          .input = *input};
    for (int c = 0; c < state->sort_key_count; c++) {
        const SortGroupClause *clause = list_nth(spec->criterion_clauses, c);
        Node *expr = list_nth(spec->criteria, c);

        add_kept(state, (Expr *)expr,
                 argmin_add_key(state->accumulator, exprType(expr), clause->sortop,
                                exprCollation(expr), clause->nulls_first));
    }
    return state;
}

Accumulator *distinct_on_keep(DistinctOn *state, Expr *expr)
{
    ListCell *cell;

    foreach (cell, state->kept) {
        const KeptExpr *kept = lfirst(cell);

        if (equal(kept->expr, expr))
            return kept->field;
    }
    return add_kept(state, expr, argmin_add_field(state->accumulator, exprType((Node *)expr)));
}

static const Vector *evaluate(const DistinctOn *state, int place, const Selection *rows)
{
    return vector_expr_evaluate(((KeptExpr *)list_nth(state->kept, place))->compiled, rows, NULL);
}

void distinct_on_add(DistinctOn *state, RowGroups *row_groups)
{
    const Vector **sort_keys = palloc(state->sort_key_count * sizeof(Vector *));
    Selection rows = row_groups->rows;
    uint16 buffers[2][VECTOR_ROWS];

    if (state->sort_key_count > 0) {
        sort_keys[0] = evaluate(state, 0, &row_groups->rows);
        rows = argmin_shortlist(state->accumulator, row_groups, sort_keys[0], buffers[0]);
    }
    if (rows.count == 0)
        return;
    for (int c = 1; c < state->sort_key_count; c++)
        sort_keys[c] = evaluate(state, c, &rows);

    Selection first_rows =
        argmin_offer(state->accumulator, row_groups, sort_keys, rows, buffers[1]);

    for (int k = state->sort_key_count; first_rows.count > 0 && k < list_length(state->kept); k++)
        argmin_store(((KeptExpr *)list_nth(state->kept, k))->field, row_groups,
                     evaluate(state, k, &first_rows), first_rows);
}

void distinct_on_rescan(DistinctOn *state)
{
    ListCell *cell;

    foreach (cell, state->kept)
        vector_expr_rescan(((KeptExpr *)lfirst(cell))->compiled);
}
