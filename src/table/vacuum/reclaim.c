/*
 * An entry dies in three steps. It is doomed when no snapshot can see it. It loses its pages when
 * the transactions of that moment have ended too, as they may hold its TIDs without a snapshot.
 * Its slot is freed when no index points at it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/multixact.h"
#include "access/transam.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/rel.h"

#include "compat.h"
#include "storage/segment/row_marks.h"
#include "storage/page/meta.h"
#include "storage/page/page.h"
#include "storage/page/space.h"
#include "table/dml/key_lock.h"
#include "table/read/entry_snapshot.h"
#include "table/vacuum/pin_timeout.h"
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

    entry_snapshot_count_entry(rel, entry, &inserted, &rewritten);
    if (!aborted) {
        xid_force_to_disk(entry->xmax);
        page_log_conflict(rel, entry->xmax);
    }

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

static int doom_garbage(Relation rel, Entry *entries, int count)
{
    TransactionId horizon = GetOldestNonRemovableTransactionId(rel);
    int waiting = 0;

    for (int i = 0; i < count; i++) {
        TransactionId since;

        CHECK_FOR_INTERRUPTS();
        if (entries[i].kind == ENTRY_KEY_LOCKS && !TransactionIdIsValid(entries[i].xmax))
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
    space_free_slots(rel, slots, (int)result.entries_freed);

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

typedef struct Cleaning {
    Relation rel;
    const IndexVacuum *vacuum;
    void (*poll)(void); /* NULL under VACUUM */
    uint32 slot_count;
    uint64 *dead_slots;
    bool any_dead;
    uint32 entries_seen;
    bool complete;
} Cleaning;

static bool is_dead(ItemPointer tid, void *arg)
{
    Cleaning *cleaning = arg;
    const IndexVacuum *vacuum = cleaning->vacuum;
    RowId id = row_from_tid(tid);

    if (cleaning->poll && ++cleaning->entries_seen % VECTOR_ROWS == 0)
        cleaning->poll();
    if (row_slot(id) >= cleaning->slot_count)
        return false;
    return row_bitmap_test(cleaning->dead_slots, row_slot(id)) ||
           (vacuum->is_dead && vacuum->is_dead(id, vacuum->arg));
}

static bool clean_index(Cleaning *cleaning, Oid relid)
{
    double live_rows = cleaning->vacuum->live_rows;
    IndexBulkDeleteResult *stats = NULL;
    IndexVacuumInfo info = {.index = index_open(relid, RowExclusiveLock),
                            .estimated_count = live_rows < 0,
                            .message_level = DEBUG2,
                            .num_heap_tuples =
                                live_rows < 0 ? cleaning->rel->rd_rel->reltuples : live_rows,
                            .strategy = cleaning->vacuum->strategy};

    /* A cursor of this backend has it open. To meet one's own pin is an error. */
    bool in_use = info.index->rd_refcnt > 1;

    compat_vacuum_info_table(info, cleaning->rel);
    if (info.index->rd_index->indisready && !in_use) {
        if (cleaning->any_dead)
            stats = index_bulk_delete(&info, NULL, is_dead, cleaning);
        stats = index_vacuum_cleanup(&info, stats);
    }
    if (stats && !stats->estimated_count && !info.estimated_count)
        compat_update_relstats(info.index, stats->num_pages, stats->num_index_tuples, false,
                               InvalidTransactionId, InvalidMultiXactId);
    if (stats)
        pfree(stats);
    index_close(info.index, RowExclusiveLock);
    return !in_use;
}

static void clean_indexes(void *arg)
{
    Cleaning *cleaning = arg;
    const IndexVacuum *vacuum = cleaning->vacuum;
    List *indexes = RelationGetIndexList(cleaning->rel);
    int done = 0;

    while (done < list_length(indexes) && !(vacuum->must_stop && vacuum->must_stop(vacuum->arg)) &&
           clean_index(cleaning, list_nth_oid(indexes, done)))
        done++;
    cleaning->complete = done == list_length(indexes);
    list_free(indexes);
}

/* Returns false if it had to stop. */
static bool clean(Relation rel, const IndexVacuum *vacuum, void (*poll)(void))
{
    /* An index that this transaction has dropped or rebuilt may yet come back, uncleaned. */
    if (CheckRelationLockedByMe(rel, ShareLock, true))
        return true;

    int count;
    Entry *entries = directory_list(rel, &count);
    uint32 slot_count = count > 0 ? entries[count - 1].slot + 1 : 0;
    Cleaning cleaning = {.rel = rel,
                         .vacuum = vacuum,
                         .poll = poll,
                         .slot_count = slot_count,
                         .dead_slots = palloc0(ROW_BITMAP_WORDS(slot_count) * sizeof(uint64)),
                         .any_dead = vacuum->is_dead != NULL};

    for (int i = 0; i < count; i++) {
        if (entries[i].state == ENTRY_DEAD && !TransactionIdIsValid(entries[i].free_at)) {
            row_bitmap_set(cleaning.dead_slots, entries[i].slot);
            cleaning.any_dead = true;
        }
    }
    if (poll == NULL)
        clean_indexes(&cleaning);
    else if (!pin_timeout_try(clean_indexes, &cleaning))
        cleaning.complete = false;
    for (int i = 0; i < count && cleaning.complete; i++)
        if (row_bitmap_test(cleaning.dead_slots, entries[i].slot))
            directory_remove(rel, entries[i].slot);
    pfree(cleaning.dead_slots);
    pfree(entries);
    return cleaning.complete;
}

void reclaim_indexes(Relation rel, const IndexVacuum *vacuum)
{
    (void)clean(rel, vacuum, NULL);
}

bool reclaim_slots(Relation rel, void (*poll)(void))
{
    return clean(rel, &(IndexVacuum){.live_rows = -1}, poll);
}
