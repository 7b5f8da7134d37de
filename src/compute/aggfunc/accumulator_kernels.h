/* What each kind of accumulator supplies, and what the kinds share. */
#ifndef APPEND_DELTA_AGGFUNC_ACCUMULATOR_KERNELS_H
#define APPEND_DELTA_AGGFUNC_ACCUMULATOR_KERNELS_H

#include "compute/aggfunc/accumulator_state.h"

#define NOT_DECIMAL (-1)

/* Below this, squared deviations cannot overflow, and a mean has no other use for them. */
#define SAFE_MAGNITUDE 1e130

/* Values to be added, indexed by row. */
typedef struct Addends {
    Selection rows;
    const Datum *values;
    int scale;           /* of decimals; 0 for integers; NOT_DECIMAL for numerics as Datums */
    const uint8 *scales; /* display scales, where they are not all `scale` */
} Addends;

typedef struct AccumulatorKernels {
    int words;
    uint64 initial;  /* of the first word; the others start at 0 */
    int held_values; /* so many last words are Datums: of the input's type, or varlenas for sums */
    bool takes_decimals;
    void (*add_rows)(Accumulator *accumulator, Addends addends, const uint32 *groups);
    void (*add_run)(Accumulator *accumulator, Addends addends, uint32 group); /* optional */

    /* `words` begins at the accumulator's own first column. */
    void (*merge)(Accumulator *accumulator, const uint64 *const *words, const uint32 *groups,
                  int count);
} AccumulatorKernels;

extern const AccumulatorKernels count_kernels;
extern const AccumulatorKernels integer_sum_kernels;
extern const AccumulatorKernels integer_min_kernels;
extern const AccumulatorKernels integer_max_kernels;
extern const AccumulatorKernels float_sum_kernels;
extern const AccumulatorKernels float_min_kernels;
extern const AccumulatorKernels float_max_kernels;
extern const AccumulatorKernels float_moments_kernels;
extern const AccumulatorKernels float_pairs_kernels;
extern const AccumulatorKernels numeric_sum_kernels;
extern const AccumulatorKernels numeric_squares_kernels;
extern const AccumulatorKernels numeric_extreme_kernels;
extern const AccumulatorKernels fold_kernels;
extern const AccumulatorKernels bag_kernels;
extern const AccumulatorKernels argmin_kernels;

/* The words of fold_kernels. */
enum {
    HELD_PRESENT,
    HELD_VALUE
};

/*
 * A wide sum has two words, both signed: the second counts how often the first has wrapped round.
 * It is rarely touched, so it takes neither time nor memory.
 */
static inline void wide_sum_add(const Accumulator *accumulator, uint64 *sums, uint32 group,
                                int64 value)
{
    int64 sum;

    if (unlikely(__builtin_add_overflow((int64)sums[group], value, &sum)))
        state_words(accumulator, 1)[group] += value < 0 ? -1 : 1;
    sums[group] = sum;
}

static inline int128 wide_sum_join(uint64 sum, uint64 wraps)
{
    return (int128)((uint128)wraps << 64) + (int64)sum;
}

static inline int128 wide_sum_get(const Accumulator *accumulator, uint32 group)
{
    return wide_sum_join(state_word(accumulator, 0, group), state_word(accumulator, 1, group));
}

extern void wide_sum_set(const Accumulator *accumulator, uint32 group, int128 value);

/* Adds value / 10^scale, of the given display scale, to a numeric sum. */
extern void numeric_sum_add(Accumulator *accumulator, uint32 group, int128 value, int scale,
                            int display_scale);

/* Whether a numeric sum displays at least so many digits. */
extern bool numeric_sum_has_scale(const Accumulator *accumulator, uint32 group, int scale);

/* Adds the rows of a VECTOR_WIDE. */
extern void numeric_sum_add_wide(Accumulator *accumulator, const WideDecimal *values,
                                 const uint8 *scales, Selection rows, const uint32 *groups);

/* Offers a numeric extreme the rows of a vector that comes with display scales. */
extern void numeric_extreme_add_mixed(Accumulator *accumulator, const Vector *vector,
                                      const uint8 *scales, Selection rows, const uint32 *groups);

#endif
