/*
 * A row that a transaction has locked keeps its ctid, for that transaction, wherever it moves. The
 * old address goes on working, as its pages outlast every transaction that had an xid when the row
 * left; so it is enough that scans show that address in place of the new one.
 */
#ifndef APPEND_DELTA_DML_LOCKED_TIDS_H
#define APPEND_DELTA_DML_LOCKED_TIDS_H

#include "access/xact.h"
#include "executor/execdesc.h"
#include "executor/tuptable.h"
#include "utils/hsearch.h"

#include "storage/page/directory.h"

extern void locked_tids_at_xact(XactEvent event);
extern void locked_tids_before_start(QueryDesc *query);

/* Notes that this transaction has locked the row, under this address. */
extern void locked_tids_note(Relation rel, RowId id);

/* The later places of the locked rows; NULL until one of them has moved. */
extern HTAB *locked_moves;

extern void locked_tids_look_up_tid(TupleTableSlot *slot);

/* For a row that a query's scan has stored, with its TID and its table's OID. */
static inline void locked_tids_restore_tid(TupleTableSlot *slot)
{
    if (unlikely(locked_moves != NULL))
        locked_tids_look_up_tid(slot);
}

#endif
