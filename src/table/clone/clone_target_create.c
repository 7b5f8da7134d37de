/* Writes and runs the statements that create a clone's table. LIKE would renumber its columns. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_type.h"
#include "catalog/partition.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "table/clone/deparse.h"
#include "table/clone/clone_target.h"
#include "table/clone/clone_target_expressions.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/option_list.h"

static void run(const char *command)
{
    if (SPI_execute(command, false, 0) < 0)
        elog(ERROR, "could not run \"%s\"", command);
}

static char *name_of(Oid relid)
{
    return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
                                      get_rel_name(relid));
}

/* The sequence of an identity column, or InvalidOid if it has none of its own. */
static Oid own_identity(Oid relid, AttrNumber attnum)
{
    ListCell *cell;

    foreach (cell, getOwnedSequences(relid)) {
        Oid table;
        int32 column;

        if (sequenceIsOwned(lfirst_oid(cell), DEPENDENCY_INTERNAL, &table, &column) &&
            column == attnum)
            return lfirst_oid(cell);
    }
    return InvalidOid;
}

/* A partition may use that of an ancestor. */
static Oid find_identity(Oid relid, const char *column)
{
    Oid sequence;

    while (!OidIsValid(sequence = own_identity(relid, get_attnum(relid, column))))
        relid = get_partition_parent(relid, true);
    return sequence;
}

static char *name_of_collation(Oid collation)
{
    HeapTuple row = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for collation %u", collation);

    Form_pg_collation form = (Form_pg_collation)GETSTRUCT(row);
    char *name = quote_qualified_identifier(get_namespace_name(form->collnamespace),
                                            NameStr(form->collname));

    ReleaseSysCache(row);
    return name;
}

static char *name_of_type(Oid type, int32 modifier)
{
    return format_type_extended(type, modifier,
                                FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

static void add_column(StringInfo sql, Relation source, const FormData_pg_attribute *attribute,
                       Oid parent)
{
    appendStringInfo(sql, "%s ", quote_identifier(NameStr(attribute->attname)));
    if (attribute->attisdropped) {
        appendStringInfoString(sql, "boolean");
        return;
    }
    appendStringInfoString(sql, name_of_type(attribute->atttypid, attribute->atttypmod));
    if (attribute->attcollation != get_typcollation(attribute->atttypid))
        appendStringInfo(sql, " COLLATE %s", name_of_collation(attribute->attcollation));
    if (compat_column_has_no_nulls(source, attribute))
        appendStringInfoString(sql, " NOT NULL");
    if (attribute->attidentity &&
        (!OidIsValid(parent) ||
         OidIsValid(own_identity(RelationGetRelid(source), attribute->attnum))))
        appendStringInfo(sql, " GENERATED %s AS IDENTITY",
                         attribute->attidentity == ATTRIBUTE_IDENTITY_ALWAYS ? "ALWAYS"
                                                                             : "BY DEFAULT");
}

static void add_options(StringInfo sql, Relation source)
{
    List *options = option_list_load(RelationGetRelid(source));
    ListCell *cell;

    /* A clone is often a backup, which must keep its rows. */
    options = option_list_set(options, OPTION_EXPIRE_COLUMN, NULL);
    options = option_list_set(options, OPTION_EXPIRE_AFTER, NULL);
    if (option_list_applies(RelationGetRelid(source)))
        appendStringInfo(sql, " USING %s", ACCESS_METHOD_NAME);
    foreach (cell, options)
        appendStringInfo(sql, "%s%s = %s", foreach_current_index(cell) == 0 ? " WITH (" : ", ",
                         quote_identifier(lfirst_node(DefElem, cell)->defname),
                         quote_literal_cstr(option_text(lfirst(cell))));
    if (options != NIL)
        appendStringInfoChar(sql, ')');
    if (OidIsValid(source->rd_rel->reltablespace))
        appendStringInfo(sql, " TABLESPACE %s",
                         quote_identifier(get_tablespace_name(source->rd_rel->reltablespace)));
}

static char *create_command(Relation source, const char *table, Oid parent)
{
    TupleDesc desc = RelationGetDescr(source);
    StringInfoData sql;

    initStringInfo(&sql);
    appendStringInfo(&sql, "CREATE TABLE %s (", table);
    for (int i = 0; i < desc->natts; i++) {
        appendStringInfoString(&sql, i > 0 ? ", " : "");
        add_column(&sql, source, TupleDescAttr(desc, i), parent);
    }
    appendStringInfoChar(&sql, ')');
    if (source->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        appendStringInfo(&sql, " PARTITION BY %s", deparse_partition_key(source));
    add_options(&sql, source);
    return sql.data;
}

static void continue_sequence(Oid theirs, Oid ours, SequenceMap *sequences)
{
    HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(theirs));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for sequence %u", theirs);

    Form_pg_sequence sequence = (Form_pg_sequence)GETSTRUCT(tuple);
    char *command = psprintf(
        "ALTER SEQUENCE %s AS %s INCREMENT %lld MINVALUE %lld MAXVALUE %lld "
        "START %lld RESTART CACHE %lld %s",
        name_of(ours), name_of_type(sequence->seqtypid, -1), (long long)sequence->seqincrement,
        (long long)sequence->seqmin, (long long)sequence->seqmax, (long long)sequence->seqstart,
        (long long)sequence->seqcache, sequence->seqcycle ? "CYCLE" : "NO CYCLE");

    ReleaseSysCache(tuple);
    run(command);
    run(psprintf("SELECT pg_catalog.setval(%s, last_value, is_called) FROM %s",
                 quote_literal_cstr(name_of(ours)), name_of(theirs)));
    sequences->theirs = lappend_oid(sequences->theirs, theirs);
    sequences->ours = lappend_oid(sequences->ours, ours);
}

/* Those of serial columns, and any other that is OWNED BY a column. */
static void add_owned_sequences(Relation source, Oid relid, SequenceMap *sequences)
{
    Oid schema = get_rel_namespace(relid);
    ListCell *cell;

    foreach (cell, getOwnedSequences(RelationGetRelid(source))) {
        Oid table;
        int32 attnum;

        if (!sequenceIsOwned(lfirst_oid(cell), DEPENDENCY_AUTO, &table, &attnum))
            continue;

        const char *column = get_attname(table, (AttrNumber)attnum, false);
        const char *name = ChooseRelationName(get_rel_name(relid), column, "seq", schema, false);

        run(psprintf("CREATE SEQUENCE %s OWNED BY %s.%s",
                     quote_qualified_identifier(get_namespace_name(schema), name), name_of(relid),
                     quote_identifier(column)));
        continue_sequence(lfirst_oid(cell), get_relname_relid(name, schema), sequences);
    }
}

/* Overwrites some columns of a cached catalog row. */
static void update_row(Oid catalog_id, HeapTuple row, int count, int *columns, Datum *values,
                       bool *nulls)
{
    Relation catalog = table_open(catalog_id, RowExclusiveLock);
    HeapTuple changed =
        heap_modify_tuple_by_cols(row, RelationGetDescr(catalog), count, columns, values, nulls);

    CatalogTupleUpdate(catalog, &row->t_self, changed);
    table_close(catalog, RowExclusiveLock);
    ReleaseSysCache(row);
    CommandCounterIncrement();
}

/* Shared segments may lack the column, and then show what the source's do. */
static void copy_added_value(Oid source, Oid relid, AttrNumber attnum)
{
    HeapTuple theirs = SearchSysCacheAttNum(source, attnum);
    int columns[] = {Anum_pg_attribute_atthasmissing, Anum_pg_attribute_attmissingval};
    bool nulls[] = {false, false};
    Datum values[] = {BoolGetDatum(true),
                      SysCacheGetAttr(ATTNUM, theirs, Anum_pg_attribute_attmissingval, &nulls[1])};

    update_row(AttributeRelationId, SearchSysCacheAttNum(relid, attnum), lengthof(columns), columns,
               values, nulls);
    ReleaseSysCache(theirs);
}

static void mark_generated(Oid relid, const FormData_pg_attribute *attribute)
{
    int column = Anum_pg_attribute_attgenerated;
    Datum value = CharGetDatum(attribute->attgenerated);
    bool is_null = false;

    update_row(AttributeRelationId, SearchSysCacheAttNum(relid, attribute->attnum), 1, &column,
               &value, &is_null);
}

static void finish_column(Relation source, Oid relid, const FormData_pg_attribute *attribute,
                          SequenceMap *sequences)
{
    const char *name = NameStr(attribute->attname);

    if (attribute->attisdropped) {
        run(psprintf("ALTER TABLE %s DROP COLUMN %s", name_of(relid), quote_identifier(name)));
        return;
    }
    if (attribute->atthasmissing)
        copy_added_value(RelationGetRelid(source), relid, attribute->attnum);
    if (attribute->attnotnull && !compat_column_has_no_nulls(source, attribute))
        run(psprintf("ALTER TABLE %s ADD NOT NULL %s NOT VALID", name_of(relid),
                     quote_identifier(name)));
    if (attribute->attgenerated)
        mark_generated(relid, attribute);

    Oid identity = attribute->attidentity ? own_identity(relid, attribute->attnum) : InvalidOid;

    if (OidIsValid(identity))
        continue_sequence(find_identity(RelationGetRelid(source), name), identity, sequences);
}

/* Default privileges would show the rows to roles that may not read the source. */
static void revoke_grants(Oid relid)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
    Oid owner = ((Form_pg_class)GETSTRUCT(row))->relowner;
    bool is_null;
    Datum acl = SysCacheGetAttr(RELOID, row, Anum_pg_class_relacl, &is_null);
    Oid *roles = NULL;
    int count = is_null ? 0 : aclmembers(DatumGetAclP(acl), &roles);

    ReleaseSysCache(row);
    if (!is_null)
        run(psprintf("REVOKE ALL ON %s FROM PUBLIC", name_of(relid)));
    for (int i = 0; i < count; i++)
        if (roles[i] != owner)
            run(psprintf("REVOKE ALL ON %s FROM %s", name_of(relid),
                         quote_identifier(GetUserNameFromId(roles[i], false))));
}

static Oid create_table(Relation source, Oid schema, const char *name, Oid parent,
                        SequenceMap *sequences)
{
    const char *table = quote_qualified_identifier(get_namespace_name(schema), name);

    run(create_command(source, table, parent));

    Oid relid = get_relname_relid(name, schema);

    for (int i = 0; i < RelationGetNumberOfAttributes(source); i++)
        finish_column(source, relid, TupleDescAttr(RelationGetDescr(source), i), sequences);
    add_owned_sequences(source, relid, sequences);
    clone_target_copy_defaults(source, relid, sequences);
    if (source->rd_rel->relrowsecurity)
        run(psprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", table));
    if (OidIsValid(parent))
        run(psprintf("ALTER TABLE %s ATTACH PARTITION %s %s", name_of(parent), table,
                     deparse_partition_bound(RelationGetRelid(source))));
    return relid;
}

/* The target of the parent of the source at this place; InvalidOid for the first. */
static Oid target_of_parent(const List *sources, const List *targets, int place)
{
    if (place == 0)
        return InvalidOid;

    Oid parent = get_partition_parent(RelationGetRelid((Relation)list_nth(sources, place)), true);
    int earlier = 0;

    while (RelationGetRelid((Relation)list_nth(sources, earlier)) != parent)
        earlier++;
    return list_nth_oid(targets, earlier);
}

static char *partition_name(Relation source, Oid parent)
{
    const char *name = RelationGetRelationName(source);
    const char *stem = get_rel_name(get_partition_parent(RelationGetRelid(source), true));
    size_t length = strlen(stem);
    bool derived =
        strncmp(name, stem, length) == 0 && name[length] == '_' && name[length + 1] != '\0';

    return ChooseRelationName(get_rel_name(parent), NULL, derived ? name + length + 1 : name,
                              get_rel_namespace(parent), false);
}

List *clone_target_create(const List *sources, Oid schema, const char *name)
{
    MemoryContext caller = CurrentMemoryContext;
    int settings = deparse_begin_reading();
    SequenceMap sequences = {0};
    List *targets = NIL;
    ListCell *cell;

    SPI_connect();
    foreach (cell, sources) {
        Oid parent = target_of_parent(sources, targets, foreach_current_index(cell));

        clone_target_check_key(lfirst(cell));

        Oid target = create_table(lfirst(cell), schema,
                                  OidIsValid(parent) ? partition_name(lfirst(cell), parent) : name,
                                  parent, &sequences);
        MemoryContext inner = MemoryContextSwitchTo(caller);

        targets = lappend_oid(targets, target);
        MemoryContextSwitchTo(inner);
    }

    /* Checks come last, because ATTACH PARTITION evaluates their constant parts. */
    foreach (cell, targets) {
        int place = foreach_current_index(cell);

        clone_target_copy_checks(list_nth(sources, place), lfirst_oid(cell),
                                 target_of_parent(sources, targets, place));
    }
    foreach (cell, list_concat(sequences.ours, targets))
        revoke_grants(lfirst_oid(cell));
    SPI_finish();
    AtEOXact_GUC(false, settings);
    return targets;
}
