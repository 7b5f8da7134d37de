/* Accumulators whose state is one value of the input's type: folds, first values and extremes. */
#include "postgres.h"

#include "compat.h"
#include "compute/aggfunc/accumulator.h"
#include "compute/aggfunc/accumulator_kernels.h"

/*
 * The first word says whether the last holds a value. Between them, a numeric extreme keeps its
 * best decimal since that value, with its scale plus one.
 */
enum {
    EXTREME_DECIMAL = HELD_PRESENT + 1,
    EXTREME_SCALE,
    EXTREME_VALUE
};

static inline Datum held_value(const Accumulator *accumulator, uint32 group)
{
    return state_word(accumulator, accumulator->kernels->words - 1, group);
}

static void fold_value(Accumulator *accumulator, uint32 group, Datum value)
{
    uint64 *present = &state_words(accumulator, HELD_PRESENT)[group];
    FunctionCallInfo call = accumulator->fold;

    if (*present) {
        if (!call)
            return;
        call->args[0].value = held_value(accumulator, group);
        call->args[1].value = value;
        value = FunctionCallInvoke(call);
        if (call->isnull)
            elog(ERROR, "function %u returned NULL", call->flinfo->fn_oid);

        /* Core extends an oid with zeros, and a vector with its sign. */
        if (accumulator->by_value)
            value = (Datum)value_integer(value, accumulator->length);
    }
    *present = true;
    state_store_value(accumulator, accumulator->kernels->words - 1, group, value);
}

static void fold_rows(Accumulator *accumulator, Addends addends, const uint32 *groups)
{
    for (int i = 0; !accumulator->by_value && i < addends.rows.count; i++)
        prefetch_value(addends.values[selection_row(&addends.rows, i)]);
    for (int i = 0; i < addends.rows.count; i++) {
        int row = selection_row(&addends.rows, i);

        fold_value(accumulator, groups[row], addends.values[row]);
    }
}

static void fold_merge(Accumulator *accumulator, const uint64 *const *words, const uint32 *groups,
                       int count)
{
    for (int i = 0; i < count; i++) {
        if (merged_word(words[HELD_PRESENT], i))
            fold_value(accumulator, groups[i], merged_word(words[HELD_VALUE], i));
    }
}

const AccumulatorKernels fold_kernels = {
    .words = 2, .held_values = 1, .add_rows = fold_rows, .merge = fold_merge};

/* Values reach the fold in the order of their rows, which decides between 1.0 and 1.00. */
static void fold_best_decimal(Accumulator *accumulator, uint32 group)
{
    int scale = (int)state_word(accumulator, EXTREME_SCALE, group) - 1;
    int64 decimal = (int64)state_word(accumulator, EXTREME_DECIMAL, group);
    DecimalBuffer buffer;

    if (scale < 0)
        return;
    fold_value(accumulator, group, decimal_to_numeric(decimal, scale, &buffer));
    state_words(accumulator, EXTREME_SCALE)[group] = 0;
}

static inline void offer_decimal(Accumulator *accumulator, uint32 group, int64 value, int scale)
{
    int64 *best = (int64 *)&state_words(accumulator, EXTREME_DECIMAL)[group];
    uint64 *best_scale = &state_words(accumulator, EXTREME_SCALE)[group];

    if (likely(*best_scale == (uint64)scale + 1)) {
        *best = accumulator->kind == ACCUMULATE_NUMERIC_MAX ? Max(*best, value) : Min(*best, value);
        return;
    }
    fold_best_decimal(accumulator, group);
    *best = value;
    *best_scale = scale + 1;
}

static void offer_numeric(Accumulator *accumulator, uint32 group, Datum value)
{
    fold_best_decimal(accumulator, group);
    fold_value(accumulator, group, value);
}

static void extreme_rows(Accumulator *accumulator, Addends addends, const uint32 *groups)
{
    for (int i = 0; i < addends.rows.count; i++) {
        int row = selection_row(&addends.rows, i);

        if (addends.scale == NOT_DECIMAL)
            offer_numeric(accumulator, groups[row], addends.values[row]);
        else
            offer_decimal(accumulator, groups[row], (int64)addends.values[row], addends.scale);
    }
}

/* A value in units of its display scale, which a group has been offered. */
typedef struct Offered {
    int128 value;
    int scale;
    uint32 group;
} Offered;

/* False if it is not, or if that cannot be told in 128 bits. */
static inline bool is_less(Offered a, Offered b)
{
    int shift = abs(a.scale - b.scale);
    int128 coarse = a.scale < b.scale ? a.value : b.value;

    if (shift == 0)
        return a.value < b.value;
    if (Max(coarse, -coarse) >=
        decimal_powers[Min(DECIMAL_WIDE_DIGITS + 6 - shift, DECIMAL_WIDE_DIGITS)])
        return false;
    coarse *= decimal_powers[shift];
    return a.scale < b.scale ? coarse < b.value : a.value < coarse;
}

/* A numeric is built only for a row that no earlier one of the vector is known to beat. */
void numeric_extreme_add_mixed(Accumulator *accumulator, const Vector *vector, const uint8 *scales,
                               Selection rows, const uint32 *groups)
{
    bool greatest = accumulator->kind == ACCUMULATE_NUMERIC_MAX;
    Offered recent[64];
    DecimalBuffer buffer;

    memset(recent, 0xff, sizeof(recent));
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        Offered next = {vector->form == VECTOR_WIDE
                            ? ((const WideDecimal *)vector->values)[row]
                            : (int64)vector->values[row] /
                                  (int64)decimal_powers[vector->scale - scales[row]],
                        scales[row], groups[row]};
        Offered *last = &recent[next.group % lengthof(recent)];

        if (last->group == next.group && (greatest ? is_less(next, *last) : is_less(*last, next)))
            continue;
        *last = next;
        offer_numeric(accumulator, next.group, decimal_to_numeric(next.value, next.scale, &buffer));
    }
}

static void extreme_merge(Accumulator *accumulator, const uint64 *const *words,
                          const uint32 *groups, int count)
{
    for (int i = 0; i < count; i++) {
        int scale = (int)merged_word(words[EXTREME_SCALE], i) - 1;

        if (merged_word(words[HELD_PRESENT], i))
            offer_numeric(accumulator, groups[i], words[EXTREME_VALUE][i]);
        if (scale >= 0)
            offer_decimal(accumulator, groups[i], (int64)merged_word(words[EXTREME_DECIMAL], i),
                          scale);
    }
}

const AccumulatorKernels numeric_extreme_kernels = {.words = 4,
                                                    .held_values = 1,
                                                    .takes_decimals = true,
                                                    .add_rows = extreme_rows,
                                                    .merge = extreme_merge};

Datum accumulator_value(Accumulator *accumulator, uint32 group, bool *is_null)
{
    if (accumulator->kernels == &numeric_extreme_kernels)
        fold_best_decimal(accumulator, group);
    *is_null = !state_word(accumulator, HELD_PRESENT, group);
    return held_value(accumulator, group);
}

Vector accumulator_first_values(Accumulator *accumulator, uint32 first, int count)
{
    const uint64 *values = state_words(accumulator, HELD_VALUE) + first;

    return (Vector){.form = VECTOR_FLAT, .rows = count, .values = (const Datum *)values};
}
