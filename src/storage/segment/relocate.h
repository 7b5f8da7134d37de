/*
 * Moves pages to other blocks of their file, with their content as it is. The caller holds
 * ShareUpdateExclusiveLock.
 */
#ifndef APPEND_DELTA_SEGMENT_RELOCATE_H
#define APPEND_DELTA_SEGMENT_RELOCATE_H

#include "storage/page/blob.h"

/* Adds the entry that keeps the old copies of the blobs that this transaction relocates. */
extern Entry relocate_begin(Relation rel);

/*
 * Gives a sealed entry a copy of its data within a range of blocks, under live readers. False if
 * there is no room. A rollback does not undo it.
 */
extern bool relocate_blob(Relation rel, const Entry *vacated, const Entry *entry, BlockSpan span,
                          void (*poll)(void));

/* Ends a relocation that an error or a crash may have cut short. It must precede any freeing. */
extern void relocate_settle(Relation rel, const Entry *vacated);

/* Whether a block in use is one of those that relocate_last_pages() moves. */
extern bool relocate_needs_lock(Relation rel, BlockNumber block);

/*
 * Moves up to so many pages of the directory, of marks and of dedup logs from the end of the file
 * to free blocks, and returns how many. The caller holds AccessExclusiveLock.
 */
extern int relocate_last_pages(Relation rel, int most);

#endif
