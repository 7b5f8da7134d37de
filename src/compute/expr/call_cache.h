/* Has core compute a term row by row, but not again for arguments that it has lately seen. */
#ifndef APPEND_DELTA_EXPR_CALL_CACHE_H
#define APPEND_DELTA_EXPR_CALL_CACHE_H

#include "compute/expr/expr_node.h"

/* The term's value in one row, copied into `memory` if it is by reference. */
typedef Datum (*RowFunction)(Term *term, int row, MemoryContext memory, bool *is_null);

typedef struct Recall Recall;

/* The term's value must depend on its arguments alone, for the length of a scan. */
extern Recall *recall_create(Term *term, Term *const *args, int count, RowFunction compute,
                             bool fallible);

/* Sets the term's result from its evaluated arguments. Rows that it has as NULL stay so. */
extern void recall_evaluate(Recall *recall, Rows *rows);

#endif
