/* Divides decimals, to the digit and at the scale of core's division of numerics. */
#include "postgres.h"

#include "vector/call.h"

#define QUOTIENT_DIGITS 16
#define DIGITS_IN_128_BITS 38

/* How many decimal digits a number has. The factor is log10(2), in 4,096ths. */
static inline int decimal_length(uint64 magnitude)
{
    int least = (64 - __builtin_clzll(magnitude | 1)) * 1233 >> 12;

    return least + (magnitude >= (uint64)decimal_powers[least]);
}

/* The first digit of a numeric, which is in base 10,000, and its exponent. Both are 0 for zero. */
typedef struct Leading {
    uint64 digit;
    int weight;
} Leading;

static inline Leading leading_digit(uint64 magnitude, int scale)
{
    int decimals = decimal_length(magnitude);
    int weight = (decimals - 1 - scale) >> 2;
    int below = scale + 4 * weight; /* how many of the decimals follow that digit */

    if (magnitude == 0)
        return (Leading){0, 0};
    return (Leading){below < 0 ? magnitude * number_power(-below) : magnitude / number_power(below),
                     weight};
}

/* Core chooses a scale that shows about 16 digits, and no fewer decimals than either side has. */
static inline int quotient_scale(Leading dividend, Leading divisor, int least)
{
    int weight = dividend.weight - divisor.weight - (dividend.digit <= divisor.digit);

    return Max(QUOTIENT_DIGITS - 4 * weight, least);
}

static inline uint64 magnitude_of(int64 value)
{
    return value < 0 ? -(uint64)value : (uint64)value;
}

static inline int display_scale(const Term *term, int row)
{
    return term->scales ? term->scales[row] : term->vector.scale;
}

/* Returns the quotient's scale; or -1 if it is an error, or no wide decimal. */
static inline int divide_row(const Term *left, const Term *right, int row, WideDecimal *out)
{
    int64 a = term_integers(left)[row];
    int64 b = term_integers(right)[row];
    uint64 divisor = magnitude_of(b);
    int scale = quotient_scale(leading_digit(magnitude_of(a), left->vector.scale),
                               leading_digit(divisor, right->vector.scale),
                               Max(display_scale(left, row), display_scale(right, row)));
    int shift = scale + right->vector.scale - left->vector.scale;
    uint128 dividend;

    if (b == 0 || scale > DECIMAL_WIDE_DIGITS || shift < 0 || shift > DECIMAL_WIDE_DIGITS ||
        decimal_length(magnitude_of(a)) + shift > DIGITS_IN_128_BITS)
        return -1;
    dividend = (uint128)decimal_powers[shift] * magnitude_of(a);

    int128 quotient = (int128)((dividend + divisor / 2) / divisor);

    *out = (a < 0) != (b < 0) ? -quotient : quotient;
    return quotient < decimal_powers[DECIMAL_WIDE_DIGITS] ? scale : -1;
}

bool quotient_compute(Call *call, Rows *rows)
{
    Term *term = &call->term;
    uint8 *scales = term_scales(term);

    if (!term_make_decimal(call->args[0], rows) || !term_make_decimal(call->args[1], rows))
        return false;
    if (!call->state)
        call->state = MemoryContextAlloc(term->program->memory, VECTOR_ROWS * sizeof(WideDecimal));

    WideDecimal *quotients = call->state;

    foreach_row (row, rows, term->vector.nulls) {
        int scale = divide_row(call->args[0], call->args[1], row, &quotients[row]);

        if (scale < 0)
            return false;
        scales[row] = scale;
    }
    term->vector =
        (Vector){.form = VECTOR_WIDE, .nulls = term->vector.nulls, .values = call->state};
    term->scales = scales;
    return true;
}
