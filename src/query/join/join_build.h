/* A small table of a star join, held in memory as columns and indexed by its join keys. */
#ifndef APPEND_DELTA_JOIN_JOIN_BUILD_H
#define APPEND_DELTA_JOIN_JOIN_BUILD_H

#include "access/tupdesc.h"

#include "compute/vector/group_lookup.h"

/* Rows count from 1. This one is NULL in every column, and stands for no match. */
#define DIMENSION_NO_ROW 0

typedef struct JoinBuild {
    GroupTable *keys; /* the distinct keys */
    bool has_duplicates;
    uint32 *next_rows; /* for each row, another with its key */

    /* Private */
    int width;
    struct DimensionColumn *columns;
    uint32 rows;
    uint32 capacity;
    uint32 *first_rows; /* for each key */
    GroupLookup *lookup;
} JoinBuild;

/* In the current memory context. The key types must outlive it. */
extern JoinBuild *join_build_create(TupleDesc columns, TypeInfo *key_types, int key_count);

/* Rows with a NULL key are left out. This and matching may leave garbage in the current context. */
extern void join_build_add(JoinBuild *dimension, const Vector *const *keys,
                           const Vector *const *columns, Selection rows);
extern void join_build_seal(JoinBuild *dimension);

/* Sets matches[row] to the first row that has each key. */
extern void join_build_match(JoinBuild *dimension, const Vector *const *keys, Selection rows,
                             uint32 *matches);

/* A column of the matched rows, until the next call for that column. */
extern const Vector *join_build_column(JoinBuild *dimension, int column, Selection rows,
                                       const uint32 *matches);

#endif
