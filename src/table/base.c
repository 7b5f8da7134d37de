/*
 * Creates and drops bases.
 *
 * A base is a materialized view that is never populated, so core neither reads, publishes nor
 * rewrites it, yet pg_upgrade carries its file over. The tables that use it depend on it in
 * pg_depend. pg_upgrade does not keep those rows, nor the one by which a base depends on its
 * schema a second time, automatically. A base without that row has users that are not yet known.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/multixact.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "commands/createas.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "storage/relocate.h"
#include "table/base.h"
#include "table/identity.h"

#define EXTENSION_NAME "append_delta"

/* A table copies out of a base of which it uses less than this share, if that frees enough. */
#define LEAST_USED_SHARE 4
#define LEAST_WASTE ((uint64)8 * 1024 * 1024)

/* And out of the least used ones, while it has more than this many. */
#define MOST_BASES 16

static bool creating;
static bool sweep_at_commit;
static List *release_at_commit; /* in TopTransactionContext */

static ObjectAddress address_of(Oid catalog, Oid object)
{
    return (ObjectAddress){catalog, object, 0};
}

/* The objects of a catalog that depend on an object, or that it depends on. */
static List *related(ObjectAddress object, bool dependents, Oid catalog, DependencyType type)
{
    Relation depend = table_open(DependRelationId, AccessShareLock);
    ScanKeyData keys[2];
    List *found = NIL;
    HeapTuple tuple;

    ScanKeyInit(&keys[0], dependents ? Anum_pg_depend_refclassid : Anum_pg_depend_classid,
                BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(object.classId));
    ScanKeyInit(&keys[1], dependents ? Anum_pg_depend_refobjid : Anum_pg_depend_objid,
                BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(object.objectId));

    SysScanDesc scan = systable_beginscan(
        depend, dependents ? DependReferenceIndexId : DependDependerIndexId, true, NULL, 2, keys);

    while (HeapTupleIsValid(tuple = systable_getnext(scan))) {
        Form_pg_depend row = (Form_pg_depend)GETSTRUCT(tuple);

        if ((dependents ? row->classid : row->refclassid) == catalog && row->deptype == (char)type)
            found = lappend_oid(found, dependents ? row->objid : row->refobjid);
    }
    systable_endscan(scan);
    table_close(depend, AccessShareLock);
    return found;
}

static List *relations_of_method(Oid method)
{
    return related(address_of(AccessMethodRelationId, method), true, RelationRelationId,
                   DEPENDENCY_NORMAL);
}

static List *bases_recorded(Oid relid)
{
    List *bases = NIL;
    ListCell *cell;

    foreach (cell, related(address_of(RelationRelationId, relid), false, RelationRelationId,
                           DEPENDENCY_NORMAL))
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_MATVIEW &&
            get_rel_namespace(lfirst_oid(cell)) == get_namespace_oid(EXTENSION_NAME, true))
            bases = lappend_oid(bases, lfirst_oid(cell));
    return bases;
}

static List *bases_named(Relation rel)
{
    List *bases = NIL;
    int count;

    if (!relation_is_append_delta(rel))
        return NIL;

    Entry *entries = directory_list(rel, &count);

    for (int i = 0; i < count; i++)
        if (OidIsValid(entries[i].base) && entries[i].state != ENTRY_DEAD)
            bases = list_append_unique_oid(bases, entries[i].base);
    pfree(entries);
    return bases;
}

void base_record_uses(Relation rel)
{
    ObjectAddress table = address_of(RelationRelationId, RelationGetRelid(rel));
    ListCell *cell;

    /* An entry that was rolled back can name a base that was too. */
    foreach (cell, list_difference_oid(bases_named(rel), bases_recorded(table.objectId))) {
        ObjectAddress base = address_of(RelationRelationId, lfirst_oid(cell));

        if (get_rel_relkind(base.objectId) == RELKIND_MATVIEW)
            recordDependencyOn(&table, &base, DEPENDENCY_NORMAL);
    }
    CommandCounterIncrement();
}

void base_release_unused(Relation rel)
{
    List *recorded = bases_recorded(RelationGetRelid(rel));
    ListCell *cell;

    if (recorded == NIL)
        return;
    foreach (cell, list_difference_oid(recorded, bases_named(rel))) {
        deleteDependencyRecordsForSpecific(RelationRelationId, RelationGetRelid(rel),
                                           DEPENDENCY_NORMAL, RelationRelationId, lfirst_oid(cell));
        sweep_at_commit = true;
    }
    CommandCounterIncrement();
}

static void mark_users_known(Oid relid)
{
    ObjectAddress base = address_of(RelationRelationId, relid);
    ObjectAddress schema = address_of(NamespaceRelationId, get_rel_namespace(relid));

    recordDependencyOn(&base, &schema, DEPENDENCY_AUTO);
}

static bool users_are_known(Oid base)
{
    return related(address_of(RelationRelationId, base), false, NamespaceRelationId,
                   DEPENDENCY_AUTO) != NIL;
}

static List *all_bases(void)
{
    Oid method = get_am_oid(BASE_METHOD_NAME, true);

    return OidIsValid(method) ? relations_of_method(method) : NIL;
}

static bool some_users_are_unknown(void)
{
    ListCell *cell;

    foreach (cell, all_bases())
        if (!users_are_known(lfirst_oid(cell)))
            return true;
    return false;
}

void base_release_at_commit(Oid relid)
{
    if (IsBinaryUpgrade || (bases_recorded(relid) == NIL && !some_users_are_unknown()))
        return;

    MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

    release_at_commit = list_append_unique_oid(release_at_commit, relid);
    sweep_at_commit = true;
    MemoryContextSwitchTo(old);
}

/* After an upgrade. The locks are kept, so that no clone gets past unrecorded. */
static bool find_all_users(void)
{
    ListCell *cell;

    foreach (cell, relations_of_method(identity_access_method())) {
        if (!relid_is_append_delta(lfirst_oid(cell)) ||
            get_rel_persistence(lfirst_oid(cell)) != RELPERSISTENCE_PERMANENT)
            continue;
        if (!ConditionalLockRelationOid(lfirst_oid(cell), AccessShareLock))
            return false;

        Relation rel = try_relation_open(lfirst_oid(cell), NoLock);

        if (rel) {
            base_record_uses(rel);
            relation_close(rel, NoLock);
        }
    }
    return true;
}

static bool is_unused(Oid base)
{
    return related(address_of(RelationRelationId, base), true, RelationRelationId,
                   DEPENDENCY_NORMAL) == NIL;
}

static void leave_extension(Oid catalog, Oid object)
{
    deleteDependencyRecordsForClass(catalog, object, ExtensionRelationId, DEPENDENCY_EXTENSION);
}

static void drop_base(Oid relid)
{
    ObjectAddress base = address_of(RelationRelationId, relid);
    Oid row_type = get_rel_type_id(relid);

    /* An upgrade to a newer server makes members of the types too. */
    leave_extension(RelationRelationId, relid);
    leave_extension(TypeRelationId, row_type);
    leave_extension(TypeRelationId, get_array_type(row_type));
    CommandCounterIncrement();
    performDeletion(&base, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

static bool exists(Oid base)
{
    return SearchSysCacheExists1(RELOID, ObjectIdGetDatum(base));
}

/* Returns false if a lock kept it from doing so. One search serves all bases. */
static bool learn_users(Oid base, bool *searched)
{
    if (!ConditionalLockRelationOid(base, ShareUpdateExclusiveLock))
        return false;
    if (!exists(base) || users_are_known(base))
        return true;
    if (!*searched && !find_all_users())
        return false;
    *searched = true;
    mark_users_known(base);
    CommandCounterIncrement();
    return true;
}

bool base_sweep(void)
{
    bool searched = false;
    bool blocked = false;
    ListCell *cell;

    foreach (cell, all_bases()) {
        Oid base = lfirst_oid(cell);

        if (!users_are_known(base) && !learn_users(base, &searched))
            return true;
        if (!is_unused(base))
            continue;

        /* A table comes to use a base only by way of one that does, so none can start now. */
        if (!ConditionalLockRelationOid(base, AccessExclusiveLock))
            blocked = true;
        else if (exists(base))
            drop_base(base);
    }
    return blocked;
}

static void before_commit(bool prepared)
{
    ListCell *cell;

    PushActiveSnapshot(GetLatestSnapshot());
    CommandCounterIncrement();
    foreach (cell, release_at_commit) {
        /* If the statement was rolled back, so was its lock; then nothing is to be released. */
        Relation rel = RelationIdGetRelation(lfirst_oid(cell));

        if (rel && CheckRelationLockedByMe(rel, AccessExclusiveLock, true))
            base_release_unused(rel);
        if (rel)
            RelationClose(rel);
    }

    /* Two transactions that let go of one base take turns, so that the second drops it. */
    if (!prepared && OidIsValid(identity_access_method())) {
        LockDatabaseObject(AccessMethodRelationId, identity_access_method(), 1, ExclusiveLock);
        InvalidateCatalogSnapshot();
        base_sweep();
    }
    PopActiveSnapshot();
}

static void end_transaction(XactEvent event, void *arg)
{
    if (sweep_at_commit && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
        before_commit(event == XACT_EVENT_PRE_PREPARE);
    release_at_commit = NIL;
    sweep_at_commit = false;
    creating = false;
}

void base_init(void)
{
    RegisterXactCallback(end_transaction, NULL);
}

bool base_is_being_created(void)
{
    bool expected = creating || IsBinaryUpgrade;

    creating = false;
    return expected;
}

static Oid run_create(const char *command)
{
    RawStmt *raw = linitial(raw_parser(command, RAW_PARSE_DEFAULT));
    Query *query = parse_analyze_fixedparams(raw, command, NULL, 0, NULL);
    ParseState *state = make_parsestate(NULL);
    Oid user;
    int security;

    state->p_sourcetext = command;
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
    creating = true;

    ObjectAddress base =
        ExecCreateTableAs(state, (CreateTableAsStmt *)query->utilityStmt, NULL, NULL, NULL);

    SetUserIdAndSecContext(user, security);
    return base.objectId;
}

static Oid create_base(Relation rel)
{
    Oid tablespace = rel->rd_rel->reltablespace;
    char *stem = psprintf("base_%u", compat_relation_file(rel));
    char *name =
        ChooseRelationName(stem, NULL, "of_clone", get_namespace_oid(EXTENSION_NAME, false), false);
    Oid relid = run_create(
        psprintf("CREATE MATERIALIZED VIEW %s USING %s TABLESPACE %s AS SELECT WITH NO DATA",
                 quote_qualified_identifier(EXTENSION_NAME, name), BASE_METHOD_NAME,
                 quote_identifier(get_tablespace_name(
                     OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace))));
    ObjectAddress base = address_of(RelationRelationId, relid);
    ObjectAddress extension =
        address_of(ExtensionRelationId, get_extension_oid(EXTENSION_NAME, false));

    recordDependencyOn(&base, &extension, DEPENDENCY_EXTENSION);
    mark_users_known(relid);
    CommandCounterIncrement();
    return relid;
}

static void set_file(Relation pg_class, Oid relid, Oid file)
{
    HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for relation %u", relid);
    ((Form_pg_class)GETSTRUCT(tuple))->relfilenode = file;
    CatalogTupleUpdate(pg_class, &tuple->t_self, tuple);
    heap_freetuple(tuple);
}

void base_hand_over(Relation rel)
{
    Relation base = relation_open(create_base(rel), AccessExclusiveLock);
    Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
    Oid old_file = compat_relation_file(rel);
    Oid new_file = compat_relation_file(base);

    relocate_directory(rel, base, RelationGetRelid(base));
    set_file(pg_class, RelationGetRelid(base), old_file);
    set_file(pg_class, RelationGetRelid(rel), new_file);
    table_close(pg_class, RowExclusiveLock);
    relation_close(base, NoLock);
    CommandCounterIncrement();
    compat_assume_new_file(rel);
    base_record_uses(rel);
}

typedef struct BaseUse {
    Oid base;
    uint64 bytes;
} BaseUse;

static int compare_uses(const void *a, const void *b)
{
    const BaseUse *left = a;
    const BaseUse *right = b;

    return (left->bytes < right->bytes) - (left->bytes > right->bytes);
}

static bool is_mostly_dead(const BaseUse *use)
{
    Relation base = relation_open(use->base, AccessShareLock);
    uint64 size = (uint64)RelationGetNumberOfBlocks(base) * BLCKSZ;

    relation_close(base, NoLock);
    return use->bytes * LEAST_USED_SHARE < size && size - use->bytes >= LEAST_WASTE;
}

List *base_list_wasteful(const Entry *entries, int count)
{
    BaseUse *uses = palloc(count * sizeof(BaseUse));
    List *wasteful = NIL;
    int bases = 0;

    for (int i = 0; i < count; i++) {
        int use = 0;

        if (!OidIsValid(entries[i].base))
            continue;
        while (use < bases && uses[use].base != entries[i].base)
            use++;
        if (use == bases)
            uses[bases++] = (BaseUse){entries[i].base, 0};
        uses[use].bytes += entries[i].bytes;
    }
    qsort(uses, bases, sizeof(BaseUse), compare_uses);
    for (int use = 0; use < bases; use++)
        if (use >= MOST_BASES || is_mostly_dead(&uses[use]))
            wasteful = lappend_oid(wasteful, uses[use].base);
    pfree(uses);
    return wasteful;
}
