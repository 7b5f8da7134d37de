/*
 * The sums, extremes and moments of floats. States are float8 whatever the input. Values are added
 * one by one in the order of their rows, so results and overflow errors are those of core.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/float.h"

#include "compat.h"
#include "compute/aggfunc/accumulator.h"
#include "compute/aggfunc/accumulator_kernels.h"

#define NEGATIVE_ZERO_BITS UINT64CONST(0x8000000000000000)
#define NEGATIVE_INFINITY_BITS UINT64CONST(0xfff0000000000000)
#define NAN_BITS UINT64CONST(0x7ff8000000000000)

enum {
    MOMENT_SUM,
    MOMENT_COUNT,
    MOMENT_DEVIATIONS
};

static pg_attribute_always_inline float8 float_of(bool single, Datum value)
{
    return single ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

/* On a tie the later value wins, which tells 0 from -0. */
static pg_attribute_always_inline float8 step(AccumulatorKind kind, bool single, float8 state,
                                              float8 value)
{
    if (kind == ACCUMULATE_FLOAT_MIN)
        return likely(state < value) || float8_lt(state, value) ? state : value;
    if (kind == ACCUMULATE_FLOAT_MAX)
        return likely(state > value) || float8_gt(state, value) ? state : value;
    return single ? float4_pl((float4)state, (float4)value) : float8_pl(state, value);
}

static pg_attribute_always_inline void step_rows(AccumulatorKind kind, Accumulator *accumulator,
                                                 Addends addends, const uint32 *groups)
{
    float8 *states = (float8 *)state_words(accumulator, 0);
    bool single = accumulator->type == FLOAT4OID;

    for (int i = 0; i < addends.rows.count; i++) {
        int row = selection_row(&addends.rows, i);
        float8 *state = &states[groups[row]];

        *state = step(kind, single, *state, float_of(single, addends.values[row]));
    }
}

static void simple_rows(Accumulator *accumulator, Addends addends, const uint32 *groups)
{
    if (accumulator->kind == ACCUMULATE_FLOAT_MIN)
        step_rows(ACCUMULATE_FLOAT_MIN, accumulator, addends, groups);
    else if (accumulator->kind == ACCUMULATE_FLOAT_MAX)
        step_rows(ACCUMULATE_FLOAT_MAX, accumulator, addends, groups);
    else
        step_rows(ACCUMULATE_FLOAT_SUM, accumulator, addends, groups);
}

static void simple_run(Accumulator *accumulator, Addends addends, uint32 group)
{
    float8 *states = (float8 *)state_words(accumulator, 0);
    AccumulatorKind kind = accumulator->kind;
    bool single = accumulator->type == FLOAT4OID;
    float8 state = states[group];

    for (int i = 0; i < addends.rows.count; i++)
        state = step(kind, single, state,
                     float_of(single, addends.values[selection_row(&addends.rows, i)]));
    states[group] = state;
}

static void simple_merge(Accumulator *accumulator, const uint64 *const *words, const uint32 *groups,
                         int count)
{
    float8 *states = (float8 *)state_words(accumulator, 0);
    const float8 *merged = (const float8 *)words[0];
    AccumulatorKind kind = accumulator->kind;
    bool single = accumulator->type == FLOAT4OID;

    for (int i = 0; i < count; i++)
        states[groups[i]] = step(kind, single, states[groups[i]], merged[i]);
}

#define SIMPLE_KERNELS(identity)                                                                   \
    {                                                                                              \
        .words = 1, .initial = (identity), .add_rows = simple_rows, .add_run = simple_run,         \
        .merge = simple_merge                                                                      \
    }

const AccumulatorKernels float_sum_kernels = SIMPLE_KERNELS(NEGATIVE_ZERO_BITS);
const AccumulatorKernels float_min_kernels = SIMPLE_KERNELS(NAN_BITS);
const AccumulatorKernels float_max_kernels = SIMPLE_KERNELS(NEGATIVE_INFINITY_BITS);

/* Youngs and Cramer's update, for the count-th value, which follows a sum of `before`. */
static inline void add_deviation(Accumulator *accumulator, uint32 group, float8 count,
                                 float8 before, float8 value)
{
    float8 *deviations = &((float8 *)state_words(accumulator, MOMENT_DEVIATIONS))[group];
    float8 sum = before + value;
    float8 distance = value * count - sum;

    if (count == 1) {
        *deviations = isfinite(value) ? 0 : get_float8_nan();
        return;
    }
    *deviations += distance * distance / (count * (count - 1));
    if (unlikely(isinf(sum) || isinf(*deviations))) {
        if (!isinf(before) && !isinf(value))
            float_overflow_error();
        *deviations = get_float8_nan();
    }
}

static inline bool needs_deviations(bool mean_only, float8 a, float8 b)
{
    return !mean_only || unlikely(!(fabs(a) + fabs(b) < SAFE_MAGNITUDE));
}

static void moments_rows(Accumulator *accumulator, Addends addends, const uint32 *groups)
{
    float8 *sums = (float8 *)state_words(accumulator, MOMENT_SUM);
    int64 *counts = (int64 *)state_words(accumulator, MOMENT_COUNT);
    bool single = accumulator->type == FLOAT4OID;
    bool mean_only = accumulator->kind == ACCUMULATE_FLOAT_MEAN;

    for (int i = 0; i < addends.rows.count; i++) {
        int row = selection_row(&addends.rows, i);
        uint32 group = groups[row];
        float8 value = float_of(single, addends.values[row]);
        float8 before = sums[group];
        int64 count = ++counts[group];

        sums[group] = before + value;
        if (needs_deviations(mean_only, before, value))
            add_deviation(accumulator, group, (float8)count, before, value);
    }
}

static void moments_run(Accumulator *accumulator, Addends addends, uint32 group)
{
    bool single = accumulator->type == FLOAT4OID;
    bool mean_only = accumulator->kind == ACCUMULATE_FLOAT_MEAN;
    float8 sum = accumulator_float(accumulator, group);
    int64 count = accumulator_float_count(accumulator, group);

    for (int i = 0; i < addends.rows.count; i++) {
        float8 value = float_of(single, addends.values[selection_row(&addends.rows, i)]);

        count++;
        if (needs_deviations(mean_only, sum, value))
            add_deviation(accumulator, group, (float8)count, sum, value);
        sum += value;
    }
    state_words(accumulator, MOMENT_SUM)[group] = Float8GetDatum(sum);
    state_words(accumulator, MOMENT_COUNT)[group] = count;
}

/* Call it before the group's count and sum take in the other's. */
static void merge_deviations(Accumulator *accumulator, uint32 group, float8 other_count,
                             float8 other_sum, float8 other)
{
    float8 *deviations = &((float8 *)state_words(accumulator, MOMENT_DEVIATIONS))[group];
    float8 count = (float8)accumulator_float_count(accumulator, group);
    float8 merged = *deviations + other;

    if (count > 0) {
        float8 distance = accumulator_float(accumulator, group) / count - other_sum / other_count;

        merged += count * other_count * distance * distance / (count + other_count);
    }
    if (isinf(merged))
        float_overflow_error();
    *deviations = merged;
}

static void moments_merge(Accumulator *accumulator, const uint64 *const *words,
                          const uint32 *groups, int count)
{
    float8 *sums = (float8 *)state_words(accumulator, MOMENT_SUM);
    uint64 *counts = state_words(accumulator, MOMENT_COUNT);
    bool mean_only = accumulator->kind == ACCUMULATE_FLOAT_MEAN;

    for (int i = 0; i < count; i++) {
        uint32 group = groups[i];
        uint64 other_count = merged_word(words[MOMENT_COUNT], i);
        float8 other_sum = DatumGetFloat8(merged_word(words[MOMENT_SUM], i));

        if (other_count == 0)
            continue;
        if (needs_deviations(mean_only, sums[group], other_sum))
            merge_deviations(accumulator, group, (float8)other_count, other_sum,
                             DatumGetFloat8(merged_word(words[MOMENT_DEVIATIONS], i)));
        sums[group] = float8_pl(sums[group], other_sum);
        counts[group] += other_count;
    }
}

const AccumulatorKernels float_moments_kernels = {
    .words = 3, .add_rows = moments_rows, .add_run = moments_run, .merge = moments_merge};

float8 accumulator_float(const Accumulator *accumulator, uint32 group)
{
    return DatumGetFloat8(state_word(accumulator, 0, group));
}

int64 accumulator_float_count(const Accumulator *accumulator, uint32 group)
{
    return (int64)state_word(accumulator, MOMENT_COUNT, group);
}

float8 accumulator_float_deviations(const Accumulator *accumulator, uint32 group)
{
    return DatumGetFloat8(state_word(accumulator, MOMENT_DEVIATIONS, group));
}
