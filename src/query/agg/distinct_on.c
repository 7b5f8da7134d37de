/* Evaluates the first criterion in every row, and the rest only in rows that may take the lead. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "query/agg/distinct_on.h"
#include "compute/aggfunc/agg_argmin.h"

typedef struct Kept {
    Expr *expr;
    VectorExpr *compiled;
    Accumulator *field;
} Kept;

struct DistinctOn {
    Accumulator *accumulator;
    List *kept; /* the criteria first */
    int criteria;
    PlanState *parent;
    VectorInput input;
};

static Accumulator *add_kept(DistinctOn *best, Expr *expr, Accumulator *field)
{
    Kept *kept = palloc(sizeof(Kept));

    *kept = (Kept){expr, vector_expr_compile(expr, best->parent, &best->input), field};
    best->kept = lappend(best->kept, kept);
    return field;
}

DistinctOn *distinct_on_create(const AggSpec *spec, PartitionedAgg *stage, PlanState *parent,
                               const VectorInput *input)
{
    DistinctOn *best = palloc(sizeof(DistinctOn));

    *best = (DistinctOn){.accumulator = partitioned_agg_add_accumulator(
                             stage, ACCUMULATE_BEST, InvalidOid, InvalidOid, InvalidOid),
                         .criteria = list_length(spec->criteria),
                         .parent = parent,
                         .input = *input};
    for (int c = 0; c < best->criteria; c++) {
        const SortGroupClause *clause = list_nth(spec->criterion_clauses, c);
        Node *expr = list_nth(spec->criteria, c);

        add_kept(best, (Expr *)expr,
                 argmin_add_criterion(best->accumulator, exprType(expr), clause->sortop,
                                      exprCollation(expr), clause->nulls_first));
    }
    return best;
}

Accumulator *distinct_on_keep(DistinctOn *best, Expr *expr)
{
    ListCell *cell;

    foreach (cell, best->kept) {
        const Kept *kept = lfirst(cell);

        if (equal(kept->expr, expr))
            return kept->field;
    }
    return add_kept(best, expr, argmin_add_field(best->accumulator, exprType((Node *)expr)));
}

static const Vector *evaluate(const DistinctOn *best, int place, const Selection *rows)
{
    return vector_expr_evaluate(((Kept *)list_nth(best->kept, place))->compiled, rows, NULL);
}

void distinct_on_add(DistinctOn *best, RowGroups *placement)
{
    const Vector **criteria = palloc(best->criteria * sizeof(Vector *));
    Selection rows = placement->rows;
    uint16 buffers[2][VECTOR_ROWS];

    if (best->criteria > 0) {
        criteria[0] = evaluate(best, 0, &placement->rows);
        rows = argmin_shortlist(best->accumulator, placement, criteria[0], buffers[0]);
    }
    if (rows.count == 0)
        return;
    for (int c = 1; c < best->criteria; c++)
        criteria[c] = evaluate(best, c, &rows);

    Selection leaders = argmin_offer(best->accumulator, placement, criteria, rows, buffers[1]);

    for (int k = best->criteria; leaders.count > 0 && k < list_length(best->kept); k++)
        argmin_store(((Kept *)list_nth(best->kept, k))->field, placement,
                     evaluate(best, k, &leaders), leaders);
}

void distinct_on_rescan(DistinctOn *best)
{
    ListCell *cell;

    foreach (cell, best->kept)
        vector_expr_rescan(((Kept *)lfirst(cell))->compiled);
}
