/* Copies stored expressions to a table that numbers its columns alike. */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/clone/clone_target_expressions.h"

/* NOLINTNEXTLINE(misc-no-recursion): the walker checks the stack */
static bool rename_sequences(Node *node, void *context)
{
    const SequenceMap *sequences = context;
    ListCell *cell;

    if (node == NULL)
        return false;
    if (!IsA(node, Const))
        return expression_tree_walker(node, rename_sequences, context);

    Const *constant = (Const *)node;

    if (constant->consttype != REGCLASSOID || constant->constisnull)
        return false;
    foreach (cell, sequences->theirs)
        if (lfirst_oid(cell) == DatumGetObjectId(constant->constvalue))
            constant->constvalue =
                ObjectIdGetDatum(list_nth_oid(sequences->ours, foreach_current_index(cell)));
    return false;
}

void clone_target_copy_defaults(Relation source, Oid relid, SequenceMap *sequences)
{
    const TupleConstr *constraints = RelationGetDescr(source)->constr;
    Relation rel = table_open(relid, NoLock);

    for (int i = 0; constraints && i < constraints->num_defval; i++) {
        Node *value = stringToNode(constraints->defval[i].adbin);

        rename_sequences(value, sequences);
        compat_store_default(rel, constraints->defval[i].adnum, value);
    }
    table_close(rel, NoLock);
    CommandCounterIncrement();
}

static Constraint *describe_check(Relation source, const ConstrCheck *check)
{
    Constraint *constraint = makeNode(Constraint);
    Bitmapset *columns = NULL;

    pull_varattnos(stringToNode(check->ccbin), 1, &columns);
    if (bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, columns))
        ereport(ERROR,
                (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                 errmsg("cannot clone table \"%s\"", RelationGetRelationName(source)),
                 errdetail("Constraint \"%s\" refers to the row as a whole.", check->ccname)));
    constraint->contype = CONSTR_CHECK;
    constraint->conname = pstrdup(check->ccname);
    constraint->cooked_expr = pstrdup(check->ccbin);
    constraint->is_no_inherit = check->ccnoinherit;
    constraint->initially_valid = check->ccvalid;
    constraint->skip_validation = true;
    constraint->location = -1;
    compat_copy_enforcement(constraint, check);
    return constraint;
}

void clone_target_copy_checks(Relation source, Oid relid, Oid parent)
{
    const TupleConstr *constraints = RelationGetDescr(source)->constr;
    Relation rel = table_open(relid, NoLock);

    for (int i = 0; constraints && i < constraints->num_check; i++) {
        Constraint *check = describe_check(source, &constraints->check[i]);
        bool is_local = !OidIsValid(parent) ||
                        !OidIsValid(get_relation_constraint_oid(parent, check->conname, true));

        AddRelationNewConstraints(rel, NIL, list_make1(check), false, is_local, false, NULL);
        CommandCounterIncrement();
    }
    table_close(rel, NoLock);
}
