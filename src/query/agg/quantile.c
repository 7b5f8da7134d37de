/* Walks up each group's value counts, and picks the values that its percentiles and modes need. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "query/agg/quantile.h"
#include "query/agg/value_counts.h"
#include "compat.h"

/* The value at one place among a group's rows, counted from 0 and from the least. */
typedef struct Pick {
    int64 row;
    Datum value;
} Pick;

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
    char alignment;
    int64 rows;

    /* Two for each fraction of each result in turn: the rows before and after it. */
    int pick_count;
    Pick *picks;
    Mode modes[2]; /* the least, and the greatest */
} QuantileState;

/* Counted in the result's own order. It is whole unless the result lies between two rows. */
static float8 place_of(const AggDefinition *def, int fraction, int64 rows)
{
    if (def->interpolates)
        return def->fractions[fraction] * (float8)(rows - 1);
    return Max(ceil(def->fractions[fraction] * (float8)rows), 1) - 1;
}

static void locate_picks(QuantileState *state)
{
    Pick *pick = state->picks = palloc(state->pick_count * sizeof(Pick));
    ListCell *cell;

    foreach (cell, state->arg->sorted) {
        const AggDefinition *def = &((AggResult *)lfirst(cell))->def;

        for (int f = 0; f < def->fraction_count; f++) {
            float8 place = place_of(def, f, state->rows);
            int64 rows[2] = {(int64)floor(place), (int64)ceil(place)};

            for (int i = 0; i < 2; i++)
                (pick++)->row = def->descends ? state->rows - 1 - rows[i] : rows[i];
        }
    }
}

static int compare_picks(const void *a, const void *b)
{
    int64 left = (*(Pick *const *)a)->row;
    int64 right = (*(Pick *const *)b)->row;

    return (left > right) - (left < right);
}

static void set_mode(const QuantileState *state, Mode *mode, Datum value, int64 count)
{
    if (mode->count > 0 && !state->by_value)
        pfree(DatumGetPointer(mode->value));
    *mode = (Mode){count, datumCopy(value, state->by_value, state->length)};
}

static void walk_values(QuantileState *state, ValueCounts *counts)
{
    Pick **due = palloc(state->pick_count * sizeof(Pick *));
    Mode *modes = state->modes;
    int64 passed = 0;
    int next = 0;
    NullableDatum found;

    for (int p = 0; p < state->pick_count; p++)
        due[p] = &state->picks[p];
    qsort(due, state->pick_count, sizeof(Pick *), compare_picks);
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

static Datum value_between(Oid type, const Pick *pair, float8 place)
{
    float8 share = place - floor(place);
    Datum from = pair[0].value;
    Datum to = pair[1].value;

    if (pair[0].row == pair[1].row)
        return from;
    if (type == FLOAT8OID)
        return Float8GetDatum(DatumGetFloat8(from) +
                              share * (DatumGetFloat8(to) - DatumGetFloat8(from)));

    Datum gap = DirectFunctionCall2(interval_mi, to, from);

    return DirectFunctionCall2(interval_pl,
                               DirectFunctionCall2(interval_mul, gap, Float8GetDatum(share)), from);
}

static Datum make_result(const QuantileState *state, const AggDefinition *def, const Pick *picks)
{
    ArrayType *shape = def->fraction_array;

    if (def->fraction_count == 0)
        return state->modes[def->descends].value;

    Datum *values = palloc(def->fraction_count * sizeof(Datum));

    for (int f = 0; f < def->fraction_count; f++, picks += 2)
        values[f] = value_between(state->type, picks, place_of(def, f, state->rows));
    if (!shape)
        return values[0];
    return PointerGetDatum(construct_md_array(values, NULL, ARR_NDIM(shape), ARR_DIMS(shape),
                                              ARR_LBOUND(shape), state->type, state->length,
                                              state->by_value, state->alignment));
}

static void add_results(PartitionedAgg *agg, const Vector *const *keys, const QuantileState *state)
{
    const Pick *picks = state->picks;
    RowGroups *row_groups = partitioned_agg_find_groups(agg, 0, keys, (Selection){1, NULL});
    ListCell *cell;

    foreach (cell, state->arg->sorted) {
        const AggResult *column = lfirst(cell);

        accumulator_add_one(column->state, row_groups, make_result(state, &column->def, picks));
        picks += (Size)2 * column->def.fraction_count;
    }
    partitioned_agg_flush_if_full(agg);
}

void quantile_add(AggSink *sink, const AggArgument *arg)
{
    QuantileState state = {.arg = arg, .type = exprType((Node *)arg->expr)};
    ValueCounts *counts = value_counts_sort(sink, arg);
    const Vector *keys[GROUP_MAX_KEYS];
    ListCell *cell;

    get_typlenbyvalalign(state.type, &state.length, &state.by_value, &state.alignment);
    foreach (cell, arg->sorted)
        state.pick_count += 2 * ((AggResult *)lfirst(cell))->def.fraction_count;
    while ((state.rows = value_counts_next_keys(counts, keys)) > 0) {
        locate_picks(&state);
        walk_values(&state, counts);
        add_results(sink->main, keys, &state);
        MemoryContextReset(CurrentMemoryContext);
    }
    value_counts_end(counts);
}
