/* A variance is (n * squares - sum * sum) / (n * n), or over n * (n - 1) for a sample. */
#include "postgres.h"

#include <math.h>

#include "common/int.h"

#include "compute/aggfunc/decimal_moments.h"
#include "compute/function/decimal_divide.h"

/* Its root's square, with one added, is still an int128. */
#define LARGEST_RADICAND 0x1p126

static Datum numeric_of_wide(int128 value, int scale)
{
    return decimal_to_numeric(value, scale, palloc(sizeof(DecimalBuffer)));
}

/* Rounded to the nearest, at the same scale. */
static Datum square_root(int128 value, int scale)
{
    float8 estimate = (float8)value * (float8)decimal_powers[scale];

    if (estimate >= LARGEST_RADICAND)
        return 0;

    int128 radicand = value * decimal_powers[scale];
    int128 root = (int128)sqrt(estimate) + 1;

    /* Newton's step leaves it at most a little too high. */
    root = (root + radicand / root) / 2;
    while (root * root > radicand)
        root--;
    return numeric_of_wide(root + (radicand - root * root > root), scale);
}

static Datum variance(const AggDefinition *def, const Accumulator *squared, uint32 group,
                      int64 count, int64 sum, int scale)
{
    int64 squares;
    int squares_scale;
    int64 divisor;
    WideDecimal quotient;

    if (!accumulator_decimal(squared, group, &squares, &squares_scale) ||
        squares_scale != 2 * scale || pg_mul_s64_overflow(count, count - def->sample, &divisor))
        return 0;

    int128 deviations = (int128)count * squares - (int128)sum * sum;

    if (deviations <= 0)
        return numeric_of_wide(0, 0);
    if (deviations > PG_INT64_MAX ||
        (scale = decimal_divide_by_integer((int64)deviations, squares_scale, divisor, &quotient)) <
            0)
        return 0;
    return def->root ? square_root(quotient, scale) : numeric_of_wide(quotient, scale);
}

Datum decimal_moment(const AggDefinition *def, const Accumulator *sums, const Accumulator *squared,
                     uint32 group, int64 count)
{
    int64 sum;
    int scale;
    WideDecimal mean;

    if (def->addend != 0 || !accumulator_decimal(sums, group, &sum, &scale))
        return 0;
    if (def->finish == FINISH_NUMERIC_VARIANCE)
        return variance(def, squared, group, count, sum, scale);
    scale = decimal_divide_by_integer(sum, scale, count, &mean);
    return scale >= 0 ? numeric_of_wide(mean, scale) : 0;
}
