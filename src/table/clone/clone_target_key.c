/*
 * Whether the caller may create a target's partitions. To read a partition key core evaluates its
 * constant parts, and to read a bound the checks of its domain, all as the current user. The
 * source's owner cannot do it in the caller's stead: its code could then add an index or a rule to
 * a table that is about to be the caller's.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_partitioned_table.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "table/clone/clone_target.h"

static bool type_is_untrusted(Oid type, List **seen);

/* A superuser's function that is not immutable may run whatever its arguments name. */
static bool function_is_untrusted(Oid function, void *context)
{
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for function %u", function);

    Oid owner = ((Form_pg_proc)GETSTRUCT(row))->proowner;
    bool is_immutable = ((Form_pg_proc)GETSTRUCT(row))->provolatile == PROVOLATILE_IMMUTABLE;

    ReleaseSysCache(row);
    return !is_immutable || (owner != GetUserId() && !superuser_arg(owner));
}

/* NOLINTNEXTLINE(misc-no-recursion): the walker checks the stack */
static bool node_is_untrusted(Node *node, void *seen)
{
    if (node == NULL)
        return false;
    if (check_functions_in_node(node, function_is_untrusted, NULL))
        return true;
    if ((IsA(node, Const) || IsA(node, Var) || IsA(node, CoerceToDomain) || IsA(node, FuncExpr) ||
         IsA(node, OpExpr)) &&
        type_is_untrusted(exprType(node), seen))
        return true;
    return expression_tree_walker(node, node_is_untrusted, seen);
}

/* NOLINTNEXTLINE(misc-no-recursion): each type is visited once */
static bool domain_checks_are_untrusted(Oid domain, List **seen)
{
    Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
    ScanKeyData key;
    bool found = false;

    ScanKeyInit(&key, Anum_pg_constraint_contypid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(domain));

    SysScanDesc scan = systable_beginscan(catalog, ConstraintTypidIndexId, true, NULL, 1, &key);

    for (HeapTuple row; !found && (row = systable_getnext(scan)) != NULL;) {
        bool is_null;
        Datum check =
            heap_getattr(row, Anum_pg_constraint_conbin, RelationGetDescr(catalog), &is_null);

        found = !is_null && node_is_untrusted(stringToNode(TextDatumGetCString(check)), seen);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

/* NOLINTNEXTLINE(misc-no-recursion): each type is visited once */
static bool type_is_untrusted(Oid type, List **seen)
{
    if (type < FirstNormalObjectId || list_member_oid(*seen, type))
        return false;
    check_stack_depth();
    *seen = lappend_oid(*seen, type);

    HeapTuple row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for type %u", type);

    char kind = ((Form_pg_type)GETSTRUCT(row))->typtype;
    Oid base = ((Form_pg_type)GETSTRUCT(row))->typbasetype;

    ReleaseSysCache(row);
    if (kind == TYPTYPE_DOMAIN)
        return domain_checks_are_untrusted(type, seen) || type_is_untrusted(base, seen);
    if (kind == TYPTYPE_BASE)
        return type_is_untrusted(get_element_type(type), seen);

    /* The parts of rows and ranges may be domains. */
    return kind != TYPTYPE_ENUM;
}

static bool key_is_untrusted(Oid relid)
{
    HeapTuple row = SearchSysCache1(PARTRELID, ObjectIdGetDatum(relid));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for partition key of relation %u", relid);

    Form_pg_partitioned_table key = (Form_pg_partitioned_table)GETSTRUCT(row);
    const int16 *columns = key->partattrs.values;
    List *seen = NIL;
    bool is_null;
    Datum stored = SysCacheGetAttr(PARTRELID, row, Anum_pg_partitioned_table_partexprs, &is_null);
    bool found = !is_null && node_is_untrusted(stringToNode(TextDatumGetCString(stored)), &seen);

    for (int i = 0; i < key->partnatts && !found; i++)
        found = columns[i] != InvalidAttrNumber &&
                type_is_untrusted(get_atttype(relid, columns[i]), &seen);
    ReleaseSysCache(row);
    return found;
}

void clone_target_check_key(Relation source)
{
    if (source->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
        source->rd_rel->relowner != GetUserId() && key_is_untrusted(RelationGetRelid(source)))
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("only role \"%s\" can make a new clone of table \"%s\"",
                               GetUserNameFromId(source->rd_rel->relowner, false),
                               RelationGetRelationName(source)),
                        errdetail("Its partition key could run that role's code with your rights."),
                        errhint("Run SET ROLE first.")));
}
