/*
 * With the key locked, a row is still the key's result unless another locker has committed since
 * the snapshot. Only then is the key resolved afresh; if it now shows another row, the executor is
 * told that its row was updated to that one, and rechecks it.
 *
 * The row is also marked as in any table. That keeps heap's answers for a row that is met twice,
 * and lets a waiter follow an update that changes the key.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "table/keyed.h"
#include "table/keylock.h"
#include "table/keyresult.h"
#include "table/sequence.h"
#include "table/visibility.h"
#include "table/writer.h"

/* What is kept from one row of a command to the next. */
typedef struct Command {
    Oid relid;
    CommandId cid;
    MergeRule rule;
    Datum *values; /* of a reset */
    bool *nulls;
    MemoryContext context;
    MemoryContext scratch; /* for one row */
    MemoryContext fresh_context;
    Snapshot fresh; /* NULL until a key is contended */

    /* The executor locks the newer row and then changes it. Inserts in between do not count. */
    KeyResult rechecked;
} Command;

/* A row whose key is locked. */
typedef struct Target {
    RowId id;
    TransactionId inserter; /* if it was reached by following an update */
    KeyBound key;
    uint64 highest; /* sequence number of the key that the statement has taken into account */
    Mark change;    /* the committed delete or update of the row; its xid invalid if none */
} Target;

static Command *current;

static void end_transaction(XactEvent event, void *arg)
{
    if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
        current = NULL;
}

void keyed_init(void)
{
    RegisterXactCallback(end_transaction, NULL);
}

static Command *start_command(Relation rel, CommandId cid)
{
    MemoryContext context =
        AllocSetContextCreate(TopTransactionContext, "append_delta changes", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Command *command = palloc0(sizeof(Command));
    int width = RelationGetNumberOfAttributes(rel);

    command->relid = RelationGetRelid(rel);
    command->cid = cid;
    mode_rule(rel, &command->rule);
    command->values = palloc0(sizeof(Datum) * width);
    command->nulls = memset(palloc(width), true, width);
    command->context = context;
    command->scratch = AllocSetContextCreate(context, "append_delta key", ALLOCSET_SMALL_SIZES);
    command->fresh_context =
        AllocSetContextCreate(context, "append_delta snapshot", ALLOCSET_SMALL_SIZES);
    command->rechecked.row = NO_ROW;
    MemoryContextSwitchTo(caller);
    return command;
}

/* NULL in append mode. */
static Command *get_command(Relation rel, CommandId cid)
{
    if (current == NULL || current->relid != RelationGetRelid(rel) || current->cid != cid) {
        if (!mode_applies(rel))
            return NULL;

        Command *next = start_command(rel, cid);

        if (current != NULL)
            MemoryContextDelete(current->context);
        current = next;
    }
    if (!mode_reads_final)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot change or lock rows of table \"%s\" while "
                               "append_delta.final is off",
                               RelationGetRelationName(rel)),
                        errdetail("The stored rows of a merge mode are read-only."),
                        errhint("Run RESET append_delta.final first.")));
    MemoryContextReset(current->scratch);
    return current;
}

static bool sees_all(Snapshot snapshot, const MarkList *locks)
{
    for (int i = 0; i < locks->count; i++)
        if (XidInMVCCSnapshot(locks->marks[i].xid, snapshot))
            return false;
    return true;
}

/* Rows that the command itself has changed still count, and are found to be so when marked. */
static KeyResult resolve_afresh(Command *command, Relation rel, const KeyBound *key,
                                const MarkList *earlier)
{
    if (command->fresh == NULL || !sees_all(command->fresh, earlier)) {
        command->fresh = NULL;
        MemoryContextReset(command->fresh_context);
        command->fresh = snapshot_copy(command->fresh_context, snapshot_of_now());
        command->fresh->curcid = command->cid;
    }
    return keyresult_find(rel, &command->rule, command->fresh, key);
}

static Mark committed_change(Relation rel, const RowPlace *place)
{
    Mark change = {.xid = InvalidTransactionId};
    MarkList list;

    row_marks(rel, place, &list);
    for (int i = list.count - 1; i >= 0; i--)
        if (list.marks[i].kind != MARK_LOCK && xid_state(list.marks[i].xid) == XID_COMMITTED)
            change = list.marks[i];
    mark_list_free(&list);
    return change;
}

/*
 * Locks the key of the target's row. TM_Ok: the row is the key's result, or has a change of its own
 * that explains why not. TM_Updated: the key shows another row, which the target now names.
 */
static TM_Result lock_target(Command *command, Relation rel, Snapshot snapshot, const RowLock *how,
                             Target *target)
{
    RowPlace place;
    uint64 sequence;
    MarkList earlier;

    if (!row_locate(rel, target->id, &place) ||
        !keyresult_read_row(rel, &command->rule, &place, &target->key, &sequence))
        return TM_Invisible;
    mark_list_init(&earlier);
    if (!keylock_acquire(rel, &command->rule.order, &target->key, how->mode, how->wait, &earlier))
        return TM_WouldBlock;

    /* An update that changed the key took no lock on the new one. */
    if (TransactionIdIsValid(target->inserter))
        mark_list_add(&earlier, &(Mark){.xid = target->inserter});
    if (snapshot == NULL || snapshot->snapshot_type != SNAPSHOT_MVCC)
        snapshot = GetActiveSnapshot();

    /* VACUUM FULL keeps no locks, and writes a fold down as deletes and inserts. */
    bool copied = (place.entry.flags & ENTRY_COPIED) &&
                  !insert_is_visible(NULL, snapshot, place.entry.xmin, place.entry.cmin);
    bool contended = copied || !sees_all(snapshot, &earlier);

    target->change.xid = InvalidTransactionId;
    target->highest = target->id == command->rechecked.row ? command->rechecked.highest : sequence;
    if (target->id == command->rechecked.row || !contended)
        return TM_Ok;
    if (!copied && row_locate(rel, target->id, &place))
        target->change = committed_change(rel, &place);
    if (TransactionIdIsValid(target->change.xid))
        return TM_Ok;

    KeyResult result = resolve_afresh(command, rel, &target->key, &earlier);

    if (result.row == NO_ROW)
        return TM_Deleted;
    if (result.sequence != sequence || copied)
        target->id = result.row;
    target->highest = result.highest;
    command->rechecked = (KeyResult){.row = target->id, .highest = result.highest};
    return result.sequence == sequence ? TM_Ok : TM_Updated;
}

static TM_Result lock_key(Command *command, Relation rel, Snapshot snapshot, const RowLock *how,
                          Target *target)
{
    MemoryContext caller = MemoryContextSwitchTo(command->scratch);
    TM_Result result = lock_target(command, rel, snapshot, how, target);

    MemoryContextSwitchTo(caller);
    row_to_tid(target->id, &how->failure->ctid);
    how->failure->xmax = InvalidTransactionId;
    how->failure->cmax = InvalidCommandId;
    return result;
}

static TM_Result lock_for_change(Command *command, Relation rel, Snapshot snapshot,
                                 const Modification *how, LockTupleMode mode, Target *target)
{
    RowLock lock = {how->cid, mode, how->wait ? LockWaitBlock : LockWaitSkip, 0, how->failure};

    /* The number is taken before any that the command's new rows get. */
    sequence_for_resets(rel, how->cid);

    TM_Result result = lock_key(command, rel, snapshot, &lock, target);

    if (result == TM_Invisible)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("attempted to change an invisible row of table \"%s\"",
                               RelationGetRelationName(rel))));
    return result == TM_WouldBlock ? TM_BeingModified : result;
}

static void insert_reset_at(Command *command, Relation rel, const Target *target, uint64 sequence)
{
    for (int k = 0; k < target->key.count; k++) {
        command->values[command->rule.key[k] - 1] = target->key.values[k];
        command->nulls[command->rule.key[k] - 1] = target->key.nulls[k];
    }
    writer_insert_change(rel, command->values, command->nulls, command->cid, sequence,
                         MARKER_RESET);
}

static void insert_reset(Command *command, Relation rel, const Target *target)
{
    insert_reset_at(command, rel, target,
                    Max(sequence_for_resets(rel, command->cid), target->highest));
}

TM_Result keyed_delete(Relation rel, RowId id, Snapshot snapshot, const Modification *how,
                       bool moves_partition)
{
    Command *command = get_command(rel, how->cid);
    Target target = {.id = id};
    TM_Result result =
        command ? lock_for_change(command, rel, snapshot, how, LockTupleExclusive, &target) : TM_Ok;

    if (result == TM_Ok)
        result = modify_delete(rel, target.id, how, moves_partition);
    if (result == TM_Ok && command != NULL)
        insert_reset(command, rel, &target);
    return result;
}

TM_Result keyed_expire(Relation rel, RowId id, Snapshot snapshot, const Modification *how,
                       uint64 below)
{
    Command *command = get_command(rel, how->cid);
    Target target = {.id = id};
    TM_Result result = lock_for_change(command, rel, snapshot, how, LockTupleExclusive, &target);

    if (result == TM_Ok)
        result =
            target.highest < below ? modify_delete(rel, target.id, how, false) : TM_BeingModified;
    if (result == TM_Ok)
        insert_reset_at(command, rel, &target, below - 1);
    return result;
}

TM_Result keyed_update(Relation rel, RowId id, Snapshot snapshot, const Modification *how,
                       TupleTableSlot *slot, LockTupleMode *mode)
{
    Command *command = get_command(rel, how->cid);
    Target target = {.id = id};

    /* No foreign key can refer to the table, so KEY SHARE has nothing to protect. */
    *mode = LockTupleNoKeyExclusive;

    TM_Result result =
        command ? lock_for_change(command, rel, snapshot, how, *mode, &target) : TM_Ok;

    if (result == TM_Ok)
        result = modify_update(rel, target.id, how, slot, mode);
    if (result == TM_Ok && command != NULL)
        insert_reset(command, rel, &target);
    return result;
}

TM_Result keyed_lock(Relation rel, RowId *id, Snapshot snapshot, const RowLock *how,
                     TupleTableSlot *slot)
{
    Command *command = get_command(rel, how->cid);

    if (command == NULL)
        return modify_lock(rel, id, how, slot);

    bool follows = (how->flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION) != 0;
    Target target = {.id = *id};
    TM_Result result;

    how->failure->traversed = false;
    while ((result = lock_key(command, rel, snapshot, how, &target)) == TM_Ok && follows &&
           TransactionIdIsValid(target.change.xid) && target.change.successor != NO_ROW) {
        CHECK_FOR_INTERRUPTS();
        target.id = target.change.successor;
        target.inserter = target.change.xid;
    }
    if (result != TM_Ok && !(result == TM_Updated && follows))
        return result;

    bool traversed = TransactionIdIsValid(target.inserter) || result == TM_Updated;

    *id = target.id;
    result = modify_lock(rel, id, how, slot);
    how->failure->traversed |= traversed;
    return result;
}
