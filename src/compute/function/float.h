/* The conversion to floats that the kernels of decimals and times use too. */
#ifndef APPEND_DELTA_FUNCTION_FLOAT_H
#define APPEND_DELTA_FUNCTION_FLOAT_H

#include "compute/expr/expr_node.h"

/* Sets a float8 result to a bounded node's values, each made a double and then divided. */
extern void float_return_ratio(ExprNode *result, const ExprNode *source, Rows *rows,
                               double divisor);

#endif
