/* Adds the finished groups of the distinct aggregations to the main one, like rows. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "query/agg/distinct_agg.h"
#include "query/agg/distinct_list_agg.h"
#include "query/agg/quantile.h"
#include "compat.h"

static void add_distinct_table(AggSink *sink, const AggArgument *arg, KeyColumn *columns)
{
    const GroupTable *groups = arg->distinct->groups;
    const Vector *keys[GROUP_MAX_KEYS];

    for (uint32 first = 0; first < groups->count; first += VECTOR_ROWS) {
        Selection rows = {Min(VECTOR_ROWS, groups->count - first), NULL};

        CHECK_FOR_INTERRUPTS();
        for (int k = 0; k <= sink->key_count; k++)
            keys[k] = group_table_key_column(groups, k, first, rows.count, &columns[k]);

        RowGroups *row_groups = partitioned_agg_find_groups(sink->main, 0, keys, rows);

        if (arg->count)
            accumulator_add(arg->count, row_groups, NULL, NULL, rows);

        Vector values = arg->first_value
                            ? accumulator_first_values(arg->first_value, first, rows.count)
                            : *keys[sink->key_count];

        agg_sink_add_values(arg, row_groups, &values, NULL, rows);
        partitioned_agg_flush_if_full(sink->main);
        MemoryContextReset(sink->scratch);
    }
}

static List *arguments_to_read(const AggSink *sink, bool is_gatherer)
{
    List *arguments = NIL;
    ListCell *group_cell;
    ListCell *cell;

    foreach (group_cell, sink->filter_groups) {
        foreach (cell, ((FilterGroup *)lfirst(group_cell))->arguments) {
            AggArgument *arg = lfirst(cell);

            if (arg->distinct && (is_gatherer || arg->sorted == NIL))
                arguments = lappend(arguments, arg);
        }
    }
    return arguments;
}

void distinct_agg_connect(AggSink *sink, bool is_gatherer)
{
    List *arguments = arguments_to_read(sink, is_gatherer);
    ListCell *cell;

    foreach (cell, arguments)
        partitioned_agg_connect(((AggArgument *)lfirst(cell))->distinct);
    list_free(arguments);
}

void distinct_agg_add(AggSink *sink, bool is_gatherer)
{
    List *arguments = arguments_to_read(sink, is_gatherer);
    KeyColumn *columns = palloc((sink->key_count + 1) * sizeof(KeyColumn));
    MemoryContext caller = MemoryContextSwitchTo(sink->scratch);
    ListCell *cell;

    foreach (cell, arguments) {
        const AggArgument *arg = lfirst(cell);

        if (arg->sorted != NIL) {
            (arg->sorting == SORTING_LIST ? distinct_list_agg_add : quantile_add)(sink, arg);
            continue;
        }
        while (partitioned_agg_next(arg->distinct))
            add_distinct_table(sink, arg, columns);
    }
    MemoryContextSwitchTo(caller);
    pfree(columns);
    list_free(arguments);
}
