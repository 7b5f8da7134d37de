/*
 * A subscriber copies over its replication connection, under the snapshot of a new slot. It names
 * the table, or selects columns from it if that is partitioned or has a row filter.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "replication/walsender.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "interface/tools/subscriber_copy.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/fixed_settings.h"
#include "storage/relation/option_parse.h"
#include "storage/relation/relation_lookup.h"
#include "table/decoding/publications.h"
#include "table/mergecopy/initial_copy.h"
#include "table/mergecopy/published_history.h"

static const RangeVar *source_of(const CopyStmt *copy)
{
    if (copy->query == NULL)
        return copy->relation;
    if (!IsA(copy->query, SelectStmt))
        return NULL;

    const SelectStmt *select = (const SelectStmt *)copy->query;
    ListCell *cell;

    if (list_length(select->fromClause) != 1 || !IsA(linitial(select->fromClause), RangeVar) ||
        select->withClause != NULL || select->lockingClause != NIL)
        return NULL;
    foreach (cell, select->targetList)
        if (!IsA(lfirst_node(ResTarget, cell)->val, ColumnRef))
            return NULL;
    return linitial(select->fromClause);
}

static List *published_merge_tables(Oid source)
{
    List *tables = NIL;
    ListCell *cell;

    foreach (cell, relation_with_partitions(source, AccessShareLock)) {
        Oid relid = lfirst_oid(cell);

        if (!relid_is_append_delta(relid) || option_parse_merge_mode(relid) == MERGE_MODE_APPEND ||
            publications_covering(relid) == NIL)
            continue;

        /* The publication may be older than the checks of DDL. */
        published_history_check_filters(relid);
        tables = lappend_oid(tables, relid);
    }
    return tables;
}

static void refuse_row_security(Oid source)
{
    if (check_enable_rls(source, InvalidOid, true) == RLS_ENABLED)
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("cannot copy table \"%s\" to a subscriber under row security",
                               get_rel_name(source)),
                        errdetail("Under a merge_mode, it needs every row of a key."),
                        errhint("Connect as a role with BYPASSRLS.")));
}

/* Each table must be read by one sequential scan of the access method, and resolved. */
static void run_with_hidden_rows(Statement *statement, List *tables)
{
    int settings = fixed_settings_begin_with("append_delta.final", "on");

    fixed_settings_add("append_delta.enable_scan", "off");
    fixed_settings_add("append_delta.enable_executor", "off");
    fixed_settings_add("max_parallel_workers_per_gather", "0");
    initial_copy_tables = tables;
    PG_TRY();
    {
        statement_run(statement);
    }
    PG_FINALLY();
    {
        initial_copy_tables = NIL;
    }
    PG_END_TRY();
    AtEOXact_GUC(true, settings);
}

bool subscriber_copy_run(Statement *statement)
{
    const CopyStmt *copy = castNode(CopyStmt, statement->planned->utilityStmt);

    if (!am_db_walsender || !IsolationUsesXactSnapshot() || copy->is_from || copy->filename != NULL)
        return false;

    const RangeVar *name = source_of(copy);
    Oid source = name != NULL ? RangeVarGetRelid(name, AccessShareLock, true) : InvalidOid;
    List *tables = OidIsValid(source) ? published_merge_tables(source) : NIL;

    if (tables == NIL)
        return false;
    refuse_row_security(source);
    run_with_hidden_rows(statement, tables);
    return true;
}
