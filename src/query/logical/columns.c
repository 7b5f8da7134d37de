/* Defines, finds and replaces columns: see columns.h. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "compute/vector/type_info.h"
#include "query/logical/columns.h"

int column_define(Translation *translation, const Node *expr)
{
    LogicalColumn *column = palloc(sizeof(LogicalColumn));

    if (IsA(expr, TargetEntry))
        expr = (const Node *)((const TargetEntry *)expr)->expr;
    *column = (LogicalColumn){
        .type = exprType(expr), .typmod = exprTypmod(expr), .collation = exprCollation(expr)};
    translation->columns = lappend(translation->columns, column);
    return list_length(translation->columns);
}

List *columns_define(Translation *translation, List *exprs)
{
    List *ids = NIL;
    ListCell *cell;

    foreach (cell, exprs)
        ids = lappend_int(ids, column_define(translation, lfirst(cell)));
    return ids;
}

Expr *column_var(const Translation *translation, int id)
{
    const LogicalColumn *column = column_get(translation, id);

    return (Expr *)makeVar(id, 1, column->type, column->typmod, column->collation, 0);
}

List *column_vars(const Translation *translation, List *ids)
{
    List *vars = NIL;
    ListCell *cell;

    foreach (cell, ids)
        vars = lappend(vars, column_var(translation, lfirst_int(cell)));
    return vars;
}

int column_of(const Expr *expr)
{
    expr = expr_strip_relabels(expr);
    return IsA(expr, Var) ? (int)((const Var *)expr)->varno : 0;
}

static bool list_uses(Node *node, void *uses)
{
    if (node == NULL)
        return false;
    if (IsA(node, Var))
        *(List **)uses = lappend_int(*(List **)uses, (int)((Var *)node)->varno);
    return expression_tree_walker(node, list_uses, uses);
}

List *column_uses(const void *exprs)
{
    List *uses = NIL;

    list_uses(unconstify(void *, exprs), &uses);
    return uses;
}

static Bitmapset *add_ids(Bitmapset *set, const List *ids)
{
    ListCell *cell;

    foreach (cell, ids)
        set = bms_add_member(set, lfirst_int(cell));
    return set;
}

Bitmapset *columns_read(const void *exprs)
{
    return add_ids(NULL, column_uses(exprs));
}

List *columns_list(const Bitmapset *ids)
{
    List *list = NIL;

    for (int id = -1; (id = bms_next_member(ids, id)) >= 0;)
        list = lappend_int(list, id);
    return list;
}

typedef struct ColumnSets {
    Bitmapset *read;
    Bitmapset *defined;
} ColumnSets;

static bool collect_sets(Logical *node, void *arg)
{
    ColumnSets *sets = arg;

    sets->read = add_ids(sets->read, column_uses(logical_expressions(node)));
    sets->defined = add_ids(sets->defined, node->columns);
    return false;
}

Bitmapset *columns_free(Logical *node)
{
    ColumnSets sets = {NULL, NULL};

    logical_find(node, collect_sets, &sets);
    return bms_del_members(sets.read, sets.defined);
}

void substitution_add(Substitution *substitution, int column, Expr *expr)
{
    substitution->columns = lappend_int(list_copy(substitution->columns), column);
    substitution->exprs = lappend(list_copy(substitution->exprs), expr);
}

static Node *replace_columns(Node *node, void *arg)
{
    const Substitution *substitution = arg;
    ListCell *column;
    ListCell *expr;

    if (node == NULL)
        return NULL;
    if (!IsA(node, Var))
        return expression_tree_mutator(node, replace_columns, arg);
    forboth (column, substitution->columns, expr, substitution->exprs) {
        if (lfirst_int(column) == (int)((Var *)node)->varno)
            return copyObject(lfirst(expr));
    }
    return copyObject(node);
}

void *substitute(const void *exprs, Substitution substitution)
{
    return replace_columns(unconstify(void *, exprs), &substitution);
}

AggSpec *substitute_in_agg(const AggSpec *spec, Substitution substitution)
{
    AggSpec *copy = agg_spec_from_list(copyObject(agg_spec_to_list(spec)));

    copy->keys = substitute(spec->keys, substitution);
    copy->aggregates = substitute(spec->aggregates, substitution);
    copy->criteria = substitute(spec->criteria, substitution);
    return copy;
}

bool exprs_suit_reader(List *exprs)
{
    ListCell *cell;

    foreach (cell, exprs) {
        if (exprType(lfirst(cell)) == RECORDOID)
            return false;
    }
    return true;
}

Logical *columns_read_subplan(Translation *translation, Subplan *source)
{
    Logical *reader = logical_make(LOGICAL_CTE, NULL);

    reader->source = source;
    reader->columns =
        columns_define(translation, source->original ? source->original->targetlist
                                                     : column_vars(translation, source->columns));
    return reader;
}

bool expr_fits_vector(const void *expr)
{
    return get_typlen(exprType(expr)) != -2;
}

bool expr_equal_is_identical(const void *expr, Oid equality)
{
    TypeInfo type;

    type_info_for_equality(&type, exprType(expr), equality, exprCollation(expr));
    return type_info_equal_is_identical(&type) ||
           (exprTypmod(expr) >= 0 &&
            (exprType(expr) == NUMERICOID || type.equality == COMPARE_PADDED));
}

List *make_targets(List *exprs)
{
    List *targets = NIL;
    ListCell *cell;

    foreach (cell, exprs)
        targets = lappend(targets, makeTargetEntry(lfirst(cell),
                                                   (AttrNumber)(foreach_current_index(cell) + 1),
                                                   NULL, false));
    return targets;
}

List *place_vars(List *exprs, int varno, int first)
{
    List *vars = NIL;
    ListCell *cell;

    foreach (cell, exprs) {
        Node *expr = lfirst(cell);

        vars = lappend(vars, makeVar(varno, (AttrNumber)(first + foreach_current_index(cell) + 1),
                                     exprType(expr), exprTypmod(expr), exprCollation(expr), 0));
    }
    return vars;
}
