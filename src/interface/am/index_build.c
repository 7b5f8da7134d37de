/* The table's side of building an index, and of validating one that was built concurrently. */
#include "postgres.h"

#include "access/genam.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "interface/am/am.h"
#include "interface/am/table_scan.h"
#include "table/dml/index_insert.h"
#include "table/dml/tid_fetch.h"
#include "table/read/visibility.h"

typedef struct IndexBuild {
    Relation rel;
    Relation index;
    IndexInsertState keys;
    Snapshot snapshot; /* sees the rows to index */
    EntryReader *reader;
    EntryReader *living; /* sees those that count for uniqueness; NULL if all do */
    bool for_standbys;
    IndexBuildCallback callback;
    void *callback_state;
    double live_rows;
} IndexBuild;

static bool open_slot(Relation rel, Snapshot snapshot, EntryReader *reader, uint32 slot,
                      Entry *entry)
{
    if (!directory_get(rel, slot, entry) || !entry_holds_rows(entry) ||
        entry->state == ENTRY_BUILDING || !entry_is_visible(NULL, snapshot, entry))
        return false;
    entry_reader_open(reader, entry);
    return true;
}

static void build_vector(IndexBuild *build, int vector, bool entry_lives)
{
    Selection rows = entry_reader_seek(build->reader, vector);
    Selection living = !entry_lives    ? (Selection){0, NULL}
                       : build->living ? entry_reader_seek(build->living, vector)
                                       : rows;
    int next_living = 0;

    build->live_rows += living.count;
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        while (next_living < living.count && selection_row(&living, next_living) < row)
            next_living++;
        if (index_insert_form(&build->keys, build->reader, row))
            build->callback(
                build->index, &build->keys.slot->tts_tid, build->keys.values, build->keys.nulls,
                next_living < living.count && selection_row(&living, next_living) == row,
                build->callback_state);
    }
}

/*
 * A standby's snapshot can be older than any here, and reads a row's old place until dooming that
 * place cancels it. Only the newest place knows whether the row has been deleted since.
 */
static void build_old_place(IndexBuild *build, uint32 slot)
{
    RowPlace place = {0};
    const Entry *entry = &place.entry;

    if (!directory_get(build->rel, slot, &place.entry) || entry->state != ENTRY_SEALED ||
        entry->forward == 0 || xid_state(entry->xmax) != XID_COMMITTED)
        return;
    entry_reader_open(build->reader, entry);
    for (int vector = 0; vector < entry_reader_vectors(build->reader); vector++) {
        Selection rows = entry_reader_seek(build->reader, vector);

        for (int i = 0; i < rows.count; i++) {
            int row = selection_row(&rows, i);

            place.position = row_position(entry_reader_row_id(build->reader, row));
            if (row_is_visible(build->rel, &place, build->snapshot) &&
                index_insert_form(&build->keys, build->reader, row))
                build->callback(build->index, &build->keys.slot->tts_tid, build->keys.values,
                                build->keys.nulls, false, build->callback_state);
        }
    }
}

static void build_slot(IndexBuild *build, uint32 slot)
{
    Entry entry;

    if (!open_slot(build->rel, build->snapshot, build->reader, slot, &entry)) {
        if (build->for_standbys)
            build_old_place(build, slot);
        return;
    }

    /* Older snapshots still look for rows in retired entries. */
    bool lives =
        build->living == NULL || open_slot(build->rel, SnapshotSelf, build->living, slot, &entry);

    for (int vector = 0; vector < entry_reader_vectors(build->reader); vector++)
        build_vector(build, vector, lives);
}

static double build_range(Relation rel, Relation index, IndexInfo *info, bool allow_sync,
                          bool any_visible, bool progress, BlockNumber first, BlockNumber blocks,
                          IndexBuildCallback callback, void *callback_state, TableScanDesc shared)
{
    IndexBuild build = {
        .rel = rel, .index = index, .callback = callback, .callback_state = callback_state};
    int count;
    SnapshotData not_vacuumable;

    if (first != 0 || blocks != InvalidBlockNumber)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("append_delta tables cannot be indexed by ranges of blocks"),
                        errhint("Zone maps do the job of a BRIN index.")));

    /* The call brings the backend's idea of the horizon up to date. */
    GetOldestNonRemovableTransactionId(rel);
    InitNonVacuumableSnapshot(not_vacuumable, GlobalVisTestFor(rel));
    build.snapshot = !info->ii_Concurrent ? &not_vacuumable
                     : shared             ? shared->rs_snapshot
                                          : RegisterSnapshot(GetTransactionSnapshot());
    build.reader = entry_reader_create(rel, build.snapshot);
    build.living = info->ii_Concurrent ? NULL : entry_reader_create(rel, SnapshotSelf);

    /* A scan of one process is amcheck's, which must not ask for entries that may be gone. */
    build.for_standbys = XLogStandbyInfoActive() && RelationIsPermanent(rel) &&
                         (shared == NULL || shared->rs_parallel != NULL);
    index_insert_begin(&build.keys, rel, info);

    Entry *entries = directory_list(rel, &count);

    if (progress)
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, count);
    for (int i = -1;;) {
        /* amcheck passes a scan that no other process shares. */
        i = shared && shared->rs_parallel ? table_scan_claim_entry(shared, entries, count, i)
                                          : i + 1;
        if (i == count)
            break;
        build_slot(&build, entries[i].slot);
        if (progress)
            pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, i + 1);
    }
    pfree(entries);

    index_insert_end(&build.keys);
    entry_reader_destroy(build.reader);
    if (build.living)
        entry_reader_destroy(build.living);
    if (shared)
        table_endscan(shared);
    else if (info->ii_Concurrent)
        UnregisterSnapshot(build.snapshot);
    return build.live_rows;
}

/* Walks the TIDs that the index has, in order, beside the table's rows. */
typedef struct IndexValidation {
    Relation rel;
    Relation index;
    ValidateIndexState *state;
    IndexInsertState keys;
    EntryReader *reader;
    int64 indexed; /* the lowest of those TIDs that no row has passed yet */
} IndexValidation;

static bool is_indexed(IndexValidation *validation, RowId id)
{
    ItemPointerData tid;

    row_to_tid(id, &tid);

    int64 wanted = itemptr_encode(&tid);

    while (validation->indexed < wanted) {
        Datum value;
        bool is_null;

        validation->indexed = compat_sort_next_datum(validation->state->tuplesort, &value, &is_null)
                                  ? DatumGetInt64(value)
                                  : PG_INT64_MAX;
    }
    return validation->indexed == wanted;
}

static void validate_vector(IndexValidation *validation, int vector)
{
    Selection rows = entry_reader_seek(validation->reader, vector);
    IndexInsertState *keys = &validation->keys;

    validation->state->htups += rows.count;
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        if (is_indexed(validation, entry_reader_row_id(validation->reader, row)) ||
            !index_insert_form(keys, validation->reader, row))
            continue;
        index_insert(validation->index, keys->values, keys->nulls, &keys->slot->tts_tid,
                     validation->rel, keys->info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO,
                     false, keys->info);
        validation->state->tups_inserted += 1;
    }
}

static void validate(Relation rel, Relation index, IndexInfo *info, Snapshot snapshot,
                     ValidateIndexState *state)
{
    IndexValidation validation = {.rel = rel,
                                  .index = index,
                                  .state = state,
                                  .reader = entry_reader_create(rel, snapshot),
                                  .indexed = -1};
    int count;
    Entry *entries = directory_list(rel, &count);
    Entry entry;

    index_insert_begin(&validation.keys, rel, info);
    pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, count);
    for (int i = 0; i < count; i++) {
        if (open_slot(rel, snapshot, validation.reader, entries[i].slot, &entry))
            for (int vector = 0; vector < entry_reader_vectors(validation.reader); vector++)
                validate_vector(&validation, vector);
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, i + 1);
    }
    pfree(entries);
    index_insert_end(&validation.keys);
    entry_reader_destroy(validation.reader);
}

void am_add_index_builds(TableAmRoutine *routine)
{
    routine->index_build_range_scan = build_range;
    routine->index_validate_scan = validate;
}
