/*
 * The inside of the expression engine. An expression compiles to a program: a tree of terms, each
 * of which computes its value, or its truth, for a set of rows that is never empty. A term is
 * given exactly the rows for which core would evaluate it, which is what keeps errors the same.
 */
#ifndef APPEND_DELTA_EXPR_EXPR_NODE_H
#define APPEND_DELTA_EXPR_EXPR_NODE_H

#include "codec/base/cpu.h"
#include "compute/expr/expr.h"
#include "compute/vector/selection.h"

typedef struct ExprNode ExprNode;
typedef struct BytesTest BytesTest;

/* A predicate's result. Neither mask has a row that was not tested. */
typedef struct Truth {
    RowMask yes;
    RowMask unknown;
} Truth;

typedef struct Program {
    ExprNode *root;
    VectorInput input;
    EState *estate;       /* NULL in a program that is compiled only to be described */
    MemoryContext memory; /* lasts as long as the program */

    /* Found while compiling. */
    bool native;
    bool safe;      /* once its scalars are known, it cannot raise an error */
    bool variable;  /* it has parameters or stable subexpressions */
    int cost;       /* of a row, in integer comparisons, columns included */
    int scalars;    /* how many have to be computed */
    List *bindings; /* terms that the Vars made by compile_binding() stand for */
    Var *memo_var;  /* while compiling below a memo: its column, and the term that replaces it */
    ExprNode *memo_node;

    /* Set while running. */
    uint64 scan; /* counts from 1, and dates whatever was derived from scalars */
    int unknown_scalars;
    Rows *cover;      /* the rows for which columns are requested */
    bool speculating; /* core might never get to these rows, so nothing that can fail may run */
    bool gave_up;     /* something had to: all results since are NULL, and none may be kept */
    ExprContext *context;
    MemoryContext scan_memory;
    MemoryContext vector_memory;
} Program;

struct ExprNode {
    /* A boolean term needs only one of these; expr_node_create() derives the other. */
    void (*evaluate)(ExprNode *term, Rows *rows);
    void (*test)(ExprNode *term, Rows *rows, Truth *truth);

    /* Optional, in the body of a memo: the predicate as a plain search, or NULL if it is none. */
    BytesTest *(*as_search)(ExprNode *term, Rows *rows);
    Program *program;
    Oid type; /* never a domain */
    int16 length;
    bool by_value;
    bool scalar;       /* the same in every row of a scan */
    const Var *column; /* if the term is just a column of the input */

    /* The last evaluation's result. The term's parent may change its form in place. */
    Vector vector;
    const uint8 *scales; /* as from vector_expr_evaluate_mixed() */

    /* Made on first use. */
    int64 *values;
    bool *nulls;
    uint8 *own_scales;
    int64 *converted; /* the result in another form */
    int repeats;      /* how many of the first `converted` are known to be equal */
};

/* term.c: what all terms share */

extern void *expr_node_create(Program *program, Size size, Oid type);
extern int64 *expr_node_values(ExprNode *term);
extern bool *expr_node_nulls(ExprNode *term);
extern uint8 *expr_node_scales(ExprNode *term);

/* These set the result, but for its NULLs. */
extern void expr_node_return_flat(ExprNode *term);
extern void expr_node_return_constant(ExprNode *term, Datum value);
extern void expr_node_return_bounds(ExprNode *term, int64 low, int64 high);

/* These set all of it. */
extern void expr_node_return_null(ExprNode *term);
extern void expr_node_return_copy(ExprNode *term, const ExprNode *other);

/* Starts a computed dictionary, under a new id. */
typedef struct ComputedDictionary {
    Dictionary dictionary;
    Datum *entries;
} ComputedDictionary;
extern void computed_dictionary_init(ComputedDictionary *computed, Datum *entries, uint32 count);

extern void expr_node_evaluate(ExprNode *term, Rows *rows);
extern void expr_node_test(ExprNode *term, Rows *rows, Truth *truth);

/* Whether the result is known to be NULL in every row; if not, a constant's value is valid. */
extern bool expr_node_is_null(const ExprNode *term);

/* The result in a row that is not NULL. */
extern Datum expr_node_decimal_datum(const ExprNode *term, int row, DecimalBuffer *buffer);
static inline Datum expr_node_datum(const ExprNode *term, int row, DecimalBuffer *buffer)
{
    return term->scales ? expr_node_decimal_datum(term, row, buffer)
                        : vector_datum(&term->vector, row, buffer);
}

/* A value from core in the form that vectors promise, copied into `memory` if by reference. */
extern Datum expr_node_keep(const ExprNode *term, Datum value, MemoryContext memory);

/* Exchanges true and false. */
extern void truth_negate(Truth *truth, Rows *rows);

/* Completes a truth whose `yes` is right in the rows that are not NULL. */
extern void truth_finish(Truth *truth, const bool *nulls, Rows *rows);

/* Memory that lasts until the next rescan, until the next vector, and for one call to core. */
extern MemoryContext program_scan_memory(Program *program);
extern MemoryContext program_vector_memory(Program *program);
extern ExprContext *program_context(Program *program);

/* To be asked before core is called. If not, the term must return NULL. */
static inline bool program_may_call(Program *program, bool fallible)
{
    program->gave_up |= program->speculating && fallible;
    return !program->gave_up;
}

/* Whether something dated *scan must be derived again; if so, it is dated anew. */
static inline bool program_outdates(const Program *program, uint64 *scan)
{
    bool outdated = *scan != program->scan;

    *scan = program->scan;
    return outdated;
}

/* expr.c: programs */

extern void program_init(Program *program, PlanState *parent, const VectorInput *input);
extern void program_check_permissions(Program *program, Expr *expr);
extern bool program_may_leak(const Program *program, Expr *expr);
extern void program_rescan(Program *program);
extern void program_start_vector(Program *program, Rows *cover);

/* compile.c: chooses the term for an expression */

extern ExprNode *compile_expr(Program *program, Expr *expr);

/* The distinct Vars of an expression. */
extern List *compile_find_vars(Expr *expr);

/* The terms, by file. A function that may decline an expression returns NULL. */

/* leaf.c */
extern ExprNode *column_node(Program *program, Var *var);
extern ExprNode *scalar_node(Program *program, Expr *expr);

/* Evaluates a scalar only if that needs no computing, which could fail; false if not, or NULL. */
extern bool scalar_peek(ExprNode *term, Rows *rows);
extern ExprNode *alias_node(Program *program, ExprNode *original);
extern bool alias_is_of(const ExprNode *term, const ExprNode *original);
extern ExprNode *binding_node(Program *program, List *bound, ExprNode *body);
extern ExprNode *fallback_node(Program *program, Expr *expr);

/* For a boolean fallback: reads what some rows need, to be asked about them one at a time. */
extern void fallback_read_columns(ExprNode *term, Rows *rows);
extern bool fallback_holds(ExprNode *term, int row);

/* logic.c */
extern ExprNode *logic_node(Program *program, BoolExpr *expr);
extern ExprNode *null_test_node(Program *program, NullTest *expr);
extern ExprNode *boolean_test_node(Program *program, BooleanTest *expr);

/* choice.c */
extern ExprNode *case_node(Program *program, Oid type, List *whens, Expr *otherwise);
extern ExprNode *coalesce_node(Program *program, CoalesceExpr *expr);

/* compare.c: the second makes one test of two bounds on the same expression */
extern ExprNode *compare_node(Program *program, OpExpr *expr);
extern ExprNode *between_node(Program *program, Expr *first, Expr *second, bool stop_at_null);

/* member.c */
typedef struct Elements {
    Oid type;
    int16 length;
    bool by_value;
    int count;
    Datum *values;
    bool *nulls;
} Elements;
extern Elements in_list_elements(Datum array);
extern ExprNode *in_list_term(Program *program, ScalarArrayOpExpr *expr);

/* memo.c */
extern ExprNode *memo_node(Program *program, Expr *expr, Var *var);

#endif
