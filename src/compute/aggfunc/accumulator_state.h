/* What an accumulator is, and how its kernels reach the words that it keeps in each group. */
#ifndef APPEND_DELTA_AGGFUNC_ACCUMULATOR_STATE_H
#define APPEND_DELTA_AGGFUNC_ACCUMULATOR_STATE_H

#include "compute/vector/group_table.h"

typedef enum AccumulatorKind {
    ACCUMULATE_COUNT,
    ACCUMULATE_INTEGER_SUM, /* in 128 bits */
    ACCUMULATE_INTEGER_MIN, /* of anything that is ordered as its Datum is as an int64 */
    ACCUMULATE_INTEGER_MAX,
    ACCUMULATE_FLOAT_SUM, /* in the precision of the input */
    ACCUMULATE_FLOAT_MIN,
    ACCUMULATE_FLOAT_MAX,
    ACCUMULATE_FLOAT_MEAN,    /* count and sum */
    ACCUMULATE_FLOAT_MOMENTS, /* and the sum of squared deviations */
    ACCUMULATE_FLOAT_PAIRS,   /* those of two variables, and their joint deviations */
    ACCUMULATE_NUMERIC_SUM,
    ACCUMULATE_NUMERIC_SQUARES, /* of integers or numerics */
    ACCUMULATE_NUMERIC_MIN,
    ACCUMULATE_NUMERIC_MAX,
    ACCUMULATE_FOLD,  /* by a strict, associative function from two values to a third */
    ACCUMULATE_FIRST, /* of the rows that made a group */
    ACCUMULATE_ONLY,  /* a value that a group is given at most once, at any time */
    ACCUMULATE_BAG,   /* all values: see word_bag.h */
    ACCUMULATE_ARGMIN /* a whole row: see agg_argmin.h */
} AccumulatorKind;

#define PAIR_MOMENTS 6

typedef struct Accumulator {
    AccumulatorKind kind;
    GroupTable *groups;
    Oid function;
    int column; /* of its first word */

    /* Private */
    const struct AccumulatorKernels *kernels;
    Oid type;
    int16 length;
    bool by_value;
    bool bytewise; /* the collation orders text as memcmp() does */
    int key;       /* of an ACCUMULATE_FIRST: the key whose values it takes, or -1 */
    FunctionCallInfo fold;
    struct SeenEntries *seen;
    List *fields; /* of an argmin */
    List *keys;
    struct BlockStore *store; /* of a bag */
} Accumulator;

static inline uint64 *state_words(const Accumulator *accumulator, int word)
{
    return group_table_words(accumulator->groups, accumulator->column + word);
}

static inline uint64 state_word(const Accumulator *accumulator, int word, uint32 group)
{
    return group_table_word(accumulator->groups, accumulator->column + word, group);
}

/* A word that is being merged, of a column that starts at 0. */
static inline uint64 merged_word(const uint64 *words, int i)
{
    return words ? words[i] : 0;
}

/* Puts a copy of a value in one of those words, and frees the one that was there. */
extern void state_store_value(Accumulator *accumulator, int word, uint32 group, Datum value);

#endif
