/* Has core compute a node row by row, but not again for arguments that it has lately seen. */
#ifndef APPEND_DELTA_EXPR_CALL_CACHE_H
#define APPEND_DELTA_EXPR_CALL_CACHE_H

#include "compute/expr/expr_node.h"

/* The node's value in one row, copied into `memory` if it is by reference. */
typedef Datum (*RowFunction)(ExprNode *node, int row, MemoryContext memory, bool *is_null);

typedef struct CallCache CallCache;

/* The node's value must depend on its arguments alone, for the length of a scan. */
extern CallCache *call_cache_create(ExprNode *node, ExprNode *const *args, int count,
                                    RowFunction compute, bool fallible);

/* Sets the node's result from its evaluated arguments. Rows that it has as NULL stay so. */
extern void call_cache_evaluate(CallCache *cache, Rows *rows);

#endif
