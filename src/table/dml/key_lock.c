/*
 * The locks are spread over a few entries, the stripes, each made when it is first needed. Of a
 * key's hash, the low bits choose the stripe and the position, and a mark's `successor` keeps 40
 * more. A stripe is retired under the lock of its marks, which is where a locker would notice.
 * A mark's `cid` is 0, or one more than the command that an insert of the key was made under.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/vacuum.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/dml/row_lock.h"
#include "table/dml/key_lock.h"
#include "table/read/visibility.h"

#define STRIPES 16

/* The slots where stripes were last seen. They are only hints. */
static uint32 known_slots[64 * STRIPES];

static uint64 hash_value(const ZoneColumn *column, Datum value)
{
    if (column->info.order == COMPARE_INTEGER)
        return value << (64 - 8 * column->info.length);

    TypeCacheEntry *type =
        lookup_type_cache(column->info.type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_EXTENDED_PROC_FINFO);

    /* With no hash function that agrees with its equality, a column cannot tell keys apart. */
    if (!OidIsValid(type->hash_extended_proc))
        return 0;
    return DatumGetUInt64(FunctionCall2Coll(&type->hash_extended_proc_finfo, column->info.collation,
                                            value, UInt64GetDatum(0)));
}

uint64 key_lock_hash(const KeyOrder *order, const KeyBound *key)
{
    uint64 hashes[MAX_KEY_COLUMNS];
    uint64 nulls = 0;

    for (int k = 0; k < order->count; k++) {
        hashes[k] = key->nulls[k] ? 0 : hash_value(&order->columns[k], key->values[k]);
        nulls |= (uint64)key->nulls[k] << k;
    }
    return hash_bytes_extended((const unsigned char *)hashes, order->count * (int)sizeof(uint64),
                               nulls);
}

/* Of a retired stripe, a clone leaves its source a dead entry that has no xmax. */
bool key_lock_is_live_stripe(const Entry *entry)
{
    return entry->kind == ENTRY_KEY_LOCKS && entry->state < ENTRY_DOOMED &&
           !TransactionIdIsValid(entry->xmax);
}

static bool is_stripe(const Entry *entry, uint32 stripe)
{
    return key_lock_is_live_stripe(entry) && entry->credit == stripe;
}

static bool search_stripe(Relation rel, uint32 stripe, Entry *entry)
{
    int count;
    Entry *entries = directory_list(rel, &count);

    while (count > 0 && !is_stripe(&entries[count - 1], stripe))
        count--;
    if (count > 0)
        *entry = entries[count - 1];
    pfree(entries);
    return count > 0;
}

static void find_stripe(Relation rel, uint32 stripe, Entry *entry)
{
    uint32 *known =
        &known_slots[(RelationGetRelid(rel) * STRIPES + stripe) % lengthof(known_slots)];

    if (directory_get(rel, *known, entry) && is_stripe(entry, stripe))
        return;
    directory_lock(rel);
    if (!search_stripe(rel, stripe, entry)) {
        *entry = (Entry){.kind = ENTRY_KEY_LOCKS,
                         .state = ENTRY_SEALED,
                         .xmin = FrozenTransactionId,
                         .credit = stripe};
        directory_add(rel, entry);
    }
    directory_unlock(rel);
    *known = entry->slot;
}

/* Our xid, which we have before we look, keeps the pages of a stripe that is retired meanwhile. */
static void lock_stripe(Relation rel, uint32 stripe, MarkStore *store)
{
    for (;;) {
        Entry entry;

        CHECK_FOR_INTERRUPTS();
        find_stripe(rel, stripe, &entry);
        marks_lock(rel, &entry, store);
        if (is_stripe(&entry, stripe))
            return;
        marks_unlock(store);
    }
}

static MarkAction prune_if_old(const Mark *mark, bool is_old)
{
    return is_old || xid_state(mark->xid) == XID_ABORTED ? MARK_DROP : MARK_KEEP;
}

/* The table's own horizon, unlike that of the catalogs, does not wait for logical slots. */
static MarkAction prune_lock(const Mark *mark, void *rel)
{
    return prune_if_old(mark, xid_visible_to_all(rel, mark->xid));
}

static MarkAction vacuum_lock(const Mark *mark, void *horizon)
{
    return prune_if_old(mark, TransactionIdPrecedes(mark->xid, *(TransactionId *)horizon));
}

/* Adds the mark unless someone is in the way, and returns that transaction. */
static TransactionId try_lock(MarkStore *store, const Mark *wanted, bool *holds_any,
                              MarkList *earlier)
{
    TransactionId blocker = InvalidTransactionId;
    bool holds_enough = false;
    MarkList list;

    mark_list_init(&list);
    marks_of_row(store, wanted->position, &list);
    earlier->count = 0;
    for (const Mark *mark = list.marks; mark < list.marks + list.count; mark++) {
        XidState status = mark->successor == wanted->successor ? xid_state(mark->xid) : XID_ABORTED;

        if (status == XID_COMMITTED)
            mark_list_add(earlier, mark);
        if (status == XID_RUNNING && row_lock_modes_conflict(wanted->mode, mark->mode))
            blocker = mark->xid;
        *holds_any |= status == XID_OWN;
        holds_enough |= status == XID_OWN && mark->mode >= wanted->mode && mark->cid >= wanted->cid;
    }
    mark_list_free(&list);
    if (!TransactionIdIsValid(blocker) && !holds_enough)
        marks_add(store, wanted, prune_lock);
    return blocker;
}

static Mark make_lock(uint64 hash, LockTupleMode mode, CommandId cid)
{
    return (Mark){.xid = GetCurrentTransactionId(),
                  .cid = cid,
                  .position = hash / STRIPES % SEGMENT_MAX_ROWS,
                  .kind = MARK_LOCK,
                  .mode = mode,
                  .successor = hash >> 24};
}

static bool acquire(Relation rel, uint64 hash, Mark lock, LockWaitPolicy wait, MarkList *earlier)
{
    LockRequest request = {.mark = lock, .wait = wait, .operation = XLTW_Lock};
    LockQueue queue = {0};
    TransactionId blocker;
    bool holds_any = false;

    do {
        MarkStore store;

        lock_stripe(rel, hash % STRIPES, &store);
        blocker = try_lock(&store, &request.mark, &holds_any, earlier);
        if (!queue.joined)
            row_to_tid(row_id(store.slot, request.mark.position), &queue.tid);
        marks_unlock(&store);
    } while (TransactionIdIsValid(blocker) &&
             row_lock_wait(rel, &request, blocker, holds_any, &queue));
    row_lock_leave_queue(rel, &request, &queue);
    return !TransactionIdIsValid(blocker);
}

bool key_lock_acquire(Relation rel, const KeyOrder *order, const KeyBound *key, LockTupleMode mode,
                      LockWaitPolicy wait, MarkList *earlier)
{
    uint64 hash = key_lock_hash(order, key);

    return acquire(rel, hash, make_lock(hash, mode, 0), wait, earlier);
}

void key_lock_for_insert(Relation rel, const KeyOrder *order, const KeyBound *key, CommandId cid)
{
    uint64 hash = key_lock_hash(order, key);
    Mark lock = make_lock(hash, LockTupleNoKeyExclusive, cid == InvalidCommandId ? 0 : cid + 1);
    MarkList earlier;

    mark_list_init(&earlier);
    (void)acquire(rel, hash, lock, LockWaitBlock, &earlier);
    mark_list_free(&earlier);
}

bool key_lock_inserted_since(Relation rel, const KeyOrder *order, const KeyBound *key,
                             CommandId cid)
{
    uint64 hash = key_lock_hash(order, key);
    Mark lock = make_lock(hash, LockTupleNoKeyExclusive, 0);
    bool found = false;
    MarkStore store;
    MarkList list;

    mark_list_init(&list);
    lock_stripe(rel, hash % STRIPES, &store);
    marks_of_row(&store, lock.position, &list);
    marks_unlock(&store);
    for (const Mark *mark = list.marks; mark < list.marks + list.count; mark++)
        found |=
            mark->successor == lock.successor && mark->cid > cid && xid_state(mark->xid) == XID_OWN;
    mark_list_free(&list);
    return found;
}

void key_lock_retire_if_idle(Relation rel, Entry *entry)
{
    bool idle = true;
    MarkStore store;
    MarkList list;
    EntryEdit edit;

    mark_list_init(&list);
    marks_lock(rel, entry, &store);
    marks_of_slot(&store, true, &list);
    for (int i = list.count - 1; i >= 0 && idle; i--)
        idle = prune_lock(&list.marks[i], rel) == MARK_DROP;
    if (idle) {
        directory_edit(rel, entry->slot, &edit)->xmax = FrozenTransactionId;
        directory_save(&edit);
        *entry = edit.entry;
    }
    marks_unlock(&store);
    mark_list_free(&list);
}

void key_lock_vacuum(Relation rel, Entry *entry, TransactionId horizon)
{
    MarkStore store;

    for (uint32 position = 0; position < SEGMENT_MAX_ROWS;) {
        compat_vacuum_delay();
        marks_lock(rel, entry, &store);
        position = marks_prune(&store, position, vacuum_lock, &horizon);
        marks_unlock(&store);
    }
}
