/* The node for an expression without Vars, which is computed when a row first reaches it. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "compute/expr/core_eval.h"
#include "compute/expr/fallible.h"
#include "compute/expr/node_kinds.h"

typedef struct Scalar {
    ExprNode term;
    Expr *expr; /* NULL for a constant */
    ExprState *state;
    uint64 scan;
    Datum value;
    bool is_null;
} Scalar;

static bool scalar_is_known(const ExprNode *term)
{
    const Scalar *scalar = (const Scalar *)term;

    return !scalar->expr || scalar->scan == term->program->scan;
}

static void scalar_evaluate(ExprNode *term, Rows *rows)
{
    Scalar *scalar = (Scalar *)term;
    Program *program = term->program;

    if (!scalar_is_known(term)) {
        if (program->speculating && !program_may_call(program, expr_is_fallible(scalar->expr))) {
            expr_node_return_null(term);
            return;
        }
        if (!scalar->state)
            scalar->state = core_eval_prepare(program, scalar->expr);
        scalar->value =
            core_eval_run(term, scalar->state, program_scan_memory(program), &scalar->is_null);
        scalar->scan = program->scan;
        program->unknown_scalars--;
    }
    term->vector = (Vector){.form = VECTOR_CONSTANT, .values = &scalar->value};
    if (scalar->is_null)
        expr_node_return_null(term);
}

bool scalar_peek(ExprNode *term, Rows *rows)
{
    if (!scalar_is_known(term))
        return false;
    expr_node_evaluate(term, rows);
    return !expr_node_is_null(term);
}

ExprNode *scalar_node(Program *program, Expr *expr)
{
    Scalar *scalar = expr_node_create(program, sizeof(Scalar), exprType((Node *)expr));

    scalar->term.evaluate = scalar_evaluate;
    scalar->term.scalar = true;
    if (IsA(expr, Const)) {
        scalar->is_null = ((Const *)expr)->constisnull;
        if (!scalar->is_null)
            scalar->value =
                expr_node_keep(&scalar->term, ((Const *)expr)->constvalue, program->memory);
    } else {
        scalar->expr = expr;
        program->scalars++;
        program->unknown_scalars++;
        program->variable = true;
    }
    return &scalar->term;
}
