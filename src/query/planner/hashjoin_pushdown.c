/*
 * The keys are read out of core's hash table, so any plan with a hash join gains, whoever made its
 * paths.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "executor/hashjoin.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "query/planner/core_hashtable.h"
#include "query/prune/expr_effects.h"
#include "query/planner/hashjoin_pushdown.h"
#include "query/planner/scan_node.h"
#include "query/planner/scan_plan.h"
#include "compute/vector/type_info.h"
#include "query/scan/runtime_filter_apply.h"

/* A set of keys is sorted, which must stay cheap beside the probing that it may save. */
#define ALWAYS_FEW_KEYS 1024
#define MOST_KEYS 65536
#define PROBES_PER_KEY 4

/* The column of its outer child that an expression of a plan node is, or InvalidAttrNumber. */
static AttrNumber outer_column(Expr *expr)
{
    expr = expr_strip_relabels(expr);
    return IsA(expr, Var) && ((Var *)expr)->varno == OUTER_VAR ? ((Var *)expr)->varattno
                                                               : InvalidAttrNumber;
}

/* Whether a node's output lacks nothing else when rows are withheld from its outer child. */
static bool passes_outer_rows(PlanState *state)
{
    if (IsA(state, ResultState))
        return outerPlanState(state) != NULL && !node_is_volatile(state);
    if (!IsA(state, HashJoinState) && !IsA(state, NestLoopState))
        return false;

    JoinType type = ((const JoinState *)state)->jointype;

    return (type == JOIN_INNER || type == JOIN_SEMI || type == JOIN_LEFT || type == JOIN_ANTI) &&
           !node_is_volatile(state) && !subtree_is_volatile(innerPlanState(state));
}

/*
 * Follows an output column down to the scans that produce it, through nodes that keep no rows.
 * `filtered` says that one of those may drop some. It could be a barrier view's, and the scan's row
 * count would then tell how many of the hidden rows match the keys.
 */
static bool link_below(PlanState *state, AttrNumber column, const HashJoinPushdown *pushdown,
                       bool filtered)
{
    bool linked = false;

    check_stack_depth();
    if (column <= 0)
        return false;
    if (IsA(state, AppendState)) {
        AppendState *append = (AppendState *)state;

        for (int i = 0; i < append->as_nplans; i++)
            linked |= link_below(append->appendplans[i], column, pushdown, filtered);
        return linked;
    }

    Expr *expr = list_nth_node(TargetEntry, state->plan->targetlist, column - 1)->expr;

    if (passes_outer_rows(state))
        return link_below(outerPlanState(state), outer_column(expr), pushdown,
                          filtered || !IsA(state, ResultState));
    if (scan_node_is_unordered(state) && scan_order_key_column(expr) != InvalidAttrNumber &&
        !(filtered && scan_node_hides_rows(state)) && !node_is_volatile(state)) {
        HashJoinPushdown *own =
            MemoryContextAlloc(state->state->es_query_cxt, sizeof(HashJoinPushdown));

        *own = *pushdown;
        own->column = scan_order_key_column(expr);
        scan_node_add_join(state, own);
        return true;
    }
    return false;
}

static bool building_may_fail(HashJoinState *join)
{
    PlanState *hash = innerPlanState(join);

    return subtree_may_fail(hash) ||
           expr_may_fail_now(hash->state, (Node *)((Hash *)hash->plan)->hashkeys);
}

static bool find_scan(PlanState *state, void *context)
{
    return scan_node_is_unordered(state) || planstate_tree_walker(state, find_scan, context);
}

/*
 * Core asks for an outer row before it builds the table, and builds none if there is no such row,
 * provided that the outer side starts for less than the table costs. A heap scan starts for nothing
 * and ours does not. The plan may be cached, so a copy takes the cost that makes up for that.
 */
void join_await_outer_row(HashJoinState *join)
{
    PlanState *hash = innerPlanState(join);
    Cost startup = outerPlanState(join)->plan->startup_cost;

    if (startup < hash->plan->total_cost || !find_scan(outerPlanState(join), NULL) ||
        !building_may_fail(join))
        return;
    hash->plan = memcpy(MemoryContextAlloc(hash->state->es_query_cxt, sizeof(Hash)), hash->plan,
                        sizeof(Hash));
    hash->plan->total_cost = nextafter(startup, HUGE_VAL);
}

void hashjoin_pushdown_link_scans(HashJoinState *join)
{
    const HashJoin *plan = (const HashJoin *)join->js.ps.plan;
    const Hash *build = (const Hash *)innerPlan(plan);
    JoinType type = join->js.jointype;
    bool linked = false;

    if (type == JOIN_LEFT || type == JOIN_ANTI || type == JOIN_FULL ||
        expr_is_volatile_now(join->js.ps.state, (Node *)plan->hashkeys))
        return;
    for (int i = 0; i < list_length(plan->hashkeys); i++) {
        HashJoinPushdown pushdown = {
            .join = join,
            .build_column = outer_column(list_nth(build->hashkeys, i)),
            .equality = list_nth_oid(plan->hashoperators, i),
            .collation = list_nth_oid(plan->hashcollations, i),
        };

        if (pushdown.build_column > 0)
            linked |= link_below(outerPlanState(join), outer_column(list_nth(plan->hashkeys, i)),
                                 &pushdown, false);
    }

    /*
     * Told that there are outer rows, the join builds its table before it asks for one. Otherwise
     * it may find none and never run its inner side, or else the keys come a vector late.
     */
    if (linked && !building_may_fail(join))
        join->hj_OuterNotEmpty = true;
}

/* The keys as a set if there is room for one, and as a range of integers in any case. */
typedef struct BuildKeys {
    TupleTableSlot *slot;
    AttrNumber column;
    Datum *values;
    int capacity;
    int64 count;
    int64 low;
    int64 high;
} BuildKeys;

static void take_key(MinimalTuple tuple, void *arg)
{
    BuildKeys *keys = arg;
    Form_pg_attribute column = TupleDescAttr(keys->slot->tts_tupleDescriptor, keys->column - 1);
    bool is_null;
    Datum key =
        slot_getattr(ExecStoreMinimalTuple(tuple, keys->slot, false), keys->column, &is_null);

    if (is_null)
        return;
    if (!column->attbyval &&
        MemoryContextMemAllocated(CurrentMemoryContext, false) > (Size)work_mem * 1024)
        keys->capacity = 0;
    if (keys->count < keys->capacity)
        keys->values[keys->count] = datumCopy(key, column->attbyval, column->attlen);
    keys->count++;
    keys->low = Min(keys->low, (int64)key);
    keys->high = Max(keys->high, (int64)key);
}

static void restrict_scan(const HashJoinPushdown *pushdown, VectorScan *scan, int capacity,
                          bool integers)
{
    TupleDesc descriptor = ExecGetResultType(innerPlanState(pushdown->join));
    BuildKeys keys = {
        .slot = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple),
        .column = pushdown->build_column,
        .values = palloc(sizeof(Datum) * capacity),
        .capacity = capacity,
        .low = PG_INT64_MAX,
        .high = PG_INT64_MIN,
    };

    core_hashtable_visit(pushdown->join->hj_HashTable, take_key, &keys);
    ExecDropSingleTupleTableSlot(keys.slot);
    if (keys.count <= keys.capacity)
        runtime_filter_push_keys(scan, pushdown->column, pushdown->equality, pushdown->collation,
                                 keys.values, (int)keys.count);
    else if (integers)
        runtime_filter_push_range(scan, pushdown->column, pushdown->equality, pushdown->collation,
                                  (Datum)keys.low, (Datum)keys.high);
}

void hashjoin_pushdown_apply(HashJoinPushdown *pushdown, VectorScan *scan, double probe_rows)
{
    HashJoinTable table = pushdown->join->hj_HashTable;
    Oid left;
    Oid right;

    if (pushdown->applied || table == NULL)
        return;
    pushdown->applied = true;
    op_input_types(pushdown->equality, &left, &right);

    double room = Min(Max(probe_rows / PROBES_PER_KEY, ALWAYS_FEW_KEYS), MOST_KEYS);
    bool integers = type_orders_as_integer(right);

    bool as_set = table->totalTuples <= room;

    if (!core_hashtable_is_whole(table) ||
        !(as_set || (integers && table->totalTuples <= probe_rows)))
        return;

    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "append_delta join keys",
                                                  ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);

    restrict_scan(pushdown, scan, as_set ? (int)table->totalTuples : 0, integers);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(scratch);
}
