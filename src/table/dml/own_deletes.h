/*
 * Remembers rows that an index has led to after this transaction deleted them. Each update of a row
 * adds an index entry, and every later lookup in the transaction visits all of them.
 */
#ifndef APPEND_DELTA_DML_OWN_DELETES_H
#define APPEND_DELTA_DML_OWN_DELETES_H

#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "storage/segment/mark.h"

/* The mark is a delete or an update by this transaction. */
extern void own_deletes_note(Relation rel, RowId id, const Mark *mark);

/* True only if the snapshot sees the row as deleted by this transaction. */
extern bool own_deletes_hide(Relation rel, RowId id, Snapshot snapshot);

/* For a file that is emptied in place, and then gives the same addresses to other rows. */
extern void own_deletes_forget(void);

#endif
