/* The visibility rules of transactions, rows and directory entries. */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/transam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "table/read/visibility.h"

#define OUTCOMES 16384

/* The outcomes of transactions that have ended. */
static struct {
    TransactionId xids[OUTCOMES];
    bool committed[OUTCOMES];
    uint64 since; /* the next full xid when they were last forgotten */
    bool checked; /* against wraparound, in this transaction */
} outcomes;

static SnapshotData now = {.snapshot_type = SNAPSHOT_MVCC};

void visibility_at_xact(XactEvent event)
{
    outcomes.checked = false;
}

static void forget_before_wraparound(void)
{
    uint64 next = U64FromFullTransactionId(ReadNextFullTransactionId());

    if (next - outcomes.since > PG_INT32_MAX / 2) {
        memset(outcomes.xids, 0, sizeof(outcomes.xids));
        outcomes.since = next;
    }
    outcomes.checked = true;
}

static inline bool outcome_is_known(TransactionId xid)
{
    if (unlikely(!outcomes.checked))
        forget_before_wraparound();
    return outcomes.xids[xid % OUTCOMES] == xid;
}

/* For a transaction that has ended. */
static inline bool did_commit(TransactionId xid)
{
    if (!outcome_is_known(xid)) {
        outcomes.committed[xid % OUTCOMES] = TransactionIdDidCommit(xid);
        outcomes.xids[xid % OUTCOMES] = xid;
    }
    return outcomes.committed[xid % OUTCOMES];
}

XidState xid_state(TransactionId xid)
{
    if (!TransactionIdIsNormal(xid))
        return TransactionIdIsValid(xid) ? XID_COMMITTED : XID_ABORTED;
    if (!outcome_is_known(xid)) {
        if (TransactionIdIsCurrentTransactionId(xid))
            return XID_OWN;
        if (TransactionIdIsInProgress(xid))
            return XID_RUNNING;
    }
    return did_commit(xid) ? XID_COMMITTED : XID_ABORTED;
}

bool xid_visible_to_all(Relation rel, TransactionId xid)
{
    if (!TransactionIdIsNormal(xid))
        return TransactionIdIsValid(xid);
    return xid_state(xid) == XID_COMMITTED &&
           GlobalVisTestIsRemovableXid(GlobalVisTestFor(rel), xid);
}

bool xid_is_on_disk(TransactionId xid)
{
    return RecoveryInProgress() || !XLogNeedsFlush(TransactionIdGetCommitLSN(xid));
}

void xid_force_to_disk(TransactionId xid)
{
    if (!xid_is_on_disk(xid))
        XLogFlush(TransactionIdGetCommitLSN(xid));
}

static void report_concurrent_writer(Relation rel, Snapshot snapshot, TransactionId xid)
{
    if (snapshot == &now || !CheckForSerializableConflictOutNeeded(rel, snapshot) ||
        xid_state(xid) == XID_ABORTED || TransactionIdPrecedes(xid, TransactionXmin))
        return;

    TransactionId top = SubTransGetTopmostTransaction(xid);

    if (!TransactionIdPrecedes(top, TransactionXmin))
        CheckForSerializableConflictOut(rel, top, snapshot);
}

/* `rel` is NULL for a move of rows, which changes none and so conflicts with nobody. */
static bool mvcc_sees(Relation rel, Snapshot snapshot, TransactionId xid, CommandId cid)
{
    if (!TransactionIdIsNormal(xid))
        return TransactionIdIsValid(xid);
    if (!outcome_is_known(xid) && TransactionIdIsCurrentTransactionId(xid))
        return cid < snapshot->curcid;
    if (TransactionIdPrecedes(xid, snapshot->xmin) || !XidInMVCCSnapshot(xid, snapshot))
        return did_commit(xid);
    if (rel && IsolationIsSerializable())
        report_concurrent_writer(rel, snapshot, xid);
    return false;
}

static bool has_taken_effect(TransactionId xid)
{
    XidState status = xid_state(xid);

    return status == XID_COMMITTED || status == XID_OWN;
}

bool insert_is_visible(Relation rel, Snapshot snapshot, TransactionId xid, CommandId cid)
{
    switch (snapshot->snapshot_type) {
    case SNAPSHOT_MVCC:
        return mvcc_sees(rel, snapshot, xid, cid);
    case SNAPSHOT_SELF:
        return has_taken_effect(xid);
    case SNAPSHOT_ANY:
        return TransactionIdIsValid(xid);
    default:
        return xid_state(xid) != XID_ABORTED;
    }
}

bool delete_is_visible(Relation rel, Snapshot snapshot, TransactionId xid, CommandId cid)
{
    switch (snapshot->snapshot_type) {
    case SNAPSHOT_MVCC:
        return mvcc_sees(rel, snapshot, xid, cid);
    case SNAPSHOT_ANY:
        return false;
    case SNAPSHOT_NON_VACUUMABLE:
        return xid_state(xid) == XID_COMMITTED &&
               (!TransactionIdIsNormal(xid) || GlobalVisTestIsRemovableXid(snapshot->vistest, xid));
    default:
        return has_taken_effect(xid);
    }
}

/*
 * A move by maintenance takes whatever is committed, which can be more than a transaction's one
 * snapshot sees. Such a transaction therefore treats its own moves as those of someone who commits
 * later.
 */
static bool move_is_visible(Snapshot snapshot, TransactionId xid, CommandId cid)
{
    if (snapshot != &now && IsolationUsesXactSnapshot() && TransactionIdIsCurrentTransactionId(xid))
        return false;
    return mvcc_sees(NULL, snapshot, xid, cid);
}

bool entry_is_visible(Relation rel, Snapshot snapshot, const Entry *entry)
{
    bool mvcc = snapshot->snapshot_type == SNAPSHOT_MVCC;
    Relation conflicts = entry_holds_rows(entry) ? rel : NULL;

    if (entry->state >= ENTRY_DOOMED)
        return false;
    if (mvcc && (entry->flags & ENTRY_REWRITTEN)) {
        if (!move_is_visible(snapshot, entry->xmin, entry->cmin))
            return false;
    } else if (!(entry->flags & ENTRY_COPIED) &&
               !insert_is_visible(conflicts, snapshot, entry->xmin, entry->cmin)) {
        return false;
    }
    if (!TransactionIdIsValid(entry->xmax))
        return true;
    if (mvcc && entry_holds_rows(entry) && !(entry->flags & ENTRY_DELETED))
        return !move_is_visible(snapshot, entry->xmax, entry->cmax);
    return !delete_is_visible(conflicts, snapshot, entry->xmax, entry->cmax);
}

bool entry_needs_row_xmins(Snapshot snapshot, const Entry *entry)
{
    return (entry->flags & ENTRY_COPIED) && TransactionIdIsValid(entry->oldest_xid) &&
           snapshot->snapshot_type == SNAPSHOT_MVCC &&
           (TransactionIdIsCurrentTransactionId(entry->xmin) ||
            !mvcc_sees(NULL, snapshot, entry->xmin, entry->cmin));
}

Snapshot snapshot_of_now(void)
{
    GetSnapshotData(&now);
    now.curcid = InvalidCommandId;
    return &now;
}

static TransactionId *copy_xids(MemoryContext context, const TransactionId *xids, Size count)
{
    TransactionId *copy = MemoryContextAlloc(context, count * sizeof(TransactionId));

    return count > 0 ? memcpy(copy, xids, count * sizeof(TransactionId)) : copy;
}

Snapshot snapshot_copy(MemoryContext context, Snapshot snapshot)
{
    Snapshot copy = MemoryContextAlloc(context, sizeof(SnapshotData));

    *copy = *snapshot;
    copy->xip = copy_xids(context, snapshot->xip, snapshot->xcnt);

    /* Core does not keep the subtransactions of a snapshot that had too many. */
    if (snapshot->subxip == NULL)
        copy->subxcnt = 0;
    copy->subxip = copy_xids(context, snapshot->subxip, copy->subxcnt);
    return copy;
}
