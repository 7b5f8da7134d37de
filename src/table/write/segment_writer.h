/* Turns rows held by column into a stored segment: chunks, zone maps and key bounds. */
#ifndef APPEND_DELTA_WRITE_SEGMENT_WRITER_H
#define APPEND_DELTA_WRITE_SEGMENT_WRITER_H

#include "catalog/pg_attribute.h"

#include "storage/segment/segment.h"
#include "storage/relation/options.h"

typedef struct SegmentRows {
    int rows;
    const Column *columns;         /* one for each attribute; dropped ones are ignored */
    Column hidden[HIDDEN_COLUMNS]; /* absent where `values` is NULL */
    Column raw_xmins;              /* likewise; set by segment_writer_freeze() */
    const NewPart *extra_parts;
    int extra_count;
} SegmentRows;

/* The most bytes of unencoded values that one segment should take from a memory budget. */
extern Size segment_writer_byte_limit(Size budget);

/*
 * Replaces HIDDEN_XMIN by a copy in which xids before the horizon are frozen, or takes it away if
 * all are; then `raw_xmins` has what they were. Returns the oldest xid that is left, for the
 * entry's `oldest_xid`. Both columns are allocated in the current memory context.
 */
extern TransactionId segment_writer_freeze(SegmentRows *rows, TransactionId horizon);

/*
 * Writes the rows of an entry that is building, fills in what describes them, and seals it. An
 * entry with no bucket joins the open incremental one.
 */
extern void segment_writer_write(Relation rel, const TableOptions *options, const SegmentRows *rows,
                                 Entry *entry);

/* The same for an entry that is not in the directory yet. */
extern void segment_writer_store(Relation rel, const TableOptions *options, const SegmentRows *rows,
                                 Entry *entry);

#endif
