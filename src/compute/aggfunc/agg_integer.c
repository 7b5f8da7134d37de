/* Counts, and the sums and extremes of integers. */
#include "postgres.h"

#include "codec/base/cpu.h"
#include "compat.h"
#include "compute/aggfunc/accumulator.h"
#include "compute/aggfunc/accumulator_kernels.h"

static void count_rows(Accumulator *accumulator, Addends addends, const uint32 *groups)
{
    uint64 *counts = state_words(accumulator, 0);

#pragma GCC unroll 4
    for (int i = 0; i < addends.rows.count; i++)
        counts[groups[selection_row(&addends.rows, i)]]++;
}

static void count_run(Accumulator *accumulator, Addends addends, uint32 group)
{
    state_words(accumulator, 0)[group] += addends.rows.count;
}

static void count_merge(Accumulator *accumulator, const uint64 *const *words, const uint32 *groups,
                        int count)
{
    uint64 *counts = state_words(accumulator, 0);
    const uint64 *merged = words[0];

    for (int i = 0; i < count; i++)
        counts[groups[i]] += merged[i];
}

const AccumulatorKernels count_kernels = {
    .words = 1, .add_rows = count_rows, .add_run = count_run, .merge = count_merge};

void wide_sum_set(const Accumulator *accumulator, uint32 group, int128 value)
{
    uint64 wraps = (uint64)((value - (int64)value) >> 64);

    state_words(accumulator, 0)[group] = (uint64)value;
    if (wraps != state_word(accumulator, 1, group))
        state_words(accumulator, 1)[group] = wraps;
}

/* Sums the halves apart, as unsigned numbers, which a vector's rows cannot overflow. */
CPU_KERNEL(extern, int128, integers_sum, (const Datum *values, Selection rows), (values, rows))
{
    const uint64 sign = UINT64CONST(1) << 63;
    uint64 low = 0;
    uint64 high = 0;

    for (int i = 0; i < rows.count; i++) {
        uint64 biased = values[selection_row(&rows, i)] ^ sign;

        low += biased & PG_UINT32_MAX;
        high += biased >> 32;
    }
    return ((int128)high << 32) + low - (int128)rows.count * sign;
}

static void sum_rows(Accumulator *accumulator, Addends addends, const uint32 *groups)
{
    uint64 *sums = state_words(accumulator, 0);

#pragma GCC unroll 4
    for (int i = 0; i < addends.rows.count; i++) {
        int row = selection_row(&addends.rows, i);

        wide_sum_add(accumulator, sums, groups[row], (int64)addends.values[row]);
    }
}

static void sum_run(Accumulator *accumulator, Addends addends, uint32 group)
{
    accumulator_add_total(accumulator, group, integers_sum(addends.values, addends.rows), 0);
}

static void sum_merge(Accumulator *accumulator, const uint64 *const *words, const uint32 *groups,
                      int count)
{
    if (words[0])
        sum_rows(accumulator, (Addends){.rows.count = count, .values = (const Datum *)words[0]},
                 groups);
    for (int i = 0; words[1] && i < count; i++)
        state_words(accumulator, 1)[groups[i]] += words[1][i];
}

const AccumulatorKernels integer_sum_kernels = {
    .words = 2, .add_rows = sum_rows, .add_run = sum_run, .merge = sum_merge};

static pg_attribute_always_inline int64 extreme_of(bool greatest, int64 a, int64 b)
{
    return greatest ? Max(a, b) : Min(a, b);
}

static void extreme_rows(Accumulator *accumulator, Addends addends, const uint32 *groups)
{
    int64 *extremes = (int64 *)state_words(accumulator, 0);
    bool greatest = accumulator->kind == ACCUMULATE_INTEGER_MAX;

    for (int i = 0; i < addends.rows.count; i++) {
        int row = selection_row(&addends.rows, i);
        uint32 group = groups[row];

        extremes[group] = extreme_of(greatest, extremes[group], (int64)addends.values[row]);
    }
}

CPU_KERNEL(static, int64, extreme_of_rows,
           (bool greatest, int64 extreme, const Datum *values, Selection rows),
           (greatest, extreme, values, rows))
{
    for (int i = 0; i < rows.count; i++)
        extreme = extreme_of(greatest, extreme, (int64)values[selection_row(&rows, i)]);
    return extreme;
}

static void extreme_run(Accumulator *accumulator, Addends addends, uint32 group)
{
    uint64 *extreme = &state_words(accumulator, 0)[group];

    *extreme = extreme_of_rows(accumulator->kind == ACCUMULATE_INTEGER_MAX, (int64)*extreme,
                               addends.values, addends.rows);
}

static void extreme_merge(Accumulator *accumulator, const uint64 *const *words,
                          const uint32 *groups, int count)
{
    extreme_rows(accumulator, (Addends){.rows.count = count, .values = (const Datum *)words[0]},
                 groups);
}

const AccumulatorKernels integer_min_kernels = {.words = 1,
                                                .initial = PG_INT64_MAX,
                                                .add_rows = extreme_rows,
                                                .add_run = extreme_run,
                                                .merge = extreme_merge};

const AccumulatorKernels integer_max_kernels = {.words = 1,
                                                .initial = (uint64)PG_INT64_MIN,
                                                .add_rows = extreme_rows,
                                                .add_run = extreme_run,
                                                .merge = extreme_merge};
