/*
 * The work of the node on each vector: evaluates keys, filters and arguments, each once however
 * many aggregates share it, and adds them to accumulators.
 *
 * The values under a DISTINCT, a percentile or a mode go to a stage of their own first, as one more
 * key. distinct.h takes them on from there.
 */
#ifndef APPEND_DELTA_AGG_AGG_SINK_H
#define APPEND_DELTA_AGG_AGG_SINK_H

#include "query/agg/distinct_on.h"
#include "compute/aggfunc/agg_finalize.h"
#include "query/agg/grouping_sets.h"
#include "query/exec/agg_spec.h"
#include "query/agg/partitioned_agg.h"
#include "compute/expr/filter.h"

/* An argument, and what is accumulated of it. */
typedef struct AggArgument {
    Expr *expr;
    VectorExpr *compiled; /* or NULL, with fields */
    List *fields;         /* compiled; see Recipe */
    Oid distinct_equality;
    Oid collation;
    PartitionedAgg *distinct; /* or NULL */
    Accumulator *count; /* if needed: of the distinct values; without DISTINCT, of the NULLs */
    List *accumulators;
    bool only_summed;

    /* For correlations and regressions, to which a row is NULL if either argument is */
    Expr *partner;
    VectorExpr *compiled_partner;

    /* For percentiles and modes, and for lists: either have a term to themselves */
    Sorting sorting;
    List *sorted;          /* their ResultColumns */
    Accumulator *tally;    /* in the distinct stage: how often a value came, */
    Accumulator *spelling; /* and as what, if equal values can differ */
} AggArgument;

/* The aggregates under one FILTER, or under none. */
typedef struct FilterGroup {
    Expr *expr;
    VectorFilter *filter;
    Accumulator *count; /* of rows, if needed */
    List *terms;
} FilterGroup;

typedef struct AggSink {
    const AggSpec *spec;
    GroupingSets *sets;

    /* The query's keys; then, with grouping sets, the set's number. */
    int key_count;
    List *key_exprs;
    KeyType *key_types;
    VectorExpr **keys; /* only the query's */

    List *lanes;
    DistinctOn *best_row; /* in their place, for DISTINCT ON */
    PartitionedAgg *main;
    List *stages; /* the main one, then those for DISTINCT */
    AggResult *results;
    MemoryContext scratch;
} AggSink;

/* In the current memory context. */
extern AggSink *agg_sink_create(const AggSpec *spec, PlanState *parent, const VectorInput *input);
extern void agg_sink_rescan(AggSink *pipeline);

/* Adds rows of the input's current vector, at least one. */
extern void agg_sink_add(AggSink *pipeline, Selection rows);

/* Adds values of a term, none of them NULL, to the main stage's accumulators. */
extern void agg_sink_add_values(const AggArgument *term, RowGroups *placement, const Vector *values,
                                const uint8 *scales, Selection rows);

/* After the last row: seals the stages for DISTINCT. */
extern void agg_sink_end_input(AggSink *pipeline);

/* Moves the main stage to its next table of finished groups. */
extern bool agg_sink_next(AggSink *pipeline);

#endif
