/* Who may look at a table, and a walk over its partitions. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "interface/api/srf_builder.h"
#include "interface/api/privileges.h"
#include "interface/ddl/statement.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/option_list.h"

bool subject_is_readable(Oid relid)
{
    bool missing = false;

    if (pg_class_aclcheck_ext(relid, GetUserId(), ACL_SELECT, &missing) == ACLCHECK_OK)
        return true;
    return !missing &&
           pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT, ACLMASK_ALL) == ACLCHECK_OK;
}

bool subject_shows_values(Oid relid)
{
    return subject_is_readable(relid) && check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

/* The catalog has a column's new type before the file does, and a rewrite's target is half made. */
static bool is_settled(Relation rel)
{
    return !OidIsValid(rel->rd_rel->relrewrite) &&
           !(statement_within_retyping() &&
             CheckRelationLockedByMe(rel, AccessExclusiveLock, true));
}

void subject_check_settled(Relation rel)
{
    if (!is_settled(rel))
        ereport(ERROR,
                (errcode(ERRCODE_OBJECT_IN_USE),
                 errmsg("table \"%s\" is being altered by an active statement in this session",
                        RelationGetRelationName(rel))));
}

void subject_check_unrestricted(const char *function)
{
    if (InSecurityRestrictedOperation())
        ereport(ERROR,
                (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                 errmsg("cannot execute %s within security-restricted operation", function)));
}

/* NULL if this session can read the relation's pages. */
static const char *out_of_reach(Relation rel)
{
    if (RELATION_IS_OTHER_TEMP(rel))
        return "cannot access temporary tables of other sessions";
    if (!RelationIsPermanent(rel) && RecoveryInProgress())
        return "cannot access temporary or unlogged relations during recovery";
    return NULL;
}

static void visit(Relation rel, bool show_keys, bool with_layout, SubjectVisitor visitor, void *arg)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta subject", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Subject subject = {.rel = rel, .show_keys = show_keys};

    CHECK_FOR_INTERRUPTS();
    options_get(rel, &subject.options);
    if (with_layout) {
        subject.layout = entry_snapshot_for_inspection(rel, GetActiveSnapshot());
        subject.map = bucket_map_build(rel, &subject.options, subject.layout);
    }
    visitor(&subject, arg);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

static void check_access(Oid relid)
{
    const char *name = get_rel_name(relid);

    if (name == NULL)
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
                        errmsg("relation with OID %u does not exist", relid)));
    if (!subject_is_readable(relid))
        aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(relid)), name);
}

static void visit_all(Oid relid, bool with_layout, SubjectVisitor visitor, void *arg)
{
    ListCell *cell;

    check_access(relid);
    LockRelationOid(relid, AccessShareLock);
    check_access(relid);

    /* As with SELECT, rights on a partitioned table reach its partitions. */
    List *tables = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
                       ? find_all_inheritors(relid, AccessShareLock, NULL)
                       : list_make1_oid(relid);
    bool show_keys = subject_shows_values(relid);
    bool found = option_list_applies(relid);

    foreach (cell, tables) {
        Relation rel = relation_open(lfirst_oid(cell), NoLock);

        if (relation_is_append_delta(rel)) {
            bool secured = check_enable_rls(lfirst_oid(cell), InvalidOid, true) == RLS_ENABLED;

            if (out_of_reach(rel) != NULL)
                ereport(ERROR,
                        (errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("%s", out_of_reach(rel))));
            subject_check_settled(rel);
            visit(rel, show_keys && !secured, with_layout, visitor, arg);
            found = true;
        }
        relation_close(rel, NoLock);
    }
    if (!found)
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("\"%s\" is not an append_delta table", get_rel_name(relid))));
}

void subject_visit(Oid relid, SubjectVisitor visitor, void *arg)
{
    visit_all(relid, true, visitor, arg);
}

void subject_visit_unread(Oid relid, SubjectVisitor visitor, void *arg)
{
    visit_all(relid, false, visitor, arg);
}

bool subject_try_visit(Oid relid, SubjectVisitor visitor, void *arg)
{
    Relation rel = subject_is_readable(relid) ? try_relation_open(relid, AccessShareLock) : NULL;

    if (rel == NULL)
        return false;

    bool possible = relation_is_append_delta(rel) && out_of_reach(rel) == NULL && is_settled(rel);

    if (possible)
        visit(rel, subject_shows_values(relid), true, visitor, arg);
    relation_close(rel, AccessShareLock);
    return possible;
}

Datum subject_list_rows(FunctionCallInfo fcinfo, SubjectVisitor visitor)
{
    SrfBuilder output;

    srf_builder_begin(&output, fcinfo);
    subject_visit(PG_GETARG_OID(0), visitor, &output);
    return (Datum)0;
}
