/*
 * A table has a ledger for each kind of receipt, in its own file; the entry's `run` is the kind.
 * Those of partitioned tables lie in append_delta.receipts, with the table's OID as `bucket`.
 *
 * A claim reads the whole ledger under a brief lock. It first settles the receipts whose
 * transactions have ended, and numbers the committed ones afresh: a slow load is thus remembered
 * from its end, not from its start. Loads wait for each other's xids, and keep no lock.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "storage/relation/am_identity.h"
#include "table/write/metadata_entry.h"
#include "table/dedup/dedup_log.h"
#include "table/vacuum/reclaim.h"
#include "table/read/visibility.h"

#define SHARED_HOLDER "receipts"

static const int remembered[] = {
    [RECEIPT_TOKEN] = REMEMBERED_TOKENS, [RECEIPT_ROWS] = REMEMBERED_STATEMENTS};

/* Names a ledger. */
typedef struct Address {
    Relation holder;
    Oid parent; /* invalid for the holder's own */
    ReceiptKind kind;
} Address;

/* No row has this TID. */
static ItemPointerData lock_tag(Oid parent)
{
    ItemPointerData tid;

    ItemPointerSet(&tid, parent, MaxOffsetNumber);
    return tid;
}

static void lock_ledgers(Relation holder, Oid parent)
{
    ItemPointerData tid = lock_tag(parent);

    LockTuple(holder, &tid, ExclusiveLock);
}

static void unlock_ledgers(Relation holder, Oid parent)
{
    ItemPointerData tid = lock_tag(parent);

    UnlockTuple(holder, &tid, ExclusiveLock);
}

static Oid shared_holder(void)
{
    return get_relname_relid(SHARED_HOLDER, get_namespace_oid(ACCESS_METHOD_NAME, true));
}

void dedup_log_check_rewrite(Oid relid)
{
    if (relid == shared_holder())
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("\"%s\" holds the insert tokens of partitioned tables, and cannot "
                               "be refreshed or rewritten",
                               SHARED_HOLDER)));
}

/* NULL while the extension is being dropped. */
static Relation open_shared_holder(void)
{
    Oid relid = shared_holder();

    return relid_is_append_delta(relid) ? try_relation_open(relid, RowExclusiveLock) : NULL;
}

static Entry *list_ledgers(Relation holder, int *count)
{
    int all;
    Entry *entries = directory_list(holder, &all);

    *count = 0;
    for (int i = 0; i < all; i++)
        if (entries[i].kind == ENTRY_DEDUP_LOG && entry_is_visible(NULL, SnapshotSelf, &entries[i]))
            entries[(*count)++] = entries[i];
    return entries;
}

static Entry add_ledger(Address address, TransactionId xmin)
{
    Entry entry = {.kind = ENTRY_DEDUP_LOG,
                   .state = ENTRY_SEALED,
                   .xmin = xmin,
                   .bucket = address.parent,
                   .run = address.kind};

    directory_add(address.holder, &entry);
    return entry;
}

/* ENTRY_FREE if there is none. */
static Entry find_ledger(Address address)
{
    int count;
    Entry *entries = list_ledgers(address.holder, &count);
    Entry entry = {.kind = ENTRY_FREE};

    for (int i = 0; i < count; i++)
        if (entries[i].bucket == address.parent && entries[i].run == address.kind)
            entry = entries[i];
    pfree(entries);
    return entry;
}

/*
 * A ledger is shared at once, and outlives a rollback. But one that follows the creation or
 * truncation of a partitioned table must be undone with that, and nobody else can want it yet.
 */
static DedupPages open_ledger(Relation table, Address address)
{
    Entry entry = find_ledger(address);

    if (entry.kind == ENTRY_FREE)
        entry = add_ledger(address, CheckRelationLockedByMe(table, AccessExclusiveLock, true)
                                        ? GetCurrentTransactionId()
                                        : FrozenTransactionId);
    return dedup_page_read(address.holder, &entry);
}

static int compare_orders(const ListCell *left, const ListCell *right)
{
    const Receipt *a = lfirst(left);
    const Receipt *b = lfirst(right);

    return (a->order > b->order) - (a->order < b->order);
}

/* Returns the highest order in use. */
static uint64 settle(DedupPages *ledger)
{
    List *committed = NIL;
    uint64 last = 0;
    ListCell *cell;

    for (Receipt *receipt = ledger->receipts; receipt < ledger->receipts + ledger->places;
         receipt++) {
        last = Max(last, receipt->order);
        if (!TransactionIdIsNormal(receipt->xid))
            continue;

        XidState state = xid_state(receipt->xid);

        if (state == XID_COMMITTED) {
            committed = lappend(committed, receipt);
        } else if (state == XID_ABORTED) {
            receipt->xid = InvalidTransactionId;
            dedup_page_store(ledger, receipt);
        }
    }
    list_sort(committed, compare_orders);
    foreach (cell, committed) {
        Receipt *receipt = lfirst(cell);

        CHECK_FOR_INTERRUPTS();
        receipt->xid = FrozenTransactionId;
        receipt->order = ++last;
        dedup_page_store(ledger, receipt);
    }
    list_free(committed);
    return last;
}

static bool has_taken_effect(const Receipt *receipt)
{
    return receipt->xid == FrozenTransactionId || TransactionIdIsCurrentTransactionId(receipt->xid);
}

static bool matches(const Receipt *receipt, const ReceiptKey *key)
{
    return memcmp(&receipt->digest, &key->digest, sizeof(Digest)) == 0 &&
           (key->any_role || receipt->role == key->role || !OidIsValid(receipt->role));
}

/* The latest receipt with this key in a settled ledger, unless it is due to be forgotten. */
static const Receipt *find(const DedupPages *ledger, const ReceiptKey *key, int keep)
{
    const Receipt *end = ledger->receipts + ledger->places;
    const Receipt *found = NULL;
    int later = 0;

    for (const Receipt *receipt = ledger->receipts; receipt < end; receipt++)
        if (matches(receipt, key) && TransactionIdIsValid(receipt->xid) &&
            (found == NULL || receipt->order > found->order))
            found = receipt;
    if (found == NULL || !has_taken_effect(found))
        return found;
    for (const Receipt *receipt = ledger->receipts; receipt < end; receipt++)
        later += receipt->order > found->order && has_taken_effect(receipt);
    return later < keep ? found : NULL;
}

/* Receipts that stand or fall together. The oldest can go if enough others remain. */
typedef enum Cohort {
    COHORT_COMMITTED,
    COHORT_CURRENT, /* of the current subtransaction, and those that it has completed */
    COHORT_TOP,     /* of the transaction itself, if it is the parent of that one */
    COHORT_NONE
} Cohort;

static Cohort cohort_of(const Receipt *receipt, TransactionId current)
{
    if (receipt->xid == FrozenTransactionId)
        return COHORT_COMMITTED;
    if (!TransactionIdIsCurrentTransactionId(receipt->xid))
        return COHORT_NONE;
    if (!TransactionIdPrecedes(receipt->xid, current))
        return COHORT_CURRENT;
    return GetCurrentTransactionNestLevel() == 2 ? COHORT_TOP : COHORT_NONE;
}

static Receipt *find_place(DedupPages *ledger, TransactionId current, int keep)
{
    Receipt *oldest[COHORT_NONE + 1] = {NULL};
    int counts[COHORT_NONE + 1] = {0};

    for (Receipt *receipt = ledger->receipts; receipt < ledger->receipts + ledger->places;
         receipt++) {
        if (!TransactionIdIsValid(receipt->xid))
            return receipt;

        Cohort cohort = cohort_of(receipt, current);

        if (counts[cohort]++ == 0 || receipt->order < oldest[cohort]->order)
            oldest[cohort] = receipt;
    }
    for (int cohort = 0; cohort < COHORT_NONE; cohort++)
        if (counts[cohort] > keep)
            return oldest[cohort];
    return dedup_page_grow(ledger);
}

/* Returns the xid in the receipt that is there already. Otherwise it adds one, given a table. */
static TransactionId try_claim(Relation table, Address address, const ReceiptKey *key)
{
    TransactionId current = table != NULL ? GetCurrentTransactionId() : InvalidTransactionId;
    int keep = remembered[address.kind];

    lock_ledgers(address.holder, address.parent);
    if (table == NULL && find_ledger(address).kind == ENTRY_FREE) {
        unlock_ledgers(address.holder, address.parent);
        return InvalidTransactionId;
    }

    DedupPages ledger = open_ledger(table, address);
    uint64 last = settle(&ledger);
    const Receipt *found = find(&ledger, key, keep);
    TransactionId earlier = found != NULL ? found->xid : InvalidTransactionId;

    if (found == NULL && table != NULL) {
        Receipt *place = find_place(&ledger, current, keep);

        *place =
            (Receipt){.digest = key->digest, .order = last + 1, .xid = current, .role = key->role};
        dedup_page_store(&ledger, place);
    }
    unlock_ledgers(address.holder, address.parent);
    dedup_page_free(&ledger);
    return earlier;
}

static ReceiptAnswer consult(Oid relid, Relation claimant, const ReceiptKey *key)
{
    Address address = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
                          ? (Address){open_shared_holder(), relid, key->kind}
                          : (Address){relation_open(relid, NoLock), InvalidOid, key->kind};
    TransactionId earlier;

    if (address.holder == NULL)
        elog(ERROR, "relation \"%s.%s\" is missing", ACCESS_METHOD_NAME, SHARED_HOLDER);
    while (TransactionIdIsNormal(earlier = try_claim(claimant, address, key)) &&
           !TransactionIdIsCurrentTransactionId(earlier))
        XactLockTableWait(earlier, NULL, NULL, XLTW_None);
    relation_close(address.holder, NoLock);

    if (!TransactionIdIsValid(earlier))
        return RECEIPT_NEW;
    return earlier == FrozenTransactionId ? RECEIPT_COMMITTED : RECEIPT_OWN;
}

ReceiptAnswer dedup_log_claim(Relation table, const ReceiptKey *key)
{
    return consult(RelationGetRelid(table), table, key);
}

ReceiptAnswer dedup_log_look_up(Oid relid, const ReceiptKey *key)
{
    return consult(relid, NULL, key);
}

void dedup_log_forget(Oid parent)
{
    Relation holder = open_shared_holder();
    bool found = false;
    int count;

    if (holder == NULL)
        return;

    Entry *entries = list_ledgers(holder, &count);

    for (int i = 0; i < count; i++) {
        if (entries[i].bucket == parent) {
            metadata_entry_retire(holder, &entries[i]);
            found = true;
        }
    }
    pfree(entries);

    /* No worker looks after the holder, so each frees what those before it have left. */
    if (found && ConditionalLockRelation(holder, ShareUpdateExclusiveLock)) {
        reclaim_space(holder);
        UnlockRelation(holder, ShareUpdateExclusiveLock);
    }
    relation_close(holder, found ? NoLock : RowExclusiveLock);
}

void dedup_log_copy(Relation from, Relation to)
{
    int count;
    Entry *entries = list_ledgers(from, &count);

    for (int i = 0; i < count; i++) {
        Entry copy =
            add_ledger((Address){to, entries[i].bucket, entries[i].run}, FrozenTransactionId);

        dedup_log_vacuum(from, &entries[i]);
        dedup_page_copy(from, &entries[i], to, &copy);
    }
    pfree(entries);
}

void dedup_log_vacuum(Relation rel, Entry *entry)
{
    lock_ledgers(rel, entry->bucket);
    directory_get(rel, entry->slot, entry);

    DedupPages ledger = dedup_page_read(rel, entry);

    settle(&ledger);
    unlock_ledgers(rel, entry->bucket);
    dedup_page_free(&ledger);
}
