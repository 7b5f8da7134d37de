/* The node that reads a column of the input. */
#include "postgres.h"

#include "compute/expr/node_kinds.h"

#define COLUMN_COST 2
#define WIDE_COLUMN_COST 6

static void column_evaluate(ExprNode *node, Rows *rows)
{
    Program *program = node->program;

    node->vector =
        *program->input.column(program->input.arg, node->column, rows_list(program->cover));
    node->scales = NULL;

    /* A constant's value means something only if some row has it. */
    if (node->vector.form == VECTOR_CONSTANT && node->vector.nulls) {
        foreach_row (row, rows, node->vector.nulls)
            return;
        expr_node_return_null(node);
    }
}

ExprNode *column_node(Program *program, Var *var)
{
    ExprNode *node = expr_node_create(program, sizeof(ExprNode), var->vartype);

    node->evaluate = column_evaluate;
    node->column = var;
    program->cost += node->by_value ? COLUMN_COST : WIDE_COLUMN_COST;
    return node;
}
