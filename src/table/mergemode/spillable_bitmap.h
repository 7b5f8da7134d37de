/* A set of rows, gathered in any order and then read an entry at a time, within a memory budget. */
#ifndef APPEND_DELTA_MERGEMODE_SPILLABLE_BITMAP_H
#define APPEND_DELTA_MERGEMODE_SPILLABLE_BITMAP_H

#include "storage/page/directory.h"

typedef struct SpillableBitmap SpillableBitmap;

/* Its rows are row_id(member, position). It allocates in the current memory context. */
extern SpillableBitmap *spillable_bitmap_create(int members, Size memory);
extern void spillable_bitmap_destroy(SpillableBitmap *flips);

/* Says how many positions a member has, before any of its rows is added. */
extern void spillable_bitmap_declare(SpillableBitmap *flips, int member, uint32 positions);

extern void spillable_bitmap_add(SpillableBitmap *flips, RowId row);
extern void spillable_bitmap_finish(SpillableBitmap *flips);

/* Inverts the bits of the member's rows that are in the set. */
extern void spillable_bitmap_apply(SpillableBitmap *flips, int member, uint64 *bitmap);

#endif
