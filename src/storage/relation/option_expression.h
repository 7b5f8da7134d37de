/*
 * The expressions of cluster_by and bloom_columns. They are stored as text that means the same in
 * every session, which is what lets a dump carry them. Their Vars have varno 1.
 */
#ifndef APPEND_DELTA_RELATION_OPTION_EXPRESSION_H
#define APPEND_DELTA_RELATION_OPTION_EXPRESSION_H

#include "catalog/objectaddress.h"
#include "nodes/primnodes.h"

#include "storage/relation/option_item.h"

typedef struct OptionExpression {
    AttrNumber attnum; /* by which TableOptions names it */
    Expr *expr;
    Oid type;
    Oid collation;
    char *text;

    /* Never 0. It stays with renamed columns, and changes with their types or a function's code. */
    uint64 digest;
} OptionExpression;

/*
 * Whether it names a function or operator with its schema, and that is missing or ambiguous. A dump
 * may create the table first. Until the name resolves, the option does without the expression.
 */
extern bool option_expression_is_dormant(const OptionItem *item);

/* Reads an item that is in its stored form, and all of whose columns exist. NULL if dormant. */
extern OptionExpression *option_expression_read(const OptionItem *item, TupleDesc desc);

/* Reads one as the session's user means it, and puts it in its stored form. */
extern void option_expression_settle(OptionItem *item, Relation rel);

/* The stored form, by the present names of what it uses. */
extern char *option_expression_text(Expr *expr, Relation rel);

/* Refuses one that is not immutable, or that names what a rename or a drop could take from it. */
extern void option_expression_check(Expr *expr, TupleDesc desc);

/* The ObjectAddresses of the functions and operators that it uses, other than built-in ones. */
extern List *option_expression_objects(Expr *expr);

/* Whether a change to this relation, of a composite type, may change a digest. */
extern bool option_expression_watches(Oid relid);

#endif
