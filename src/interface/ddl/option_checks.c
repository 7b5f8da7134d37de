/*
 * What a table's options rule out. Each rule is stated once, about the table as it stands, so it
 * holds whichever came first: the option, or the index, key, trigger or parent.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "interface/ddl/citus_rules.h"
#include "interface/ddl/expression_options.h"
#include "interface/ddl/option_checks.h"
#include "interface/ddl/partition_rules.h"
#include "interface/ddl/publication.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/option_parse.h"
#include "storage/relation/options.h"
#include "storage/relation/written_tables.h"
#include "table/read/entry_reader.h"
#include "table/read/entry_snapshot.h"
#include "table/write/scan_entries.h"

static void refuse(Relation rel, const char *feature, const char *cause, const char *hint)
{
    ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("table \"%s\" cannot have both %s and %s", RelationGetRelationName(rel),
                           cause, feature),
                    errhint("%s", hint)));
}

static const char *describe_mode(const TableOptions *options)
{
    return psprintf("merge_mode \"%s\"", option_merge_mode_name(options->merge_mode));
}

static void check_index(Relation rel, const TableOptions *options, Relation index)
{
    /* BRIN takes the block numbers in TIDs for those of the file, and would lose rows. */
    if (index->rd_rel->relam == BRIN_AM_OID)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("BRIN indexes are not supported on append_delta tables"),
                        errdetail("Index \"%s\" on table \"%s\" is one.",
                                  RelationGetRelationName(index), RelationGetRelationName(rel)),
                        errhint("Leave the index out: zone maps do its job, for every column.")));
    if (options->merge_mode != MERGE_MODE_APPEND)
        refuse(rel, "an index", describe_mode(options),
               "The merge mode keeps cluster_by unique, and zone maps find rows by it. For other "
               "columns, use bloom_columns.");
    if (options->deduplicate_inserts &&
        (index->rd_index->indisunique || index->rd_index->indisexclusion))
        refuse(rel, index->rd_index->indisunique ? "a unique index" : "an exclusion constraint",
               "deduplicate_inserts", "Use append_delta.insert_token or ON CONFLICT instead.");
}

static void check_indexes(Relation rel, const TableOptions *options)
{
    ListCell *cell;

    foreach (cell, RelationGetIndexList(rel)) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);

        check_index(rel, options, index);
        index_close(index, AccessShareLock);
    }
}

/* `side` is conrelid or confrelid. */
static bool has_foreign_key(Relation rel, AttrNumber side)
{
    Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
    ScanKeyData keys[2];

    ScanKeyInit(&keys[0], side, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(RelationGetRelid(rel)));
    ScanKeyInit(&keys[1], Anum_pg_constraint_contype, BTEqualStrategyNumber, F_CHAREQ,
                CharGetDatum(CONSTRAINT_FOREIGN));

    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, lengthof(keys), keys);
    bool found = HeapTupleIsValid(systable_getnext(scan));

    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

static void check_foreign_keys(Relation rel, const TableOptions *options)
{
    /* Either side of a key has triggers, and the search reads the whole catalog. */
    if (!rel->rd_rel->relhastriggers && rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
        return;
    if (options->merge_mode != MERGE_MODE_APPEND &&
        has_foreign_key(rel, Anum_pg_constraint_conrelid))
        refuse(rel, "a foreign key", describe_mode(options),
               "Use merge_mode \"append\" for a table that needs foreign keys.");
    if (options->expire_column != InvalidAttrNumber &&
        has_foreign_key(rel, Anum_pg_constraint_confrelid))
        refuse(rel, "a foreign key that references it", "expire_column",
               "Expiry fires no triggers, so it would break the key. Delete old rows with DELETE.");
}

static void check_triggers(Relation rel, const TableOptions *options)
{
    if (!options->deduplicate_inserts || rel->trigdesc == NULL)
        return;
    for (int i = 0; i < rel->trigdesc->numtriggers; i++) {
        const Trigger *trigger = &rel->trigdesc->triggers[i];

        if (TRIGGER_FOR_ROW(trigger->tgtype) && !trigger->tgisinternal)
            refuse(rel, "a row trigger", "deduplicate_inserts",
                   "Use append_delta.insert_token instead.");
    }
}

/* The statement may have named only the parent, whose own options are sound. */
static void describe_partition(void *arg)
{
    Relation rel = arg;

    if (rel->rd_rel->relispartition)
        errcontext("checking the options of partition \"%s\"", RelationGetRelationName(rel));
}

void option_checks_check_table(Relation rel, const List *list)
{
    ErrorContextCallback context = {error_context_stack, describe_partition, rel};
    TableOptions options;

    error_context_stack = &context;
    option_parse_strictly(list, RelationGetDescr(rel), &options);
    error_context_stack = context.previous;
    check_indexes(rel, &options);
    check_foreign_keys(rel, &options);
    check_triggers(rel, &options);
    partition_rules_check_table(rel, &options);
}

static void check_table(Oid relid)
{
    Relation rel = relation_open(relid, AccessShareLock);
    List *options = option_list_load(relid);

    option_checks_check_table(rel, options);

    /* Without the casts that a new type needs, a later overload could become the closer match. */
    if (statement_alters(AT_AlterColumnType, NULL) &&
        expression_options_any_mention(options, ANY_EXPRESSION))
        option_list_store(relid, expression_options_settle(relid, options, options));
    citus_rules_check_table(relid);
    if (relation_is_append_delta(rel))
        written_tables_add(rel);
    relation_close(rel, NoLock);
}

void option_checks_check_statement(const Statement *statement)
{
    List *tables = NIL;
    ListCell *cell;

    if (statement->changed == NIL)
        return;
    CommandCounterIncrement();

    /* A partitioned table brings its partitions along. */
    foreach (cell, statement->publishable)
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
            tables = list_concat(tables, find_all_inheritors(lfirst_oid(cell), NoLock, NULL));
    tables = list_concat_unique_oid(tables, statement->publishable);
    foreach (cell, tables)
        if (option_list_applies(lfirst_oid(cell)))
            publication_check_table(lfirst_oid(cell));
    foreach (cell, list_concat_unique_oid(tables, statement->changed))
        if (option_list_applies(lfirst_oid(cell)))
            check_table(lfirst_oid(cell));
}

void option_checks_check_options(Oid relid)
{
    Relation rel = relation_open(relid, AccessShareLock);
    TableOptions options;

    option_parse_strictly(option_list_load(relid), RelationGetDescr(rel), &options);
    relation_close(rel, NoLock);
}

void option_checks_check_index(Oid table, Relation index)
{
    Relation rel = relation_open(table, AccessShareLock);
    TableOptions options;

    options_get(rel, &options);
    check_index(rel, &options, index);
    relation_close(rel, AccessShareLock);
}

static bool holds_rows(Relation rel)
{
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    EntrySnapshot *visible = scan_entries_read(rel, snapshot);
    EntryReader *reader = entry_reader_create(rel, snapshot);
    uint32 live = 0;
    uint32 deleted;

    for (int i = 0; i < visible->count && live == 0; i++) {
        entry_reader_open(reader, &visible->entries[i]);
        entry_reader_count(reader, &live, &deleted);
    }
    entry_reader_destroy(reader);
    entry_snapshot_free(visible);
    UnregisterSnapshot(snapshot);
    return live > 0;
}

void option_checks_require_empty(Oid relid, const char *action)
{
    Relation rel = relation_open(relid, AccessShareLock);

    if (relation_is_append_delta(rel) && !RELATION_IS_OTHER_TEMP(rel) && holds_rows(rel))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot %s while table \"%s\" holds rows", action,
                               RelationGetRelationName(rel)),
                        errdetail("Under a merge_mode the stored history of each key must keep its "
                                  "meaning."),
                        errhint("Copy the rows into a new table, or TRUNCATE this one first.")));
    relation_close(rel, NoLock);
}

void option_checks_check_rewrite(Oid relid)
{
    TableOptions options;

    /* VACUUM FULL and REFRESH leave columns and options as they are. */
    if (statement_tree() == NULL || !IsA(statement_tree(), AlterTableStmt))
        return;
    option_checks_check_options(relid);
    option_parse(option_list_load(relid), NULL, &options);
    if (options.merge_mode == MERGE_MODE_APPEND)
        return;
    if (statement_alters(AT_AlterColumnType, NULL))
        option_checks_require_empty(relid, "change the type of a column");
    else if (statement_alters(AT_AddColumn, NULL) ||
             statement_alters(COMPAT_AT_SET_EXPRESSION, NULL))
        option_checks_require_empty(relid, "compute a column for every row");
}

/* Names are compared, because the statement may be about to add the column that one names. */
static List *resolving_columns(const List *options)
{
    static const OptionId roles[] = {OPTION_CLUSTER_BY, OPTION_VERSION_COLUMN, OPTION_SIGN_COLUMN,
                                     OPTION_DELETED_COLUMN};
    List *columns = NIL;
    ListCell *cell;
    ListCell *name;

    for (size_t i = 0; i < lengthof(roles); i++) {
        columns = lappend(columns, makeInteger((int)roles[i]));
        foreach (cell, options)
            if (option_id(lfirst(cell)) == roles[i])
                foreach (name, option_parse_items(lfirst(cell)))
                    columns = lappend(columns, makeString(((OptionItem *)lfirst(name))->text));
    }
    return columns;
}

void option_checks_check_change(Oid relid, const List *before, const List *after)
{
    TableOptions old;
    TableOptions new;

    option_parse(before, NULL, &old);
    option_parse(after, NULL, &new);
    if (old.merge_mode != new.merge_mode)
        option_checks_require_empty(relid, "change merge_mode");
    else if (new.merge_mode != MERGE_MODE_APPEND &&
             !equal(resolving_columns(before), resolving_columns(after)))
        option_checks_require_empty(relid, "change cluster_by or the columns of merge_mode");
}

void option_checks_refuse_on_heap(const List *clause, const char *hint)
{
    List *ours = option_list_ours(clause);

    if (ours != NIL)
        ereport(ERROR,
                (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                 errmsg("unrecognized parameter \"%s\"", linitial_node(DefElem, ours)->defname),
                 errdetail("It is an option of append_delta tables, and this is a heap table."),
                 errhint("%s", hint)));
}
