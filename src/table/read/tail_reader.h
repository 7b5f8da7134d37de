/* Presents a few pages of a tail slot as one vector. */
#ifndef APPEND_DELTA_READ_TAIL_READER_H
#define APPEND_DELTA_READ_TAIL_READER_H

#include "utils/snapshot.h"

#include "storage/segment/segment.h"

typedef struct TailReader TailReader;

/* It lives in the current memory context. */
extern TailReader *tail_reader_create(Relation rel, TupleDesc desc);

/*
 * Loads a vector, lists its rows whose insertion the snapshot sees and that `deleted` (which may
 * be NULL) does not name, and returns their number. `stored` counts the others too.
 */
extern int tail_reader_load(TailReader *reader, const Entry *entry, int vector, Snapshot snapshot,
                            const uint64 *deleted, uint16 *selected, int *stored);

/* A column, valid in the listed rows until the next load. The other rows are NULL. */
extern const Vector *tail_reader_column(TailReader *reader, AttrNumber attnum);

#endif
