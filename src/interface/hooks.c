/*
 * Each hook is one function here, which calls the modules and the previous hook in the order in
 * which they run. The functions stand in the order in which a session meets them.
 *
 * Only a cache's invalidation callback and a process's exit callback are registered elsewhere, by
 * the module that they belong to: their order does not matter.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "storage/ipc.h"

#include "compat.h"
#include "interface/commands/merge_row_security.h"
#include "interface/commands/object_access.h"
#include "interface/commands/on_conflict.h"
#include "interface/commands/utility.h"
#include "interface/ddl/citus_rules.h"
#include "interface/hooks.h"
#include "interface/parquet/copy.h"
#include "interface/tools/citus_transfer.h"
#include "interface/tools/dump_patterns.h"
#include "interface/tools/dump_scope.h"
#include "interface/tools/file_swap_guard.h"
#include "maintenance/task/progress.h"
#include "maintenance/worker/commit_notify.h"
#include "query/exec/gather.h"
#include "query/exec/lazy_plan.h"
#include "query/planner/agg_paths.h"
#include "query/planner/core_steering.h"
#include "query/planner/scan_hooks.h"
#include "query/planner/scan_paths.h"
#include "query/planner/vector_planner.h"
#include "query/planner/zone_statistics.h"
#include "query/scan/tid_range_guard.h"
#include "storage/page/replaced_file.h"
#include "storage/page/shmem.h"
#include "storage/relation/citus_catalog.h"
#include "storage/relation/role_settings.h"
#include "storage/segment/segment.h"
#include "table/clone/shared_file.h"
#include "table/dedup/insert_token.h"
#include "table/dedup/write_dedup.h"
#include "table/dml/locked_tids.h"
#include "table/mergeread/final_setting.h"
#include "table/mergeread/key_lookup.h"
#include "table/mergewrite/command_seqno.h"
#include "table/mergewrite/supersede_check.h"
#include "table/read/expression_column.h"
#include "table/read/segment_reader_cache.h"
#include "table/read/visibility.h"
#include "table/write/row_seqno.h"
#include "table/write/writer_flush.h"

/* As in libpq/auth.h, which needs the headers of Kerberos and OpenSSL to be installed. */
struct Port;
typedef void (*AuthenticationHook)(struct Port *port, int status);
extern PGDLLIMPORT AuthenticationHook ClientAuthentication_hook;

/* What each hook held before this library was loaded. */
static struct {
    shmem_request_hook_type shmem_request;
    shmem_startup_hook_type shmem_startup;
    AuthenticationHook authentication;
    planner_hook_type planner;
    get_relation_info_hook_type relation_info;
    get_relation_stats_hook_type relation_stats;
    set_rel_pathlist_hook_type rel_paths;
    join_search_hook_type join_search;
    create_upper_paths_hook_type upper_paths;
    ExecutorStart_hook_type executor_start;
    ExecutorRun_hook_type executor_run;
    ExecutorFinish_hook_type executor_finish;
    needs_fmgr_hook_type needs_function_call;
    fmgr_hook_type function_call;
    ProcessUtility_hook_type utility;
    object_access_hook_type object_access;
} previous;

static void on_shmem_request(void)
{
    if (previous.shmem_request)
        previous.shmem_request();
    shmem_request_areas();
}

static void on_shmem_startup(void)
{
    if (previous.shmem_startup)
        previous.shmem_startup();
    shmem_attach_areas();
}

static void on_authentication(struct Port *port, int status)
{
    if (previous.authentication)
        previous.authentication(port, status);
    role_settings_note_server_values();
}

/* Returns the tables that the plan has come to depend on. */
static List *guard_merge_modes(Query *query)
{
    List *tables = on_conflict_check(query);

    return list_concat(tables, merge_row_security_add_check(query));
}

static PlannedStmt *on_planner(Query *query, const char *text, int flags, ParamListInfo parameters)
{
    List *tables = guard_merge_modes(query);
    ListCell *cell;

    /* Only the top level of a statement may have CTEs that write. */
    foreach (cell, query->cteList) {
        Node *part = lfirst_node(CommonTableExpr, cell)->ctequery;

        tables = list_concat(tables, guard_merge_modes(castNode(Query, part)));
    }
    citus_transfer_mark_query(query, text);

    int settings = final_setting_begin_planning();
    PlannedStmt *plan = vector_planner_plan(query, text, flags, parameters,
                                            previous.planner ? previous.planner : standard_planner);

    final_setting_end_planning(settings);
    plan->relationOids = list_concat(plan->relationOids, tables);
    return plan;
}

static void on_relation_info(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *rel)
{
    file_swap_guard_check_use(relid);
    if (previous.relation_info)
        previous.relation_info(root, relid, is_parent, rel);
    core_steering_relation_info(rel);
    final_setting_relation_info(rel);
}

static bool on_relation_stats(PlannerInfo *root, RangeTblEntry *entry, AttrNumber attnum,
                              VariableStatData *statistics)
{
    return (previous.relation_stats && previous.relation_stats(root, entry, attnum, statistics)) ||
           zone_statistics_find(root, entry, attnum, statistics);
}

/* Here and below, other extensions come after us, so that they see our paths as they see core's. */
static void on_rel_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
    core_steering_rel_paths(root, rel, entry);
    if (!citus_transfer_is_marked(rel))
        scan_paths_add(root, rel, entry);
    if (previous.rel_paths)
        previous.rel_paths(root, rel, index, entry);
}

static RelOptInfo *on_join_search(PlannerInfo *root, int levels, List *rels)
{
    return core_steering_join_search(root, levels, rels, previous.join_search);
}

static void on_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                           RelOptInfo *output, void *extra)
{
    agg_paths_add(root, stage, input, output, extra);
    if (stage == UPPERREL_WINDOW)
        core_steering_window_paths(root, input, output);
    if (previous.upper_paths)
        previous.upper_paths(root, stage, input, output, extra);
}

static bool changes_rows(const QueryDesc *query)
{
    return query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
}

static void on_executor_start(QueryDesc *query, int flags)
{
    file_swap_guard_before_start(query);

    /* These two may rule out parallel workers, so the writer, which prepares for them, is later. */
    locked_tids_before_start(query);

    bool shows_stored_rows = final_setting_before_start(query, flags);

    citus_rules_check_query(query, flags, shows_stored_rows);
    writer_before_start(query);

    (previous.executor_start ? previous.executor_start : standard_ExecutorStart)(query, flags);

    /* Core has checked privileges by now, and built the nodes that the rest look at and adjust. */
    if (changes_rows(query) && !(flags & EXEC_FLAG_EXPLAIN_ONLY)) {
        writer_begin_command(query);
        supersede_check_register(query);
    }

    /* Citus asks only for resolved rows, whatever the role's settings on this server. */
    if (!citus_transfer_after_start(query) && shows_stored_rows && !citus_is_client())
        final_setting_show_stored_rows(query);
    write_dedup_after_start(query, flags);
    scan_after_start(query, flags);
    gather_after_start(query);
}

static void on_executor_run(QueryDesc *query, ScanDirection direction,
                            uint64 count COMPAT_RUN_ONCE_PARAMETER)
{
    ExecutorRun_hook_type run =
        previous.executor_run ? previous.executor_run : standard_ExecutorRun;
    QueryFrame frame;

    expression_column_check_statement(query->plannedstmt);
    dump_patterns_before_run(query);
    scan_before_run(lazy_plan_choose(query, count), count);
    final_setting_before_run(query);
    final_setting_enter_query(&frame, query);
    PG_TRY();
    {
        run(query, direction, count COMPAT_RUN_ONCE_ARGUMENT);
    }
    PG_FINALLY();
    {
        final_setting_leave_query(&frame);
    }
    PG_END_TRY();
}

/* Core comes first, since it runs what is left of the CTEs that write. */
static void on_executor_finish(QueryDesc *query)
{
    QueryFrame frame;

    final_setting_enter_query(&frame, query);
    PG_TRY();
    {
        (previous.executor_finish ? previous.executor_finish : standard_ExecutorFinish)(query);
    }
    PG_FINALLY();
    {
        final_setting_leave_query(&frame);
    }
    PG_END_TRY();
    if (changes_rows(query))
        writer_end_command(query->estate->es_output_cid);
    key_lookup_forget();
}

static bool on_needs_function_call(Oid function)
{
    return (previous.needs_function_call && previous.needs_function_call(function)) ||
           final_setting_watches_function(function) || citus_transfer_watches_function(function);
}

/*
 * Core reports an end or an abort only for a start that has returned. So on the way in we come
 * after the previous hook, which may fail, and on the way out before it.
 */
static void on_function_call(FmgrHookEventType event, FmgrInfo *function, Datum *arg)
{
    if (event != FHET_START) {
        insert_token_leave_function();
        final_setting_leave_function();
        citus_transfer_leave_function(event == FHET_END);
    }
    if (previous.function_call)
        previous.function_call(event, function, arg);
    if (event == FHET_START) {
        final_setting_enter_function(function->fn_oid);
        insert_token_enter_function(function->fn_oid);
        citus_transfer_enter_function(function->fn_oid);
    }
}

static void on_utility(PlannedStmt *planned, const char *text, bool read_only,
                       ProcessUtilityContext context, ParamListInfo params,
                       QueryEnvironment *environment, DestReceiver *dest,
                       QueryCompletion *completion)
{
    Statement statement = {.planned = planned,
                           .text = text,
                           .read_only = read_only,
                           .context = context,
                           .params = params,
                           .environment = environment,
                           .dest = dest,
                           .completion = completion,
                           .next = previous.utility ? previous.utility : standard_ProcessUtility};

    expression_column_check_statement(planned);
    utility_run(&statement);
}

static void on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part, void *arg)
{
    if (previous.object_access)
        previous.object_access(access, catalog, object, part, arg);
    object_access_dispatch(access, catalog, object, part, arg);
}

static void on_subxact(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
                       void *arg)
{
    progress_at_subxact(event, subxact);
    key_lookup_at_subxact(event, subxact);
    row_seqno_at_subxact(event, subxact);
    writer_at_subxact(event, subxact);
    segment_reader_cache_at_subxact(event, subxact);
    replaced_file_at_subxact(event, subxact);
}

/*
 * Before a commit, swapped files are checked first, since the later steps may read and write them.
 * A key lookup lets go of its segment, and the writer stores the rows that still wait, before the
 * open readers are closed. The other steps only forget their state or signal the launcher.
 */
static void on_xact(XactEvent event, void *arg)
{
    segment_at_xact(event);
    file_swap_guard_at_xact(event);
    tid_range_guard_at_xact(event);
    dump_patterns_at_xact(event);
    dump_scope_at_xact(event);
    commit_notify_at_xact(event);
    progress_at_xact(event);
    shared_file_at_xact(event);
    locked_tids_at_xact(event);
    command_seqno_at_xact(event);
    key_lookup_at_xact(event);
    row_seqno_at_xact(event);
    writer_at_xact(event);
    segment_reader_cache_at_xact(event);
    visibility_at_xact(event);
    replaced_file_at_xact(event);
}

#define INSTALL(hook, name) (previous.name = (hook), (hook) = on_##name)

void hooks_install(void)
{
    parquet_copy_note_earlier_hooks();
    INSTALL(shmem_request_hook, shmem_request);
    INSTALL(shmem_startup_hook, shmem_startup);
    INSTALL(ClientAuthentication_hook, authentication);
    INSTALL(planner_hook, planner);
    INSTALL(get_relation_info_hook, relation_info);
    INSTALL(get_relation_stats_hook, relation_stats);
    INSTALL(set_rel_pathlist_hook, rel_paths);
    INSTALL(join_search_hook, join_search);
    INSTALL(create_upper_paths_hook, upper_paths);
    INSTALL(ExecutorStart_hook, executor_start);
    INSTALL(ExecutorRun_hook, executor_run);
    INSTALL(ExecutorFinish_hook, executor_finish);
    INSTALL(needs_fmgr_hook, needs_function_call);
    INSTALL(fmgr_hook, function_call);
    INSTALL(ProcessUtility_hook, utility);
    INSTALL(object_access_hook, object_access);
    RegisterSubXactCallback(on_subxact, NULL);
    RegisterXactCallback(on_xact, NULL);
}
