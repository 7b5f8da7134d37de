/* Feeds each vector's keys and arguments to the stages and accumulators of a pipeline. */
#include "postgres.h"

#include "utils/memutils.h"

#include "query/agg/agg_sink.h"
#include "compat.h"
#include "compute/vector/nulls.h"

static void rescan_term(const AggArgument *term)
{
    ListCell *cell;

    if (term->compiled)
        vector_expr_rescan(term->compiled);
    if (term->partner)
        vector_expr_rescan(term->compiled_partner);
    foreach (cell, term->fields)
        vector_expr_rescan(lfirst(cell));
}

void agg_sink_rescan(AggSink *pipeline)
{
    ListCell *lane_cell;
    ListCell *cell;

    for (int k = 0; k < list_length(pipeline->spec->keys); k++)
        vector_expr_rescan(pipeline->keys[k]);
    if (pipeline->best_row)
        distinct_on_rescan(pipeline->best_row);
    foreach (lane_cell, pipeline->lanes) {
        FilterGroup *lane = lfirst(lane_cell);

        if (lane->filter)
            vector_filter_rescan(lane->filter);
        foreach (cell, lane->terms)
            rescan_term(lfirst(cell));
    }
}

void agg_sink_add_values(const AggArgument *term, RowGroups *placement, const Vector *values,
                         const uint8 *scales, Selection rows)
{
    ListCell *cell;

    foreach (cell, term->accumulators)
        accumulator_add(lfirst(cell), placement, values, scales, rows);
}

/* The rows that have a value. The others are counted, if the term needs that. */
static Selection skip_nulls(const AggArgument *term, RowGroups *placement, const Vector *values,
                            Selection rows, uint16 *buffer)
{
    Selection present = nulls_select(values, rows, false, buffer);
    uint16 others[VECTOR_ROWS];

    if (term->count && !term->distinct && present.count < rows.count)
        accumulator_add(term->count, placement, NULL, NULL,
                        nulls_select(values, rows, true, others));
    return present;
}

static void add_pairs(const AggArgument *term, RowGroups *placement, Selection rows)
{
    uint16 buffers[2][VECTOR_ROWS];
    const Vector *first = vector_expr_evaluate(term->compiled, &rows, &placement->rows);
    const Vector *second = vector_expr_evaluate(term->compiled_partner, &rows, &placement->rows);

    rows = skip_nulls(term, placement, first, rows, buffers[0]);
    rows = skip_nulls(term, placement, second, rows, buffers[1]);
    if (term->accumulators != NIL && rows.count > 0)
        accumulator_add_pairs(linitial(term->accumulators), placement, first, second, rows);
}

/* Here and below, `keys` has room for the distinct stage's. */
static void add_fields(const AggSink *pipeline, const AggArgument *term, RowGroups *placement,
                       int set, const Vector **keys, Selection rows)
{
    ListCell *cell;

    foreach (cell, term->fields)
        keys[pipeline->key_count + foreach_current_index(cell)] =
            vector_expr_evaluate(lfirst(cell), &rows, &placement->rows);
    partitioned_agg_place(term->distinct, set, keys, rows);
    partitioned_agg_settle(term->distinct);
}

static void add_term(const AggSink *pipeline, const AggArgument *term, RowGroups *placement,
                     int set, const Vector **keys, Selection rows)
{
    uint16 buffer[VECTOR_ROWS];
    const uint8 *scales = NULL;
    const Vector *values =
        term->only_summed
            ? vector_expr_evaluate_mixed(term->compiled, &rows, &placement->rows, &scales)
            : vector_expr_evaluate(term->compiled, &rows, &placement->rows);
    Selection present = skip_nulls(term, placement, values, rows, buffer);

    if (term->sorting != SORTING_LIST)
        rows = present;
    if (!term->distinct) {
        agg_sink_add_values(term, placement, values, scales, present);
    } else if (rows.count > 0) {
        keys[pipeline->key_count] = values;

        RowGroups *tallied = partitioned_agg_place(term->distinct, set, keys, rows);

        if (term->tally)
            accumulator_add(term->tally, tallied, NULL, NULL, rows);
        if (term->spelling)
            accumulator_add(term->spelling, tallied, values, NULL, present);
        partitioned_agg_settle(term->distinct);
    }
}

static void add_to_set(const AggSink *pipeline, int set, const Vector *const *own_keys,
                       Selection rows)
{
    const Vector *keys[GROUP_MAX_KEYS];
    ListCell *lane_cell;
    ListCell *cell;

    grouping_sets_choose_keys(pipeline->sets, set, own_keys, keys);

    RowGroups *placement = partitioned_agg_place(pipeline->main, set, keys, rows);

    if (pipeline->best_row)
        distinct_on_add(pipeline->best_row, placement);
    foreach (lane_cell, pipeline->lanes) {
        FilterGroup *lane = lfirst(lane_cell);
        Selection passed = lane->filter ? vector_filter_apply(lane->filter, &rows, &rows) : rows;

        if (passed.count == 0)
            continue;
        if (lane->count)
            accumulator_add(lane->count, placement, NULL, NULL, passed);
        foreach (cell, lane->terms) {
            const AggArgument *term = lfirst(cell);

            if (term->partner)
                add_pairs(term, placement, passed);
            else if (term->fields)
                add_fields(pipeline, term, placement, set, keys, passed);
            else
                add_term(pipeline, term, placement, set, keys, passed);
        }
    }
    partitioned_agg_settle(pipeline->main);
}

void agg_sink_add(AggSink *pipeline, Selection rows)
{
    MemoryContext caller = MemoryContextSwitchTo(pipeline->scratch);
    const Vector *keys[GROUP_MAX_KEYS];

    for (int k = 0; k < list_length(pipeline->spec->keys); k++)
        keys[k] = vector_expr_evaluate(pipeline->keys[k], &rows, NULL);
    for (int set = 0; set < grouping_sets_count(pipeline->sets); set++)
        add_to_set(pipeline, set, keys, rows);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(pipeline->scratch);
}

void agg_sink_end_input(AggSink *pipeline)
{
    const Vector *keys[GROUP_MAX_KEYS];
    ListCell *cell;

    for (int set = 0; set < grouping_sets_count(pipeline->sets); set++) {
        if (grouping_sets_is_total(pipeline->sets, set)) {
            grouping_sets_choose_keys(pipeline->sets, set, NULL, keys);
            partitioned_agg_place(pipeline->main, set, keys, (Selection){1, NULL});
        }
    }
    for_each_from (cell, pipeline->stages, 1)
        partitioned_agg_seal(lfirst(cell));
}

bool agg_sink_next(AggSink *pipeline)
{
    MemoryContext caller = MemoryContextSwitchTo(pipeline->scratch);
    bool found = partitioned_agg_next(pipeline->main);

    MemoryContextSwitchTo(caller);
    return found;
}
