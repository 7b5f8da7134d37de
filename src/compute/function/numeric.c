/* Arithmetic, rounding and casts of numerics that fit decimals, with core's display scales. */
#include "postgres.h"

#include <math.h>

#include "utils/fmgroids.h"

#include "compute/function/decimal128.h"
#include "compute/function/float.h"
#include "compute/function/integer.h"

/* Declares that the result's integers are decimals. */
static bool as_decimal(ExprNode *node, int scale)
{
    node->vector.form = VECTOR_DECIMAL;
    node->vector.scale = scale;
    return true;
}

/* A product shows the digits of both factors, and a sum those of the longer addend. */
static void combine_scales(Call *call, Rows *rows, bool product)
{
    uint8 *out = expr_node_scales(&call->node);
    const ExprNode *mixed = call->args[call->args[0]->scales ? 0 : 1];
    const ExprNode *other = call->args[call->args[0]->scales ? 1 : 0];
    const uint8 *scales = mixed->scales;

    if (other->scales)
        memcpy(out, other->scales, rows->end);
    else
        memset(out, other->vector.scale, rows->end);
    for (int row = 0, end = rows->end; row < end; row++)
        out[row] = product ? out[row] + scales[row] : Max(out[row], scales[row]);
    call->node.scales = out;
}

static bool combine_decimals(Call *call, Rows *rows)
{
    ExprNode *left = call->args[0];
    ExprNode *right = call->args[1];
    bool product = call->kernel.variant == ARITHMETIC_MULTIPLY;
    int scale;

    if (!expr_node_make_decimal(left, rows) || !expr_node_make_decimal(right, rows))
        return false;
    scale = product ? left->vector.scale + right->vector.scale
                    : Max(left->vector.scale, right->vector.scale);
    if (scale > DECIMAL_MAX_SCALE ||
        !integer_combine(call, rows, call->kernel.variant, number_power(scale - left->vector.scale),
                         number_power(scale - right->vector.scale)))
        return false;
    if (left->scales || right->scales)
        combine_scales(call, rows, product);
    return as_decimal(&call->node, scale);
}

static bool compute_combination(Call *call, Rows *rows)
{
    return combine_decimals(call, rows) || decimal128_combine(call, rows);
}

static bool compute_sign(Call *call, Rows *rows)
{
    ExprNode *arg = call->args[0];

    if (!expr_node_make_decimal(arg, rows) || !integer_sign(call, rows))
        return false;
    call->node.scales = arg->scales;
    return as_decimal(&call->node, arg->vector.scale);
}

/* Sets the result to the first argument in units of this scale, as integers. */
static bool rescale(Call *call, Rows *rows, int64 scale, Rounding rounding)
{
    ExprNode *arg = call->args[0];
    int64 factor;

    if (scale < 0 || scale > DECIMAL_MAX_SCALE)
        return false;
    if (!expr_node_make_decimal(arg, rows))
        return decimal128_rescale(call, rows, (int)scale, rounding);
    factor = number_power(abs((int)scale - arg->vector.scale));
    if (scale <= arg->vector.scale) {
        expr_node_bound(arg, rows);
        integer_return_quotient(&call->node, arg, rows, factor, rounding);
        return true;
    }
    if (!expr_node_within(arg, rows, PG_INT64_MIN / factor, PG_INT64_MAX / factor))
        return false;
    integer_return_affine(&call->node, arg, rows, factor, 0);
    return true;
}

static bool second_is_scalar(const Call *call, List *args, KernelSetup *setup)
{
    return call->args[1]->scalar;
}

static bool compute_rounding(Call *call, Rows *rows)
{
    int64 scale = call->count > 1 ? expr_node_integers(call->args[1])[0] : 0;

    return rescale(call, rows, scale, call->kernel.variant) && as_decimal(&call->node, (int)scale);
}

static bool compute_typmod(Call *call, Rows *rows)
{
    /* A negative scale reads as a large one here, and is left to core. */
    int64 modifier = expr_node_integers(call->args[1])[0] - VARHDRSZ;
    int precision = (int)(modifier >> 16);
    int scale = (int)(modifier & 0x7FF);

    if (modifier < 0 || !rescale(call, rows, scale, ROUND_NEAREST))
        return false;
    if (precision <= DECIMAL_MAX_SCALE &&
        !expr_node_within(&call->node, rows, 1 - number_power(precision),
                          number_power(precision) - 1))
        return false;
    return as_decimal(&call->node, scale);
}

static bool compute_from_integer(Call *call, Rows *rows)
{
    expr_node_flat_words(call->args[0], rows);
    expr_node_return_copy(&call->node, call->args[0]);
    return as_decimal(&call->node, 0);
}

static bool compute_to_integer(Call *call, Rows *rows)
{
    int64 largest = PG_INT64_MAX >> (64 - 8 * call->node.length);

    return rescale(call, rows, 0, ROUND_NEAREST) &&
           expr_node_within(&call->node, rows, -largest - 1, largest);
}

/* The quotient of two exact doubles is rounded correctly, as is core's parsing of the digits. */
static bool compute_to_double(Call *call, Rows *rows)
{
    ExprNode *arg = call->args[0];

    if (!expr_node_make_decimal(arg, rows) ||
        !expr_node_within(arg, rows, -EXACT_IN_DOUBLE, EXACT_IN_DOUBLE))
        return false;
    float_return_ratio(&call->node, arg, rows, (double)number_power(arg->vector.scale));
    return true;
}

/* Whether the double is the nearest one to a decimal of this scale and at most DBL_DIG digits. */
static inline bool double_as_decimal(double value, double power, int64 *decimal)
{
    double scaled = value * power;

    *decimal = small_from_double(scaled);
    return fabs(scaled) < 1e15 && small_to_double(*decimal) / power == value;
}

/* Core prints DBL_DIG digits and drops trailing zeros, which gives back any such decimal. */
static bool compute_from_double(Call *call, Rows *rows)
{
    ExprNode *node = &call->node;
    const int64 *words = expr_node_flat_words(call->args[0], rows);
    int64 *out = expr_node_values(node);
    uint8 *scales = expr_node_scales(node);
    double power = 1;
    int scale = 0;

    foreach_row (row, rows, node->vector.nulls) {
        while (!double_as_decimal(word_to_double(words[row]), power, &out[row])) {
            if (++scale > DECIMAL_MAX_SCALE)
                return false;
            power *= 10;
        }
    }
    foreach_row (row, rows, node->vector.nulls) {
        int shown = scale;

        if (!double_as_decimal(word_to_double(words[row]), power, &out[row]))
            return false;
        for (int64 rest = out[row]; shown > 0 && rest % 10 == 0; rest /= 10)
            shown--;
        scales[row] = shown;
    }
    expr_node_return_flat(node);
    node->scales = scale > 0 ? scales : NULL;
    return as_decimal(node, scale);
}

const Kernel numeric_kernels[] = {
    {F_NUMERIC_ADD, ARITHMETIC_ADD, .compute = compute_combination},
    {F_NUMERIC_SUB, ARITHMETIC_SUBTRACT, .compute = compute_combination},
    {F_NUMERIC_MUL, ARITHMETIC_MULTIPLY, .compute = compute_combination},
    {F_NUMERIC_DIV, ARITHMETIC_DIVIDE, .compute = decimal128_divide},
    {F_NUMERIC_UMINUS, ARITHMETIC_NEGATE, .compute = compute_sign, .safe = true},
    {F_ABS_NUMERIC, ARITHMETIC_ABS, .compute = compute_sign, .safe = true},
    {F_ROUND_NUMERIC_INT4, ROUND_NEAREST, .compute = compute_rounding, .accept = second_is_scalar},
    {F_TRUNC_NUMERIC_INT4, ROUND_TO_ZERO, .compute = compute_rounding, .accept = second_is_scalar},
    {F_FLOOR_NUMERIC, ROUND_DOWN, .compute = compute_rounding},
    {F_CEIL_NUMERIC, ROUND_UP, .compute = compute_rounding},
    {F_CEILING_NUMERIC, ROUND_UP, .compute = compute_rounding},
    {F_NUMERIC_NUMERIC_INT4, 0, .compute = compute_typmod, .accept = second_is_scalar},
    {F_NUMERIC_INT2, 0, .compute = compute_from_integer, .safe = true},
    {F_NUMERIC_INT4, 0, .compute = compute_from_integer, .safe = true},
    {F_NUMERIC_INT8, 0, .compute = compute_from_integer, .safe = true},
    {F_INT2_NUMERIC, 0, .compute = compute_to_integer},
    {F_INT4_NUMERIC, 0, .compute = compute_to_integer},
    {F_INT8_NUMERIC, 0, .compute = compute_to_integer},
    {F_NUMERIC_FLOAT8, 0, .compute = compute_from_double},
    {F_FLOAT8_NUMERIC, 0, .compute = compute_to_double},
    {0},
};
