/* Runs the bulk deletion of every index, and then frees the slots that they pointed at. */
#include "postgres.h"

#include "access/genam.h"
#include "access/multixact.h"
#include "commands/vacuum.h"
#include "codec/base/bitmap.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "storage/segment/row_marks.h"
#include "table/vacuum/autovacuum_pace.h"
#include "table/vacuum/index_cleanup.h"
#include "table/vacuum/pin_timeout.h"

typedef struct IndexCleanup {
    Relation rel;
    const IndexVacuum *vacuum;
    void (*poll)(void); /* NULL under VACUUM */
    uint32 slot_count;
    uint64 *listed_slots;
    uint64 *dead_slots;
    bool any_dead;
    uint32 entries_seen;
    bool complete;
} IndexCleanup;

static bool is_dead(ItemPointer tid, void *arg)
{
    IndexCleanup *cleanup = arg;
    const IndexVacuum *vacuum = cleanup->vacuum;
    RowId id = row_from_tid(tid);

    if (++cleanup->entries_seen % VECTOR_ROWS == 0) {
        if (cleanup->poll)
            cleanup->poll();
        else
            autovacuum_pace_check(cleanup->rel);
    }

    /* The slot is newer than the list, or was taken in a copy of the file that was rolled back. */
    if (row_slot(id) >= cleanup->slot_count || !bitmap_test(cleanup->listed_slots, row_slot(id)))
        return !directory_get(cleanup->rel, row_slot(id), &(Entry){0});
    return bitmap_test(cleanup->dead_slots, row_slot(id)) ||
           (vacuum->is_dead && vacuum->is_dead(id, vacuum->arg));
}

static bool clean_index(IndexCleanup *cleanup, Oid relid)
{
    double live_rows = cleanup->vacuum->live_rows;
    IndexBulkDeleteResult *stats = NULL;
    IndexVacuumInfo info = {.index = index_open(relid, RowExclusiveLock),
                            .estimated_count = live_rows < 0,
                            .message_level = DEBUG2,
                            .num_heap_tuples =
                                live_rows < 0 ? cleanup->rel->rd_rel->reltuples : live_rows,
                            .strategy = cleanup->vacuum->strategy};

    /* A cursor of this backend has it open. To meet one's own pin is an error. */
    bool in_use = info.index->rd_refcnt > 1;

    compat_vacuum_info_table(info, cleanup->rel);
    if (info.index->rd_index->indisready && !in_use) {
        if (cleanup->any_dead)
            stats = index_bulk_delete(&info, NULL, is_dead, cleanup);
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
    IndexCleanup *cleanup = arg;
    const IndexVacuum *vacuum = cleanup->vacuum;
    List *indexes = RelationGetIndexList(cleanup->rel);
    int done = 0;

    while (done < list_length(indexes) && !(vacuum->must_stop && vacuum->must_stop(vacuum->arg)) &&
           clean_index(cleanup, list_nth_oid(indexes, done)))
        done++;
    cleanup->complete = done == list_length(indexes);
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
    IndexCleanup cleanup = {.rel = rel,
                            .vacuum = vacuum,
                            .poll = poll,
                            .slot_count = slot_count,
                            .listed_slots = palloc0(BITMAP_WORDS(slot_count) * sizeof(uint64)),
                            .dead_slots = palloc0(BITMAP_WORDS(slot_count) * sizeof(uint64)),
                            .any_dead = vacuum->is_dead != NULL};

    for (int i = 0; i < count; i++)
        bitmap_set(cleanup.listed_slots, entries[i].slot);
    for (int i = 0; i < count && !vacuum->spares_dead_slots; i++) {
        if (entries[i].state == ENTRY_DEAD && !TransactionIdIsValid(entries[i].free_at)) {
            bitmap_set(cleanup.dead_slots, entries[i].slot);
            cleanup.any_dead = true;
        }
    }
    if (vacuum->is_dead != NULL)
        clean_indexes(&cleanup);
    else if (!pin_timeout_try(clean_indexes, &cleanup))
        cleanup.complete = false;
    for (int i = 0; i < count && cleanup.complete; i++)
        if (bitmap_test(cleanup.dead_slots, entries[i].slot))
            directory_remove(rel, entries[i].slot);
    pfree(cleanup.listed_slots);
    pfree(cleanup.dead_slots);
    pfree(entries);
    return cleanup.complete;
}

void index_cleanup_for_vacuum(Relation rel, const IndexVacuum *vacuum)
{
    (void)clean(rel, vacuum, NULL);
}

bool index_cleanup_for_maintenance(Relation rel, void (*poll)(void))
{
    return clean(rel, &(IndexVacuum){.live_rows = -1}, poll);
}
