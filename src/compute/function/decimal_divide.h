/* The kernel for quotients of numerics. */
#ifndef APPEND_DELTA_FUNCTION_DECIMAL_DIVIDE_H
#define APPEND_DELTA_FUNCTION_DECIMAL_DIVIDE_H

#include "compute/expr/call.h"

extern bool decimal_divide(Call *call, Rows *rows);

#endif
