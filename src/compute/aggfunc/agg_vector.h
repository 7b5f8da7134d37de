/* Finishes a key or an aggregate of many groups at once, as a vector. */
#ifndef APPEND_DELTA_AGGFUNC_AGG_VECTOR_H
#define APPEND_DELTA_AGGFUNC_AGG_VECTOR_H

#include "compute/aggfunc/agg_finalize.h"

typedef struct AggVector {
    Vector vector;
    Datum values[VECTOR_ROWS];
    bool nulls[VECTOR_ROWS];
} AggVector;

/* Each of the rows gets the result of groups[row]. Values last as those of agg_result_value(). */
extern const Vector *agg_vector_fill(AggVector *room, const AggResult *result, const uint32 *groups,
                                     Selection rows);

#endif
