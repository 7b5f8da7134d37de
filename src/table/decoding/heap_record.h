/*
 * Core's heap WAL records, written for logical decoding alone.
 *
 * Decoding takes only the file's identity and the tuples from such a record, and replay does
 * nothing more once it has restored a page image. So each names the first block of the relation's
 * free-space fork, which we never read, and carries the image of an empty page.
 */
#ifndef APPEND_DELTA_DECODING_HEAP_RECORD_H
#define APPEND_DELTA_DECODING_HEAP_RECORD_H

#include "access/htup.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* A new tuple is a record's block data, whose length has 16 bits. */
#define MAX_NEW_TUPLE_BYTES ((Size)PG_UINT16_MAX - 64)

/* An old one is its main data. Recovery must be able to hold the whole record in one allocation. */
#define MAX_OLD_TUPLE_BYTES ((Size)1000 * 1024 * 1024)

/* `old` is the row's replica identity, or NULL. The relation of an insert may be a TOAST table. */
extern void heap_record_insert(Relation rel, HeapTuple tuple);
extern void heap_record_update(Relation rel, HeapTuple old, HeapTuple tuple);
extern void heap_record_delete(Relation rel, HeapTuple old);
extern void heap_record_truncate(const List *relids);

/*
 * Inserts that share records. There is one batch, and nothing else may be logged between its start
 * and its last flush. Its tuples must have no TOAST pointers.
 */
extern void heap_record_start_batch(void);
extern void heap_record_add_to_batch(Relation rel, HeapTuple tuple);
extern void heap_record_flush_batch(Relation rel);

#endif
