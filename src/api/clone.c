/* append_delta.clone(): checks and locks the tables, and pairs their partitions. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/varlena.h"

#include "api/subject.h"
#include "compat.h"
#include "ddl/repack.h"
#include "ddl/twin.h"
#include "table/clone.h"
#include "table/identity.h"
#include "table/load.h"
#include "table/owner.h"
#include "table/retry.h"

/* Writers and maintenance wait; readers do not. */
#define TARGET_LOCK ExclusiveLock

static bool is_partitioned(Relation rel)
{
    return rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
}

static void check_owner(Oid relid)
{
    const char *name = get_rel_name(relid);

    if (name == NULL)
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
                        errmsg("relation with OID %u does not exist", relid)));
    if (!compat_owns_relation(relid, GetUserId()))
        aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)), name);
}

static Relation open_table(Oid relid, LOCKMODE lock)
{
    check_owner(relid);

    Relation rel = relation_open(relid, lock);
    const char *name = RelationGetRelationName(rel);

    check_owner(relid);
    if (!is_partitioned(rel) &&
        (rel->rd_rel->relkind != RELKIND_RELATION || !relation_is_append_delta(rel)))
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("\"%s\" is not an append_delta table", name)));
    if (!RelationIsPermanent(rel))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("table \"%s\" is %s, and clones need permanent tables", name,
                               RelationUsesLocalBuffers(rel) ? "temporary" : "unlogged")));
    CheckTableNotInUse(rel, "clone");
    return rel;
}

static Relation open_source(Oid relid)
{
    Relation source = open_table(relid, AccessExclusiveLock);

    if (!subject_is_readable(relid))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, RelationGetRelationName(source));
    if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("cannot clone table \"%s\", whose row security applies to you",
                               RelationGetRelationName(source))));
    return source;
}

static List *partitions_of(Relation rel)
{
    return is_partitioned(rel) ? find_inheritance_children(RelationGetRelid(rel), NoLock) : NIL;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the partitions */
static Oid create_clone(Oid relid, Oid schema, const char *name, Oid parent)
{
    check_stack_depth();

    Relation source = open_source(relid);
    Oid created = twin_create(source, schema, name, parent);
    ListCell *cell;

    foreach (cell, partitions_of(source)) {
        const char *own_name = get_rel_name(lfirst_oid(cell));
        size_t stem = strlen(RelationGetRelationName(source));
        bool derived = strncmp(own_name, RelationGetRelationName(source), stem) == 0 &&
                       own_name[stem] == '_' && own_name[stem + 1] != '\0';

        create_clone(
            lfirst_oid(cell), schema,
            ChooseRelationName(name, NULL, derived ? own_name + stem + 1 : own_name, schema, false),
            created);
    }
    if (!is_partitioned(source)) {
        Relation target = relation_open(created, NoLock);

        clone_rows(source, target);
        relation_close(target, NoLock);
    }
    relation_close(source, NoLock);
    return created;
}

static Oid partition_with_bound(const List *partitions, const char *bound)
{
    ListCell *cell;

    foreach (cell, partitions)
        if (strcmp(twin_partition_bound(lfirst_oid(cell)), bound) == 0)
            return lfirst_oid(cell);
    return InvalidOid;
}

static void refuse_partitions(Relation source, Relation target)
{
    ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("cannot replace \"%s\" with a clone of \"%s\"",
                           RelationGetRelationName(target), RelationGetRelationName(source)),
                    errdetail("Their partitions do not have the same bounds.")));
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the partitions */
static void replace_with_clone(Oid source_id, Oid target_id, bool check_bound)
{
    check_stack_depth();
    if (source_id == target_id)
        ereport(ERROR,
                (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                 errmsg("cannot replace \"%s\" with a clone of itself", get_rel_name(source_id))));

    Relation source = open_source(source_id);
    Relation target = open_table(target_id, TARGET_LOCK);
    List *theirs = partitions_of(source);
    List *ours = partitions_of(target);
    ListCell *cell;

    if (repack_is_running(target))
        ereport(ERROR, (errcode(ERRCODE_OBJECT_IN_USE),
                        errmsg("cannot replace \"%s\" while pg_repack is copying it",
                               RelationGetRelationName(target))));
    twin_check(source, target);
    if (list_length(theirs) != list_length(ours))
        refuse_partitions(source, target);
    foreach (cell, theirs) {
        Oid match = partition_with_bound(ours, twin_partition_bound(lfirst_oid(cell)));

        if (!OidIsValid(match))
            refuse_partitions(source, target);
        replace_with_clone(lfirst_oid(cell), match, check_bound);
    }
    if (!is_partitioned(source)) {
        retry_note_removal(target_id, token_current());

        Caller caller = owner_enter(target);

        clone_rows(source, target);
        twin_check_rows(source, target, check_bound);
        owner_leave(caller);
    }
    relation_close(target, NoLock);
    relation_close(source, NoLock);
}

/* Replacing a table's rows is a write to it like any other. */
static bool repeats_load(Oid target_id)
{
    const Token *token = token_current();

    if (token == NULL)
        return false;

    Relation target = open_table(target_id, TARGET_LOCK);
    bool repeats = load_repeats_change(target, token);

    if (repeats)
        load_report_repeat(target, token);
    relation_close(target, NoLock);
    return repeats;
}

static Oid creation_schema(RangeVar *name)
{
    Oid schema = RangeVarGetAndCheckCreationNamespace(name, NoLock, NULL);

    if (name->relpersistence != RELPERSISTENCE_PERMANENT)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("a clone cannot be a temporary table")));
    return schema;
}

PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_clone);

Datum append_delta_clone(PG_FUNCTION_ARGS)
{
    Oid source = PG_GETARG_OID(0);
    RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(1)));
    Oid target = PG_GETARG_BOOL(2) ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;

    PreventCommandIfReadOnly("append_delta.clone()");
    if (OidIsValid(target)) {
        if (!repeats_load(target))
            replace_with_clone(source, target, get_rel_relispartition(target));
    } else {
        Oid schema = creation_schema(name);

        SPI_connect();
        target = create_clone(source, schema, name->relname, InvalidOid);
        SPI_finish();
    }
    CommandCounterIncrement();
    PG_RETURN_OID(target);
}
