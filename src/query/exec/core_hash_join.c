/* Adjusts the costs by which core's hash join decides which side to start with. */
#include "postgres.h"

#include <math.h>

#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "query/exec/core_hash_join.h"
#include "query/exec/scan_node.h"
#include "query/prune/expr_effects.h"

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
void core_hash_join_await_outer_row(HashJoinState *join)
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
