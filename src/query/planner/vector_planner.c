/*
 * There are up to three candidates: core's own plan; a translated one without indexes; and, if
 * core's uses an index, a translated one that may too. Most queries need only one of them.
 */
#include "postgres.h"

#include <float.h>

#include "access/parallel.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "utils/guc.h"

#include "compat.h"
#include "query/agg/agg_node.h"
#include "query/exec/lazy_plan.h"
#include "query/exec/materialize.h"
#include "query/join/join_node.h"
#include "query/join/join_spec.h"
#include "query/logical/plan_tree.h"
#include "query/planner/citus_planner.h"
#include "query/planner/core_steering.h"
#include "query/planner/query_survey.h"
#include "query/planner/translate.h"
#include "query/planner/vector_planner.h"
#include "query/scan/scan_spec.h"
#include "query/sort/sort_node.h"
#include "query/window/window_node.h"
#include "storage/relation/am_identity.h"
#include "table/parquet/foreign_table.h"

/* Core may be able to share out row-wise work that costs this many times as much as workers do. */
#define WORTH_CORE_WORKERS 2

/* See index_spares_pairs(). */
#define MANY_ROWS_TO_PAIR 16
#define PAIRS_OVERESTIMATED 50

static bool executor_enabled = true;
static double executor_above_cost = 100;

typedef struct PlanRequest {
    Query *query;
    const char *text;
    int flags;
    ParamListInfo parameters;
    planner_hook_type planner;
    Steering *awaited; /* for the combining step of a distributed plan */
    bool is_lazy;      /* see lazy_plan.h */
    List *eager_plans; /* gets those that would need a lazy one */
} PlanRequest;

/* The planner may run queries, and plan those, so each call sets its own steering. */
static PlannedStmt *call_planner(const PlanRequest *request, Query *query, int flags,
                                 Steering *steering)
{
    Steering *outer = core_steering;
    Steering *outer_awaited = core_steering_awaited;
    PlannedStmt *volatile statement = NULL;

    if (!outer && !steering && !outer_awaited && !request->awaited)
        return request->planner(query, request->text, flags, request->parameters);
    core_steering = steering;
    core_steering_awaited = request->awaited;
    PG_TRY();
    {
        statement = request->planner(query, request->text, flags, request->parameters);
    }
    PG_FINALLY();
    {
        core_steering = outer;
        core_steering_awaited = outer_awaited;
    }
    PG_END_TRY();
    return statement;
}

static PlannedStmt *plan_for_core(const PlanRequest *request)
{
    return call_planner(request, copyObject(request->query), request->flags, NULL);
}

/* The conditions are core's. */
static bool may_be_parallel(const PlanRequest *request)
{
    return request->flags & CURSOR_OPT_PARALLEL_OK && IsUnderPostmaster && !IsParallelWorker() &&
           request->query->commandType == CMD_SELECT && !request->query->hasModifyingCTE &&
           max_parallel_workers_per_gather > 0 &&
           max_parallel_hazard(request->query) != PROPARALLEL_UNSAFE;
}

/* materialize_finished_plan() counts on set_plan_references() to fix the new target list. */
static Plan *make_scrollable(Plan *plan)
{
    Plan *material = materialize_finished_plan(plan);
    ListCell *cell;

    material->targetlist = copyObject(plan->targetlist);
    foreach (cell, material->targetlist) {
        TargetEntry *target = lfirst(cell);

        target->expr = (Expr *)makeVarFromTargetEntry(OUTER_VAR, target);
    }
    return material;
}

static PlannedStmt *plan_for_vectors(PlanRequest *request, bool is_hash_only,
                                     TranslationResult *result)
{
    Steering steering = {.is_hash_only = is_hash_only, .may_stop_early = request->is_lazy};
    bool is_cursor = request->flags & CURSOR_OPT_FAST_PLAN;
    PlannedStmt *statement = call_planner(request, copyObject(request->query),
                                          request->flags & ~CURSOR_OPT_PARALLEL_OK, &steering);
    TranslationOptions options = {
        .demand = {!is_cursor && !request->is_lazy, is_cursor, .order_matters = true,
                   .may_rewind = is_cursor || request->flags & CURSOR_OPT_SCROLL},
        .relations = steering.relations,
        .may_be_parallel = may_be_parallel(request)};

    *result = translate_statement(statement, &options);

    /* A lazy draft is of use as it is: it has no merge join, whose scans would work ahead. */
    if (!result->has_operators && !request->is_lazy)
        return NULL;
    if (request->flags & CURSOR_OPT_SCROLL && !ExecSupportsBackwardScan(statement->planTree))
        statement->planTree = make_scrollable(statement->planTree);
    statement->jitFlags = PGJIT_NONE;
    if (options.demand.is_drained && result->has_effects_ahead)
        request->eager_plans = lappend(request->eager_plans, statement);
    return statement;
}

static bool reads_our_table(const PlannedStmt *statement)
{
    ListCell *cell;

    foreach (cell, statement->rtable) {
        const RangeTblEntry *entry = lfirst(cell);

        if (entry->rtekind == RTE_RELATION &&
            (relid_is_append_delta(entry->relid) || relid_is_parquet(entry->relid)))
            return true;
    }
    return false;
}

static bool is_lookup(Plan *plan, void *arg)
{
    return IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) || IsA(plan, BitmapHeapScan) ||
           IsA(plan, TidScan) || (IsA(plan, ForeignScan) && !plan_is_parquet_scan(plan));
}

static bool has_scanning_subplan(Node *node, void *statement)
{
    const SubPlan *link = (const SubPlan *)node;

    /* The mark of a join looks like a subplan, and has no plan. */
    if (node && IsA(node, SubPlan) && link->plan_id > 0 && !link->useHashTable &&
        !plan_find(list_nth(((PlannedStmt *)statement)->subplans, link->plan_id - 1), is_lookup,
                   NULL))
        return true;
    return expression_tree_walker(node, has_scanning_subplan, statement);
}

/* Whether it reads a whole input for each row: cheap only while an estimate of few rows holds. */
static bool is_quadratic(Plan *plan, void *statement)
{
    if (IsA(plan, NestLoop) && !plan_find(innerPlan(plan), is_lookup, NULL) &&
        !IsA(innerPlan(plan), Result) && !IsA(innerPlan(plan), FunctionScan))
        return true;
    return has_scanning_subplan((Node *)plan_expressions(plan), statement);
}

/* Of two plans, of which either may be NULL. */
static PlannedStmt *better_plan(PlannedStmt *first, PlannedStmt *second)
{
    if (!first || !second)
        return first ? first : second;

    bool is_risky =
        statement_find(second, is_quadratic, second) && !statement_find(first, is_quadratic, first);

    return !is_risky && second->planTree->total_cost < first->planTree->total_cost ? second : first;
}

/* Whether it is a join of vectors that tests every pair of many rows. */
static bool tests_all_pairs(Plan *plan, void *arg)
{
    return IsA(plan, CustomScan) && ((CustomScan *)plan)->methods == &join_methods.plan &&
           join_spec_unpack((CustomScan *)plan).keys == NIL &&
           Min(outerPlan(plan)->plan_rows, innerPlan(plan)->plan_rows) >= MANY_ROWS_TO_PAIR;
}

/*
 * How many pairs pass an inequality is a guess, and mostly far too high. Testing them all costs
 * what it says, but a search of an index only as much as it finds.
 */
static bool index_spares_pairs(PlannedStmt *own, PlannedStmt *translated)
{
    return statement_find(translated, tests_all_pairs, NULL) &&
           !statement_find(own, is_quadratic, own) &&
           own->planTree->total_cost < translated->planTree->total_cost * PAIRS_OVERESTIMATED;
}

static bool note_reason(Plan *plan, void *reason)
{
    if (plan_is_our_scan(plan))
        row_reason_set((CustomScan *)plan, *(RowReason *)reason);
    return false;
}

static PlannedStmt *with_reason(PlannedStmt *statement, RowReason reason)
{
    statement_find(statement, note_reason, &reason);
    return statement;
}

static PlannedStmt *choose_plan(PlanRequest *request, const QuerySurvey *survey)
{
    PlannedStmt *own =
        survey->has_other_paths || survey->has_unseen_tables ? plan_for_core(request) : NULL;
    bool has_lookups = own && statement_find(own, is_lookup, NULL);
    TranslationResult result = {0};
    PlannedStmt *best = NULL;

    if (own && !reads_our_table(own))
        return own;
    if (has_lookups && own->planTree->total_cost < executor_above_cost)
        return with_reason(own, ROW_REASON_CHEAPER);
    if (!has_lookups || enable_seqscan)
        best = plan_for_vectors(request, true, &result);
    if (has_lookups)
        best = better_plan(best, plan_for_vectors(request, false, &result));

    bool has_row_work = may_be_parallel(request) &&
                        result.serial_row_cost > WORTH_CORE_WORKERS * parallel_setup_cost;

    if (best && (executor_above_cost == 0 || !(has_lookups || has_row_work)))
        return best;
    own = own ? own : plan_for_core(request);
    if (!best)
        return with_reason(own, result.reason);
    if (better_plan(best, own) == own || (has_lookups && index_spares_pairs(own, best)))
        return with_reason(own, ROW_REASON_CHEAPER);
    return best;
}

/* A statement that writes is run to its end, and a run with a row count starts no workers. */
static PlannedStmt *plan_for_any_caller(PlanRequest request, const QuerySurvey *survey)
{
    PlannedStmt *statement = choose_plan(&request, survey);

    if (statement->commandType != CMD_SELECT || statement->hasModifyingCTE ||
        !list_member_ptr(request.eager_plans, statement))
        return statement;
    request.is_lazy = true;
    request.flags &= ~CURSOR_OPT_PARALLEL_OK;
    request.flags |= ExecSupportsBackwardScan(statement->planTree) ? CURSOR_OPT_SCROLL : 0;
    lazy_plan_attach(statement, choose_plan(&request, survey));
    return statement;
}

/* Citus plans it once. It gives the combining step no workers, and makes no cursor scrollable. */
static PlannedStmt *plan_distributed(PlanRequest request, const QuerySurvey *survey)
{
    Steering steering = {.is_hash_only = true};

    if (executor_enabled && survey->names_our_shell && survey->has_work && !survey->refusal &&
        request.query->commandType == CMD_SELECT &&
        !(request.flags & (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL)))
        request.awaited = &steering;

    PlannedStmt *statement = call_planner(&request, request.query, request.flags, NULL);
    TranslationOptions options = {.demand = {true, false, .order_matters = true}};

    if (steering.has_remote_scan && translate_statement(statement, &options).has_operators)
        statement->jitFlags = PGJIT_NONE;
    return statement;
}

PlannedStmt *vector_planner_plan(Query *query, const char *text, int flags,
                                 ParamListInfo parameters, planner_hook_type planner)
{
    PlanRequest request = {query, text, flags, parameters, planner, .awaited = NULL};
    QuerySurvey survey = query_survey(query);

    if (survey.names_shell || flags & CITUS_FORCE_DISTRIBUTED)
        return plan_distributed(request, &survey);
    if (!survey.has_work || !(survey.names_our_table || survey.has_unseen_tables))
        return call_planner(&request, query, flags, NULL);
    if (!executor_enabled || survey.refusal)
        return with_reason(call_planner(&request, query, flags, NULL),
                           executor_enabled ? survey.refusal : ROW_REASON_SWITCHED_OFF);
    return plan_for_any_caller(request, &survey);
}

void vector_planner_init(void)
{
    static const OperatorMethods *const operators[] = {
        &project_methods, &materialize_methods, &cte_scan_methods, &join_methods,
        &agg_methods,     &sort_methods,        &window_methods};

    DefineCustomBoolVariable("append_delta.enable_executor",
                             "Enables the planner's use of the vector executor.", NULL,
                             &executor_enabled, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomRealVariable("append_delta.executor_above_cost",
                             "Keeps a plan that uses an index if it costs less than this.",
                             "With 0, the vector executor takes every query that it can.",
                             &executor_above_cost, 100, 0, DBL_MAX, PGC_USERSET, GUC_EXPLAIN, NULL,
                             NULL, NULL);
    for (size_t i = 0; i < lengthof(operators); i++)
        RegisterCustomScanMethods(&operators[i]->plan);
    lazy_plan_init();
}
