/* Finds the share of rows in the first groups of an order, from a key's statistics. */
#include "postgres.h"

#include "catalog/pg_statistic.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "query/planner/group_skew_cost.h"
#include "compat.h"

/*
 * A common value counts if it comes before the histogram, which has all the others. They are
 * listed most common first, so this errs high.
 */
static double share_before_histogram(VariableStatData *key, Oid precedes, bool descends, int groups)
{
    Oid function = get_opcode(precedes);
    AttStatsSlot common;
    AttStatsSlot rest;
    double share = 0;

    if (!HeapTupleIsValid(key->statsTuple) || !statistic_proc_security_check(key, function) ||
        !get_attstatsslot(&common, key->statsTuple, STATISTIC_KIND_MCV, InvalidOid,
                          ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS))
        return 0;

    bool has_rest = get_attstatsslot(&rest, key->statsTuple, STATISTIC_KIND_HISTOGRAM, InvalidOid,
                                     ATTSTATSSLOT_VALUES) &&
                    rest.nvalues > 0;

    for (int i = 0; i < common.nvalues && groups > 0; i++) {
        if (has_rest &&
            !DatumGetBool(OidFunctionCall2Coll(function, common.stacoll, common.values[i],
                                               rest.values[descends ? rest.nvalues - 1 : 0])))
            continue;
        share += common.numbers[i];
        groups--;
    }
    free_attstatsslot(&rest);
    free_attstatsslot(&common);
    return share;
}

static double share_of_first(PlannerInfo *root, Node *key, bool descends, int groups)
{
    const TypeCacheEntry *type =
        lookup_type_cache(exprType(key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
    Oid precedes = descends ? type->gt_opr : type->lt_opr;
    VariableStatData statistics;

    if (!IsA(key, Var) || !OidIsValid(precedes))
        return 0;
    examine_variable(root, key, 0, &statistics);

    double share = share_before_histogram(&statistics, precedes, descends, groups);

    ReleaseVariableStats(statistics);
    return share;
}

static const Path *input_of(const Path *path)
{
    const Path *input = IsA(path, AggPath)           ? ((const AggPath *)path)->subpath
                        : IsA(path, GroupPath)       ? ((const GroupPath *)path)->subpath
                        : IsA(path, UpperUniquePath) ? ((const UpperUniquePath *)path)->subpath
                                                     : NULL;

    return path->pathkeys != NIL ? input : NULL;
}

void group_skew_charge_sorted_paths(PlannerInfo *root, RelOptInfo *output,
                                    const AggAnalysis *analysis)
{
    const AggSpec *spec = &analysis->spec;
    ListCell *cell;

    if (spec->order_columns == NIL || linitial_int(spec->order_columns) >= list_length(spec->keys))
        return;

    Node *key = list_nth(analysis->outputs, linitial_int(spec->order_columns));
    bool descends = (linitial_int(spec->order_flags) & ORDER_DESCENDING) != 0;

    foreach (cell, output->pathlist) {
        Path *path = lfirst(cell);
        const Path *input = input_of(path);

        /* With further keys, only a sort by them must read all of the first value. */
        if (!input || (list_length(spec->keys) > 1 && !IsA(input, IncrementalSortPath)))
            continue;
        path->startup_cost +=
            (path->total_cost - path->startup_cost) *
            Min(share_of_first(root, key, descends, list_length(spec->keys) > 1 ? 1 : spec->limit),
                1);
    }
}
