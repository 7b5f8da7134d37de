/* Floats as 64-bit words that are equal, or ordered, as PostgreSQL's floats are. */
#ifndef APPEND_DELTA_VECTOR_FLOAT_WORD_H
#define APPEND_DELTA_VECTOR_FLOAT_WORD_H

static pg_attribute_always_inline double word_to_double(int64 word)
{
    double value;

    memcpy(&value, &word, sizeof(value));
    return value;
}

static pg_attribute_always_inline int64 double_to_word(double value)
{
    int64 word;

    memcpy(&word, &value, sizeof(word));
    return word;
}

/* The bits of the double that equals a float4 or a float8, which its length tells apart. */
static pg_attribute_always_inline int64 float_widen(Datum value, int length)
{
    return length == sizeof(double) ? (int64)value : double_to_word(DatumGetFloat4(value));
}

/* The one Datum that stands for all floats equal to this one: -0 is 0, and there is one NaN. */
static pg_attribute_always_inline int64 float_canonical(Datum value, int length)
{
    bool is_double = length == sizeof(double);
    int64 word = is_double ? (int64)value : (int32)value;
    int64 magnitude = word & (is_double ? PG_INT64_MAX : PG_INT32_MAX);
    int64 infinity = is_double ? INT64CONST(0x7ff0000000000000) : 0x7f800000;
    int64 quiet_nan = infinity | infinity >> 1;

    return magnitude > infinity ? quiet_nan : magnitude == 0 ? 0 : word;
}

/* A signed integer that is ordered as the float, with NaN highest. It is alike for both types. */
static pg_attribute_always_inline int64 float_order_key(Datum value, int length)
{
    int64 word = float_canonical((Datum)float_widen(value, length), sizeof(double));

    return word < 0 ? -(word & PG_INT64_MAX) : word;
}

#endif
