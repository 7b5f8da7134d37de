/* A set of rows, gathered in any order and then read an entry at a time, within a memory budget. */
#ifndef APPEND_DELTA_MERGEMODE_SPILLABLE_BITMAP_H
#define APPEND_DELTA_MERGEMODE_SPILLABLE_BITMAP_H

#include "storage/page/directory.h"

typedef struct Flips Flips;

/* Its rows are row_id(member, position). It allocates in the current memory context. */
extern Flips *flips_create(int members, Size memory);
extern void flips_destroy(Flips *flips);

/* Says how many positions a member has, before any of its rows is added. */
extern void flips_declare(Flips *flips, int member, uint32 positions);

extern void flips_add(Flips *flips, RowId row);
extern void flips_finish(Flips *flips);

/* Inverts the bits of the member's rows that are in the set. */
extern void flips_apply(Flips *flips, int member, uint64 *bitmap);

#endif
