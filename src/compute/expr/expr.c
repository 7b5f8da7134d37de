/* The entry points of the expression engine. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "compute/expr/expr.h"
#include "compute/expr/expr_node.h"
#include "compute/expr/node_kinds.h"
#include "compute/vector/flatten.h"

struct VectorExpr {
    Program program;
    Vector numerics; /* a result of mixed scales, for those who cannot take one */
    FlatBuffer *buffer;
};

static bool needs_executor(Node *node, void *unused)
{
    if (!node)
        return false;
    switch (nodeTag(node)) {
    case T_Var:
        return ((Var *)node)->varattno <= 0 || ((Var *)node)->varlevelsup > 0;
    case T_Param:
        return ((Param *)node)->paramkind != PARAM_EXTERN &&
               ((Param *)node)->paramkind != PARAM_EXEC;
    case T_Aggref:
    case T_GroupingFunc:
    case T_WindowFunc:
    case T_SubLink:
    case T_SubPlan:
    case T_AlternativeSubPlan:
    case T_PlaceHolderVar:
    case T_CurrentOfExpr:
        return true;
    default:
        return expression_tree_walker(node, needs_executor, unused);
    }
}

bool vector_expr_supported(Expr *expr)
{
    Node *node = (Node *)expr;

    return !needs_executor(node, NULL) && !expression_returns_set(node) &&
           !contain_volatile_functions(node);
}

bool vector_expr_native(Expr *expr)
{
    Program program;

    program_init(&program, NULL, &(VectorInput){0});
    compile_expr(&program, expr);
    return program.native;
}

VectorExpr *vector_expr_compile(Expr *expr, PlanState *parent, const VectorInput *input)
{
    VectorExpr *compiled = palloc0(sizeof(VectorExpr));

    program_init(&compiled->program, parent, input);
    program_check_permissions(&compiled->program, expr);
    compiled->program.root = compile_expr(&compiled->program, expr);
    return compiled;
}

void vector_expr_rescan(VectorExpr *expr)
{
    program_rescan(&expr->program);
}

const Vector *vector_expr_evaluate_mixed(VectorExpr *expr, const Selection *rows,
                                         const Selection *cover, const uint8 **scales)
{
    ExprNode *root = expr->program.root;
    Rows selected;
    Rows covered;

    rows_from_list(&selected, rows);
    rows_from_list(&covered, cover ? cover : rows);
    program_start_vector(&expr->program, &covered);
    expr_node_evaluate(root, &selected);
    expr->program.cover = NULL;
    *scales = root->scales;
    return &root->vector;
}

const Vector *vector_expr_evaluate(VectorExpr *expr, const Selection *rows, const Selection *cover)
{
    const uint8 *scales;
    const Vector *vector = vector_expr_evaluate_mixed(expr, rows, cover, &scales);

    if (!scales)
        return vector;
    if (!expr->buffer)
        expr->buffer = MemoryContextAlloc(expr->program.memory, sizeof(FlatBuffer));
    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        if (!vector_is_null(vector, row))
            expr->buffer->values[row] =
                expr_node_datum(expr->program.root, row, &expr->buffer->decimals[row]);
    }
    expr->numerics = (Vector){.form = VECTOR_FLAT,
                              .rows = vector->rows,
                              .nulls = vector->nulls,
                              .values = expr->buffer->values};
    return &expr->numerics;
}
