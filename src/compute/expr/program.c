/* Starts, rescans and provides the memory of programs. */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "utils/memutils.h"

#include "compute/expr/program.h"

void program_init(Program *program, PlanState *parent, const VectorInput *input)
{
    *program = (Program){.input = *input,
                         .estate = parent ? parent->state : NULL,
                         .memory = CurrentMemoryContext,
                         .native = true,
                         .safe = true,
                         .scan = 1,
                         .size_limit = NO_SIZE_LIMIT};
}

/* Core checks the right to execute each function as it prepares an expression. */
void program_check_permissions(Program *program, Expr *expr)
{
    if (program->estate && !IsA(expr, Var))
        ExecInitExprWithParams(expr, program->estate->es_param_list_info);
}

bool program_may_leak(const Program *program, Expr *expr)
{
    return program->input.has_barrier && contain_leaked_vars((Node *)expr);
}

void program_rescan(Program *program)
{
    if (!program->variable)
        return;
    program->scan++;
    program->unknown_scalars = program->scalars;
    if (program->scan_memory)
        MemoryContextReset(program->scan_memory);
}

void program_start_vector(Program *program, Rows *cover)
{
    program->cover = cover;
    if (program->vector_memory)
        MemoryContextReset(program->vector_memory);
}

MemoryContext program_scan_memory(Program *program)
{
    if (!program->scan_memory)
        program->scan_memory =
            AllocSetContextCreate(program->memory, "expression scan", ALLOCSET_SMALL_SIZES);
    return program->scan_memory;
}

MemoryContext program_vector_memory(Program *program)
{
    if (!program->vector_memory)
        program->vector_memory =
            AllocSetContextCreate(program->memory, "expression vector", ALLOCSET_DEFAULT_SIZES);
    return program->vector_memory;
}

ExprContext *program_context(Program *program)
{
    if (!program->context)
        program->context = CreateExprContext(program->estate);
    return program->context;
}
