/* Prepares and runs ExprStates that belong to no plan node. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "compute/expr/core_eval.h"

/* Without a parent, core assumes nothing about the slot that Vars come from. */
ExprState *core_eval_prepare(Program *program, Expr *expr)
{
    MemoryContext caller = MemoryContextSwitchTo(program->memory);
    ExprState *state = ExecInitExprWithParams(expr, program->estate->es_param_list_info);

    MemoryContextSwitchTo(caller);
    return state;
}

Datum core_eval_run(ExprNode *node, ExprState *state, MemoryContext memory, bool *is_null)
{
    ExprContext *context = program_context(node->program);
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    Datum value;

    CHECK_FOR_INTERRUPTS();
    ResetExprContext(context);
    value = ExecEvalExpr(state, context, is_null);
    value = *is_null ? 0 : expr_node_keep(node, value, memory);
    MemoryContextSwitchTo(caller);
    return value;
}
