/* Walks up each group's tallies, and picks the values that its percentiles and modes need. */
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
typedef struct ResolveState {
    const AggArgument *term;
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
    int64 rows;

    /* Two for each fraction of each result in turn: the rows before and after it. */
    int pick_count;
    Pick *picks;
    Mode modes[2]; /* the least, and the greatest */
} ResolveState;

/* Counted in the result's own order. It is whole unless the result lies between two rows. */
static float8 place_of(const AggDefinition *recipe, int fraction, int64 rows)
{
    if (recipe->interpolates)
        return recipe->fractions[fraction] * (float8)(rows - 1);
    return Max(ceil(recipe->fractions[fraction] * (float8)rows), 1) - 1;
}

static void aim_picks(ResolveState *findings)
{
    Pick *pick = findings->picks = palloc(findings->pick_count * sizeof(Pick));
    ListCell *cell;

    foreach (cell, findings->term->sorted) {
        const AggDefinition *recipe = &((AggResult *)lfirst(cell))->recipe;

        for (int f = 0; f < recipe->fraction_count; f++) {
            float8 place = place_of(recipe, f, findings->rows);
            int64 rows[2] = {(int64)floor(place), (int64)ceil(place)};

            for (int i = 0; i < 2; i++)
                (pick++)->row = recipe->descends ? findings->rows - 1 - rows[i] : rows[i];
        }
    }
}

static int compare_picks(const void *a, const void *b)
{
    int64 left = (*(Pick *const *)a)->row;
    int64 right = (*(Pick *const *)b)->row;

    return (left > right) - (left < right);
}

static void set_mode(const ResolveState *findings, Mode *mode, Datum value, int64 count)
{
    if (mode->count > 0 && !findings->by_value)
        pfree(DatumGetPointer(mode->value));
    *mode = (Mode){count, datumCopy(value, findings->by_value, findings->length)};
}

static void walk_values(ResolveState *findings, ValueCounts *tallies)
{
    Pick **due = palloc(findings->pick_count * sizeof(Pick *));
    Mode *modes = findings->modes;
    int64 passed = 0;
    int next = 0;
    NullableDatum found;

    for (int p = 0; p < findings->pick_count; p++)
        due[p] = &findings->picks[p];
    qsort(due, findings->pick_count, sizeof(Pick *), compare_picks);
    modes[0].count = modes[1].count = 0;
    for (int64 count; (count = value_counts_next_value(tallies, &found)) > 0;) {
        Datum value = found.value;

        passed += count;
        for (; next < findings->pick_count && due[next]->row < passed; next++)
            due[next]->value = datumCopy(value, findings->by_value, findings->length);
        if (count > modes[0].count)
            set_mode(findings, &modes[0], value, count);
        if (count >= modes[1].count)
            set_mode(findings, &modes[1], value, count);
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

static Datum make_result(const ResolveState *findings, const AggDefinition *recipe,
                         const Pick *picks)
{
    ArrayType *shape = recipe->fraction_array;

    if (recipe->fraction_count == 0)
        return findings->modes[recipe->descends].value;

    Datum *values = palloc(recipe->fraction_count * sizeof(Datum));

    for (int f = 0; f < recipe->fraction_count; f++, picks += 2)
        values[f] = value_between(findings->type, picks, place_of(recipe, f, findings->rows));
    if (!shape)
        return values[0];
    return PointerGetDatum(construct_md_array(values, NULL, ARR_NDIM(shape), ARR_DIMS(shape),
                                              ARR_LBOUND(shape), findings->type, findings->length,
                                              findings->by_value, findings->alignment));
}

static void add_results(PartitionedAgg *stage, const Vector *const *keys,
                        const ResolveState *findings)
{
    const Pick *picks = findings->picks;
    RowGroups *placement = partitioned_agg_place(stage, 0, keys, (Selection){1, NULL});
    ListCell *cell;

    foreach (cell, findings->term->sorted) {
        const AggResult *column = lfirst(cell);

        accumulator_add_one(column->state, placement,
                            make_result(findings, &column->recipe, picks));
        picks += (Size)2 * column->recipe.fraction_count;
    }
    partitioned_agg_settle(stage);
}

void quantile_add(AggSink *pipeline, const AggArgument *term)
{
    ResolveState findings = {.term = term, .type = exprType((Node *)term->expr)};
    ValueCounts *tallies = value_counts_sort(pipeline, term);
    const Vector *keys[GROUP_MAX_KEYS];
    ListCell *cell;

    get_typlenbyvalalign(findings.type, &findings.length, &findings.by_value, &findings.alignment);
    foreach (cell, term->sorted)
        findings.pick_count += 2 * ((AggResult *)lfirst(cell))->recipe.fraction_count;
    while ((findings.rows = value_counts_next_keys(tallies, keys)) > 0) {
        aim_picks(&findings);
        walk_values(&findings, tallies);
        add_results(pipeline->main, keys, &findings);
        MemoryContextReset(CurrentMemoryContext);
    }
    value_counts_end(tallies);
}
