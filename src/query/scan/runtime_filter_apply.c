/* Turns the keys of a join's build side into a comparison to prune by, and a filter for rows. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "query/scan/runtime_filter_apply.h"
#include "query/prune/runtime_filter.h"
#include "query/prune/settings.h"

static bool prepare_equality(VectorScan *scan, ZoneComparison *comparison, AttrNumber column,
                             Oid equality, Oid collation)
{
    /* Keys are tested ahead of any policy. */
    return scan_pruning_enabled &&
           (!scan->hides_rows || get_func_leakproof(get_opcode(equality))) &&
           zone_comparison_init(comparison, zone_cache_column(scan->zone_cache, column), InvalidOid,
                                equality, collation) &&
           comparison->sides == SIDE_EQUAL;
}

static void restrict_to(VectorScan *scan, ZoneComparison *comparison, const Datum *keys, int count)
{
    zone_comparison_copy_values(comparison, keys, count);
    pruner_restrict(scan->pruner, comparison);
}

static void add_runtime_filter(VectorScan *scan, RuntimeFilter *filter)
{
    if (filter != NULL)
        scan->runtime_filters = lappend(scan->runtime_filters, filter);
}

void runtime_filter_push_keys(VectorScan *scan, AttrNumber column, Oid equality, Oid collation,
                              const Datum *keys, int count)
{
    MemoryContext previous = MemoryContextSwitchTo(pruner_scan_context(scan->pruner));
    ZoneComparison comparison;

    if (prepare_equality(scan, &comparison, column, equality, collation)) {
        restrict_to(scan, &comparison, keys, count);
        add_runtime_filter(scan, runtime_filter_of_set(&comparison));
    }
    MemoryContextSwitchTo(previous);
}

void runtime_filter_push_range(VectorScan *scan, AttrNumber column, Oid equality, Oid collation,
                               Datum low, Datum high)
{
    MemoryContext previous = MemoryContextSwitchTo(pruner_scan_context(scan->pruner));
    ZoneComparison comparison;

    if (prepare_equality(scan, &comparison, column, equality, collation) &&
        comparison.kind == COMPARE_INTEGER) {
        comparison.sides = SIDE_GREATER | SIDE_EQUAL;
        restrict_to(scan, &comparison, &low, 1);
        comparison.sides = SIDE_LESS | SIDE_EQUAL;
        restrict_to(scan, &comparison, &high, 1);
        add_runtime_filter(scan, runtime_filter_of_range(&comparison, low, high));
    }
    MemoryContextSwitchTo(previous);
}
