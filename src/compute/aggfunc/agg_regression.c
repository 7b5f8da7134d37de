/*
 * The moments of pairs of floats, from which correlations and regressions come. A state has the
 * numbers of core's own, so core takes over wherever overflow, an infinity or NaN is near.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"

#include "compat.h"
#include "compute/aggfunc/accumulator.h"
#include "compute/aggfunc/accumulator_kernels.h"
#include "compute/vector/flatten.h"

/* In the order of core's array. */
enum {
    PAIR_COUNT,
    PAIR_SUM_X,
    PAIR_DEVIATIONS_X,
    PAIR_SUM_Y,
    PAIR_DEVIATIONS_Y,
    PAIR_DEVIATIONS_XY
};

typedef struct Moments {
    float8 of[PAIR_MOMENTS];
} Moments;

static Datum moments_to_array(Moments moments)
{
    Datum numbers[PAIR_MOMENTS];

    for (int m = 0; m < PAIR_MOMENTS; m++)
        numbers[m] = Float8GetDatum(moments.of[m]);
    return PointerGetDatum(
        construct_array(numbers, PAIR_MOMENTS, FLOAT8OID, sizeof(float8), true, TYPALIGN_DOUBLE));
}

static Moments moments_from_array(Datum array)
{
    Moments moments;

    memcpy(&moments, ARR_DATA_PTR((ArrayType *)DatumGetPointer(array)), sizeof(moments));
    return moments;
}

static inline void find_columns(const Accumulator *accumulator, float8 **columns)
{
    for (int m = 0; m < PAIR_MOMENTS; m++)
        columns[m] = (float8 *)state_words(accumulator, m);
}

static inline Moments load(float8 *const *columns, uint32 group)
{
    return (Moments){{columns[0][group], columns[1][group], columns[2][group], columns[3][group],
                      columns[4][group], columns[5][group]}};
}

static inline void store(float8 *const *columns, uint32 group, Moments moments)
{
#pragma GCC unroll 6
    for (int m = 0; m < PAIR_MOMENTS; m++)
        columns[m][group] = moments.of[m];
}

/* Youngs and Cramer's update, for two variables. */
static pg_attribute_always_inline Moments with_pair(Moments moments, float8 y, float8 x)
{
    float8 *of = moments.of;
    float8 earlier = of[PAIR_COUNT];
    float8 magnitude = fabs(x) + fabs(y) + fabs(of[PAIR_SUM_X]) + fabs(of[PAIR_SUM_Y]);

    if (unlikely(!(magnitude < SAFE_MAGNITUDE)))
        return moments_from_array(DirectFunctionCall3(float8_regr_accum, moments_to_array(moments),
                                                      Float8GetDatum(y), Float8GetDatum(x)));
    of[PAIR_COUNT] += 1;
    of[PAIR_SUM_X] += x;
    of[PAIR_SUM_Y] += y;

    float8 weight = earlier > 0 ? 1 / (of[PAIR_COUNT] * earlier) : 0;
    float8 across = x * of[PAIR_COUNT] - of[PAIR_SUM_X];
    float8 up = y * of[PAIR_COUNT] - of[PAIR_SUM_Y];

    of[PAIR_DEVIATIONS_X] += across * across * weight;
    of[PAIR_DEVIATIONS_Y] += up * up * weight;
    of[PAIR_DEVIATIONS_XY] += across * up * weight;
    return moments;
}

void accumulator_add_pairs(Accumulator *accumulator, RowGroups *placed, const Vector *first,
                           const Vector *second, Selection rows)
{
    FlatBuffer buffers[2];
    const Datum *ys = vector_flatten(first, &rows, &buffers[0]);
    const Datum *xs = vector_flatten(second, &rows, &buffers[1]);
    const uint32 *groups = row_groups_expand(placed);
    float8 *columns[PAIR_MOMENTS];

    find_columns(accumulator, columns);

    /* The moments stay in registers for as long as the group stays the same. */
    for (int i = 0; i < rows.count;) {
        int row = selection_row(&rows, i);
        uint32 group = groups[row];
        Moments moments = load(columns, group);

        do
            moments = with_pair(moments, DatumGetFloat8(ys[row]), DatumGetFloat8(xs[row]));
        while (++i < rows.count && groups[row = selection_row(&rows, i)] == group);
        store(columns, group, moments);
    }
}

static void pairs_merge(Accumulator *accumulator, const uint64 *const *words, const uint32 *groups,
                        int count)
{
    float8 *columns[PAIR_MOMENTS];

    find_columns(accumulator, columns);
    for (int i = 0; i < count; i++) {
        Moments own = load(columns, groups[i]);
        Moments other;

        for (int m = 0; m < PAIR_MOMENTS; m++)
            other.of[m] = DatumGetFloat8(merged_word(words[m], i));
        if (own.of[PAIR_COUNT] > 0)
            other = moments_from_array(DirectFunctionCall2(
                float8_regr_combine, moments_to_array(own), moments_to_array(other)));
        store(columns, groups[i], other);
    }
}

const AccumulatorKernels float_pairs_kernels = {.words = PAIR_MOMENTS, .merge = pairs_merge};

Datum accumulator_pairs(const Accumulator *accumulator, uint32 group)
{
    Moments moments;

    for (int m = 0; m < PAIR_MOMENTS; m++)
        moments.of[m] = DatumGetFloat8(state_word(accumulator, m, group));
    return moments_to_array(moments);
}
