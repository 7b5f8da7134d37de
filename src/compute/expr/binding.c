/* Nodes that let one result be used in several places, as the argument of a CASE is. */
#include "postgres.h"

#include "compute/expr/node_kinds.h"

/* The result of a term that was evaluated earlier, in these rows or more. */
typedef struct AliasTerm {
    ExprNode term;
    ExprNode *original;
} AliasTerm;

static void alias_evaluate(ExprNode *term, Rows *rows)
{
    expr_node_return_copy(term, ((AliasTerm *)term)->original);
}

ExprNode *alias_node(Program *program, ExprNode *original)
{
    AliasTerm *alias = expr_node_create(program, sizeof(AliasTerm), original->type);

    alias->term.evaluate = alias_evaluate;
    alias->original = original;
    return &alias->term;
}

bool alias_is_of(const ExprNode *term, const ExprNode *original)
{
    return term->evaluate == alias_evaluate && ((const AliasTerm *)term)->original == original;
}

/* Evaluates some terms in every row, and then a body that has aliases of them. */
typedef struct Binding {
    ExprNode term;
    List *bound;
    ExprNode *body;
} Binding;

static ExprNode *evaluate_bound(ExprNode *term, Rows *rows)
{
    Binding *binding = (Binding *)term;
    ListCell *cell;

    foreach (cell, binding->bound)
        expr_node_evaluate(lfirst(cell), rows);
    return binding->body;
}

static void binding_evaluate(ExprNode *term, Rows *rows)
{
    ExprNode *body = evaluate_bound(term, rows);

    expr_node_evaluate(body, rows);
    expr_node_return_copy(term, body);
}

static void binding_test(ExprNode *term, Rows *rows, Truth *truth)
{
    expr_node_test(evaluate_bound(term, rows), rows, truth);
}

ExprNode *binding_node(Program *program, List *bound, ExprNode *body)
{
    Binding *binding = expr_node_create(program, sizeof(Binding), body->type);

    binding->term.evaluate = binding_evaluate;
    binding->term.test = binding_test;
    binding->bound = bound;
    binding->body = body;
    return &binding->term;
}
