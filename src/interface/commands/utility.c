/* Runs a utility statement between the checks that come before and after every one. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"

#include "interface/commands/copy_dedup.h"
#include "interface/commands/database.h"
#include "interface/commands/truncate.h"
#include "interface/commands/utility.h"
#include "interface/ddl/alter.h"
#include "interface/ddl/citus_rules.h"
#include "interface/ddl/column_changes.h"
#include "interface/ddl/create.h"
#include "interface/ddl/expression_objects.h"
#include "interface/ddl/option_checks.h"
#include "interface/ddl/parquet_rules.h"
#include "interface/ddl/publication.h"
#include "interface/parquet/copy.h"
#include "interface/parquet/copy_options.h"
#include "interface/tools/citus_transfer.h"
#include "interface/tools/dump_scope.h"
#include "interface/tools/file_swap_guard.h"
#include "interface/tools/repack.h"
#include "interface/tools/subscriber_copy.h"
#include "maintenance/worker/commit_notify.h"
#include "query/scan/tid_range_guard.h"
#include "storage/relation/fixed_settings.h"
#include "table/mergeread/constraint_scan.h"
#include "table/mergeread/final_setting.h"
#include "table/write/writer_flush.h"

/* What a statement checks or stores must not depend on the session's append_delta.final. */
static void run_with_final_on(Statement *statement, void (*run)(Statement *statement))
{
    if (final_setting) {
        run(statement);
        return;
    }

    int settings = fixed_settings_begin_with("append_delta.final", "on");

    run(statement);
    AtEOXact_GUC(true, settings);
}

static void run_create(Statement *statement)
{
    create_take_options(statement);
    statement_run(statement);
    if (IsA(statement->planned->utilityStmt, CreateTableAsStmt))
        repack_prepare_copy((CreateTableAsStmt *)statement->planned->utilityStmt);
}

/*
 * Core fills a materialized view in a security-restricted operation, where append_delta.final = off
 * is ignored; but not under EXPLAIN ANALYZE.
 */
static bool explains_materialized_view(const Node *tree)
{
    if (!IsA(tree, ExplainStmt))
        return false;

    const Node *explained = castNode(Query, ((const ExplainStmt *)tree)->query)->utilityStmt;

    return explained != NULL && IsA(explained, CreateTableAsStmt) &&
           ((const CreateTableAsStmt *)explained)->objtype == OBJECT_MATVIEW;
}

static void note_snapshot_import(const VariableSetStmt *set)
{
    if (set->kind != VAR_SET_MULTI || strcmp(set->name, "TRANSACTION SNAPSHOT") != 0)
        return;
    tid_range_guard_note_import();
    dump_scope_note_import(strVal(&linitial_node(A_Const, set->args)->val));
}

static void run_copy(Statement *statement)
{
    const CopyStmt *copy = castNode(CopyStmt, statement->planned->utilityStmt);
    CommandId cid = GetCurrentCommandId(false);

    if (copy_is_parquet(copy))
        statement->next = parquet_copy;
    if (!subscriber_copy_run(statement))
        copy_dedup_run(statement);
    if (copy->is_from)
        writer_flush_command(cid);
}

static void dispatch(Statement *statement)
{
    file_swap_guard_check_statement(statement->planned->utilityStmt);
    parquet_rules_check_statement(statement->planned->utilityStmt);
    citus_rules_check_statement(statement);
    repack_assist(statement);

    Node *tree = statement->planned->utilityStmt;

    if (!IsA(tree, TransactionStmt))
        writer_flush_abandoned();
    switch (nodeTag(tree)) {
    case T_CreateStmt:
    case T_CreateTableAsStmt:
    case T_ExplainStmt:
        if (explains_materialized_view(tree))
            run_with_final_on(statement, run_create);
        else
            run_create(statement);
        break;
    case T_AlterTableStmt:
        /* This form checks no rows, and CONCURRENTLY commits, which would end our GUC level. */
        if (statement_alters(AT_DetachPartition, NULL))
            statement_run(statement);
        else if (statement_alters(AT_AttachPartition, NULL))
            run_with_final_on(statement, citus_transfer_run);
        else
            run_with_final_on(statement, alter_run);
        break;
    case T_AlterObjectSchemaStmt:
        citus_transfer_run(statement);
        break;
    case T_CopyStmt:
        run_copy(statement);
        break;
    case T_TruncateStmt:
        truncate_run(statement);
        break;
    case T_CreatePublicationStmt:
    case T_AlterPublicationStmt:
        statement_run(statement);
        publication_check_statement(tree);
        citus_transfer_prepare_split(tree);
        break;
    case T_CreatedbStmt:
    case T_AlterDatabaseStmt:
    case T_DropdbStmt:
    case T_RenameStmt:
        database_run(statement);
        break;
    case T_TransactionStmt:
        statement_run(statement);
        if (castNode(TransactionStmt, tree)->kind == TRANS_STMT_COMMIT_PREPARED ||
            castNode(TransactionStmt, tree)->kind == TRANS_STMT_ROLLBACK_PREPARED)
            commit_notify_prepared_ended();
        break;
    case T_LockStmt:
        statement_run(statement);
        dump_scope_note_lock(castNode(LockStmt, tree));
        break;
    case T_VariableSetStmt:
        statement_run(statement);
        note_snapshot_import(castNode(VariableSetStmt, tree));
        break;
    default:
        statement_run(statement);
        break;
    }
    column_changes_check_dropped(statement);
    expression_objects_check_dropped(statement);
    option_checks_check_statement(statement);
}

/* Whether it may validate constraints. A new partition does so for the default one. */
static bool checks_rows(const Node *tree)
{
    return IsA(tree, AlterTableStmt) || IsA(tree, AlterDomainStmt) || IsA(tree, CreateStmt) ||
           IsA(tree, CreateForeignTableStmt);
}

void utility_run(Statement *statement)
{
    ConstraintScanContext outer_validation = constraint_scan_context;

    statement->outer = statement_current;
    statement->memory = CurrentMemoryContext;
    statement_current = statement;
    constraint_scan_context =
        (ConstraintScanContext){.checks_rows = checks_rows(statement->planned->utilityStmt)};
    PG_TRY();
    {
        dispatch(statement);
    }
    PG_FINALLY();
    {
        statement_current = statement->outer;
        constraint_scan_context = outer_validation;
    }
    PG_END_TRY();
}
