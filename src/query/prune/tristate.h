/* Three-valued logic over sets of rows. */
#ifndef APPEND_DELTA_PRUNE_TRISTATE_H
#define APPEND_DELTA_PRUNE_TRISTATE_H

/* The results that a condition may have in some rows, as a set. */
typedef uint8 Outcomes;

#define MAY_BE_TRUE 0x1
#define MAY_BE_FALSE 0x2
#define MAY_BE_NULL 0x4
#define MAY_BE_ANYTHING 0x7

static inline Outcomes outcomes_not(Outcomes a)
{
    return (a & MAY_BE_NULL) | (a & MAY_BE_TRUE ? MAY_BE_FALSE : 0) |
           (a & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
}

static inline Outcomes outcomes_and(Outcomes a, Outcomes b)
{
    bool neither_false = (a & ~MAY_BE_FALSE) && (b & ~MAY_BE_FALSE);

    return (a & b & MAY_BE_TRUE) | ((a | b) & MAY_BE_FALSE) |
           (neither_false ? (a | b) & MAY_BE_NULL : 0);
}

static inline Outcomes outcomes_or(Outcomes a, Outcomes b)
{
    return outcomes_not(outcomes_and(outcomes_not(a), outcomes_not(b)));
}

#endif
