/*
 * Function and operator calls. A call may have a kernel, which is tried on each vector; where
 * there is none, or it declines, core's function is called for each row. So a kernel handles the
 * ordinary values only, and never raises an error of its own.
 */
#ifndef APPEND_DELTA_EXPR_CALL_H
#define APPEND_DELTA_EXPR_CALL_H

#include "codec/base/bytes.h"
#include "compute/expr/number_vector.h"
#include "compute/expr/call_cache.h"

typedef struct Call Call;

/* What a kernel asks for as it accepts a call. None of it takes effect if the kernel refuses. */
typedef struct KernelSetup {
    bool safe; /* starts as the kernel's own */
    int cost;  /* beyond that of any kernel */
    void *state;
    BytesTest *(*as_search)(ExprNode *term, Rows *rows);
} KernelSetup;

/*
 * Only strict functions have kernels. When one runs, the arguments are evaluated, none is NULL
 * throughout, and the result's NULLs are set. It returns false to decline. A predicate needs to be
 * right only in the given rows that are not NULL.
 */
typedef struct Kernel {
    Oid function;
    int variant;
    bool (*compute)(Call *call, Rows *rows);
    bool (*decide)(Call *call, Rows *rows, RowMask *yes);

    /*
     * The function fails for no value and has no side effect, so it may be given values that core
     * would not give it, even those of rows that a policy hides.
     */
    bool safe;

    /* Optional: looks at a copy of the call, with its arguments compiled, and may refuse. */
    bool (*accept)(const Call *call, List *args, KernelSetup *setup);
} Kernel;

struct Call {
    ExprNode term;
    Kernel kernel;
    FunctionCallInfo info;
    bool fallible; /* core's function, with these arguments */
    CallCache *recall;
    DecimalBuffer *decimals; /* one for each argument */
    void *state;             /* the kernel's */
    uint64 state_scan;
    int count;
    ExprNode *const *args;
};

/* Compiles a FuncExpr or OpExpr. Without a kernel, one is looked up. */
extern Call *call_create(Program *program, Expr *expr, const Kernel *kernel);

/* The result of core's function in one row; if by reference, it lasts until the next such call. */
extern Datum call_row(Call *call, int row, bool *is_null);

/* The kernels, by file, for registry.c. Each list ends with an invalid function. */
extern const Kernel integer_kernels[];
extern const Kernel float_kernels[];
extern const Kernel decimal_kernels[];
extern const Kernel calendar_kernels[];
extern const Kernel string_kernels[];
extern const Kernel like_kernels[];

/* Whether a function has a kernel that returns a string about as long as its argument, or less. */
extern bool string_keeps_size(Oid function);

/* Changes the case of ASCII letters; false if the text has other characters. */
extern bool string_fold_ascii(Bytes string, bool upper, char *out);

/* Whether a collation changes the case of ASCII letters in that way. Turkish, for one, does not. */
extern bool string_folds_as_ascii(Oid collation);

/* Arithmetic that integers, decimals and dates share; false if a result might not fit. */
typedef enum Arithmetic {
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_DIVIDE,
    ARITHMETIC_MODULO,
    ARITHMETIC_NEGATE,
    ARITHMETIC_ABS
} Arithmetic;

/* Adds, subtracts or multiplies the two arguments, each first multiplied by its factor. */
extern bool integer_combine(Call *call, Rows *rows, Arithmetic operation, int64 left_factor,
                            int64 right_factor);

/* Negates the argument, or takes its magnitude, as the kernel's variant says. */
extern bool integer_sign(Call *call, Rows *rows);

/* Sets the result to a bounded term's values, divided by a positive number. */
extern void integer_return_quotient(ExprNode *result, const ExprNode *dividend, Rows *rows,
                                    int64 divisor, Rounding rounding);

/* The same, with the remainder. Rounding is down or to zero. */
extern void integer_return_remainder(ExprNode *result, const ExprNode *dividend, Rows *rows,
                                     int64 divisor, Rounding rounding);

/* Sets the result to a bounded term's values times a positive factor, plus the addend. */
extern void integer_return_affine(ExprNode *result, const ExprNode *source, Rows *rows,
                                  int64 factor, int64 addend);

/* Sets a float8 result to a bounded term's values, each made a double and then divided. */
extern void float_return_ratio(ExprNode *result, const ExprNode *source, Rows *rows,
                               double divisor);

#endif
