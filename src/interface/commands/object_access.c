/* Core reports each object that it creates, alters or drops, however the statement reached it. */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "catalog/toasting.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "interface/commands/object_access.h"
#include "interface/commands/truncate.h"
#include "interface/ddl/citus_rules.h"
#include "interface/ddl/column_changes.h"
#include "interface/ddl/create.h"
#include "interface/ddl/expression_objects.h"
#include "interface/ddl/option_checks.h"
#include "interface/ddl/parquet_rules.h"
#include "storage/page/replaced_file.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/option_list.h"
#include "table/clone/shared_file.h"
#include "table/decoding/toast_table.h"
#include "table/dedup/dedup_log.h"
#include "table/dedup/retry_guard.h"
#include "table/mergecopy/alter_rewrite.h"
#include "table/mergeread/constraint_scan.h"

/* The row of an object that this command has just made, which the catalog caches cannot see. */
static void *read_new_row(Oid catalog_id, Oid index, Oid object)
{
    Relation catalog = table_open(catalog_id, AccessShareLock);
    ScanKeyData key;

    /* These catalogs have the object's OID in their first column. */
    ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(object));

    SysScanDesc scan = systable_beginscan(catalog, index, true, SnapshotSelf, 1, &key);
    HeapTuple row = heap_copytuple(systable_getnext(scan));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "could not find object %u in catalog %u", object, catalog_id);
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return GETSTRUCT(row);
}

static void note_change_if_ours(Oid relid)
{
    if (option_list_applies(relid))
        statement_note_change(relid);
}

static void index_created(Oid relid)
{
    Form_pg_index row = read_new_row(IndexRelationId, IndexRelidIndexId, relid);

    if (!option_list_applies(row->indrelid))
        return;
    CommandCounterIncrement();

    Relation index = relation_open(relid, AccessShareLock);

    option_checks_check_index(row->indrelid, index);
    relation_close(index, AccessShareLock);
}

/* Core gives a rewrite's transient table a TOAST table only if the original has one. */
static void leaving_our_method(Oid original, Oid transient)
{
    Relation rel = relation_open(original, NoLock);
    bool has_toast = OidIsValid(rel->rd_rel->reltoastrelid);

    relation_close(rel, NoLock);
    if (has_toast)
        return;
    CommandCounterIncrement();
    NewRelationCreateToastTable(transient, (Datum)0);
}

static void relation_created(Oid relid, bool is_internal)
{
    Form_pg_class row = read_new_row(RelationRelationId, ClassOidIndexId, relid);
    bool is_ours = row->relam == am_identity_access_method();

    if (OidIsValid(row->relrewrite))
        dedup_log_check_rewrite(row->relrewrite);
    if (row->relkind == RELKIND_INDEX || row->relkind == RELKIND_PARTITIONED_INDEX) {
        index_created(relid);
    } else if (OidIsValid(row->relrewrite) && is_ours) {
        bool alters = statement_tree() != NULL && IsA(statement_tree(), AlterTableStmt);

        option_checks_check_rewrite(row->relrewrite);
        alter_rewrite_expect(alters && relid_is_append_delta(row->relrewrite) ? row->relrewrite
                                                                              : InvalidOid);
        if (statement_alters(AT_SetLogged, NULL))
            statement_note_publishable(row->relrewrite);
    } else if (OidIsValid(row->relrewrite) && relid_is_append_delta(row->relrewrite)) {
        leaving_our_method(row->relrewrite, relid);
        constraint_scan_context.leaving = row->relrewrite;
    } else if (!is_internal && (is_ours || row->relkind == RELKIND_PARTITIONED_TABLE)) {
        create_store_options(relid);
        if (is_ours && XLogLogicalInfoActive()) {
            CommandCounterIncrement();
            toast_table_prepare(relid);
        }
        statement_note_publishable(relid);
    }
}

static void object_created(Oid catalog, Oid object, bool is_internal)
{
    if (catalog == RelationRelationId) {
        relation_created(object, is_internal);
    } else if (catalog == TriggerRelationId) {
        Oid table = ((Form_pg_trigger)read_new_row(catalog, TriggerOidIndexId, object))->tgrelid;

        /* This covers foreign keys too: they put triggers on the tables at both ends. */
        note_change_if_ours(table);

        /* Citus distributes a table in a function, and adds a trigger before any row moves. */
        if (is_internal)
            citus_rules_check_table(table);
    }
}

static void object_altered(Oid catalog, Oid object, AttrNumber column, Oid parent)
{
    Node *tree = statement_tree();

    if (catalog == RelationRelationId && column > 0) {
        if (option_list_applies(object))
            column_changes_after_alter(object, column);
    } else if (catalog == InheritsRelationId) {
        if (statement_alters(AT_AttachPartition, NULL))
            statement_note_publishable(object);
        else if (statement_alters(AT_DetachPartition, NULL))
            retry_guard_note_removal(parent, NULL);
    } else if (catalog == RelationRelationId && tree != NULL && IsA(tree, AlterObjectSchemaStmt)) {
        statement_note_publishable(object);
    }
}

/* The table at the top stands for the partition, since those between may be dropped with it. */
static void note_partition_drop(Oid partition)
{
    List *ancestors = get_partition_ancestors(partition);

    if (ancestors != NIL)
        retry_guard_note_removal(llast_oid(ancestors), NULL);
}

/* A rewrite ends by dropping its transient table, which by then has the old file. */
static void relation_dropping(Oid relid)
{
    char kind = get_rel_relkind(relid);

    if (kind == RELKIND_PARTITIONED_TABLE)
        truncate_forget_loads(relid);
    if (kind == RELKIND_RELATION && get_rel_relispartition(relid))
        note_partition_drop(relid);
    if (!relid_is_append_delta(relid))
        return;

    Relation rel = relation_open(relid, NoLock);

    shared_file_release_at_commit(OidIsValid(rel->rd_rel->relrewrite) ? rel->rd_rel->relrewrite
                                                                      : relid);
    relation_close(rel, NoLock);
}

static void column_dropping(Oid relid, AttrNumber column)
{
    column_changes_check_field_drop(get_rel_type_id(relid));
    if (option_list_applies(relid))
        column_changes_before_drop(relid, column);
}

void object_access_dispatch(ObjectAccessType access, Oid catalog, Oid object, int part, void *arg)
{
    if (access == OAT_TRUNCATE) {
        replaced_file_before_truncate(object);
        truncate_note_table(object);
    }
    if (access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP)
        return;
    if (access == OAT_DROP)
        expression_objects_dropping((ObjectAddress){catalog, object, part});
    else if (access == OAT_POST_ALTER)
        expression_objects_altered((ObjectAddress){catalog, object, part});
    if (catalog != RelationRelationId && catalog != TriggerRelationId &&
        catalog != InheritsRelationId)
        return;
    if (!OidIsValid(am_identity_access_method()))
        return;

    if (catalog == RelationRelationId && part > 0)
        parquet_rules_check_column(access, object, (AttrNumber)part);
    if (access == OAT_POST_CREATE && part == 0)
        object_created(catalog, object, ((ObjectAccessPostCreate *)arg)->is_internal);
    else if (access == OAT_DROP && catalog == RelationRelationId && part == 0)
        relation_dropping(object);
    else if (access == OAT_POST_ALTER)
        object_altered(catalog, object, (AttrNumber)part,
                       ((ObjectAccessPostAlter *)arg)->auxiliary_id);
    else if (access == OAT_DROP && catalog == RelationRelationId && part > 0)
        column_dropping(object, (AttrNumber)part);
}
