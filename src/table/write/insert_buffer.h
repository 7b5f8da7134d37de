/*
 * An insert buffer holds the rows that one command of one subtransaction adds to one table, and
 * writes them out. It carries their xid and command, so that can happen at any later point of the
 * transaction, within a subtransaction too. A flush that fails can be repeated.
 */
#ifndef APPEND_DELTA_WRITE_INSERT_BUFFER_H
#define APPEND_DELTA_WRITE_INSERT_BUFFER_H

#include "table/write/column_buffer.h"

/* This many rows are worth a segment. */
#define BULK_ROWS 1000

typedef struct InsertBuffer {
    TransactionId xid;
    CommandId cid;
    bool frozen;
    bool bulk;      /* the command has proved large: even a few rows make a segment */
    int rows_saved; /* of the buffer, by a flush to the tail that then failed */
    Entry entry;    /* of the segment being built, or free */
    TableOptions options;
    ColumnBuffer *buffer;
} InsertBuffer;

/* For the current subtransaction. The buffer lives in TopTransactionContext. */
extern void insert_buffer_init(InsertBuffer *inserts, Relation rel, CommandId cid, bool frozen);

/* Whether addresses have been handed out for the buffer's rows. */
static inline bool insert_buffer_is_building(const InsertBuffer *inserts)
{
    return inserts->entry.kind != ENTRY_FREE;
}

/* The address that the next row of the buffer will have. The rows then become a segment. */
extern RowId insert_buffer_next_address(InsertBuffer *inserts, Relation rel);

/* Empties the buffer: few rows go to the tail, and many become a segment. */
extern void insert_buffer_flush(InsertBuffer *inserts, Relation rel);

/* Gives back the arrays of an empty buffer. */
extern void insert_buffer_shrink(InsertBuffer *inserts, Relation rel);

/* Moves the buffer's only row to the tail, and returns its address. */
extern RowId insert_buffer_flush_row(InsertBuffer *inserts, Relation rel, uint32 token);

#endif
