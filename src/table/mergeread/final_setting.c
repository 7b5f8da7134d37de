/*
 * The access method is not told which node of a plan calls it, but it is given that node's slot.
 * So the scans that show history are listed by their slots, when their query starts.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_event_trigger.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/plancache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "compat.h"
#include "table/mergeread/final_setting.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/fixed_settings.h"
#include "table/read/serial_query.h"
#include "table/write/merge_rules.h"

/* Lives as long as its query. */
typedef struct HistoryReader {
    dlist_node node;
    MemoryContextCallback on_end;
    const void *reader; /* a scan's slot, or the EState of a query that the setting applies to */
} HistoryReader;

bool final_setting = true;

static dlist_head history_readers = DLIST_STATIC_INIT(history_readers);

/* Calls that pass through the function hook, and the outermost that a table's definition made. */
static int call_depth;
static int definition_depth;

static const QueryFrame *innermost_query;

static bool is_listed(const void *reader)
{
    dlist_iter iter;

    dlist_foreach (iter, &history_readers)
        if (dlist_container(HistoryReader, node, iter.cur)->reader == reader)
            return true;
    return false;
}

bool final_setting_is_off_for(const TupleTableSlot *slot)
{
    return is_listed(slot);
}

/* The catalogs of constraints, policies, triggers, defaults, domains, indexes and partition keys.
 */
static bool holds_definitions(Oid class_id)
{
    return class_id == ConstraintRelationId || class_id == PolicyRelationId ||
           class_id == TriggerRelationId || class_id == EventTriggerRelationId ||
           class_id == AttrDefaultRelationId || class_id == TypeRelationId ||
           class_id == RelationRelationId;
}

/* Whether such a definition, or with `or_view` a view, uses a function or an operator. */
/* NOLINTNEXTLINE(misc-no-recursion): one level deep */
static bool serves_definition(Oid class_id, Oid object, bool or_view)
{
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    ScanKeyData keys[2];
    bool found = false;
    HeapTuple row;

    ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(class_id));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(object));

    SysScanDesc scan =
        systable_beginscan(catalog, DependReferenceIndexId, true, NULL, lengthof(keys), keys);

    while (!found && HeapTupleIsValid(row = systable_getnext(scan))) {
        const FormData_pg_depend *user = (Form_pg_depend)GETSTRUCT(row);

        found = holds_definitions(user->classid) ||
                (or_view && user->classid == RewriteRelationId) ||
                (user->classid == OperatorRelationId && class_id == ProcedureRelationId &&
                 serves_definition(OperatorRelationId, user->objid, or_view));
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

static bool is_written_in_c(Oid function)
{
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for function %u", function);

    Oid language = ((Form_pg_proc)GETSTRUCT(row))->prolang;

    ReleaseSysCache(row);
    return language == ClanguageId || language == INTERNALlanguageId;
}

/*
 * A watched function is not inlined, so a view's reads through it are queries of their own. C
 * functions are left alone: those of types and operators are called for every value.
 */
bool final_setting_watches_function(Oid function)
{
    return !final_setting && function >= FirstNormalObjectId && !is_written_in_c(function) &&
           serves_definition(ProcedureRelationId, function, true);
}

void final_setting_leave_function(void)
{
    if (definition_depth == call_depth--)
        definition_depth = 0;
}

void final_setting_enter_function(Oid function)
{
    if (definition_depth == 0 && !final_setting &&
        serves_definition(ProcedureRelationId, function, false))
        definition_depth = call_depth + 1;
    call_depth++;
}

/* Core restricts whatever fills a materialized view, or runs as a table's owner. */
static bool session_role_asks(void)
{
    return !InLocalUserIdChange() && !InSecurityRestrictedOperation() && definition_depth == 0 &&
           DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH)) == 0;
}

static bool names_table(const RangeTblEntry *entry)
{
    return entry->rtekind == RTE_RELATION && compat_has_permissions(entry);
}

/* A plan does not tell the subqueries of a policy from the query's own. */
static bool has_policies(const PlannedStmt *plan)
{
    ListCell *cell;

    foreach (cell, plan->rtable) {
        RangeTblEntry *entry = lfirst(cell);

        if (names_table(entry) &&
            check_enable_rls(entry->relid, compat_plan_permissions(plan, entry)->checkAsUser,
                             true) == RLS_ENABLED)
            return true;
    }
    return false;
}

static bool has_view_of_other_role(const PlannedStmt *plan)
{
    ListCell *cell;

    foreach (cell, plan->rtable) {
        const RangeTblEntry *entry = lfirst(cell);

        if (entry->relkind != RELKIND_VIEW || entry->relid < FirstNormalObjectId)
            continue;

        Relation view = relation_open(entry->relid, AccessShareLock);
        Oid owner = view->rd_rel->relowner;

        relation_close(view, AccessShareLock);
        if (owner != GetUserId())
            return true;
    }
    return false;
}

void final_setting_enter_query(QueryFrame *frame, const QueryDesc *query)
{
    *frame = (QueryFrame){query->plannedstmt, innermost_query};
    innermost_query = frame;
}

void final_setting_leave_query(const QueryFrame *frame)
{
    innermost_query = frame->outer;
}

/*
 * A policy or a view can reach a query by any chain of functions, and the setting may have changed
 * since those were looked up. So whatever runs inside a query that has one stays resolved.
 */
static bool may_serve_policy_or_view(void)
{
    for (const QueryFrame *frame = innermost_query; frame != NULL; frame = frame->outer)
        if (has_policies(frame->plan) || has_view_of_other_role(frame->plan))
            return true;
    return false;
}

static bool reads_all_by_own_right(const PlannedStmt *plan, RangeTblEntry *entry)
{
    Oid role = compat_plan_permissions(plan, entry)->checkAsUser;

    if (OidIsValid(role) && role != GetUserId())
        return false;
    return pg_class_aclcheck(entry->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
           pg_attribute_aclcheck_all(entry->relid, GetUserId(), ACL_SELECT, ACLMASK_ALL) ==
               ACLCHECK_OK;
}

/* A partition is read with the rights of a parent, and a parallel worker is not told of which. */
static List *resolved_children(const PlannedStmt *plan)
{
    List *children = NIL;
    ListCell *cell;

    foreach (cell, plan->rtable) {
        RangeTblEntry *entry = lfirst(cell);

        if (names_table(entry) && !reads_all_by_own_right(plan, entry))
            children = list_concat(children, find_all_inheritors(entry->relid, NoLock, NULL));
    }
    return children;
}

static bool scans_history(PlanState *state, const List *resolved)
{
    if (!IsA(state, SeqScanState) && !IsA(state, SampleScanState) && !IsA(state, TidScanState) &&
        !IsA(state, TidRangeScanState) && !IsA(state, CustomScanState))
        return false;

    Relation rel = ((ScanState *)state)->ss_currentRelation;

    if (rel == NULL || !relation_is_append_delta(rel) || !merge_rules_applies(rel))
        return false;

    RangeTblEntry *entry = exec_rt_fetch(((Scan *)state->plan)->scanrelid, state->state);

    return names_table(entry) ? reads_all_by_own_right(state->state->es_plannedstmt, entry)
                              : !list_member_oid(resolved, entry->relid);
}

static void require_read_only(const ScanState *scan)
{
    EState *estate = scan->ps.state;
    Index number = ((Scan *)scan->ps.plan)->scanrelid;
    const ExecRowMark *mark = ExecFindRowMark(estate, number, true);

    if (ExecRelationIsTargetRelation(estate, number) ||
        (mark != NULL && RowMarkRequiresRowShareLock(mark->markType)))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot change or lock rows of table \"%s\" while "
                               "append_delta.final is off",
                               RelationGetRelationName(scan->ss_currentRelation)),
                        errdetail("The stored rows of a merge mode are read-only."),
                        errhint("Run RESET append_delta.final first.")));
}

static void forget_reader(void *listed)
{
    dlist_delete(&((HistoryReader *)listed)->node);
}

static void list_reader(const EState *estate, const void *reader)
{
    HistoryReader *listed = MemoryContextAlloc(estate->es_query_cxt, sizeof(HistoryReader));

    *listed = (HistoryReader){.on_end = {.func = forget_reader, .arg = listed}, .reader = reader};
    dlist_push_head(&history_readers, &listed->node);
    MemoryContextRegisterResetCallback(estate->es_query_cxt, &listed->on_end);
}

static bool list_scans(PlanState *state, void *resolved)
{
    if (scans_history(state, resolved)) {
        require_read_only((ScanState *)state);
        list_reader(state->state, ((ScanState *)state)->ss_ScanTupleSlot);
    }
    return planstate_tree_walker(state, list_scans, resolved);
}

/* pg_dump --inserts reads by a query. With the hidden rows, the history would be restored twice. */
static bool is_for_dump(const QueryDesc *query)
{
    static const char start[] = "DECLARE _pg_dump_cursor ";

    return query->sourceText != NULL && strncmp(query->sourceText, start, strlen(start)) == 0;
}

/* Returns a level of settings, or 0 if it has changed none. */
int final_setting_begin_planning(void)
{
    return final_setting ? 0 : fixed_settings_begin_with("constraint_exclusion", "off");
}

void final_setting_relation_info(RelOptInfo *rel)
{
    if (!final_setting)
        compat_forget_not_null(rel);
}

void final_setting_end_planning(int level)
{
    if (level != 0)
        AtEOXact_GUC(true, level);
}

bool final_setting_before_start(QueryDesc *query, int flags)
{
    bool is_off = !final_setting && !(flags & EXEC_FLAG_EXPLAIN_ONLY);
    bool applies = is_off && session_role_asks() && !is_for_dump(query) &&
                   !has_policies(query->plannedstmt) && !may_serve_policy_or_view();

    /* A worker would have the setting, but not know of the trigger or constraint that it serves. */
    if (is_off && !applies)
        serial_query_require(query);
    return applies;
}

void final_setting_show_stored_rows(QueryDesc *query)
{
    list_reader(query->estate, query->estate);
    (void)list_scans(query->planstate, resolved_children(query->plannedstmt));
}

/* Workers go by the setting of this moment, which a client may have changed since its Bind. */
void final_setting_before_run(QueryDesc *query)
{
    if (is_listed(query->estate) == final_setting)
        serial_query_require(query);
}

/* A cached plan may trust constraints, or have inlined a function that the hook must see. */
static void assign_setting(bool value, void *extra)
{
    if (final_setting && !value)
        ResetPlanCache();
}

void final_setting_init(void)
{
    DefineCustomBoolVariable("append_delta.final", "Resolves the rows of tables with a merge mode.",
                             "Off shows their stored rows, which cannot be changed or locked.",
                             &final_setting, true, PGC_USERSET, GUC_EXPLAIN, NULL, assign_setting,
                             NULL);
}
