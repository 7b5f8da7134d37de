/* The node that reads a column of the input. */
#include "postgres.h"

#include "compute/expr/node_kinds.h"

#define COLUMN_COST 2
#define WIDE_COLUMN_COST 6

static void column_evaluate(ExprNode *term, Rows *rows)
{
    Program *program = term->program;

    term->vector =
        *program->input.column(program->input.arg, term->column, rows_list(program->cover));
    term->scales = NULL;

    /* A constant's value means something only if some row has it. */
    if (term->vector.form == VECTOR_CONSTANT && term->vector.nulls) {
        foreach_row (row, rows, term->vector.nulls)
            return;
        expr_node_return_null(term);
    }
}

ExprNode *column_node(Program *program, Var *var)
{
    ExprNode *term = expr_node_create(program, sizeof(ExprNode), var->vartype);

    term->evaluate = column_evaluate;
    term->column = var;
    program->cost += term->by_value ? COLUMN_COST : WIDE_COLUMN_COST;
    return term;
}
