/* Looks for damage in a table, and goes on after each find. */
#ifndef APPEND_DELTA_VACUUM_VERIFY_H
#define APPEND_DELTA_VACUUM_VERIFY_H

#include "storage/page/directory.h"

typedef struct Problem {
    BlockNumber block; /* or InvalidBlockNumber */
    uint64 segment;    /* its generation, or 0 */
    const char *text;
} Problem;

typedef void (*ProblemReport)(Relation rel, const Problem *problem, void *arg);

/*
 * Checks every page, and decodes every value that the active snapshot sees. If those are intact, it
 * can go on to look for each row in each index.
 */
extern void verify_table(Relation rel, bool with_indexes, ProblemReport report, void *arg);

#endif
