/* Walks expression trees. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "compute/expr/expr_tree.h"

static bool collect_vars(Node *node, void *vars)
{
    if (!node || !IsA(node, Var))
        return expression_tree_walker(node, collect_vars, vars);
    *(List **)vars = list_append_unique(*(List **)vars, node);
    return false;
}

List *expr_find_vars(Expr *expr)
{
    List *vars = NIL;

    collect_vars((Node *)expr, &vars);
    return vars;
}
