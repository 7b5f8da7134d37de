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

/* For a kernel that gives a VECTOR_WIDE: where its values go, with the node's own scales. */
extern WideDecimal *decimal128_room(Call *call);
extern bool decimal128_return(Call *call);

static inline int decimal_display_scale(const ExprNode *node, int row)
{
    return node->scales ? node->scales[row] : node->vector.scale;
}

#endif
