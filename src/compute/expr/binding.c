/* Nodes that let one result be used in several places, as the argument of a CASE is. */
#include "postgres.h"

#include "compute/expr/node_kinds.h"

/* The result of a node that was evaluated earlier, in these rows or more. */
typedef struct AliasNode {
    ExprNode node;
    ExprNode *original;
} AliasNode;

static void alias_evaluate(ExprNode *node, Rows *rows)
{
    expr_node_return_copy(node, ((AliasNode *)node)->original);
}

ExprNode *alias_node(Program *program, ExprNode *original)
{
    AliasNode *alias = expr_node_create(program, sizeof(AliasNode), original->type);

    alias->node.evaluate = alias_evaluate;
    alias->original = original;
    return &alias->node;
}

bool alias_is_of(const ExprNode *node, const ExprNode *original)
{
    return node->evaluate == alias_evaluate && ((const AliasNode *)node)->original == original;
}

/* Evaluates some nodes in every row, and then a body that has aliases of them. */
typedef struct Binding {
    ExprNode node;
    List *bound;
    ExprNode *body;
} Binding;

static ExprNode *evaluate_bound(ExprNode *node, Rows *rows)
{
    Binding *binding = (Binding *)node;
    ListCell *cell;

    foreach (cell, binding->bound)
        expr_node_evaluate(lfirst(cell), rows);
    return binding->body;
}

static void binding_evaluate(ExprNode *node, Rows *rows)
{
    ExprNode *body = evaluate_bound(node, rows);

    expr_node_evaluate(body, rows);
    expr_node_return_copy(node, body);
}

static void binding_test(ExprNode *node, Rows *rows, Truth *truth)
{
    expr_node_test(evaluate_bound(node, rows), rows, truth);
}

ExprNode *binding_node(Program *program, List *bound, ExprNode *body)
{
    Binding *binding = expr_node_create(program, sizeof(Binding), body->type);

    binding->node.evaluate = binding_evaluate;
    binding->node.test = binding_test;
    binding->bound = bound;
    binding->body = body;
    return &binding->node;
}
