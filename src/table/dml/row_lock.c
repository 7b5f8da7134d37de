/*
 * The locking protocol of rows.
 *
 * A row's marks are changed under the lock of its slot's marks. While a move is undecided the row
 * has two places: a writer that comes to the old one locks both, in that order, obeys the marks of
 * both and marks both. Nobody comes to the new one alone until the move has committed, and by then
 * the move has copied the older marks. A writer that finds the move committed moves on to the new
 * place and leaves the old.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "compat.h"
#include "codec/base/bitmap.h"
#include "table/dml/row_lock.h"
#include "table/dml/row_place.h"
#include "table/read/visibility.h"

/* One transaction can move the same row many times. Each place costs a buffer lock. */
#define MAX_PLACES 96

/* The places of a row that are locked. */
typedef struct Places {
    int count;
    MarkStore stores[MAX_PLACES];
    uint32 positions[MAX_PLACES];
    MarkList marks;
} Places;

MarkAction row_lock_prune_mark(const Mark *mark, void *arg)
{
    XidState status = xid_state(mark->xid);

    return status == XID_ABORTED || (status == XID_COMMITTED && mark->kind == MARK_LOCK)
               ? MARK_DROP
               : MARK_KEEP;
}

static void unlock_places(Places *places)
{
    while (places->count > 0)
        marks_unlock(&places->stores[--places->count]);
    mark_list_free(&places->marks);
}

static bool lock_places(Relation rel, RowId id, Places *places)
{
    RowPlace place;

    places->count = 0;
    mark_list_init(&places->marks);
    if (!row_locate(rel, id, &place))
        return false;
    for (;;) {
        while (place.entry.forward != 0 && xid_state(place.entry.xmax) == XID_COMMITTED &&
               row_follow(rel, &place))
            unlock_places(places);
        if (places->count == MAX_PLACES)
            ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                            errmsg("a row of table \"%s\" was moved too often by one transaction",
                                   RelationGetRelationName(rel))));

        MarkStore *store = &places->stores[places->count];

        /* This reads the entry again: a move that publishes later will find our mark. */
        marks_lock(rel, &place.entry, store);
        places->positions[places->count++] = place.position;
        marks_of_row(store, place.position, &places->marks);
        row_add_entry_mark(&place, &places->marks);
        if (!entry_is_forwarded(&place.entry) || !row_follow(rel, &place))
            return true;
    }
}

static void mark_places(Places *places, const Mark *mark)
{
    for (int i = 0; i < places->count; i++) {
        Mark placed = *mark;

        placed.position = places->positions[i];
        marks_add(&places->stores[i], &placed, row_lock_prune_mark);
    }
}

typedef struct LockOutcome {
    TM_Result result;
    TransactionId blocker; /* with TM_BeingModified */
    bool holds_any;        /* we have some lock on the row */
    bool holds_enough;
} LockOutcome;

static TM_Result result_of_change(const LockRequest *request, XidState status)
{
    const Mark *change = &request->change;

    if (status == XID_OWN)
        return change->cid >= request->mark.cid ? TM_SelfModified : TM_Invisible;
    if (!row_lock_modes_conflict(request->mark.mode, change->mode))
        return TM_Ok;
    if (status == XID_RUNNING)
        return TM_BeingModified;
    return change->kind == MARK_DELETE ? TM_Deleted : TM_Updated;
}

static LockOutcome decide(const MarkList *marks, LockRequest *request)
{
    LockOutcome outcome = {.result = TM_Ok};
    XidState change_status = XID_ABORTED;

    request->change.xid = InvalidTransactionId;
    for (int i = 0; i < marks->count; i++) {
        const Mark *mark = &marks->marks[i];
        XidState status = xid_state(mark->xid);

        if (status == XID_ABORTED)
            continue;
        if (mark->kind != MARK_LOCK) {
            /* A row's own delete comes first, and outranks that of its whole entry. */
            if (change_status == XID_ABORTED) {
                request->change = *mark;
                change_status = status;
            }
        } else if (status == XID_OWN) {
            outcome.holds_any = true;
            outcome.holds_enough |= mark->mode >= request->mark.mode;
        } else if (status == XID_RUNNING &&
                   row_lock_modes_conflict(request->mark.mode, mark->mode)) {
            outcome.blocker = mark->xid;
        }
    }
    if (change_status != XID_ABORTED)
        outcome.result = result_of_change(request, change_status);
    if (outcome.result == TM_BeingModified)
        outcome.blocker = request->change.xid;
    else if (outcome.result == TM_Ok && TransactionIdIsValid(outcome.blocker))
        outcome.result = TM_BeingModified;
    return outcome;
}

static void grant(Places *places, const LockRequest *request, const LockOutcome *outcome)
{
    if (request->mark.kind != MARK_LOCK || !outcome->holds_enough)
        mark_places(places, &request->mark);
    for (int i = 0; request->locks && i < places->marks.count; i++) {
        const Mark *mark = &places->marks.marks[i];

        if (mark->kind == MARK_LOCK && row_lock_prune_mark(mark, NULL) == MARK_KEEP)
            mark_list_add(request->locks, mark);
    }
}

static LOCKMODE queue_mode(const LockRequest *request)
{
    static const LOCKMODE modes[] = {AccessShareLock, RowShareLock, ExclusiveLock,
                                     AccessExclusiveLock};

    return modes[request->mark.mode];
}

void row_lock_leave_queue(Relation rel, const LockRequest *request, LockQueue *queue)
{
    if (queue->joined)
        UnlockTuple(rel, &queue->tid, queue_mode(request));
}

bool row_lock_wait(Relation rel, const LockRequest *request, TransactionId blocker, bool holds_any,
                   LockQueue *queue)
{
    /* Behind someone who waits for the lock that we hold, we would wait for ever. */
    bool join = !queue->joined && !holds_any;

    if (request->wait == LockWaitBlock) {
        if (join)
            LockTuple(rel, &queue->tid, queue_mode(request));
        queue->joined |= join;
        XactLockTableWait(blocker, rel, &queue->tid, request->operation);
        return true;
    }
    if (compat_try_wait_for_xid(blocker))
        return true;
    if (request->wait == LockWaitError)
        ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                        errmsg("could not obtain lock on row in relation \"%s\"",
                               RelationGetRelationName(rel))));
    return false;
}

TM_Result row_lock_row(Relation rel, RowId id, LockRequest *request)
{
    LockQueue queue = {0};
    LockOutcome outcome = {.result = TM_Invisible};
    Places places;

    request->change.xid = InvalidTransactionId;
    while (lock_places(rel, id, &places)) {
        outcome = decide(&places.marks, request);
        if (outcome.result == TM_Ok)
            grant(&places, request, &outcome);
        if (!queue.joined)
            row_to_tid(row_id(places.stores[0].slot, places.positions[0]), &queue.tid);
        unlock_places(&places);
        if (outcome.result != TM_BeingModified)
            break;
        if (!row_lock_wait(rel, request, outcome.blocker, outcome.holds_any, &queue)) {
            outcome.result = TM_WouldBlock;
            break;
        }
        outcome.result = TM_Invisible;
    }
    row_lock_leave_queue(rel, request, &queue);
    return outcome.result;
}

bool row_lock_untouched(Relation rel, const Entry *entry, int vector, const Selection *rows,
                        const Mark *mark)
{
    uint32 first = vector * VECTOR_ROWS;
    uint64 touched[BITMAP_WORDS(SEGMENT_MAX_ROWS)] = {0};
    Entry fresh = *entry;
    MarkStore store;
    MarkList list;

    mark_list_init(&list);
    marks_lock(rel, &fresh, &store);
    marks_of_range(&store, first, first + VECTOR_ROWS, true, &list);
    for (int i = 0; i < list.count; i++)
        if (row_lock_prune_mark(&list.marks[i], NULL) == MARK_KEEP)
            bitmap_set(touched, list.marks[i].position);
    mark_list_free(&list);

    bool untouched = xid_state(fresh.xmax) == XID_ABORTED;

    for (int i = 0; i < rows->count && untouched; i++) {
        Mark placed = *mark;

        placed.position = first + selection_row(rows, i);
        untouched = !bitmap_test(touched, placed.position);
        mark_list_add(&list, &placed);
    }
    if (untouched)
        marks_add_many(&store, list.marks, list.count, row_lock_prune_mark);
    marks_unlock(&store);
    mark_list_free(&list);
    return untouched;
}

bool row_lock_segment(Relation rel, const Entry *entry, TransactionId xid, CommandId cid)
{
    Entry fresh = *entry;
    bool in_use = false;
    MarkStore store;
    MarkList list;

    mark_list_init(&list);
    marks_lock(rel, &fresh, &store);
    marks_of_slot(&store, true, &list);
    for (int i = 0; i < list.count && !in_use; i++)
        in_use = xid_state(list.marks[i].xid) == XID_RUNNING;
    if (!in_use) {
        EntryEdit edit;

        entry_retire(directory_edit(rel, entry->slot, &edit), xid, cid, 0, 0);
        directory_save(&edit);
    }
    marks_unlock(&store);
    mark_list_free(&list);
    return !in_use;
}

void row_lock_inherit(Relation rel, RowId id, const Mark *mark)
{
    Places places;
    bool present = false;

    if (!lock_places(rel, id, &places))
        return;
    for (int i = 0; i < places.marks.count; i++) {
        const Mark *other = &places.marks.marks[i];

        present |=
            other->xid == mark->xid && other->kind == mark->kind && other->mode == mark->mode;
    }
    if (!present)
        mark_places(&places, mark);
    unlock_places(&places);
}
