/* Puts a mark on a row if the marks already there allow it, wherever the row has moved to. */
#ifndef APPEND_DELTA_DML_ROW_LOCK_H
#define APPEND_DELTA_DML_ROW_LOCK_H

#include "access/tableam.h"
#include "storage/lmgr.h"

#include "storage/segment/row_marks.h"

typedef struct Claim {
    Mark mark; /* to add; its position is filled in */
    LockWaitPolicy wait;
    XLTW_Oper operation; /* for the context of a wait */

    /* Set whatever the outcome: the delete or update found on the row; its xid invalid if none. */
    Mark change;

    /* If set, it receives the locks that others and we hold on the row. */
    MarkList *locks;
} Claim;

/*
 * Waits for conflicting transactions as the policy says, and answers as heap would. A KEY SHARE
 * lock is granted despite an update that keeps the key; the caller then sees it in `change`.
 */
extern TM_Result claim_row(Relation rel, RowId id, Claim *claim);

/*
 * Marks rows of one vector at a stroke, if none has a mark that could matter and their entry is
 * not being retired; otherwise none. A snapshot of the caller's sees them all, so none is in the
 * delete bitmap, and its lock keeps swaps away.
 */
extern bool claim_untouched(Relation rel, const Entry *entry, int vector, const Selection *rows,
                            const Mark *mark);

/* Deletes a whole segment by its xmax, unless a running transaction has a mark there. */
extern bool claim_segment(Relation rel, const Entry *entry, TransactionId xid, CommandId cid);

/* Adds a mark that needs no permission, unless the row has it already. */
extern void claim_inherit(Relation rel, RowId id, const Mark *mark);

/* Drops locks of transactions that have ended, and whatever was rolled back. */
extern MarkFate claim_judge(const Mark *mark, void *arg);

static inline bool claim_modes_conflict(LockTupleMode a, LockTupleMode b)
{
    /* In rising strength: KEY SHARE, SHARE, NO KEY UPDATE, UPDATE. */
    return a + b >= LockTupleExclusive;
}

/* Waiters line up on a heavyweight lock of the TID, so that none is overtaken for ever. */
typedef struct ClaimQueue {
    ItemPointerData tid;
    bool joined;
} ClaimQueue;

/* Waits for a transaction to end; false if the claim's policy says to give up. */
extern bool claim_wait(Relation rel, const Claim *claim, TransactionId blocker, bool holds_any,
                       ClaimQueue *queue);
extern void claim_leave_queue(Relation rel, const Claim *claim, ClaimQueue *queue);

#endif
