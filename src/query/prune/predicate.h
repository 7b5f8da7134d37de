/* A qual, reduced to the conditions that zone maps can decide. */
#ifndef APPEND_DELTA_PRUNE_PREDICATE_H
#define APPEND_DELTA_PRUNE_PREDICATE_H

#include "nodes/execnodes.h"

#include "query/prune/zone_compare.h"
#include "compute/expr/filter.h"

typedef enum PredicateKind {
    PREDICATE_OPAQUE, /* may turn out any way */
    PREDICATE_AND,
    PREDICATE_OR,
    PREDICATE_MAP,      /* NOT, IS TRUE and the like: each outcome of the child gives another */
    PREDICATE_CONSTANT, /* the operand itself */
    PREDICATE_IS_NULL,
    PREDICATE_COMPARE,
    PREDICATE_COMPARE_ARRAY,
    PREDICATE_LIKE,
    PREDICATE_STARTS_WITH
} PredicateKind;

typedef struct Predicate {
    PredicateKind kind;
    List *children;
    Tristate map[3]; /* for true, false and NULL */
    ZoneCacheColumn *column;
    ZoneComparison comparison;

    /* What the column is tested against. It has one value for a whole scan. */
    Expr *operand;
    ExprState *operand_state;
    List *guards; /* what holds in the rows for which core computes it, unless it is a Const */
    VectorFilter *guard_filter;
    bool estimated;  /* core's planner computes it too, for a selectivity */
    uint64 bound_in; /* the scan for which the fields below and the comparison's values hold */
    Tristate fixed;  /* the outcomes whatever the rows are, or 0 */
    const char *prefix;
    size_t prefix_length;
    bool prefix_decides;
} Predicate;

/*
 * A Predicate for each qual. Vars with this varno, or all of them if it is 0, are columns of the
 * zone cache's table.
 */
extern List *predicates_build(List *quals, Index varno, ZoneCache *zones);

/* Gives the predicate the value of its operand. What it keeps is in the current context. */
extern void predicate_bind(Predicate *predicate, Datum value, bool is_null);

#endif
