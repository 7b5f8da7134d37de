/*
 * Numerics of up to DECIMAL_WIDE_DIGITS digits, a row at a time in 128 bits, such as what is
 * computed from quotients. Digits and display scales are core's.
 */
#include "postgres.h"

#include "compute/function/decimal128.h"
#include "compute/function/integer.h"

WideDecimal *decimal128_room(Call *call)
{
    if (!call->state)
        call->state =
            MemoryContextAlloc(call->node.program->memory, VECTOR_ROWS * sizeof(WideDecimal));
    return call->state;
}

bool decimal128_return(Call *call)
{
    ExprNode *node = &call->node;

    node->vector =
        (Vector){.form = VECTOR_WIDE, .nulls = node->vector.nulls, .values = call->state};
    node->scales = node->own_scales;
    return true;
}

/* A value in the units of its display scale. */
typedef struct Decimal128 {
    int128 value;
    int scale;
} Decimal128;

static pg_attribute_always_inline bool read_decimal128(const ExprNode *node, int row,
                                                       Decimal128 *out)
{
    const Vector *vector = &node->vector;

    if (vector->form != VECTOR_WIDE && vector->form != VECTOR_DECIMAL) {
        Decimal128 parsed;
        bool fits =
            numeric_to_wide_decimal(vector_datum(vector, row, NULL), &parsed.value, &parsed.scale);

        *out = parsed;
        return fits;
    }
    out->scale = decimal_display_scale(node, row);
    if (vector->form == VECTOR_WIDE)
        out->value = expr_node_wide_decimals(node)[row];
    else if (node->scales)
        out->value = expr_node_integers(node)[row] / number_power(vector->scale - out->scale);
    else
        out->value = expr_node_integers(node)[row];
    return true;
}

static inline bool has_digits_within(int128 value, int digits)
{
    return value < decimal_powers[digits] && value > -decimal_powers[digits];
}

static inline bool raise_scale(Decimal128 *number, int scale)
{
    int shift = scale - number->scale;

    if (shift <= 0)
        return true;
    if (!has_digits_within(number->value, DECIMAL_WIDE_DIGITS - shift))
        return false;
    *number = (Decimal128){number->value * decimal_powers[shift], scale};
    return true;
}

static inline bool align_scales(Decimal128 *a, Decimal128 *b)
{
    return raise_scale(a, b->scale) && raise_scale(b, a->scale);
}

/* The magnitude is at most two to this power. */
static inline int bit_length(int128 value)
{
    uint128 bits = value < 0 ? ~value : value;

    return bits >> 64 ? 128 - __builtin_clzll(bits >> 64) : 64 - __builtin_clzll((uint64)bits | 1);
}

/* Leaves the result in the first. */
static inline bool combine_row(Arithmetic operation, Decimal128 *a, Decimal128 *b)
{
    if (operation == ARITHMETIC_MULTIPLY) {
        if (bit_length(a->value) + bit_length(b->value) > 126)
            return false;
        *a = (Decimal128){a->value * b->value, a->scale + b->scale};
    } else {
        if (!align_scales(a, b))
            return false;
        a->value += operation == ARITHMETIC_ADD ? b->value : -b->value;
    }
    return a->scale <= DECIMAL_WIDE_DIGITS && has_digits_within(a->value, DECIMAL_WIDE_DIGITS);
}

/* A constant is parsed once, if it is a decimal. */
static void parse_constants(Call *call, Rows *rows)
{
    for (int i = 0; i < call->count; i++)
        if (call->args[i]->vector.form == VECTOR_CONSTANT)
            expr_node_make_decimal(call->args[i], rows);
}

bool decimal128_combine(Call *call, Rows *rows)
{
    WideDecimal *out = decimal128_room(call);
    uint8 *scales = expr_node_scales(&call->node);

    parse_constants(call, rows);
    foreach_row (row, rows, call->node.vector.nulls) {
        Decimal128 a;
        Decimal128 b;

        if (!read_decimal128(call->args[0], row, &a) || !read_decimal128(call->args[1], row, &b) ||
            !combine_row(call->kernel.variant, &a, &b))
            return false;
        out[row] = a.value;
        scales[row] = a.scale;
    }
    return decimal128_return(call);
}

bool decimal128_rescale(Call *call, Rows *rows, int scale, Rounding rounding)
{
    int64 *out = expr_node_values(&call->node);

    foreach_row (row, rows, call->node.vector.nulls) {
        Decimal128 number;

        if (!read_decimal128(call->args[0], row, &number) || !raise_scale(&number, scale))
            return false;

        int128 units =
            number_wide_quotient(number.value, decimal_powers[number.scale - scale], rounding);

        if (units != (int64)units)
            return false;
        out[row] = (int64)units;
    }
    expr_node_return_flat(&call->node);
    return true;
}

bool decimal128_order(Call *call, Rows *rows, int64 *orders)
{
    parse_constants(call, rows);
    foreach_row (row, rows, call->node.vector.nulls) {
        Decimal128 a;
        Decimal128 b;

        if (!read_decimal128(call->args[0], row, &a) || !read_decimal128(call->args[1], row, &b) ||
            !align_scales(&a, &b))
            return false;
        orders[row] = (a.value > b.value) - (a.value < b.value);
    }
    return true;
}
