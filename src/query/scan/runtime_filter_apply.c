/* Turns the keys of a join's other side into a criterion to prune by, and a filter for rows. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "query/scan/entry_cursor.h"
#include "query/prune/runtime_filter.h"
#include "query/prune/settings.h"

static bool prepare_equality(VectorScan *source, ZoneComparison *criterion, AttrNumber column,
                             Oid equality, Oid collation)
{
    /* Keys are tested ahead of any policy. */
    return scan_pruning_enabled &&
           (!source->hides_rows || get_func_leakproof(get_opcode(equality))) &&
           zone_comparison_init(criterion, zone_cache_column(source->view, column), InvalidOid,
                                equality, collation) &&
           criterion->sides == SIDE_EQUAL;
}

static void restrict_to(VectorScan *source, ZoneComparison *criterion, const Datum *keys, int count)
{
    zone_comparison_copy_values(criterion, keys, count);
    pruner_restrict(source->pruner, criterion);
}

static void add_key_filter(VectorScan *source, RuntimeFilter *filter)
{
    if (filter != NULL)
        source->key_filters = lappend(source->key_filters, filter);
}

void vector_scan_restrict_keys(VectorScan *source, AttrNumber column, Oid equality, Oid collation,
                               const Datum *keys, int count)
{
    MemoryContext previous = MemoryContextSwitchTo(pruner_scan_context(source->pruner));
    ZoneComparison criterion;

    if (prepare_equality(source, &criterion, column, equality, collation)) {
        restrict_to(source, &criterion, keys, count);
        add_key_filter(source, runtime_filter_of_set(&criterion));
    }
    MemoryContextSwitchTo(previous);
}

void vector_scan_restrict_range(VectorScan *source, AttrNumber column, Oid equality, Oid collation,
                                Datum low, Datum high)
{
    MemoryContext previous = MemoryContextSwitchTo(pruner_scan_context(source->pruner));
    ZoneComparison criterion;

    if (prepare_equality(source, &criterion, column, equality, collation) &&
        criterion.method == COMPARE_INTEGERS) {
        criterion.sides = SIDE_GREATER | SIDE_EQUAL;
        restrict_to(source, &criterion, &low, 1);
        criterion.sides = SIDE_LESS | SIDE_EQUAL;
        restrict_to(source, &criterion, &high, 1);
        add_key_filter(source, runtime_filter_of_range(&criterion, low, high));
    }
    MemoryContextSwitchTo(previous);
}
