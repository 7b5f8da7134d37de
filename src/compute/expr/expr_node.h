/*
 * A compiled expression is a tree of nodes, each of which computes its value, or its truth, for a
 * set of rows that is never empty. A node is given exactly the rows for which core would evaluate
 * it, which is what keeps errors the same.
 *
 * A scalar is a node without Vars. A decimal is a numeric held as an integer times a power of ten.
 */
#ifndef APPEND_DELTA_EXPR_EXPR_NODE_H
#define APPEND_DELTA_EXPR_EXPR_NODE_H

#include "codec/base/cpu.h"
#include "compute/expr/program.h"

typedef struct BytesTest BytesTest;

/* A predicate's result. Neither mask has a row that was not tested. */
typedef struct Truth {
    RowMask yes;
    RowMask unknown;
} Truth;

struct ExprNode {
    /* A boolean node needs only one of these; expr_node_create() derives the other. */
    void (*evaluate)(ExprNode *node, Rows *rows);
    void (*test)(ExprNode *node, Rows *rows, Truth *truth);

    /* Optional, below a dictionary evaluation: the predicate as a search for bytes, or NULL. */
    BytesTest *(*as_search)(ExprNode *node, Rows *rows);
    Program *program;
    Oid type; /* never a domain */
    int16 length;
    bool by_value;
    bool scalar;       /* the same in every row of a scan */
    const Var *column; /* if the node is just a column of the input */

    /* The last evaluation's result. The node's parent may change its form in place. */
    Vector vector;
    const uint8 *scales; /* as from vector_expr_evaluate_mixed() */

    /* Made on first use. */
    int64 *values;
    bool *nulls;
    uint8 *own_scales;
    int64 *converted; /* the result in another form */
    int repeats;      /* how many of the first `converted` are known to be equal */
};

/* Of so many zeroed bytes, which begin with an ExprNode. */
extern void *expr_node_create(Program *program, Size size, Oid type);

/* The node's own buffers, with room for a vector. */
extern int64 *expr_node_values(ExprNode *node);
extern bool *expr_node_nulls(ExprNode *node);
extern uint8 *expr_node_scales(ExprNode *node);

/* These set the node's result, but for its NULLs. */
extern void expr_node_return_flat(ExprNode *node);
extern void expr_node_return_constant(ExprNode *node, Datum value);
extern void expr_node_return_bounds(ExprNode *node, int64 low, int64 high);

/* These set all of it. */
extern void expr_node_return_null(ExprNode *node);
extern void expr_node_return_copy(ExprNode *node, const ExprNode *other);

/* A dictionary of results. Initialising it gives it a new id, so that nothing cached applies. */
typedef struct ComputedDictionary {
    Dictionary dictionary;
    Datum *entries;
} ComputedDictionary;
extern void computed_dictionary_init(ComputedDictionary *computed, Datum *entries, uint32 count);

extern void expr_node_evaluate(ExprNode *node, Rows *rows);
extern void expr_node_test(ExprNode *node, Rows *rows, Truth *truth);

/* Whether the result is known to be NULL in every row; if not, a constant's value is valid. */
extern bool expr_node_is_null(const ExprNode *node);

static inline const int64 *expr_node_integers(const ExprNode *node)
{
    return (const int64 *)node->vector.values;
}

static inline const WideDecimal *expr_node_wide_decimals(const ExprNode *node)
{
    return (const WideDecimal *)node->vector.values;
}

/* The result in a row that is not NULL. */
extern Datum expr_node_decimal_datum(const ExprNode *node, int row, DecimalBuffer *buffer);
static inline Datum expr_node_datum(const ExprNode *node, int row, DecimalBuffer *buffer)
{
    return node->scales ? expr_node_decimal_datum(node, row, buffer)
                        : vector_datum(&node->vector, row, buffer);
}

/* A value from core in the form that vectors promise, copied into `memory` if by reference. */
extern Datum expr_node_keep(const ExprNode *node, Datum value, MemoryContext memory);

/* Exchanges true and false. */
extern void truth_negate(Truth *truth, Rows *rows);

/* Completes a truth whose `yes` is right in the rows that are not NULL. */
extern void truth_finish(Truth *truth, const bool *nulls, Rows *rows);

#endif
