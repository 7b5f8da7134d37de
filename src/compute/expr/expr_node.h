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

typedef struct Term Term;
typedef struct BytesTest BytesTest;

/* A predicate's result. Neither mask has a row that was not tested. */
typedef struct Truth {
    RowMask yes;
    RowMask unknown;
} Truth;

typedef struct Program {
    Term *root;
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
    Term *memo_term;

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

struct Term {
    /* A boolean term needs only one of these; term_create() derives the other. */
    void (*evaluate)(Term *term, Rows *rows);
    void (*test)(Term *term, Rows *rows, Truth *truth);

    /* Optional, in the body of a memo: the predicate as a plain search, or NULL if it is none. */
    BytesTest *(*as_search)(Term *term, Rows *rows);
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

extern void *term_create(Program *program, Size size, Oid type);
extern int64 *term_values(Term *term);
extern bool *term_nulls(Term *term);
extern uint8 *term_scales(Term *term);

/* These set the result, but for its NULLs. */
extern void term_return_flat(Term *term);
extern void term_return_constant(Term *term, Datum value);
extern void term_return_bounds(Term *term, int64 low, int64 high);

/* These set all of it. */
extern void term_return_null(Term *term);
extern void term_return_copy(Term *term, const Term *other);

/* Starts a computed dictionary, under a new id. */
typedef struct ComputedDictionary {
    Dictionary dictionary;
    Datum *entries;
} ComputedDictionary;
extern void computed_dictionary_init(ComputedDictionary *computed, Datum *entries, uint32 count);

extern void term_evaluate(Term *term, Rows *rows);
extern void term_test(Term *term, Rows *rows, Truth *truth);

/* Whether the result is known to be NULL in every row; if not, a constant's value is valid. */
extern bool term_is_null(const Term *term);

/* The result in a row that is not NULL. */
extern Datum term_decimal_datum(const Term *term, int row, DecimalBuffer *buffer);
static inline Datum term_datum(const Term *term, int row, DecimalBuffer *buffer)
{
    return term->scales ? term_decimal_datum(term, row, buffer)
                        : vector_datum(&term->vector, row, buffer);
}

/* A value from core in the form that vectors promise, copied into `memory` if by reference. */
extern Datum term_keep(const Term *term, Datum value, MemoryContext memory);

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

extern Term *compile_term(Program *program, Expr *expr);

/* The distinct Vars of an expression. */
extern List *compile_find_vars(Expr *expr);

/* The terms, by file. A function that may decline an expression returns NULL. */

/* leaf.c */
extern Term *column_term(Program *program, Var *var);
extern Term *scalar_term(Program *program, Expr *expr);

/* Evaluates a scalar only if that needs no computing, which could fail; false if not, or NULL. */
extern bool scalar_peek(Term *term, Rows *rows);
extern Term *alias_term(Program *program, Term *original);
extern bool alias_is_of(const Term *term, const Term *original);
extern Term *binding_term(Program *program, List *bound, Term *body);
extern Term *fallback_term(Program *program, Expr *expr);

/* For a boolean fallback: reads what some rows need, to be asked about them one at a time. */
extern void fallback_read_columns(Term *term, Rows *rows);
extern bool fallback_holds(Term *term, int row);

/* logic.c */
extern Term *logic_term(Program *program, BoolExpr *expr);
extern Term *null_test_term(Program *program, NullTest *expr);
extern Term *boolean_test_term(Program *program, BooleanTest *expr);

/* choice.c */
extern Term *case_term(Program *program, Oid type, List *whens, Expr *otherwise);
extern Term *coalesce_term(Program *program, CoalesceExpr *expr);

/* compare.c: the second makes one test of two bounds on the same expression */
extern Term *compare_term(Program *program, OpExpr *expr);
extern Term *between_term(Program *program, Expr *first, Expr *second, bool stop_at_null);

/* member.c */
typedef struct Elements {
    Oid type;
    int16 length;
    bool by_value;
    int count;
    Datum *values;
    bool *nulls;
} Elements;
extern Elements member_elements(Datum array);
extern Term *member_term(Program *program, ScalarArrayOpExpr *expr);

/* memo.c */
extern Term *memo_term(Program *program, Expr *expr, Var *var);

#endif
