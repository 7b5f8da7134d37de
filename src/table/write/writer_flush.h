/*
 * When buffered rows are written out: at the end of their command or subtransaction, when they fill
 * a segment or the memory budget, and before anything in this backend could miss them.
 */
#ifndef APPEND_DELTA_WRITE_WRITER_FLUSH_H
#define APPEND_DELTA_WRITE_WRITER_FLUSH_H

#include "access/xact.h"
#include "executor/execdesc.h"
#include "lib/ilist.h"

#include "storage/relation/written_tables.h"
#include "table/write/insert_buffer.h"

/* Writes out the table's waiting rows; or only if the snapshot would see them. */
extern void writer_flush(Relation rel);
extern void writer_flush_visible(Relation rel, Snapshot snapshot);

/* For the end of a COPY, which tells the table nothing if it has inserted row by row. */
extern void writer_flush_command(CommandId cid);

/*
 * For the start of a utility statement. A subscription or another extension may have left rows
 * waiting, which a change of the table or a new index would miss. Tables that are open keep their
 * writers: their load may still be running.
 */
extern void writer_flush_abandoned(void);

extern void writer_at_xact(XactEvent event);
extern void writer_at_subxact(SubXactEvent event, SubTransactionId subxact);

/* Before the executor starts any statement. */
extern void writer_before_start(QueryDesc *query);

/* Around a statement that changes rows. Its waiting rows are written out when it ends. */
extern void writer_begin_command(const QueryDesc *query);
extern void writer_end_command(CommandId cid);

/* The rest is for writer.c. */

/* The state of one command's inserts into a table. A table has at most one. */
typedef struct Writer {
    dlist_node node;
    Oid relid;
    SubTransactionId subxact;
    bool tids_wanted;
    bool tail_only;
    int tail_rows;   /* sent straight to the tail */
    Size counted;    /* its share of buffered_bytes */
    uint64 sequence; /* of the row that is being inserted, or 0 if it has none yet */
    WrittenTable *written;
    InsertBuffer inserts;
} Writer;

static inline bool writer_is_numbered(const Writer *writer)
{
    return writer->inserts.options.merge_mode != MERGE_MODE_APPEND;
}

/* NULL if the table has none. */
extern Writer *writer_find(Oid relid);

/* That of the current command and subtransaction. Any other of the table is flushed and closed. */
extern Writer *writer_open(Relation rel, CommandId cid, int options, bool tids_wanted);

/* These leave the writer open. The second follows each row that stays in the buffer. */
extern void writer_flush_buffer(Writer *writer, Relation rel);
extern void writer_flush_if_full(Writer *writer, Relation rel);

#endif
