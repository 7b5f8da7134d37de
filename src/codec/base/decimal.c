/*
 * Converts numerics and floats to and from scaled integers. The layout of a numeric is private to
 * core, but it is on disk and so cannot change.
 */
#include "postgres.h"

#include "compat.h"

#include "codec/base/cpu.h"
#include "codec/base/decimal.h"
#include "codec/base/runtime.h"

/* A numeric is a header, then digits in base 10000. The weight is the first digit's exponent. */
#define DIGIT_BASE 10000
#define DECIMALS_PER_DIGIT 4
#define MAX_DIGITS 9
#define FORM_MASK 0xC000
#define SHORT_FORM 0x8000
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_MAX_SCALE 63
#define SHORT_WEIGHT_MASK 0x7F
#define SHORT_WEIGHT_SIGN 0x40

/* Adding this puts an integer below 2^51 in the low bits of a double, without a slow cast. */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS UINT64CONST(0x4338000000000000)
#define LARGEST_SCALED_FLOAT 0x1p50

#define FLOAT_SAMPLE 128

#define FOUR_POWERS(first) (first), (first)*10, (first)*100, (first)*1000
#define EIGHT_POWERS(first) FOUR_POWERS(first), FOUR_POWERS((first)*DIGIT_BASE)
#define TEN_TO_16 ((int128)10000000000000000)

const int128 decimal_powers[DECIMAL_WIDE_DIGITS + 1] = {
    EIGHT_POWERS((int128)1), EIGHT_POWERS((int128)100000000), EIGHT_POWERS(TEN_TO_16),
    EIGHT_POWERS(TEN_TO_16 * 100000000), (TEN_TO_16 * TEN_TO_16)};

/* Writes the digits of a magnitude, the lowest first, and returns their count. */
static inline int split_digits(uint128 magnitude, uint16 *digits)
{
    uint64 rest = (uint64)magnitude;
    int count = 0;

    while (magnitude > PG_UINT64_MAX) {
        uint128 upper = magnitude / TEN_TO_16;

        rest = (uint64)(magnitude - upper * TEN_TO_16);
        for (int i = 0; i < 16 / DECIMALS_PER_DIGIT; i++, rest /= DIGIT_BASE)
            digits[count++] = rest % DIGIT_BASE;
        magnitude = upper;
        rest = (uint64)upper;
    }
    for (; rest != 0; rest /= DIGIT_BASE)
        digits[count++] = rest % DIGIT_BASE;
    return count;
}

Datum decimal_to_numeric(int128 value, int scale, DecimalBuffer *buffer)
{
    uint128 magnitude = value < 0 ? -(uint128)value : (uint128)value;
    int fraction_digits = (scale + DECIMALS_PER_DIGIT - 1) / DECIMALS_PER_DIGIT;
    uint64 padding = (uint64)decimal_powers[fraction_digits * DECIMALS_PER_DIGIT - scale];
    uint16 *next = (uint16 *)((char *)buffer + VARHDRSZ);
    uint16 digits[MAX_DIGITS];
    int count = split_digits(magnitude * padding, digits);
    int weight = count > 0 ? count - 1 - fraction_digits : 0;
    int zeros = 0;

    Assert(scale <= DECIMAL_WIDE_DIGITS &&
           magnitude < (uint128)decimal_powers[DECIMAL_WIDE_DIGITS]);
    while (zeros < count && digits[zeros] == 0)
        zeros++;
    *next++ = SHORT_FORM | (value < 0 ? SHORT_NEGATIVE : 0) | scale << SHORT_SCALE_SHIFT |
              (weight & SHORT_WEIGHT_MASK);
    while (count > zeros)
        *next++ = digits[--count];
    SET_VARSIZE(buffer, (char *)next - (char *)buffer);
    return PointerGetDatum(buffer);
}

static inline int word_at(const char *bytes, int index)
{
    uint16 word;

    memcpy(&word, bytes + index * sizeof(word), sizeof(word));
    return word;
}

/* Returns the scale, or -1 unless decimal_to_numeric() would build these very bytes. */
static pg_attribute_always_inline int parse_wide(const char *numeric, int128 *out)
{
    const char *bytes = VARDATA_ANY(numeric);
    size_t length = VARSIZE_ANY_EXHDR(numeric);

    if (length < sizeof(uint16) || length > (1 + MAX_DIGITS) * sizeof(uint16) || length % 2 != 0)
        return -1;

    int header = word_at(bytes, 0);
    int count = (int)(length / sizeof(uint16)) - 1;
    int scale = (header >> SHORT_SCALE_SHIFT) & SHORT_MAX_SCALE;
    int weight = ((header & SHORT_WEIGHT_MASK) ^ SHORT_WEIGHT_SIGN) - SHORT_WEIGHT_SIGN;
    int exponent = scale + DECIMALS_PER_DIGIT * (weight + 1 - count); /* of the last digit */
    int128 value = 0;

    *out = 0;
    if ((header & FORM_MASK) != SHORT_FORM || scale > DECIMAL_WIDE_DIGITS)
        return -1;
    if (count == 0)
        return weight == 0 && !(header & SHORT_NEGATIVE) ? scale : -1;
    if (word_at(bytes, 1) == 0 || word_at(bytes, count) == 0 || exponent <= -DECIMALS_PER_DIGIT ||
        DECIMALS_PER_DIGIT * count + exponent > DECIMAL_WIDE_DIGITS)
        return -1;
    for (int i = 1; i < count; i++) {
        if (word_at(bytes, i) >= DIGIT_BASE)
            return -1;
        value = value * DIGIT_BASE + word_at(bytes, i);
    }

    /* Only some of the last digit's decimals may lie within the scale. */
    uint32 last = word_at(bytes, count);
    uint32 unit = (uint32)decimal_powers[Max(-exponent, 0)];

    if (last >= DIGIT_BASE || last % unit != 0)
        return -1;
    value = value * decimal_powers[DECIMALS_PER_DIGIT + exponent] +
            last / unit * decimal_powers[Max(exponent, 0)];
    *out = header & SHORT_NEGATIVE ? -value : value;
    return scale;
}

static int parse_numeric(const char *numeric, int64 *out)
{
    int128 value = 0;
    int scale = parse_wide(numeric, &value);

    *out = (int64)value;
    return scale <= DECIMAL_MAX_SCALE && value >= -PG_INT64_MAX && value <= PG_INT64_MAX ? scale
                                                                                         : -1;
}

bool numeric_to_wide_decimal(Datum numeric, int128 *value, int *scale)
{
    *scale = parse_wide(DatumGetPointer(numeric), value);
    return *scale >= 0;
}

bool numeric_to_decimal(Datum numeric, int64 *value, int *scale)
{
    *scale = parse_numeric(DatumGetPointer(numeric), value);
    return *scale >= 0;
}

int decimal_from_numerics(const Datum *numerics, uint32 count, int64 *out)
{
    int scale = parse_numeric(DatumGetPointer(numerics[0]), &out[0]);

    for (uint32 i = 1; i < count && scale >= 0; i++)
        if (parse_numeric(DatumGetPointer(numerics[i]), &out[i]) != scale)
            return -1;
    return scale;
}

typedef union DoubleBits {
    double value;
    uint64 bits;
} DoubleBits;

typedef union FloatBits {
    float value;
    int32 bits;
} FloatBits;

/* Division is correctly rounded, so this is the float that the decimal's text would parse to. */
static pg_attribute_always_inline int64 float_of(int64 decimal, bool single, double power)
{
    double value = ((DoubleBits){.bits = (uint64)decimal + ROUNDER_BITS}.value - ROUNDER) / power;

    return single ? (FloatBits){.value = (float)value}.bits : (int64)(DoubleBits){value}.bits;
}

/* Whether the guess is right is for float_of() to say. */
static pg_attribute_always_inline int64 guess_decimal(int64 bits, bool single, double power)
{
    double value =
        single ? (FloatBits){.bits = (int32)bits}.value : (DoubleBits){.bits = bits}.value;
    double scaled = value * power;
    uint64 decimal = (DoubleBits){scaled + ROUNDER}.bits - ROUNDER_BITS;

    return __builtin_fabs(scaled) < LARGEST_SCALED_FLOAT ? (int64)decimal : 0;
}

CPU_KERNEL(extern, void, decimal_to_floats,
           (int64 * values, int count, ValueClass class, int scale), (values, count, class, scale))
{
    double power = (double)(int64)decimal_powers[scale];

    for (int i = 0; i < count; i++)
        values[i] = float_of(values[i], class == VALUE_FLOAT4, power);
}

CPU_KERNEL(extern, uint32, decimal_from_floats,
           (const int64 *floats, uint32 count, ValueClass class, int scale, int64 *out,
            bool *inexact),
           (floats, count, class, scale, out, inexact))
{
    double power = (double)(int64)decimal_powers[scale];
    uint32 failures = 0;

    for (size_t i = 0; i < count; i++) {
        int64 decimal = guess_decimal(floats[i], class == VALUE_FLOAT4, power);
        bool failed = float_of(decimal, class == VALUE_FLOAT4, power) != floats[i];

        out[i] = decimal;
        inexact[i] = failed;
        failures += failed;
    }
    return failures;
}

int decimal_float_scale(const int64 *floats, uint32 count, ValueClass class)
{
    uint32 size = Min(count, FLOAT_SAMPLE);
    int float_bits = class == VALUE_FLOAT4 ? 32 : 64;
    int64 best_cost = (int64)size * float_bits * 3 / 4;
    int best = -1;
    int64 sample[FLOAT_SAMPLE];
    int64 decimals[FLOAT_SAMPLE];
    bool inexact[FLOAT_SAMPLE];

    for (uint32 i = 0; i < size; i++)
        sample[i] = floats[(uint64)i * count / size];
    for (int scale = 0; scale <= DECIMAL_MAX_SCALE; scale++) {
        int64 cost = (int64)decimal_from_floats(sample, size, class, scale, decimals, inexact) *
                     (float_bits + 16);
        uint64 magnitudes = 1;

        for (uint32 i = 0; i < size; i++)
            magnitudes |= inexact[i] ? 0 : (uint64)Max(decimals[i], -decimals[i]);
        cost += (int64)size * (64 - __builtin_clzll(magnitudes));
        if (cost < best_cost) {
            best_cost = cost;
            best = scale;
        }
    }
    return best;
}
