/* Turns a group's states into the values of its keys and aggregates. */
#ifndef APPEND_DELTA_AGG_RESULT_H
#define APPEND_DELTA_AGG_RESULT_H

#include "agg/recipe.h"

/* One column of the node's output, before projection. */
typedef struct ResultColumn {
    Recipe recipe;
    Oid type;
    Groups *groups;
    int key;              /* for FINISH_KEY */
    Accumulator *state;   /* of the recipe's kind, unless that is a count */
    Accumulator *squares; /* for FINISH_NUMERIC_VARIANCE */
    Accumulator *rows;    /* where needed: how many rows the aggregate saw, */
    Accumulator *nulls;   /* and how many of those were NULL, if any can be */
} ResultColumn;

/* Whether a recipe needs `rows` and `nulls`. */
extern bool result_needs_count(const Recipe *recipe);

/* The value is in the current memory context, or lasts until the table is reset. */
extern Datum result_value(const ResultColumn *column, uint32 group, bool *is_null);

/*
 * A rank is a float that is cheap to find and is ordered as the values are. Values that differ may
 * tie, unless the rank is below 2^53 in magnitude and the precision is RANK_EXACT.
 */
typedef enum RankPrecision {
    RANK_NONE,
    RANK_ROUGH, /* off by a few roundings */
    RANK_EXACT
} RankPrecision;

extern RankPrecision result_rank_precision(const ResultColumn *column);

/* The ranks of consecutive groups; NaN where unknown. */
extern void result_ranks(const ResultColumn *column, uint32 first, int count, float8 null_rank,
                         float8 *ranks);

#endif
