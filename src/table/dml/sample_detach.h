/*
 * Does for ANALYZE's sample what TOAST does on heap: the large values of a row give way to small
 * pointers, and are read from the table again whenever one is detoasted.
 */
#ifndef APPEND_DELTA_DML_SAMPLE_DETACH_H
#define APPEND_DELTA_DML_SAMPLE_DETACH_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

typedef struct Detacher Detacher;

/* The pointers live in this context, which the detacher never frees. */
extern Detacher *sample_detach_begin(Relation rel, MemoryContext memory);

/*
 * For a virtual slot that has a stored row and its TID. The table must stay locked, and a snapshot
 * that keeps the row held, for as long as the pointers are used.
 */
extern void sample_detach_large_values(Detacher *detacher, TupleTableSlot *slot);

#endif
