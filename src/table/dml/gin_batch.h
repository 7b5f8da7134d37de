/*
 * Adds moved rows to a GIN index past its pending list. GIN empties that list key by key, and
 * meanwhile a search for the absence of a key finds rows that have it. Nobody sees a moved row
 * until all its keys are in.
 */
#ifndef APPEND_DELTA_DML_GIN_BATCH_H
#define APPEND_DELTA_DML_GIN_BATCH_H

#include "storage/itemptr.h"
#include "utils/relcache.h"

typedef struct GinBatch GinBatch;

/* It collects about `memory` bytes of keys at a time, and calls `poll` between those it writes. */
extern GinBatch *gin_batch_begin(Relation index, Size memory, void (*poll)(void));

/* Leaves garbage in the current memory context. */
extern void gin_batch_add(GinBatch *batch, ItemPointer tid, const Datum *values, const bool *nulls);

/* Writes the rest, and frees the batch. */
extern void gin_batch_end(GinBatch *batch);

#endif
