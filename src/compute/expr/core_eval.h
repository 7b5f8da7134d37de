/* Runs a part of an expression in PostgreSQL's own evaluator. */
#ifndef APPEND_DELTA_EXPR_CORE_EVAL_H
#define APPEND_DELTA_EXPR_CORE_EVAL_H

#include "compute/expr/expr_node.h"

/* In the program's memory. Vars are read from the scan tuple of program_context(). */
extern ExprState *core_eval_prepare(Program *program, Expr *expr);

/* A value of the node's type, copied into `memory` if it is by reference. */
extern Datum core_eval_run(ExprNode *node, ExprState *state, MemoryContext memory, bool *is_null);

#endif
