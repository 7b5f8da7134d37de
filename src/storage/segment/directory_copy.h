/* Rebuilds a table's directory in an empty file, leaving the bytes of its segments behind. */
#ifndef APPEND_DELTA_SEGMENT_DIRECTORY_COPY_H
#define APPEND_DELTA_SEGMENT_DIRECTORY_COPY_H

#include "utils/relcache.h"

/*
 * Call this before copying a table's file in any way that leaves its indexes as they are. After a
 * rollback, no row then gets a TID that the copy gave out.
 */
extern void directory_before_copy(Relation rel);

/*
 * Copies the entries to the same slots, with the tail, the marks and the metadata, so that no TID
 * changes. Segments then name `base`, which must come to have the file that `from` has now. Nobody
 * else may be using either relation.
 */
extern void directory_copy(Relation from, Relation to, Oid base);

#endif
