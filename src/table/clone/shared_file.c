/*
 * Creates a base, and gives it a table's file. A base is a materialized view that is never
 * populated, so core neither reads, publishes nor rewrites it, yet pg_upgrade carries its file
 * over.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_extension.h"
#include "commands/createas.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "compat.h"
#include "storage/segment/directory_copy.h"
#include "table/clone/shared_file.h"
#include "storage/relation/am_identity.h"

static bool creating;

bool shared_file_is_being_created(void)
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
    volatile Oid relid = InvalidOid;
    Oid user;
    int security;

    state->p_sourcetext = command;
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
    creating = true;
    PG_TRY();
    {
        relid = ExecCreateTableAs(state, (CreateTableAsStmt *)query->utilityStmt, NULL, NULL, NULL)
                    .objectId;
    }
    PG_FINALLY();
    {
        creating = false;
    }
    PG_END_TRY();
    SetUserIdAndSecContext(user, security);
    return relid;
}

static Oid create_base(Relation rel)
{
    Oid tablespace = rel->rd_rel->reltablespace;
    char *stem = psprintf("base_%u", compat_relation_file(rel));
    char *name = ChooseRelationName(stem, NULL, "of_clone",
                                    get_namespace_oid(ACCESS_METHOD_NAME, false), false);
    Oid relid = run_create(
        psprintf("CREATE MATERIALIZED VIEW %s USING %s TABLESPACE %s AS SELECT WITH NO DATA",
                 quote_qualified_identifier(ACCESS_METHOD_NAME, name), BASE_METHOD_NAME,
                 quote_identifier(get_tablespace_name(
                     OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace))));
    ObjectAddress base = {RelationRelationId, relid, 0};
    ObjectAddress extension = {ExtensionRelationId, get_extension_oid(ACCESS_METHOD_NAME, false),
                               0};

    recordDependencyOn(&base, &extension, DEPENDENCY_EXTENSION);
    shared_file_mark_users_known(relid);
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

void shared_file_hand_over(Relation rel)
{
    Relation base = relation_open(create_base(rel), AccessExclusiveLock);
    Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
    Oid old_file = compat_relation_file(rel);
    Oid new_file = compat_relation_file(base);

    directory_before_copy(rel);
    directory_copy(rel, base, RelationGetRelid(base));
    set_file(pg_class, RelationGetRelid(base), old_file);
    set_file(pg_class, RelationGetRelid(rel), new_file);
    table_close(pg_class, RowExclusiveLock);

    /* Whether a file is new in this transaction, and so may skip WAL, goes with the file. */
    base->rd_createSubid = rel->rd_createSubid;
    compat_new_file_subid(base) = compat_new_file_subid(rel);
    compat_first_file_subid(base) = compat_first_file_subid(rel);
    compat_assume_new_file(rel);
    relation_close(base, NoLock);
    CommandCounterIncrement();
    shared_file_record_uses(rel);
}
