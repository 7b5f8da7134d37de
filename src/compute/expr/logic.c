/* AND, OR, NOT and the tests for NULL and for truth values, in three-valued logic. */
#include "postgres.h"

#include "compute/expr/expr_node.h"
#include "compute/expr/node_kinds.h"

typedef struct Logic {
    ExprNode node;
    int kind; /* a BoolExprType, NullTestType or BoolTestType */
    List *args;
} Logic;

static Logic *logic_create(Program *program, int kind,
                           void (*test)(ExprNode *node, Rows *rows, Truth *truth))
{
    Logic *logic = expr_node_create(program, sizeof(Logic), BOOLOID);

    logic->node.test = test;
    logic->kind = kind;
    return logic;
}

static void not_test(ExprNode *node, Rows *rows, Truth *truth)
{
    expr_node_test(linitial(((Logic *)node)->args), rows, truth);
    truth_negate(truth, rows);
}

/*
 * OR tests each argument in the rows that no earlier one was true in. AND is the same with true
 * and false exchanged.
 */
static void junction_test(ExprNode *node, Rows *rows, Truth *truth)
{
    Logic *logic = (Logic *)node;
    RowMask undecided = *rows_mask(rows);
    Rows *next = rows;
    Rows rest;
    ListCell *cell;

    mask_fill(&truth->yes, false);
    mask_fill(&truth->unknown, false);
    foreach (cell, logic->args) {
        Truth part;

        expr_node_test(lfirst(cell), next, &part);
        if (logic->kind == AND_EXPR)
            truth_negate(&part, next);
        mask_unite(&truth->yes, &part.yes);
        mask_unite(&truth->unknown, &part.unknown);
        if (!lnext(logic->args, cell) || mask_is_empty(&part.yes))
            continue;
        mask_subtract(&undecided, &part.yes);
        rows_from_mask(&rest, &undecided);
        if (rest.count == 0)
            break;
        next = &rest;
    }
    mask_subtract(&truth->unknown, &truth->yes);
    if (logic->kind == AND_EXPR)
        truth_negate(truth, rows);
}

ExprNode *logic_node(Program *program, BoolExpr *expr)
{
    Logic *logic =
        logic_create(program, expr->boolop, expr->boolop == NOT_EXPR ? not_test : junction_test);

    for (int i = 0; i < list_length(expr->args); i++) {
        Expr *arg = list_nth(expr->args, i);
        ExprNode *node = NULL;

        if (expr->boolop == AND_EXPR && i + 1 < list_length(expr->args))
            node = between_node(program, arg, list_nth(expr->args, i + 1), false);
        if (node)
            i++;
        logic->args = lappend(logic->args, node ? node : compile_expr(program, arg));
    }
    return &logic->node;
}

static void null_test(ExprNode *node, Rows *rows, Truth *truth)
{
    Logic *logic = (Logic *)node;
    ExprNode *arg = linitial(logic->args);

    expr_node_evaluate(arg, rows);
    mask_of_nulls(arg->vector.nulls, rows, &truth->yes);
    mask_fill(&truth->unknown, false);
    if (logic->kind == IS_NOT_NULL)
        truth_negate(truth, rows);
}

ExprNode *null_test_node(Program *program, NullTest *expr)
{
    Logic *logic;

    if (expr->argisrow)
        return NULL;
    logic = logic_create(program, expr->nulltesttype, null_test);
    logic->args = list_make1(compile_expr(program, expr->arg));
    return &logic->node;
}

static void boolean_test(ExprNode *node, Rows *rows, Truth *truth)
{
    Logic *logic = (Logic *)node;
    BoolTestType kind = logic->kind;

    expr_node_test(linitial(logic->args), rows, truth);
    if (kind == IS_FALSE || kind == IS_NOT_FALSE)
        truth_negate(truth, rows);
    else if (kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN)
        truth->yes = truth->unknown;
    mask_fill(&truth->unknown, false);
    if (kind == IS_NOT_TRUE || kind == IS_NOT_FALSE || kind == IS_NOT_UNKNOWN)
        truth_negate(truth, rows);
}

ExprNode *boolean_test_node(Program *program, BooleanTest *expr)
{
    Logic *logic = logic_create(program, expr->booltesttype, boolean_test);

    logic->args = list_make1(compile_expr(program, expr->arg));
    return &logic->node;
}
