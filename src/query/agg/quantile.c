/* Walks up each group's value counts, and picks the values that its percentiles and modes need. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "query/agg/quantile.h"
#include "query/agg/value_counts.h"
#include "compat.h"
#include "compute/aggfunc/percentile.h"

/* One of the most frequent values, and its count. */
typedef struct Mode {
    int64 count;
    Datum value;
} Mode;

/* What is found out about one group. It lives in the current memory context. */
typedef struct QuantileState {
    const AggArgument *arg;
    Oid type;
    int16 length;
    bool by_value;
    int64 rows;

    /* Those of each result in turn. */
    int pick_count;
    Pick *picks;
    Mode modes[2]; /* the least, and the greatest */
} QuantileState;

static void locate_picks(QuantileState *state)
{
    Pick *pick = state->picks = palloc(state->pick_count * sizeof(Pick));
    ListCell *cell;

    foreach (cell, state->arg->sorted) {
        const AggDefinition *def = &((AggResult *)lfirst(cell))->def;

        percentile_locate(def, state->rows, pick);
        pick += percentile_pick_count(def);
    }
}

static void set_mode(const QuantileState *state, Mode *mode, Datum value, int64 count)
{
    if (mode->count > 0 && !state->by_value)
        pfree(DatumGetPointer(mode->value));
    *mode = (Mode){count, datumCopy(value, state->by_value, state->length)};
}

static void walk_values(QuantileState *state, ValueCounts *counts)
{
    Pick **due = picks_in_order(state->picks, state->pick_count);
    Mode *modes = state->modes;
    int64 passed = 0;
    int next = 0;
    NullableDatum found;

    modes[0].count = modes[1].count = 0;
    for (int64 count; (count = value_counts_next_value(counts, &found)) > 0;) {
        Datum value = found.value;

        passed += count;
        for (; next < state->pick_count && due[next]->row < passed; next++)
            due[next]->value = datumCopy(value, state->by_value, state->length);
        if (count > modes[0].count)
            set_mode(state, &modes[0], value, count);
        if (count >= modes[1].count)
            set_mode(state, &modes[1], value, count);
    }
}

static Datum make_result(const QuantileState *state, const AggDefinition *def, const Pick *picks)
{
    return def->fraction_count == 0 ? state->modes[def->descends].value
                                    : percentile_result(def, state->rows, picks, state->type);
}

static void add_results(PartitionedAgg *agg, const Vector *const *keys, const QuantileState *state)
{
    const Pick *picks = state->picks;
    RowGroups *row_groups = partitioned_agg_find_groups(agg, 0, keys, (Selection){1, NULL});
    ListCell *cell;

    foreach (cell, state->arg->sorted) {
        const AggResult *column = lfirst(cell);

        accumulator_add_one(column->state, row_groups, make_result(state, &column->def, picks));
        picks += percentile_pick_count(&column->def);
    }
    partitioned_agg_flush_if_full(agg);
}

void quantile_add(AggSink *sink, const AggArgument *arg)
{
    QuantileState state = {.arg = arg, .type = exprType((Node *)arg->expr)};
    ValueCounts *counts = value_counts_sort(sink, arg);
    const Vector *keys[GROUP_MAX_KEYS];
    ListCell *cell;

    get_typlenbyval(state.type, &state.length, &state.by_value);
    foreach (cell, arg->sorted)
        state.pick_count += percentile_pick_count(&((AggResult *)lfirst(cell))->def);
    while ((state.rows = value_counts_next_keys(counts, keys)) > 0) {
        locate_picks(&state);
        walk_values(&state, counts);
        add_results(sink->main, keys, &state);
        MemoryContextReset(CurrentMemoryContext);
    }
    value_counts_end(counts);
}
