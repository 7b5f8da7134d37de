/*
 * The terms that have no kernel of their own: columns, scalars, names for other terms' results,
 * and expressions that are left to core's evaluator.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "compute/expr/fallible.h"
#include "compute/expr/call_cache.h"

#define COLUMN_COST 2
#define WIDE_COLUMN_COST 6
#define FALLBACK_COST 40

static void column_evaluate(ExprNode *term, Rows *rows)
{
    Program *program = term->program;

    term->vector =
        *program->input.column(program->input.arg, term->column, rows_list(program->cover));
    term->scales = NULL;

    /* A constant's value means something only if some row has it. */
    if (term->vector.form == VECTOR_CONSTANT && term->vector.nulls) {
        foreach_row (row, rows, term->vector.nulls)
            return;
        expr_node_return_null(term);
    }
}

ExprNode *column_node(Program *program, Var *var)
{
    ExprNode *term = expr_node_create(program, sizeof(ExprNode), var->vartype);

    term->evaluate = column_evaluate;
    term->column = var;
    program->cost += term->by_value ? COLUMN_COST : WIDE_COLUMN_COST;
    return term;
}

/* Without a parent, core assumes nothing about the slot that Vars come from. */
static ExprState *prepare_for_core(Program *program, Expr *expr)
{
    MemoryContext caller = MemoryContextSwitchTo(program->memory);
    ExprState *state = ExecInitExprWithParams(expr, program->estate->es_param_list_info);

    MemoryContextSwitchTo(caller);
    return state;
}

static Datum run_in_core(ExprNode *term, ExprState *state, MemoryContext memory, bool *is_null)
{
    ExprContext *context = program_context(term->program);
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    Datum value;

    CHECK_FOR_INTERRUPTS();
    ResetExprContext(context);
    value = ExecEvalExpr(state, context, is_null);
    value = *is_null ? 0 : expr_node_keep(term, value, memory);
    MemoryContextSwitchTo(caller);
    return value;
}

/* An expression without Vars, computed when a row first reaches it. */
typedef struct Scalar {
    ExprNode term;
    Expr *expr; /* NULL for a constant */
    ExprState *state;
    uint64 scan;
    Datum value;
    bool is_null;
} Scalar;

static bool scalar_is_known(const ExprNode *term)
{
    const Scalar *scalar = (const Scalar *)term;

    return !scalar->expr || scalar->scan == term->program->scan;
}

static void scalar_evaluate(ExprNode *term, Rows *rows)
{
    Scalar *scalar = (Scalar *)term;
    Program *program = term->program;

    if (!scalar_is_known(term)) {
        if (program->speculating && !program_may_call(program, expr_is_fallible(scalar->expr))) {
            expr_node_return_null(term);
            return;
        }
        if (!scalar->state)
            scalar->state = prepare_for_core(program, scalar->expr);
        scalar->value =
            run_in_core(term, scalar->state, program_scan_memory(program), &scalar->is_null);
        scalar->scan = program->scan;
        program->unknown_scalars--;
    }
    term->vector = (Vector){.form = VECTOR_CONSTANT, .values = &scalar->value};
    if (scalar->is_null)
        expr_node_return_null(term);
}

bool scalar_peek(ExprNode *term, Rows *rows)
{
    if (!scalar_is_known(term))
        return false;
    expr_node_evaluate(term, rows);
    return !expr_node_is_null(term);
}

ExprNode *scalar_node(Program *program, Expr *expr)
{
    Scalar *scalar = expr_node_create(program, sizeof(Scalar), exprType((Node *)expr));

    scalar->term.evaluate = scalar_evaluate;
    scalar->term.scalar = true;
    if (IsA(expr, Const)) {
        scalar->is_null = ((Const *)expr)->constisnull;
        if (!scalar->is_null)
            scalar->value =
                expr_node_keep(&scalar->term, ((Const *)expr)->constvalue, program->memory);
    } else {
        scalar->expr = expr;
        program->scalars++;
        program->unknown_scalars++;
        program->variable = true;
    }
    return &scalar->term;
}

/* The result of a term that was evaluated earlier, in these rows or more. */
typedef struct AliasTerm {
    ExprNode term;
    ExprNode *original;
} AliasTerm;

static void alias_evaluate(ExprNode *term, Rows *rows)
{
    expr_node_return_copy(term, ((AliasTerm *)term)->original);
}

ExprNode *alias_node(Program *program, ExprNode *original)
{
    AliasTerm *alias = expr_node_create(program, sizeof(AliasTerm), original->type);

    alias->term.evaluate = alias_evaluate;
    alias->original = original;
    return &alias->term;
}

bool alias_is_of(const ExprNode *term, const ExprNode *original)
{
    return term->evaluate == alias_evaluate && ((const AliasTerm *)term)->original == original;
}

/* Evaluates some terms in every row, and then a body that has aliases of them. */
typedef struct Binding {
    ExprNode term;
    List *bound;
    ExprNode *body;
} Binding;

static ExprNode *evaluate_bound(ExprNode *term, Rows *rows)
{
    Binding *binding = (Binding *)term;
    ListCell *cell;

    foreach (cell, binding->bound)
        expr_node_evaluate(lfirst(cell), rows);
    return binding->body;
}

static void binding_evaluate(ExprNode *term, Rows *rows)
{
    ExprNode *body = evaluate_bound(term, rows);

    expr_node_evaluate(body, rows);
    expr_node_return_copy(term, body);
}

static void binding_test(ExprNode *term, Rows *rows, Truth *truth)
{
    expr_node_test(evaluate_bound(term, rows), rows, truth);
}

ExprNode *binding_node(Program *program, List *bound, ExprNode *body)
{
    Binding *binding = expr_node_create(program, sizeof(Binding), body->type);

    binding->term.evaluate = binding_evaluate;
    binding->term.test = binding_test;
    binding->bound = bound;
    binding->body = body;
    return &binding->term;
}

/* An expression that core evaluates, over a slot that holds just its Vars. */
typedef struct Fallback {
    ExprNode term;
    Expr *expr;
    List *vars;
    ExprState *state;
    TupleTableSlot *slot;
    DecimalBuffer *decimals;
    CallCache *recall;
    bool fallible;
    int count;
    ExprNode *inputs[FLEXIBLE_ARRAY_MEMBER];
} Fallback;

static Node *renumber_vars(Node *node, void *vars)
{
    ListCell *cell;

    if (!node || !IsA(node, Var))
        return expression_tree_mutator(node, renumber_vars, vars);
    foreach (cell, (List *)vars) {
        Var *var = lfirst(cell);

        if (equal(var, node))
            return (Node *)makeVar(1, (AttrNumber)(foreach_current_index(cell) + 1), var->vartype,
                                   var->vartypmod, var->varcollid, 0);
    }
    elog(ERROR, "variable not found in its own expression");
}

static void fallback_prepare(Fallback *fallback)
{
    Program *program = fallback->term.program;
    MemoryContext caller = MemoryContextSwitchTo(program->memory);

    fallback->state =
        prepare_for_core(program, (Expr *)renumber_vars((Node *)fallback->expr, fallback->vars));
    fallback->slot = MakeSingleTupleTableSlot(ExecTypeFromExprList(fallback->vars), &TTSOpsVirtual);
    ExecStoreAllNullTuple(fallback->slot);
    fallback->decimals = palloc(fallback->count * sizeof(DecimalBuffer));
    MemoryContextSwitchTo(caller);
}

static Datum fallback_row(ExprNode *term, int row, MemoryContext memory, bool *is_null)
{
    Fallback *fallback = (Fallback *)term;
    TupleTableSlot *slot = fallback->slot;

    for (int i = 0; i < fallback->count; i++) {
        const ExprNode *input = fallback->inputs[i];

        slot->tts_isnull[i] = vector_is_null(&input->vector, row);
        slot->tts_values[i] =
            slot->tts_isnull[i] ? 0 : expr_node_datum(input, row, &fallback->decimals[i]);
    }
    program_context(term->program)->ecxt_scantuple = slot;
    return run_in_core(term, fallback->state, memory, is_null);
}

void fallback_read_columns(ExprNode *term, Rows *rows)
{
    Fallback *fallback = (Fallback *)term;

    if (!fallback->state)
        fallback_prepare(fallback);
    for (int i = 0; i < fallback->count; i++)
        expr_node_evaluate(fallback->inputs[i], rows);
}

bool fallback_holds(ExprNode *term, int row)
{
    bool is_null;

    return DatumGetBool(fallback_row(term, row, program_vector_memory(term->program), &is_null));
}

static void fallback_evaluate(ExprNode *term, Rows *rows)
{
    Fallback *fallback = (Fallback *)term;
    bool constant = true;
    bool is_null;

    fallback_read_columns(term, rows);
    for (int i = 0; i < fallback->count; i++) {
        ExprNode *input = fallback->inputs[i];

        constant &= input->vector.form == VECTOR_CONSTANT &&
                    (!input->vector.nulls || expr_node_is_null(input));
    }
    term->vector.nulls = NULL;
    if (!constant) {
        call_cache_evaluate(fallback->recall, rows);
        return;
    }
    if (!program_may_call(term->program, fallback->fallible)) {
        expr_node_return_null(term);
        return;
    }
    expr_node_return_constant(
        term, fallback_row(term, rows->end - 1, program_vector_memory(term->program), &is_null));
    if (is_null)
        expr_node_return_null(term);
}

ExprNode *fallback_node(Program *program, Expr *expr)
{
    List *vars = compile_find_vars(expr);
    Fallback *fallback = expr_node_create(
        program, sizeof(Fallback) + list_length(vars) * sizeof(ExprNode *), exprType((Node *)expr));

    fallback->term.evaluate = fallback_evaluate;
    fallback->expr = expr;
    fallback->vars = vars;
    fallback->count = list_length(vars);
    for (int i = 0; i < fallback->count; i++)
        fallback->inputs[i] = compile_expr(program, list_nth(vars, i));
    fallback->fallible = program->estate && expr_is_fallible(expr);
    fallback->recall = call_cache_create(&fallback->term, fallback->inputs, fallback->count,
                                         fallback_row, fallback->fallible);
    program->native = false;
    program->safe = false;
    program->variable = true; /* it may hide a parameter */
    program->cost += FALLBACK_COST;
    return &fallback->term;
}
