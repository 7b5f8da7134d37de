/*
 * The node for a call whose arguments build strings. Kernels hold a vector of those, where core
 * holds one. If they turn out to be large, the vector is given up, and core takes it row by row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "compute/expr/node_kinds.h"

#define LEAST_LIMIT ((Size)4 * 1024 * 1024)

typedef struct SizeGuard {
    ExprNode node;
    ExprNode *by_vector;
    ExprNode *by_row;
} SizeGuard;

static void impose_limit(Program *program)
{
    program->size_limit = Max((Size)work_mem * 1024, LEAST_LIMIT);
}

/* Returns whether it was exceeded. */
static bool lift_limit(Program *program)
{
    bool exceeded = program->too_large;

    program->size_limit = NO_SIZE_LIMIT;
    program->too_large = false;
    if (exceeded)
        program->gave_up = false;
    return exceeded;
}

static void guard_evaluate(ExprNode *node, Rows *rows)
{
    SizeGuard *guard = (SizeGuard *)node;
    ExprNode *result = guard->by_vector;

    impose_limit(node->program);
    expr_node_evaluate(result, rows);
    if (lift_limit(node->program)) {
        result = guard->by_row;
        expr_node_evaluate(result, rows);
    }
    expr_node_return_copy(node, result);
}

static void guard_test(ExprNode *node, Rows *rows, Truth *truth)
{
    SizeGuard *guard = (SizeGuard *)node;

    impose_limit(node->program);
    expr_node_test(guard->by_vector, rows, truth);
    if (lift_limit(node->program))
        expr_node_test(guard->by_row, rows, truth);
}

ExprNode *size_guard_node(Program *program, Expr *expr)
{
    SizeGuard *guard = expr_node_create(program, sizeof(SizeGuard), exprType((Node *)expr));

    guard->node.evaluate = guard_evaluate;
    guard->node.test = guard_test;
    program->is_guarded = true;
    guard->by_vector = compile_expr(program, expr);
    program->is_guarded = false;

    /* The other way computes the same, and is rare, so it says nothing of the program. */
    Program described = *program;

    guard->by_row = fallback_node(program, expr);
    program->native = described.native;
    program->safe = described.safe;
    program->variable = described.variable;
    program->cost = described.cost;
    return &guard->node;
}
