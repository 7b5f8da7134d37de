/*
 * An entry dies in three steps. It is doomed when no snapshot can see it. It loses its pages when
 * the transactions of that moment have ended too, as they may hold its TIDs without a snapshot.
 * Its slot is freed when no index points at it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/rel.h"

#include "storage/page/meta.h"
#include "storage/page/page.h"
#include "storage/page/space.h"
#include "storage/page/wipe.h"
#include "storage/relation/options.h"
#include "storage/segment/forward_map.h"
#include "storage/segment/relocate.h"
#include "table/dml/key_lock.h"
#include "table/read/row_totals.h"
#include "table/vacuum/reclaim.h"
#include "table/read/visibility.h"

/* The transaction whose end made the entry garbage; false if it is none. */
static bool is_garbage(const Entry *entry, TransactionId *since)
{
    bool aborted = xid_state(entry->xmin) == XID_ABORTED;

    *since = aborted ? entry->xmin : entry->xmax;
    return aborted || xid_state(entry->xmax) == XID_COMMITTED;
}

static void doom(Relation rel, Entry *entry)
{
    bool aborted = xid_state(entry->xmin) == XID_ABORTED;
    uint64 inserted = 0;
    uint64 rewritten = 0;
    EntryEdit edit;

    row_totals_add_entry(rel, entry, &inserted, &rewritten);
    if (!aborted)
        xid_force_to_disk(entry->xmax);

    /* Standbys read the old copies of relocated blobs, whatever became of that transaction. */
    if (!aborted || entry->kind == ENTRY_VACATED)
        page_log_conflict(rel, entry->xmax);

    Entry *stored = directory_edit(rel, entry->slot, &edit);

    /* Read under the page's lock, it lies above the xid of whoever has seen the entry alive. */
    stored->free_at = ReadNextTransactionId();
    stored->state = ENTRY_DOOMED;
    stored->flags |= aborted ? ENTRY_ABORTED : 0;
    if (aborted)
        stored->xmin = InvalidTransactionId;
    else
        entry_freeze(stored);
    stored->xmax = aborted ? InvalidTransactionId : FrozenTransactionId;
    stored->oldest_xid = InvalidTransactionId;
    directory_save(&edit);
    *entry = edit.entry;

    if (inserted > 0)
        meta_advance(rel, COUNTER_ROWS_INSERTED, inserted);
    if (rewritten > 0)
        meta_advance(rel, COUNTER_ROWS_REWRITTEN, rewritten);
}

/* A dead entry keeps `free_at` until its pages have been freed, in case of a crash between. */
static void set_dead(Relation rel, Entry *entry, bool pages_freed)
{
    EntryEdit edit;
    Entry *stored = directory_edit(rel, entry->slot, &edit);

    stored->state = ENTRY_DEAD;
    if (pages_freed) {
        stored->free_at = InvalidTransactionId;
        stored->bytes = 0;
        stored->base = InvalidOid;
    }
    directory_save(&edit);
    *entry = edit.entry;
}

/* A move that failed leaves its forwarding map with an entry that lives on. */
static void free_failed_map(Relation rel, const Entry *entry, TransactionId horizon)
{
    EntryEdit edit;

    if (entry->forward == 0 || entry->state >= ENTRY_DOOMED ||
        !TransactionIdPrecedes(entry->xmax, horizon) || xid_state(entry->xmax) != XID_ABORTED)
        return;

    Entry *stored = directory_edit(rel, entry->slot, &edit);
    Entry before = *stored;

    stored->forward = 0;
    directory_save(&edit);
    forward_free(rel, &before);
}

static int doom_garbage(Relation rel, Entry *entries, int count)
{
    TransactionId horizon = GetOldestNonRemovableTransactionId(rel);
    int waiting = 0;

    for (int i = 0; i < count; i++) {
        TransactionId since;

        CHECK_FOR_INTERRUPTS();
        free_failed_map(rel, &entries[i], horizon);
        if (entries[i].kind == ENTRY_VACATED)
            relocate_settle(rel, &entries[i]);
        if (key_lock_is_live_stripe(&entries[i]))
            key_lock_retire_if_idle(rel, &entries[i]);
        if (entries[i].state >= ENTRY_DOOMED || !is_garbage(&entries[i], &since))
            continue;
        if (TransactionIdPrecedes(since, horizon))
            doom(rel, &entries[i]);
        else
            waiting++;
    }
    return waiting;
}

static void free_pages(Relation rel, const uint32 *slots, int count)
{
    TableOptions options;

    options_get(rel, &options);
    if (options.compact_within != 0)
        wipe_slots(rel, slots, count);
    else
        meta_set(rel, COUNTER_ERASED_AT, 0);
    space_free_slots(rel, slots, count);
}

ReclaimResult reclaim_space(Relation rel)
{
    int count;
    Entry *entries = directory_list(rel, &count);
    ReclaimResult result = {.entries_waiting = doom_garbage(rel, entries, count)};
    TransactionId horizon = GetOldestNonRemovableTransactionId(rel);
    uint32 *slots = palloc_extended(count * sizeof(uint32), MCXT_ALLOC_HUGE);

    for (int i = 0; i < count; i++) {
        Entry *entry = &entries[i];

        if (entry->state == ENTRY_DOOMED && TransactionIdPrecedesOrEquals(entry->free_at, horizon))
            set_dead(rel, entry, false);
        if (entry->state == ENTRY_DEAD && TransactionIdIsValid(entry->free_at))
            slots[result.entries_freed++] = entry->slot;
        result.entries_waiting += entry->state == ENTRY_DOOMED;
    }
    if (result.entries_freed > 0)
        free_pages(rel, slots, (int)result.entries_freed);

    /* An index that this transaction has dropped may yet come back; relhasindex outlasts it. */
    for (int i = 0; i < count; i++) {
        Entry *entry = &entries[i];

        CHECK_FOR_INTERRUPTS();
        if (entry->state != ENTRY_DEAD)
            continue;
        if (!entry_holds_rows(entry) || !rel->rd_rel->relhasindex) {
            directory_remove(rel, entry->slot);
            continue;
        }
        if (TransactionIdIsValid(entry->free_at))
            set_dead(rel, entry, true);
        result.rows_in_indexes += Max(entry->rows, 1);
    }
    pfree(slots);
    pfree(entries);
    return result;
}
