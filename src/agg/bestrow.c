/* Evaluates the order in every row, and the other columns only in rows that take the lead. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "agg/bestrow.h"
#include "vector/accumulator_best.h"

typedef struct Kept {
    Expr *expr;
    VectorExpr *compiled;
    Accumulator *field;
} Kept;

struct BestRow {
    Accumulator *accumulator;
    List *kept; /* the criteria first */
    int criteria;
    PlanState *parent;
    VectorInput input;
};

static Accumulator *add_kept(BestRow *best, Expr *expr, Accumulator *field)
{
    Kept *kept = palloc(sizeof(Kept));

    *kept = (Kept){expr, vector_expr_compile(expr, best->parent, &best->input), field};
    best->kept = lappend(best->kept, kept);
    return field;
}

BestRow *bestrow_create(const AggSpec *spec, Stage *stage, PlanState *parent,
                        const VectorInput *input)
{
    BestRow *best = palloc(sizeof(BestRow));

    *best = (BestRow){.accumulator = stage_add_accumulator(stage, ACCUMULATE_BEST, InvalidOid,
                                                           InvalidOid, InvalidOid),
                      .criteria = list_length(spec->criteria),
                      .parent = parent,
                      .input = *input};
    for (int c = 0; c < best->criteria; c++) {
        const SortGroupClause *clause = list_nth(spec->criterion_clauses, c);
        Node *expr = list_nth(spec->criteria, c);

        add_kept(best, (Expr *)expr,
                 best_add_criterion(best->accumulator, exprType(expr), clause->sortop,
                                    exprCollation(expr), clause->nulls_first));
    }
    return best;
}

Accumulator *bestrow_keep(BestRow *best, Expr *expr)
{
    ListCell *cell;

    foreach (cell, best->kept) {
        const Kept *kept = lfirst(cell);

        if (equal(kept->expr, expr))
            return kept->field;
    }
    return add_kept(best, expr, best_add_field(best->accumulator, exprType((Node *)expr)));
}

void bestrow_add(BestRow *best, Placement *placement)
{
    const Vector **criteria = palloc(best->criteria * sizeof(Vector *));
    uint16 buffer[VECTOR_ROWS];
    ListCell *cell;

    for (int c = 0; c < best->criteria; c++)
        criteria[c] = vector_expr_evaluate(((Kept *)list_nth(best->kept, c))->compiled,
                                           &placement->rows, NULL);

    Selection leaders = best_offer(best->accumulator, placement, criteria, buffer);

    if (leaders.count == 0)
        return;
    for_each_from (cell, best->kept, best->criteria) {
        const Kept *kept = lfirst(cell);

        best_store(kept->field, placement, vector_expr_evaluate(kept->compiled, &leaders, NULL),
                   leaders);
    }
}

void bestrow_rescan(BestRow *best)
{
    ListCell *cell;

    foreach (cell, best->kept)
        vector_expr_rescan(((Kept *)lfirst(cell))->compiled);
}
