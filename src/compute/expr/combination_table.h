/*
 * Computes a strict call once for each combination of its arguments' dictionary entries, where
 * there are few: a comparison of 20 countries with 5 devices has 100 answers in a whole segment.
 */
#ifndef APPEND_DELTA_EXPR_COMBINATION_TABLE_H
#define APPEND_DELTA_EXPR_COMBINATION_TABLE_H

#include "compute/expr/expr_node.h"

typedef struct CombinationTable CombinationTable;

/* NULL if such arguments never come as dictionaries. */
extern CombinationTable *combination_table_create(ExprNode *node, ExprNode *const *args, int count);

/*
 * For a node whose arguments are evaluated and whose NULLs are set. Both have some rows computed by
 * the given function, and return false if the table is of no use for this vector.
 */
extern bool combination_table_evaluate(CombinationTable *table, Rows *rows,
                                       void (*evaluate)(ExprNode *node, Rows *rows));
extern bool combination_table_decide(CombinationTable *table, Rows *rows, RowMask *yes,
                                     void (*decide)(ExprNode *node, Rows *rows, RowMask *yes));

#endif
