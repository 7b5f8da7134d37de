/* The kernel for quotients of numerics. */
#ifndef APPEND_DELTA_FUNCTION_DECIMAL_DIVIDE_H
#define APPEND_DELTA_FUNCTION_DECIMAL_DIVIDE_H

#include "compute/expr/call.h"

extern bool decimal_divide(Call *call, Rows *rows);

/* Returns the quotient's scale; or -1 if it is an error, or no wide decimal. */
extern int decimal_divide_by_integer(int64 value, int scale, int64 divisor, WideDecimal *out);

#endif
