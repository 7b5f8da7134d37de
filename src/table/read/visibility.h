/* Whether a snapshot sees what a transaction did to a row or to a directory entry. */
#ifndef APPEND_DELTA_READ_VISIBILITY_H
#define APPEND_DELTA_READ_VISIBILITY_H

#include "access/xact.h"
#include "utils/snapshot.h"

#include "storage/page/directory.h"

typedef enum XidState {
    XID_OWN,
    XID_RUNNING,
    XID_COMMITTED,
    XID_ABORTED /* also the invalid xid */
} XidState;

extern void visibility_at_xact(XactEvent event);

/* Pages have no hint bits; a backend remembers the outcomes that it has looked up instead. */
extern XidState xid_state(TransactionId xid);

/* Whether the transaction committed, and every snapshot on this server knows. */
extern bool xid_visible_to_all(Relation rel, TransactionId xid);

/*
 * A crash can still undo an asynchronous commit, but not the unlogged hint by which an index skips
 * a dead row. So a commit must be on disk before a row counts as dead by it.
 */
extern bool xid_is_on_disk(TransactionId xid);
extern void xid_force_to_disk(TransactionId xid);

/*
 * These take any kind of snapshot. A dirty one sees running inserts, and no running deletes. Under
 * SERIALIZABLE they report the conflict with a concurrent writer, which may raise an error.
 */
extern bool insert_is_visible(Relation rel, Snapshot snapshot, TransactionId xid, CommandId cid);
extern bool delete_is_visible(Relation rel, Snapshot snapshot, TransactionId xid, CommandId cid);

/* Location visibility: of the places that a row has had, a snapshot sees exactly one. */
extern bool entry_is_visible(Relation rel, Snapshot snapshot, const Entry *entry);

/* Whether seeing the segment does not yet mean seeing the insertion of each of its rows. */
extern bool entry_needs_row_xmins(Snapshot snapshot, const Entry *entry);

/* Whether maintenance has published where the entry's rows went, and has not failed. */
static inline bool entry_is_forwarded(const Entry *entry)
{
    return entry->forward != 0 && xid_state(entry->xmax) != XID_ABORTED;
}

/* An MVCC snapshot of this moment that sees all of this transaction. It lasts until the next. */
extern Snapshot snapshot_of_now(void);

/* A copy of an MVCC snapshot that is not registered: an older one must keep what it sees. */
extern Snapshot snapshot_copy(MemoryContext context, Snapshot snapshot);

#endif
