/*
 * Programs export a table in ranges of ctid on two beliefs that hold only for heap: that rows stay
 * in their range from one snapshot to the next, and that the last block is the last of the file.
 * A statement shows only one range, so the rules refuse at least one of any series that could miss
 * or repeat a row:
 *
 * - A range that starts at the beginning and has no row after it is the whole table.
 * - Any other needs the snapshot of the ranges before it. Either the transaction shares its one
 *   snapshot with others, or it has read those ranges itself.
 * - A range that reaches the table's size in pages may be the last, and must have no row after it.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_operator.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "query/planner/scan_plan.h"
#include "query/scan/tid_range_guard.h"
#include "storage/relation/am_identity.h"
#include "table/read/entry_snapshot.h"
#include "table/read/visibility.h"
#include "table/write/scan_entries.h"

#define NO_BOUND PG_UINT64_MAX

/* The addresses from `low` up to, not including, `high`. */
typedef struct Range {
    RowId low;
    RowId high;
} Range;

/* What this transaction has read of a table. */
typedef struct Export {
    Oid relid;
    RowId read_until;
    BlockNumber pages; /* the smallest size that the program may have been told */
} Export;

/* A table as one snapshot sees it. */
typedef struct TableBounds {
    RowId end;               /* the address after the last row */
    BlockNumber least_pages; /* that the file had when the snapshot was taken */
    bool rewritten;          /* since then, as by VACUUM FULL */
} TableBounds;

static List *exports;
static bool snapshot_imported;

void tid_range_guard_at_xact(XactEvent event)
{
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
        return;
    exports = NIL;
    snapshot_imported = false;
}

void tid_range_guard_note_import(void)
{
    snapshot_imported = true;
}

static Export *find_export(Relation rel)
{
    ListCell *cell;

    foreach (cell, exports)
        if (((Export *)lfirst(cell))->relid == RelationGetRelid(rel))
            return lfirst(cell);

    MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
    Export *export = palloc(sizeof(Export));

    *export = (Export){RelationGetRelid(rel), 0, MaxBlockNumber};
    exports = lappend(exports, export);
    MemoryContextSwitchTo(old);
    return export;
}

static void refuse(Relation rel, const char *reason)
{
    ereport(ERROR,
            (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
             errmsg("reading table \"%s\" in ranges of ctid could miss or repeat rows",
                    RelationGetRelationName(rel)),
             errdetail_internal("%s", reason),
             errhint("Divide the table by a column. Or read the ranges in order in one REPEATABLE "
                     "READ transaction, or under one exported snapshot, with no upper bound on "
                     "the last.")));
}

static TableBounds measure_table(Relation rel, Snapshot snapshot)
{
    EntrySnapshot *layout = scan_entries_read(rel, snapshot);
    TableBounds bounds = {0};
    uint64 bytes = 0;

    for (int i = 0; i < layout->count; i++) {
        const Entry *entry = &layout->entries[i];

        if (!entry_holds_rows(entry))
            continue;
        bounds.end = Max(bounds.end, row_id(entry->slot, 0) + entry_positions(entry));
        bounds.rewritten |= (entry->flags & ENTRY_COPIED) &&
                            !insert_is_visible(NULL, snapshot, entry->xmin, entry->cmin);
        if (entry->kind == ENTRY_SEGMENT && !OidIsValid(entry->base))
            bytes += entry->bytes;
    }
    entry_snapshot_free(layout);
    bounds.least_pages = (BlockNumber)(bytes / BLCKSZ);
    return bounds;
}

/*
 * DuckDB's scanner always leaves its last range open, but divides by the relpages that it saw when
 * it attached the database, and the file may have shrunk since. It is known by its way of writing
 * COPY.
 */
static bool is_duckdb_scan(void)
{
    return debug_query_string != NULL && strstr(debug_query_string, " WHERE ctid BETWEEN '(") &&
           strstr(debug_query_string, ") TO STDOUT (FORMAT \"binary\");");
}

static bool may_be_last(Relation rel, Export *export, BlockNumber least_pages, RowId high)
{
    BlockNumber blocks = RelationGetNumberOfBlocks(rel);
    BlockNumber relpages = (BlockNumber)Max(rel->rd_rel->relpages, 0);

    if (is_duckdb_scan())
        return high == (RowId)relpages * ROWS_PER_BLOCK || high == (RowId)blocks * ROWS_PER_BLOCK;
    export->pages = Min(export->pages, Min(blocks, relpages > 0 ? relpages : least_pages));
    return high + ROWS_PER_BLOCK > (RowId) export->pages * ROWS_PER_BLOCK;
}

static void check_range(ScanState *scan, Range range)
{
    Relation rel = scan->ss_currentRelation;
    Export *export = find_export(rel);
    TableBounds table = measure_table(rel, scan->ps.state->es_snapshot);
    bool leaves_rows = range.high < table.end;
    bool in_one_snapshot =
        IsolationUsesXactSnapshot() &&
        (snapshot_imported || XactHasExportedSnapshots() || range.low <= export->read_until);

    if (!in_one_snapshot && (range.low > 0 || leaves_rows))
        refuse(rel, _("Maintenance gives rows another ctid between one snapshot and the next."));
    if (table.rewritten && (range.low > 0 || leaves_rows))
        refuse(rel, _("The table has been rewritten since the snapshot was taken."));
    if (leaves_rows && may_be_last(rel, export, table.least_pages, range.high))
        refuse(rel, _("The table has rows whose ctid lies beyond its size in pages, and beyond "
                      "this range."));
    export->read_until = Max(export->read_until, range.high);
}

static bool is_ctid(const Node *node)
{
    return IsA(node, Var) && ((const Var *)node)->varattno == SelfItemPointerAttributeNumber;
}

/* A bound that the statement itself finds, as in a self-join, is as old as its snapshot. */
static bool comes_from_rows(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (IsA(node, Var) || IsA(node, SubPlan) ||
        (IsA(node, Param) && ((Param *)node)->paramkind != PARAM_EXTERN))
        return true;
    return expression_tree_walker(node, comes_from_rows, context);
}

/* Narrows the range and returns true, if the qual compares ctid with a constant. */
static bool apply_bound(ScanState *scan, const OpExpr *qual, Range *range)
{
    Oid op = qual->opno;

    if (op != TIDLessOperator && op != TIDLessEqOperator && op != TIDGreaterOperator &&
        op != TIDGreaterEqOperator)
        return false;

    bool commuted = !is_ctid(linitial(qual->args));
    Node *bound = list_nth(qual->args, commuted ? 0 : 1);
    bool is_null;

    if (!is_ctid(list_nth(qual->args, commuted ? 1 : 0)) || comes_from_rows(bound, NULL))
        return false;
    if (contain_volatile_functions(bound))
        refuse(scan->ss_currentRelation, _("A bound of the range is volatile."));

    Datum tid = ExecEvalExprSwitchContext(ExecInitExpr((Expr *)bound, &scan->ps),
                                          scan->ps.ps_ExprContext, &is_null);

    if (is_null) {
        range->high = 0;
        return true;
    }
    op = commuted ? get_commutator(op) : op;

    RowId cut = rows_up_to_tid((ItemPointer)DatumGetPointer(tid),
                               op == TIDLessEqOperator || op == TIDGreaterOperator);

    if (op == TIDLessOperator || op == TIDLessEqOperator)
        range->high = Min(range->high, cut);
    else
        range->low = Max(range->low, cut);
    return true;
}

/* Checks the range that a conjunction leaves, and those of the arms of any OR in it. */
static void check_quals(ScanState *scan, List *quals)
{
    Range range = {0, NO_BOUND};
    bool bounded = false;
    ListCell *cell;
    ListCell *arm;

    check_stack_depth();
    foreach (cell, quals)
        if (IsA(lfirst(cell), OpExpr))
            bounded |= apply_bound(scan, lfirst(cell), &range);
    if (bounded && range.low < range.high)
        check_range(scan, range);
    foreach (cell, quals) {
        if (!is_orclause(lfirst(cell)))
            continue;
        foreach (arm, lfirst_node(BoolExpr, cell)->args)
            check_quals(scan, make_ands_implicit(lfirst(arm)));
    }
}

static bool check_node(PlanState *state, void *context)
{
    Plan *plan = state->plan;
    bool is_ours = IsA(plan, CustomScan) && ((CustomScan *)plan)->methods == &scan_plan_methods;
    bool is_scan = is_ours || IsA(plan, SeqScan) || IsA(plan, TidRangeScan) ||
                   IsA(plan, SampleScan) || IsA(plan, IndexScan) || IsA(plan, BitmapHeapScan);
    List *quals = plan->qual;

    if (IsA(plan, TidRangeScan))
        quals = list_concat_copy(((TidRangeScan *)plan)->tidrangequals, quals);
    if (is_scan && relation_is_append_delta(((ScanState *)state)->ss_currentRelation))
        check_quals((ScanState *)state, quals);
    return planstate_tree_walker(state, check_node, context);
}

void tid_range_guard_check(QueryDesc *query)
{
    if (IsParallelWorker())
        return;

    MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);

    check_node(query->planstate, NULL);
    MemoryContextSwitchTo(caller);
}
