/* Kernels for numerics that fit wide decimals. Each returns false if some row does not. */
#ifndef APPEND_DELTA_FUNCTION_DECIMAL128_H
#define APPEND_DELTA_FUNCTION_DECIMAL128_H

#include "compute/expr/call.h"

/* Gives a VECTOR_WIDE. The kernel's variant says which Arithmetic it does. */
extern bool decimal128_combine(Call *call, Rows *rows);

/* Sets the result to the first argument in units of a scale, as integers. */
extern bool decimal128_rescale(Call *call, Rows *rows, int scale, Rounding rounding);

/* Sets orders[row] to -1, 0 or 1, as the first argument is below, at or above the second. */
extern bool decimal128_order(Call *call, Rows *rows, int64 *orders);

/* Rounds correctly, as core's parsing of the digits does. */
extern bool decimal128_to_double(Call *call, Rows *rows);

/* Has each constant argument parsed just once, if it is a decimal. */
extern void decimal128_parse_constants(Call *call, Rows *rows);

/* For a kernel that gives a VECTOR_WIDE: where its values go, with the node's own scales. */
extern WideDecimal *decimal128_room(Call *call);
extern bool decimal128_return(Call *call);

static inline int decimal_display_scale(const ExprNode *node, int row)
{
    return node->scales ? node->scales[row] : node->vector.scale;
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

/* The magnitude is at most two to this power. */
static inline int bit_length(int128 value)
{
    uint128 bits = value < 0 ? ~value : value;

    return bits >> 64 ? 128 - __builtin_clzll(bits >> 64) : 64 - __builtin_clzll((uint64)bits | 1);
}

#endif
