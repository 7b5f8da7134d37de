/* Three-valued logic over sets of rows. */
#ifndef APPEND_DELTA_PRUNE_TRISTATE_H
#define APPEND_DELTA_PRUNE_TRISTATE_H

/* The results that a condition may have in some rows, as a set. */
typedef uint8 Tristate;

#define MAY_BE_TRUE 0x1
#define MAY_BE_FALSE 0x2
#define MAY_BE_NULL 0x4
#define MAY_BE_ANYTHING 0x7

static inline Tristate tristate_not(Tristate a)
{
    return (a & MAY_BE_NULL) | (a & MAY_BE_TRUE ? MAY_BE_FALSE : 0) |
           (a & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
}

static inline Tristate tristate_and(Tristate a, Tristate b)
{
    bool neither_false = (a & ~MAY_BE_FALSE) && (b & ~MAY_BE_FALSE);

    return (a & b & MAY_BE_TRUE) | ((a | b) & MAY_BE_FALSE) |
           (neither_false ? (a | b) & MAY_BE_NULL : 0);
}

static inline Tristate tristate_or(Tristate a, Tristate b)
{
    return tristate_not(tristate_and(tristate_not(a), tristate_not(b)));
}

#endif
