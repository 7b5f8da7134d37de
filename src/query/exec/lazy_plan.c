/*
 * The lazy plan is a statement of its own, held by a node that is the last subplan and that nothing
 * reads. To take over, that node starts an executor for it, and changes places with the top node.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"

#include "compat.h"
#include "query/exec/lazy_plan.h"

typedef struct LazyPlanState {
    CustomScanState scan;
    Oid user; /* whose privileges were checked */
    bool has_run;
    QueryDesc *query; /* once it has taken over */
} LazyPlanState;

static void begin_node(CustomScanState *state, EState *estate, int flags)
{
    ((LazyPlanState *)state)->user = GetUserId();
}

static TupleTableSlot *exec_node(CustomScanState *state)
{
    QueryDesc *query = ((LazyPlanState *)state)->query;
    EState *estate = query->estate;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

    estate->es_direction = state->ss.ps.state->es_direction;
    ResetPerTupleExprContext(estate);

    TupleTableSlot *slot = ExecProcNode(query->planstate);

    if (!TupIsNull(slot) && estate->es_junkFilter)
        slot = ExecFilterJunk(estate->es_junkFilter, slot);
    MemoryContextSwitchTo(caller);
    return slot;
}

static void rescan_node(CustomScanState *state)
{
    ExecutorRewind(((LazyPlanState *)state)->query);
}

static void end_node(CustomScanState *state)
{
    QueryDesc *query = ((LazyPlanState *)state)->query;

    if (!query)
        return;
    ExecutorFinish(query);
    ExecutorEnd(query);
    FreeQueryDesc(query);
}

/* For auto_explain, which sees the node once it is at the top. */
static void explain_node(CustomScanState *state, List *ancestors, ExplainState *es)
{
    ExplainState nested = *es;

    nested.settings = false;
    ExplainPrintPlan(&nested, ((LazyPlanState *)state)->query);
}

static const CustomExecMethods exec_methods = {.CustomName = "AppendDeltaLazyPlan",
                                               .BeginCustomScan = begin_node,
                                               .ExecCustomScan = exec_node,
                                               .EndCustomScan = end_node,
                                               .ReScanCustomScan = rescan_node,
                                               .ExplainCustomScan = explain_node};

static Node *create_node(CustomScan *plan)
{
    LazyPlanState *state = palloc0(sizeof(LazyPlanState));

    NodeSetTag(state, T_CustomScanState);
    state->scan.methods = &exec_methods;
    return (Node *)state;
}

static const CustomScanMethods plan_methods = {"AppendDeltaLazyPlan", create_node};

void lazy_plan_attach(PlannedStmt *statement, PlannedStmt *lazy)
{
    CustomScan *holder = makeNode(CustomScan);

    /* Statistics count the statement once. */
    lazy->queryId = 0;
    holder->methods = &plan_methods;
    holder->custom_private = list_make1(lazy);
    statement->subplans = lappend(statement->subplans, holder);
    statement->transientPlan |= lazy->transientPlan;
    statement->dependsOnRole |= lazy->dependsOnRole;
}

static inline bool is_holder(const PlanState *state)
{
    return state && IsA(state, CustomScanState) &&
           ((const CustomScanState *)state)->methods == &exec_methods;
}

static void take_over(LazyPlanState *state, QueryDesc *query)
{
    MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
    PlannedStmt *lazy = linitial(((CustomScan *)state->scan.ss.ps.plan)->custom_private);

    state->query =
        CreateQueryDesc(lazy, query->sourceText, query->snapshot, InvalidSnapshot, None_Receiver,
                        query->params, query->queryEnv, query->instrument_options);
    ExecutorStart(state->query, query->estate->es_top_eflags);
    llast(query->estate->es_subplanstates) = query->planstate;
    query->planstate = &state->scan.ss.ps;
    MemoryContextSwitchTo(caller);
}

QueryDesc *lazy_plan_choose(QueryDesc *query, uint64 count)
{
    List *subplans = query->estate->es_subplanstates;

    if (subplans != NIL && is_holder(llast(subplans))) {
        LazyPlanState *state = llast(subplans);

        if (!state->has_run && count != 0 && state->user == GetUserId())
            take_over(state, query);
        state->has_run = true;
    }
    return is_holder(query->planstate) ? ((LazyPlanState *)query->planstate)->query : query;
}

void lazy_plan_init(void)
{
    RegisterCustomScanMethods(&plan_methods);
}
