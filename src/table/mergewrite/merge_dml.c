/*
 * With the key locked, a row is still the key's result unless another locker or an inserter has
 * committed since the snapshot. Only then is the key resolved afresh; if it now shows another row,
 * the executor is told that its row was updated to that one, and rechecks it.
 *
 * The row is also marked as in any table. That keeps heap's answers for a row that is met twice,
 * and lets a waiter follow an update that changes the key.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "table/decoding/change_log.h"
#include "table/mergewrite/command_seqno.h"
#include "table/mergewrite/merge_dml.h"
#include "table/dml/key_lock.h"
#include "table/mergeread/key_lookup.h"
#include "table/mergewrite/published_order.h"
#include "table/write/row_seqno.h"
#include "table/mergewrite/supersede_check.h"
#include "table/read/visibility.h"
#include "table/write/writer.h"

/* A row whose key is locked. */
typedef struct Target {
    RowId id;
    TransactionId inserter; /* if it was reached by following an update */
    bool needs_seqno;       /* the statement may go on to void the key's history */
    KeyBound key;
    uint64 sequence; /* the highest of the key that the statement has taken into account */
    ChangeSeqno seqno;
    Mark change; /* the committed delete or update of the row; its xid invalid if none */
} Target;

static void fail_to_serialize(void)
{
    ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg("could not serialize access due to concurrent update")));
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

static TM_Result recheck_target(MergeCommand *command, Relation rel, Snapshot snapshot,
                                const RowLock *how, MarkList *earlier, bool copied, Target *target)
{
    /* With one snapshot for the transaction, the number stays: later inserts are spared. */
    bool moves_seqno = target->needs_seqno && !IsolationUsesXactSnapshot();
    uint64 sequence = target->sequence;
    KeyResult result;

    if (!command_seqno_recheck(command, rel, &target->key, how->wait, earlier, &result,
                               moves_seqno ? &target->seqno : NULL))
        return TM_WouldBlock;
    if (result.row == NO_ROW)
        return TM_Deleted;
    if (copied && target->needs_seqno && !moves_seqno &&
        result.highest > key_lookup_find(rel, &command->rule, snapshot, &target->key, NULL).highest)
        fail_to_serialize();
    if (target->needs_seqno && !moves_seqno && result.highest >= target->seqno.reset &&
        published_order_applies(rel))
        fail_to_serialize();
    if (result.sequence != sequence || copied)
        target->id = result.row;
    target->sequence = result.highest;
    command->rechecked = target->id;
    command->rechecked_seqno = target->seqno;
    return result.sequence == sequence ? TM_Ok : TM_Updated;
}

/*
 * Waits for the key's inserters, and takes its lock; false if the policy says not to wait.
 * `inserters` gets those of them that committed, and `earlier` every committed writer of the key
 * that the snapshot may not see.
 */
static bool await_key(MergeCommand *command, Relation rel, Snapshot snapshot, const RowLock *how,
                      Target *target, MarkList *inserters, MarkList *earlier)
{
    /* Inserters are awaited first, as they may go on to want the key's lock. */
    if (target->needs_seqno) {
        target->seqno = (ChangeSeqno){.reset = row_seqno_for_resets(rel, command->cid)};
        if (!command_seqno_await_inserters(command, rel, snapshot, &target->key, how->wait,
                                           inserters))
            return false;
    }
    if (!key_lock_acquire(rel, &command->rule.order, &target->key, how->mode, how->wait, earlier))
        return false;
    for (int i = 0; i < inserters->count; i++)
        mark_list_add(earlier, &inserters->marks[i]);

    /* An update that changed the key took no lock on the new one. */
    if (TransactionIdIsValid(target->inserter))
        mark_list_add(earlier, &(Mark){.xid = target->inserter});
    return true;
}

/*
 * Locks the key of the target's row. TM_Ok: the row is the key's result, or has a change of its own
 * that explains why not. TM_Updated: the key shows another row, which the target now names.
 */
static TM_Result lock_target(MergeCommand *command, Relation rel, Snapshot snapshot,
                             const RowLock *how, Target *target)
{
    RowPlace place;
    MarkList inserters;
    MarkList earlier;

    if (!row_locate(rel, target->id, &place) ||
        !key_lookup_read_row(rel, &command->rule, &place, &target->key, &target->sequence))
        return TM_Invisible;
    if (snapshot == NULL || snapshot->snapshot_type != SNAPSHOT_MVCC)
        snapshot = GetActiveSnapshot();

    mark_list_init(&inserters);
    mark_list_init(&earlier);
    if (!await_key(command, rel, snapshot, how, target, &inserters, &earlier))
        return TM_WouldBlock;

    target->change.xid = InvalidTransactionId;
    if (target->id == command->rechecked && command->rechecked_seqno.reset != 0) {
        target->seqno = command->rechecked_seqno;
        return TM_Ok;
    }

    /* VACUUM FULL keeps no locks, and writes a fold down as deletes and inserts. */
    bool copied = (place.entry.flags & ENTRY_COPIED) &&
                  !insert_is_visible(NULL, snapshot, place.entry.xmin, place.entry.cmin);

    if (!copied && command_seqno_sees_all(snapshot, &earlier))
        return TM_Ok;
    if (!copied && row_locate(rel, target->id, &place))
        target->change = committed_change(rel, &place);
    if (TransactionIdIsValid(target->change.xid))
        return TM_Ok;
    if (inserters.count > 0 && IsolationUsesXactSnapshot())
        fail_to_serialize();
    return recheck_target(command, rel, snapshot, how, &earlier, copied, target);
}

static TM_Result lock_key(MergeCommand *command, Relation rel, Snapshot snapshot,
                          const RowLock *how, Target *target)
{
    MemoryContext caller = MemoryContextSwitchTo(command->scratch);
    TM_Result result = lock_target(command, rel, snapshot, how, target);

    MemoryContextSwitchTo(caller);
    row_to_tid(target->id, &how->failure->ctid);
    how->failure->xmax = InvalidTransactionId;
    how->failure->cmax = InvalidCommandId;
    return result;
}

static TM_Result lock_for_change(MergeCommand *command, Relation rel, Snapshot snapshot,
                                 const Modification *how, LockTupleMode mode, Target *target)
{
    RowLock lock = {how->cid, mode, how->wait ? LockWaitBlock : LockWaitSkip, 0, how->failure};
    TM_Result result = lock_key(command, rel, snapshot, &lock, target);

    if (result == TM_Invisible)
        modify_refuse_invisible(rel);
    return result == TM_WouldBlock ? TM_BeingModified : result;
}

static void insert_reset(MergeCommand *command, Relation rel, const Target *target)
{
    if (target->seqno.voids_own_rows)
        fail_to_serialize();
    published_order_check_reset(command, rel, &target->key);
    for (int k = 0; k < target->key.count; k++) {
        command->values[command->rule.key[k] - 1] = target->key.values[k];
        command->nulls[command->rule.key[k] - 1] = target->key.nulls[k];
    }
    writer_insert_change(rel, command->values, command->nulls, command->cid, target->seqno.reset,
                         MARKER_RESET);
}

static TM_Result delete_and_log(Relation rel, RowId id, const Modification *how,
                                bool moves_partition)
{
    TM_Result result = modify_delete(rel, id, how, moves_partition);

    if (result == TM_Ok && change_log_applies(rel))
        change_log_delete(rel, id);
    return result;
}

static TM_Result update_and_log(Relation rel, RowId id, const Modification *how,
                                TupleTableSlot *slot, uint64 sequence, LockTupleMode *mode)
{
    TM_Result result = modify_update(rel, id, how, slot, sequence, mode);

    if (result == TM_Ok && change_log_applies(rel))
        change_log_update(rel, id, slot);
    return result;
}

TM_Result merge_dml_delete(Relation rel, RowId id, Snapshot snapshot, const Modification *how,
                           bool moves_partition)
{
    MergeCommand *command = command_seqno_start_row(rel, how->cid);
    Target target = {.id = id, .needs_seqno = true};
    TM_Result result =
        command ? lock_for_change(command, rel, snapshot, how, LockTupleExclusive, &target) : TM_Ok;

    if (result == TM_Ok)
        result = delete_and_log(rel, target.id, how, moves_partition);
    if (result == TM_Ok && command != NULL)
        insert_reset(command, rel, &target);
    return result;
}

static bool keeps_key(MergeCommand *command, const Target *target, TupleTableSlot *slot)
{
    MemoryContext caller = MemoryContextSwitchTo(command->scratch);
    KeyBound key;

    merge_rules_key_of_slot(&command->rule, slot, &key);

    bool same = cluster_key_compare(&command->rule.order, &key, &target->key) == 0;

    MemoryContextSwitchTo(caller);
    return same;
}

TM_Result merge_dml_update(Relation rel, RowId id, Snapshot snapshot, const Modification *how,
                           TupleTableSlot *slot, LockTupleMode *mode)
{
    MergeCommand *command = command_seqno_start_row(rel, how->cid);
    Target target = {.id = id, .needs_seqno = true};

    /* No foreign key can refer to the table, so KEY SHARE has nothing to protect. */
    *mode = LockTupleNoKeyExclusive;
    if (command == NULL)
        return update_and_log(rel, id, how, slot, 0, mode);

    TM_Result result = lock_for_change(command, rel, snapshot, how, *mode, &target);

    if (result != TM_Ok)
        return result;

    /* Directly after the reset, the new row supersedes no insert that has come since. */
    bool moves = !keeps_key(command, &target, slot);
    uint64 sequence = moves ? 0 : target.seqno.reset + 1;

    if (moves && !TransactionIdIsValid(target.change.xid)) {
        sequence = supersede_check(rel, slot, how->cid);
        published_order_lock_new_rows(rel, &slot, 1, how->cid);
    }
    result = update_and_log(rel, target.id, how, slot, sequence, mode);
    if (result == TM_Ok)
        insert_reset(command, rel, &target);
    return result;
}

TM_Result merge_dml_lock(Relation rel, RowId *id, Snapshot snapshot, const RowLock *how,
                         TupleTableSlot *slot)
{
    MergeCommand *command = command_seqno_start_row(rel, how->cid);

    if (command == NULL)
        return modify_lock(rel, id, how, slot);

    bool follows = (how->flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION) != 0;

    /* The executor expects to be able to change a row that it has locked for that purpose. */
    Target target = {.id = *id, .needs_seqno = row_seqno_command_runs(how->cid)};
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
