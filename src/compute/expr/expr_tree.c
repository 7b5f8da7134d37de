/* Walks expression trees. */
#include "postgres.h"

#include "catalog/pg_type_d.h"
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

bool expr_is_first_element(const Node *node)
{
    const SubscriptingRef *element = (const SubscriptingRef *)node;

    if (!IsA(node, SubscriptingRef) || element->refassgnexpr || element->reflowerindexpr != NIL ||
        list_length(element->refupperindexpr) != 1)
        return false;

    const Const *index = linitial(element->refupperindexpr);

    return IsA(index, Const) && index->consttype == INT4OID && !index->constisnull &&
           DatumGetInt32(index->constvalue) == 1;
}
