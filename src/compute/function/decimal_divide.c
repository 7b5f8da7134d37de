/*
 * Quotients of decimals, with core's digits and display scales. Those of small numbers are found in
 * doubles, many rows at once and still exactly. The others take a division in 128 bits.
 */
#include "postgres.h"

#include <math.h>

#include "compute/function/decimal128.h"
#include "compute/function/decimal_divide.h"

#define QUOTIENT_DIGITS 16
#define DIGITS_IN_128_BITS 38

/* How many decimal digits a number has. The factor is log10(2), in 4,096ths. */
static inline int decimal_length(int128 magnitude)
{
    int least = bit_length(magnitude) * 1233 >> 12;

    return least + (magnitude >= decimal_powers[least]);
}

static inline uint64 magnitude_of(int64 value)
{
    return value < 0 ? -(uint64)value : (uint64)value;
}

/* A number as core sees it, in base 10,000. */
typedef struct Operand {
    int128 magnitude;
    int length; /* in decimal digits */
    int weight; /* the exponent of its leading digit; 0 for zero */
    int below;  /* how many of the decimal digits follow that one; it may be negative */
} Operand;

static inline Operand operand_of(Decimal128 number)
{
    int128 magnitude = number.value < 0 ? -number.value : number.value;
    int length = decimal_length(magnitude);
    int weight = magnitude == 0 ? 0 : (length - 1 - number.scale) >> 2;

    return (Operand){magnitude, length, weight, number.scale + 4 * weight};
}

static inline int64 leading_digit(Operand number)
{
    if (number.below < 0)
        return (int64)number.magnitude * number_power(-number.below);
    return (int64)((uint128)number.magnitude / (uint128)decimal_powers[number.below]);
}

static inline bool leads_with_at_most(Operand number, int64 digit)
{
    return number.below < 0 ? leading_digit(number) <= digit
                            : number.magnitude < (digit + 1) * decimal_powers[number.below];
}

/* What is known of the last divisor, as the next is often the same. */
typedef struct Divisor {
    Decimal128 number;
    Operand operand;
    int64 digit;
} Divisor;

/*
 * Returns the quotient's scale; or -1 if it is an error, or no wide decimal. Core chooses a scale
 * that shows about 16 digits, and no fewer decimals than either side has.
 */
static pg_attribute_always_inline int divide_one(Decimal128 a, Decimal128 b, Divisor *divisor,
                                                 WideDecimal *out)
{
    if (b.value == 0)
        return -1;
    if (b.value != divisor->number.value || b.scale != divisor->number.scale)
        *divisor = (Divisor){b, operand_of(b), leading_digit(operand_of(b))};

    Operand dividend = operand_of(a);
    int weight =
        dividend.weight - divisor->operand.weight - leads_with_at_most(dividend, divisor->digit);
    int scale = Max(QUOTIENT_DIGITS - 4 * weight, Max(a.scale, b.scale));
    int shift = scale + b.scale - a.scale;

    if (Max(scale, shift) > DECIMAL_WIDE_DIGITS || dividend.length + shift > DIGITS_IN_128_BITS)
        return -1;

    uint128 by = divisor->operand.magnitude;
    int128 quotient = (int128)(((uint128)decimal_powers[shift] * dividend.magnitude + by / 2) / by);

    *out = (a.value < 0) != (b.value < 0) ? -quotient : quotient;
    return quotient < decimal_powers[DECIMAL_WIDE_DIGITS] ? scale : -1;
}

int decimal_divide_by_integer(int64 value, int scale, int64 divisor, WideDecimal *out)
{
    return divide_one((Decimal128){value, scale}, (Decimal128){divisor, 0}, &(Divisor){0}, out);
}

static inline int divide_row(const Call *call, int row, Divisor *divisor, WideDecimal *out)
{
    Decimal128 a;
    Decimal128 b;

    if (!read_decimal128(call->args[0], row, &a) || !read_decimal128(call->args[1], row, &b))
        return -1;
    return divide_one(a, b, divisor, out);
}

/* A leading digit and its weight in one number, which is above the digit by so many bits. */
#define DIGIT_BITS 14

/* A quotient is estimated but for so many low bits, which its remainder then gives. */
#define LOW_BITS 20
#define LARGEST_ESTIMATE 0x1p49
#define LARGEST_DIVISOR (INT64CONST(1) << 28)
#define NOT_DIVIDED PG_UINT8_MAX

#define WEIGHTS 32              /* more than quotients of decimals can have */
#define SHORT_QUOTIENT_SCALE 12 /* that of a quotient below 10^8 */

/* Is right for magnitudes up to the given one, and to NUMBER_SMALL. */
CPU_KERNEL(static, void, find_leading_digits,
           (const int64 *restrict values, int count, int scale, uint64 largest,
            int64 *restrict out),
           (values, count, scale, largest, out))
{
    memset(out, 0, count * sizeof(int64));
    for (int below = scale % 4 > 0 ? scale % 4 - 4 : 0;
         below <= DECIMAL_MAX_SCALE && (uint64)number_power(Max(below, 0)) <= largest; below += 4) {
        int64 least = number_power(Max(below, 0));
        int64 weight = (int64)(below - scale) / 4 * (1 << DIGIT_BITS);
        double factor = below < 0 ? (double)number_power(-below) : 1 / (double)least;
        double half = below < 0 ? 0 : 0.5; /* as in divide_small() */

        for (int row = 0; row < count; row++) {
            int64 magnitude = (int64)magnitude_of(values[row]);
            int64 digit = small_from_double((small_to_double(magnitude) + half) * factor - half);
            int64 applies = -(int64)(magnitude >= least); /* a branch would not be vectorised */

            out[row] = ((weight + digit) & applies) | (out[row] & ~applies);
        }
    }
}

static void leading_digits_of(ExprNode *node, Rows *rows, int64 *out)
{
    const Vector *vector = &node->vector;

    expr_node_bound(node, rows);
    if (vector->low != vector->high) {
        find_leading_digits(expr_node_integers(node), rows->end, vector->scale,
                            Max(magnitude_of(vector->low), magnitude_of(vector->high)), out);
        return;
    }
    find_leading_digits(&vector->low, 1, vector->scale, magnitude_of(vector->low), out);
    for (int64 row = 1, digit = out[0]; row < rows->end; row++)
        out[row] = digit;
}

typedef struct SmallDivision {
    int count;
    int least_scale;
    int extra_shift;
    const int64 *dividends;
    const int64 *divisors;
    int64 digits[2][VECTOR_ROWS];
    int64 scales[VECTOR_ROWS];

    /* What each dividend is multiplied by: modulo 2^64, and roughly. */
    uint64 factors[VECTOR_ROWS];
    double rough_factors[VECTOR_ROWS];
} SmallDivision;

CPU_KERNEL(static, void, choose_scales, (SmallDivision *restrict division), (division))
{
    for (int row = 0; row < division->count; row++) {
        int64 weight = (division->digits[0][row] - division->digits[1][row] - 1) >> DIGIT_BITS;

        division->scales[row] = Max(QUOTIENT_DIGITS - 4 * weight, division->least_scale);
    }
}

/* An infinite factor spoils the estimate, so that the row is not divided. */
static void look_up_factors(SmallDivision *division)
{
    static double rough_powers[DECIMAL_WIDE_DIGITS + 2];
    static uint64 powers[DECIMAL_WIDE_DIGITS + 2];

    if (powers[0] == 0) {
        for (int i = 0; i <= DECIMAL_WIDE_DIGITS; i++) {
            powers[i] = (uint64)decimal_powers[i];
            rough_powers[i] = (double)decimal_powers[i];
        }
        rough_powers[DECIMAL_WIDE_DIGITS + 1] = INFINITY;
    }
    for (int row = 0; row < division->count; row++) {
        uint64 shift =
            Min((uint64)(division->scales[row] + division->extra_shift), DECIMAL_WIDE_DIGITS + 1);

        division->factors[row] = powers[shift];
        division->rough_factors[row] = rough_powers[shift];
    }
}

/*
 * The estimate is off by about one at most, so the remainder is below 2^49: it is exact though its
 * terms wrap around, and its own quotient is found as in divide_small(). Any bits are harmless.
 */
CPU_KERNEL(static, void, divide_small_rows,
           (const SmallDivision *restrict division, uint64 *restrict halves,
            uint8 *restrict scales),
           (division, halves, scales))
{
    const int64 *restrict dividends = division->dividends;
    const int64 *restrict divisors = division->divisors;

    for (int row = 0, count = division->count; row < count; row++) {
        uint64 a = magnitude_of(dividends[row]);
        uint64 b = magnitude_of(divisors[row]);
        double reciprocal = 1 / small_to_double((int64)b);
        double estimate =
            small_to_double((int64)a) * division->rough_factors[row] * reciprocal / (1 << LOW_BITS);
        int64 high = small_from_double(estimate);
        int64 rest = (int64)(a * division->factors[row] + b / 2 - ((uint64)high << LOW_BITS) * b);
        int64 low = small_from_double((small_to_double(rest) + 0.5) * reciprocal - 0.5);
        int64 negative = -(int64)((dividends[row] ^ divisors[row]) < 0);
        int64 is_small =
            (a <= NUMBER_SMALL) & (b < LARGEST_DIVISOR) &
            ((uint64)double_to_word(estimate) < (uint64)double_to_word(LARGEST_ESTIMATE)) &
            (division->scales[row] <= DECIMAL_WIDE_DIGITS);

        low = (low ^ negative) - negative;
        high = (high ^ negative) - negative;
        halves[(Size)2 * row] = ((uint64)high << LOW_BITS) + low;
        halves[(Size)2 * row + 1] = (high + (low >> LOW_BITS)) >> (64 - LOW_BITS);
        scales[row] = (uint8)(division->scales[row] | (is_small - INT64CONST(1)));
    }
}

static void divide_small_numbers(ExprNode *left, ExprNode *right, Rows *rows, WideDecimal *out,
                                 uint8 *scales)
{
    static SmallDivision division;

    leading_digits_of(left, rows, division.digits[0]);
    leading_digits_of(right, rows, division.digits[1]);
    division.count = rows->end;
    division.least_scale = Max(left->vector.scale, right->vector.scale);
    division.extra_shift = right->vector.scale - left->vector.scale;
    division.dividends = expr_node_integers(left);
    division.divisors = expr_node_integers(right);
    choose_scales(&division);
    look_up_factors(&division);
    divide_small_rows(&division, (uint64 *)out, scales);
}

/* Where a constant divisor goes into the power of ten, as 1000 and 1024 do, a product is enough. */
static bool multiply_instead(ExprNode *left, ExprNode *right, Rows *rows, WideDecimal *restrict out,
                             uint8 *restrict scales)
{
    int64 digits[VECTOR_ROWS];
    int64 factors[WEIGHTS];
    uint8 weight_scales[WEIGHTS];
    int64 divisor_digit;

    expr_node_bound(right, rows);

    int64 divisor = right->vector.low;

    if (divisor != right->vector.high || divisor <= 0 || divisor > NUMBER_SMALL ||
        number_power(SHORT_QUOTIENT_SCALE + Min(right->vector.scale, 4)) % divisor != 0 ||
        !expr_node_within(left, rows, -NUMBER_SMALL, NUMBER_SMALL))
        return false;

    uint64 largest = Max(magnitude_of(left->vector.low), magnitude_of(left->vector.high));

    for (int weight = -WEIGHTS / 2; weight < WEIGHTS / 2; weight++) {
        int scale = Max(QUOTIENT_DIGITS - 4 * weight, Max(left->vector.scale, right->vector.scale));
        int shift = scale + right->vector.scale - left->vector.scale;
        bool fits = Max(scale, shift) <= DECIMAL_WIDE_DIGITS;
        int128 factor = fits ? decimal_powers[shift] / divisor : 0;

        fits = fits && factor * divisor == decimal_powers[shift] && factor <= PG_INT64_MAX &&
               factor * largest < decimal_powers[DECIMAL_WIDE_DIGITS];
        factors[weight & (WEIGHTS - 1)] = (int64)factor;
        weight_scales[weight & (WEIGHTS - 1)] = fits ? scale : NOT_DIVIDED;
    }
    leading_digits_of(left, rows, digits);
    find_leading_digits(&divisor, 1, right->vector.scale, divisor, &divisor_digit);

    const int64 *dividends = expr_node_integers(left);

    for (int row = 0, end = rows->end; row < end; row++) {
        int64 weight = (digits[row] - divisor_digit - 1) >> DIGIT_BITS & (WEIGHTS - 1);

        out[row] = (int128)dividends[row] * factors[weight];
        scales[row] = weight_scales[weight];
    }
    return true;
}

bool decimal_divide(Call *call, Rows *rows)
{
    ExprNode *left = call->args[0];
    ExprNode *right = call->args[1];
    WideDecimal *out = decimal128_room(call);
    uint8 *scales = expr_node_scales(&call->node);
    Divisor divisor = {0};

    decimal128_parse_constants(call, rows);
    if (!rows_dense(rows) || !expr_node_make_decimal(left, rows) ||
        !expr_node_make_decimal(right, rows) || left->scales || right->scales)
        memset(scales, NOT_DIVIDED, rows->end);
    else if (!multiply_instead(left, right, rows, out, scales))
        divide_small_numbers(left, right, rows, out, scales);
    if (!memchr(scales, NOT_DIVIDED, rows->end))
        return decimal128_return(call);
    foreach_row (row, rows, call->node.vector.nulls) {
        int scale =
            scales[row] == NOT_DIVIDED ? divide_row(call, row, &divisor, &out[row]) : scales[row];

        if (scale < 0)
            return false;
        scales[row] = scale;
    }
    return decimal128_return(call);
}
