/*
 * Stands between an INSERT and the plan that supplies its rows. A repeat gets none, so row counts,
 * triggers, RETURNING and partitions need no further care. Under a token that plan does not even
 * run; under deduplicate_inserts its rows are held back until their digest is known.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/tuplestore.h"

#include "table/insertguard.h"
#include "table/load.h"

/* Lives as long as the query. */
typedef struct Holdback {
    dlist_node node;
    MemoryContextCallback on_end;
    Relation table;
    PlanState *source;
    ExecProcNodeMtd next_row; /* the source's own */
    Tuplestorestate *rows;    /* NULL until the source has run */
    TupleTableSlot *slot;
} Holdback;

static dlist_head holdbacks = DLIST_STATIC_INIT(holdbacks);
static ExecutorStart_hook_type next_executor_start;

static TupleTableSlot *no_rows(PlanState *source)
{
    return NULL;
}

static Holdback *find_holdback(const PlanState *source)
{
    dlist_iter iter;

    dlist_foreach (iter, &holdbacks) {
        Holdback *holdback = dlist_container(Holdback, node, iter.cur);

        if (holdback->source == source)
            return holdback;
    }
    elog(ERROR, "could not find the rows of an INSERT");
    pg_unreachable();
}

static void run_source(Holdback *holdback)
{
    EState *estate = holdback->source->state;
    RowDigest *digest = digest_begin(RelationGetDescr(holdback->table));

    holdback->rows = tuplestore_begin_heap(false, false, work_mem);
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        ResetPerTupleExprContext(estate);

        TupleTableSlot *slot = holdback->next_row(holdback->source);

        if (TupIsNull(slot))
            break;
        slot_getallattrs(slot);

        MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

        digest_add_row(digest, slot->tts_values, slot->tts_isnull);
        MemoryContextSwitchTo(caller);
        tuplestore_puttupleslot(holdback->rows, slot);
    }
    if (load_repeats_rows(holdback->table, digest)) {
        load_report_repeat(holdback->table, GUARD_ROWS);
        tuplestore_clear(holdback->rows);
    }
}

/* An INSERT with no RETURNING always reads its rows to the end. */
static TupleTableSlot *next_held_row(PlanState *source)
{
    Holdback *holdback = find_holdback(source);

    if (holdback->rows == NULL)
        run_source(holdback);
    if (tuplestore_gettupleslot(holdback->rows, true, false, holdback->slot))
        return holdback->slot;
    tuplestore_end(holdback->rows);
    ExecSetExecProcNode(source, no_rows);
    return NULL;
}

static void forget_holdback(void *holdback)
{
    dlist_delete(&((Holdback *)holdback)->node);
}

static void hold_back(Relation table, PlanState *source)
{
    EState *estate = source->state;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    Holdback *holdback = palloc(sizeof(Holdback));

    *holdback = (Holdback){
        .on_end = {.func = forget_holdback, .arg = holdback},
        .table = table,
        .source = source,
        .next_row = source->ExecProcNodeReal,
        .slot = ExecInitExtraTupleSlot(estate, ExecGetResultType(source), &TTSOpsMinimalTuple)};
    dlist_push_head(&holdbacks, &holdback->node);
    MemoryContextRegisterResetCallback(estate->es_query_cxt, &holdback->on_end);
    ExecSetExecProcNode(source, next_held_row);

    /* The rows now come in another kind of slot. */
    source->resultopsset = true;
    source->resultopsfixed = false;
    MemoryContextSwitchTo(caller);
}

static void guard_insert(PlanState *node)
{
    if (!IsA(node, ModifyTableState) || castNode(ModifyTableState, node)->operation != CMD_INSERT)
        return;

    Relation table = castNode(ModifyTableState, node)->rootResultRelInfo->ri_RelationDesc;

    if (castNode(ModifyTable, node->plan)->returningLists != NIL && load_deduplicates(table))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot use RETURNING in an INSERT into table \"%s\", which has "
                               "deduplicate_inserts",
                               RelationGetRelationName(table)),
                        errhint("Reset the option, and use append_delta.insert_token instead.")));

    LoadGuard guard = load_guard(table);

    if (guard == GUARD_ROWS) {
        hold_back(table, outerPlanState(node));
    } else if (guard == GUARD_TOKEN && load_repeats_token(table)) {
        load_report_repeat(table, guard);
        ExecSetExecProcNode(outerPlanState(node), no_rows);
    }
}

/* Core has checked privileges, and that the transaction may write. */
static void start_executor(QueryDesc *query, int flags)
{
    ListCell *cell;

    (next_executor_start ? next_executor_start : standard_ExecutorStart)(query, flags);
    if (flags & EXEC_FLAG_EXPLAIN_ONLY)
        return;
    guard_insert(query->planstate);
    foreach (cell, query->estate->es_auxmodifytables)
        guard_insert(lfirst(cell));
}

void insertguard_init(void)
{
    next_executor_start = ExecutorStart_hook;
    ExecutorStart_hook = start_executor;
}
