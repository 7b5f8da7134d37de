/* Writes and runs the statements that create a clone's table. LIKE would renumber its columns. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/toast_compression.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_type.h"
#include "catalog/partition.h"
#include "commands/tablespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "ddl/twin.h"
#include "table/identity.h"
#include "table/option_list.h"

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

static char *deparse(Relation rel, const char *stored)
{
    return deparse_expression(
        stringToNode(stored),
        deparse_context_for(RelationGetRelationName(rel), RelationGetRelid(rel)), false, false);
}

static char *default_of(Relation rel, AttrNumber attnum)
{
    const TupleConstr *constraints = RelationGetDescr(rel)->constr;

    for (int i = 0; constraints && i < constraints->num_defval; i++)
        if (constraints->defval[i].adnum == attnum)
            return deparse(rel, constraints->defval[i].adbin);
    return NULL;
}

static char *default_by_name(Oid relid, const char *column)
{
    Relation rel = table_open(relid, NoLock);
    char *text = default_of(rel, get_attnum(relid, column));

    table_close(rel, NoLock);
    return text;
}

/* The sequence of an identity or serial column, or InvalidOid. */
static Oid own_sequence(Oid relid, AttrNumber attnum)
{
    ListCell *cell;

    foreach (cell, getOwnedSequences(relid)) {
        Oid table;
        int32 column;

        if ((sequenceIsOwned(lfirst_oid(cell), DEPENDENCY_AUTO, &table, &column) ||
             sequenceIsOwned(lfirst_oid(cell), DEPENDENCY_INTERNAL, &table, &column)) &&
            column == attnum)
            return lfirst_oid(cell);
    }
    return InvalidOid;
}

static const char *serial_type(Relation source, const FormData_pg_attribute *attribute)
{
    const char *value = default_of(source, attribute->attnum);

    if (value == NULL || strncmp(value, "nextval(", strlen("nextval(")) != 0 ||
        !OidIsValid(own_sequence(RelationGetRelid(source), attribute->attnum)))
        return NULL;
    return attribute->atttypid == INT8OID   ? "bigserial"
           : attribute->atttypid == INT4OID ? "serial"
           : attribute->atttypid == INT2OID ? "smallserial"
                                            : NULL;
}

static void add_default(StringInfo sql, Relation source, const FormData_pg_attribute *attribute,
                        Oid parent)
{
    const char *name = NameStr(attribute->attname);
    const char *value = default_of(source, attribute->attnum);

    if (attribute->attidentity && !OidIsValid(parent)) {
        appendStringInfo(sql, " GENERATED %s AS IDENTITY",
                         attribute->attidentity == ATTRIBUTE_IDENTITY_ALWAYS ? "ALWAYS"
                                                                             : "BY DEFAULT");
    } else if (value && attribute->attgenerated) {
        appendStringInfo(sql, " GENERATED ALWAYS AS (%s) %s", value,
                         attribute->attgenerated == ATTRIBUTE_GENERATED_STORED ? "STORED"
                                                                               : "VIRTUAL");
    } else if (value) {
        /* A default that came from the parent is the new parent's: it may name a sequence. */
        const char *inherited =
            OidIsValid(parent)
                ? default_by_name(get_partition_parent(RelationGetRelid(source), true), name)
                : NULL;

        appendStringInfo(sql, " DEFAULT (%s)",
                         inherited && strcmp(inherited, value) == 0 ? default_by_name(parent, name)
                                                                    : value);
    }
}

static void add_column(StringInfo sql, Relation source, const FormData_pg_attribute *attribute,
                       Oid parent)
{
    const char *serial = OidIsValid(parent) ? NULL : serial_type(source, attribute);

    appendStringInfo(sql, "%s ", quote_identifier(NameStr(attribute->attname)));
    if (attribute->attisdropped || serial) {
        appendStringInfoString(sql, serial ? serial : "boolean");
        return;
    }
    appendStringInfoString(sql,
                           format_type_with_typemod(attribute->atttypid, attribute->atttypmod));
    if (attribute->attcollation != get_typcollation(attribute->atttypid))
        appendStringInfo(sql, " COLLATE %s", generate_collation_name(attribute->attcollation));
    if (compat_column_has_no_nulls(source, attribute))
        appendStringInfoString(sql, " NOT NULL");
    add_default(sql, source, attribute, parent);
}

static void add_options(StringInfo sql, Relation source)
{
    List *options = option_list_load(RelationGetRelid(source));
    ListCell *cell;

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
    if (source->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        appendStringInfo(&sql, ") PARTITION BY %s",
                         TextDatumGetCString(DirectFunctionCall1(
                             pg_get_partkeydef, ObjectIdGetDatum(RelationGetRelid(source)))));
    else
        appendStringInfo(&sql, ") USING %s", ACCESS_METHOD_NAME);
    add_options(&sql, source);
    return sql.data;
}

static void add_checks(Relation source, const char *table)
{
    const TupleConstr *constraints = RelationGetDescr(source)->constr;

    for (int i = 0; constraints && i < constraints->num_check; i++) {
        const char *name = constraints->check[i].ccname;
        Oid constraint = get_relation_constraint_oid(RelationGetRelid(source), name, false);

        run(psprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", table, quote_identifier(name),
                     TextDatumGetCString(
                         DirectFunctionCall1(pg_get_constraintdef, ObjectIdGetDatum(constraint)))));
    }
}

static void continue_sequence(Oid theirs, Oid ours)
{
    HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(theirs));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for sequence %u", theirs);

    Form_pg_sequence sequence = (Form_pg_sequence)GETSTRUCT(tuple);
    char *command =
        psprintf("ALTER SEQUENCE %s INCREMENT %lld MINVALUE %lld MAXVALUE %lld "
                 "START %lld RESTART CACHE %lld %s",
                 name_of(ours), (long long)sequence->seqincrement, (long long)sequence->seqmin,
                 (long long)sequence->seqmax, (long long)sequence->seqstart,
                 (long long)sequence->seqcache, sequence->seqcycle ? "CYCLE" : "NO CYCLE");

    ReleaseSysCache(tuple);
    run(command);
    run(psprintf("SELECT pg_catalog.setval(%s, last_value, is_called) FROM %s",
                 quote_literal_cstr(name_of(ours)), name_of(theirs)));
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

/* For a column that may hold NULLs, even if it is serial or has a constraint against new ones. */
static void allow_nulls(Oid relid, const FormData_pg_attribute *attribute, bool is_serial)
{
    const char *column = quote_identifier(NameStr(attribute->attname));

    if (is_serial)
        run(psprintf("ALTER TABLE %s ALTER %s DROP NOT NULL", name_of(relid), column));
    if (attribute->attnotnull)
        run(psprintf("ALTER TABLE %s ADD NOT NULL %s NOT VALID", name_of(relid), column));
}

static void finish_column(Relation source, Oid relid, const FormData_pg_attribute *attribute)
{
    Oid sequence = own_sequence(relid, attribute->attnum);

    if (attribute->attisdropped)
        run(psprintf("ALTER TABLE %s DROP COLUMN %s", name_of(relid),
                     quote_identifier(NameStr(attribute->attname))));
    else if (attribute->atthasmissing)
        copy_added_value(RelationGetRelid(source), relid, attribute->attnum);
    if (!compat_column_has_no_nulls(source, attribute))
        allow_nulls(relid, attribute, OidIsValid(sequence));
    if (OidIsValid(sequence) && !source->rd_rel->relispartition)
        continue_sequence(own_sequence(RelationGetRelid(source), attribute->attnum), sequence);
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

char *twin_partition_bound(Oid relid)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
    bool is_null;
    char *stored =
        TextDatumGetCString(SysCacheGetAttr(RELOID, row, Anum_pg_class_relpartbound, &is_null));

    ReleaseSysCache(row);
    return deparse_expression(stringToNode(stored), NIL, false, false);
}

Oid twin_create(Relation source, Oid schema, const char *name, Oid parent)
{
    const char *table = quote_qualified_identifier(get_namespace_name(schema), name);

    run(create_command(source, table, parent));

    Oid relid = get_relname_relid(name, schema);

    for (int i = 0; i < RelationGetNumberOfAttributes(source); i++)
        finish_column(source, relid, TupleDescAttr(RelationGetDescr(source), i));
    add_checks(source, table);
    revoke_grants(relid);
    if (source->rd_rel->relrowsecurity)
        run(psprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", table));
    if (OidIsValid(parent))
        run(psprintf("ALTER TABLE %s ATTACH PARTITION %s %s", name_of(parent), table,
                     twin_partition_bound(RelationGetRelid(source))));
    return relid;
}
