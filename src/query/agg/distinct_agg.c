/* Adds the finished groups of the distinct stages to the main one, like rows. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "query/agg/distinct_agg.h"
#include "query/agg/distinct_list_agg.h"
#include "query/agg/quantile.h"
#include "compat.h"

static void add_distinct_table(AggSink *pipeline, const AggArgument *term, KeyColumn *columns)
{
    const GroupTable *groups = term->distinct->groups;
    const Vector *keys[GROUP_MAX_KEYS];

    for (uint32 first = 0; first < groups->count; first += VECTOR_ROWS) {
        Selection rows = {Min(VECTOR_ROWS, groups->count - first), NULL};

        CHECK_FOR_INTERRUPTS();
        for (int k = 0; k <= pipeline->key_count; k++)
            keys[k] = group_table_key_column(groups, k, first, rows.count, &columns[k]);

        RowGroups *placement = partitioned_agg_place(pipeline->main, 0, keys, rows);

        if (term->count)
            accumulator_add(term->count, placement, NULL, NULL, rows);
        agg_sink_add_values(term, placement, keys[pipeline->key_count], NULL, rows);
        partitioned_agg_settle(pipeline->main);
        MemoryContextReset(pipeline->scratch);
    }
}

static List *terms_to_read(const AggSink *pipeline, bool is_gatherer)
{
    List *terms = NIL;
    ListCell *lane_cell;
    ListCell *cell;

    foreach (lane_cell, pipeline->lanes) {
        foreach (cell, ((FilterGroup *)lfirst(lane_cell))->terms) {
            AggArgument *term = lfirst(cell);

            if (term->distinct && (is_gatherer || term->sorted == NIL))
                terms = lappend(terms, term);
        }
    }
    return terms;
}

void distinct_agg_connect(AggSink *pipeline, bool is_gatherer)
{
    List *terms = terms_to_read(pipeline, is_gatherer);
    ListCell *cell;

    foreach (cell, terms)
        partitioned_agg_connect(((AggArgument *)lfirst(cell))->distinct);
    list_free(terms);
}

void distinct_agg_add(AggSink *pipeline, bool is_gatherer)
{
    List *terms = terms_to_read(pipeline, is_gatherer);
    KeyColumn *columns = palloc((pipeline->key_count + 1) * sizeof(KeyColumn));
    MemoryContext caller = MemoryContextSwitchTo(pipeline->scratch);
    ListCell *cell;

    foreach (cell, terms) {
        const AggArgument *term = lfirst(cell);

        if (term->sorted != NIL) {
            (term->sorting == SORTING_LIST ? distinct_list_agg_add : quantile_add)(pipeline, term);
            continue;
        }
        while (partitioned_agg_next(term->distinct))
            add_distinct_table(pipeline, term, columns);
    }
    MemoryContextSwitchTo(caller);
    pfree(columns);
    list_free(terms);
}
