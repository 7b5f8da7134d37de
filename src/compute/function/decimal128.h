/* Kernels for numerics that fit wide decimals. Each returns false if some row does not. */
#ifndef APPEND_DELTA_FUNCTION_DECIMAL128_H
#define APPEND_DELTA_FUNCTION_DECIMAL128_H

#include "compute/expr/call.h"

/* Both give a VECTOR_WIDE. The kernel's variant says which Arithmetic the first does. */
extern bool decimal128_combine(Call *call, Rows *rows);
extern bool decimal128_divide(Call *call, Rows *rows);

/* Sets the result to the first argument in units of a scale no larger than its own, as integers. */
extern bool decimal128_rescale(Call *call, Rows *rows, int scale, Rounding rounding);

/* Sets orders[row] to -1, 0 or 1, as the first argument is below, at or above the second. */
extern bool decimal128_order(Call *call, Rows *rows, int64 *orders);

#endif
