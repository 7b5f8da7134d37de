/* Turns array_agg(x ORDER BY y) into the first value of ARRAY[x] in that order. */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "compute/aggfunc/agg_catalog.h"
#include "query/planner/first_values.h"

static bool is_ordered_array(const Node *node)
{
    return IsA(node, Aggref) && ((const Aggref *)node)->aggfnoid == F_ARRAY_AGG_ANYNONARRAY &&
           ((const Aggref *)node)->aggorder != NIL;
}

static bool reads_whole_array(Node *node, void *unused)
{
    if (!node || agg_catalog_is_first_value(node))
        return false;
    return is_ordered_array(node) || expression_tree_walker(node, reads_whole_array, unused);
}

/* The old arguments stay, for the order to refer to. */
static Node *shorten(const Aggref *whole)
{
    Aggref *call = copyObject(unconstify(Aggref *, whole));
    Expr *value = linitial_node(TargetEntry, call->args)->expr;
    ArrayExpr *array = makeNode(ArrayExpr);
    SubscriptingRef *first = makeNode(SubscriptingRef);
    ListCell *cell;

    array->array_typeid = call->aggtype;
    array->array_collid = call->aggcollid;
    array->element_typeid = exprType((Node *)value);
    array->elements = list_make1(copyObject(value));
    foreach (cell, call->args) {
        lfirst_node(TargetEntry, cell)->resno++;
        lfirst_node(TargetEntry, cell)->resjunk = true;
    }
    call->args = lcons(makeTargetEntry((Expr *)array, 1, NULL, false), call->args);
    call->aggdistinct = NIL;
    first->refcontainertype = first->refelemtype = first->refrestype = call->aggtype;
    first->reftypmod = -1;
    first->refcollid = call->aggcollid;
    first->refexpr = (Expr *)call;
    first->refupperindexpr = list_make1(
        makeConst(INT4OID, -1, InvalidOid, sizeof(int32), Int32GetDatum(1), false, true));
    return (Node *)first;
}

void first_values_shorten_arrays(PlannerInfo *root, List *having, List *aggregates)
{
    ListCell *cell;

    if (reads_whole_array((Node *)list_make2(root->processed_tlist, having), NULL))
        return;
    foreach (cell, aggregates) {
        if (is_ordered_array(lfirst(cell)))
            lfirst(cell) = shorten(lfirst(cell));
    }
}
