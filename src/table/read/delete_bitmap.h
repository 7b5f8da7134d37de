/* Which rows of an entry are deleted, as a snapshot sees it. */
#ifndef APPEND_DELTA_READ_DELETE_BITMAP_H
#define APPEND_DELTA_READ_DELETE_BITMAP_H

#include "utils/hsearch.h"
#include "utils/snapshot.h"

#include "storage/segment/row_marks.h"

typedef struct DeleteBitmapBuilder {
    Relation rel;
    Snapshot snapshot;
    MemoryContext memory;
    HTAB *moved; /* the bitmaps of the segments that retired entries' rows moved to */
} DeleteBitmapBuilder;

/*
 * Sets a bit for each deleted row, and returns whether there is any; if not, the bitmap may be
 * left as it was. The bitmap has room for the entry's positions.
 */
extern bool delete_bitmap_build(DeleteBitmapBuilder *builder, const Entry *entry, uint64 *bitmap);

#endif
