/* Reads single values out of segments. The last segments used stay open for the transaction. */
#ifndef APPEND_DELTA_READ_SEGMENT_READER_CACHE_H
#define APPEND_DELTA_READ_SEGMENT_READER_CACHE_H

#include "access/xact.h"

#include "table/read/segment_reader.h"

extern void segment_reader_cache_init(void);
extern void segment_reader_cache_at_xact(XactEvent event);
extern void segment_reader_cache_at_subxact(SubXactEvent event, SubTransactionId subxact);

/* A reader that has the segment open, for segment_reader_value(). It lasts until the next call. */
extern SegmentReader *segment_reader_cache_get(Relation rel, const Entry *entry);

#endif
