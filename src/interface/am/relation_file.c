/* The callbacks that deal with a table's file as a whole. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/multixact.h"
#include "catalog/pg_am.h"
#include "catalog/storage.h"
#include "catalog/storage_xlog.h"
#include "optimizer/plancat.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "interface/am/am.h"
#include "storage/page/directory_version.h"
#include "storage/page/meta.h"
#include "storage/segment/directory_copy.h"
#include "table/clone/shared_file.h"
#include "table/decoding/toast_table.h"
#include "table/dml/own_deletes.h"
#include "table/read/entry_cache.h"
#include "table/vacuum/vacuum.h"
#include "table/vacuum/vacuum_full.h"
#include "table/write/writer_flush.h"

/* Like heap, a table that was never vacuumed is not taken to be smaller than this. */
#define ASSUMED_PAGES 10

static SMgrRelation create_file(const RelFileLocator *locator, char persistence)
{
    SMgrRelation file = RelationCreateStorage(*locator, persistence, true);

    /* An empty file is an empty table, so this is all that a reset after a crash needs. */
    if (persistence == RELPERSISTENCE_UNLOGGED) {
        smgrcreate(file, INIT_FORKNUM, false);
        log_smgrcreate(locator, INIT_FORKNUM);
        smgrimmedsync(file, INIT_FORKNUM);
    }
    return file;
}

static void set_new_file(Relation rel, const RelFileLocator *locator, char persistence,
                         TransactionId *frozen_xid, MultiXactId *oldest_multi)
{
    /* Rows that still wait belong to the old file, which a rollback brings back. */
    writer_flush(rel);
    shared_file_release_at_commit(RelationGetRelid(rel));
    *frozen_xid = RecentXmin;
    *oldest_multi = GetOldestMultiXactId();
    smgrclose(create_file(locator, persistence));
}

static void truncate_in_place(Relation rel)
{
    writer_flush(rel);
    shared_file_release_at_commit(RelationGetRelid(rel));
    own_deletes_forget();
    directory_version_advance(rel);
    RelationTruncate(rel, 0);
}

static void copy_file(Relation rel, const RelFileLocator *locator)
{
    writer_flush(rel);
    directory_before_copy(rel);
    FlushRelationBuffers(rel);

    SMgrRelation copy = create_file(locator, rel->rd_rel->relpersistence);

    RelationCopyStorage(RelationGetSmgr(rel), copy, MAIN_FORKNUM, rel->rd_rel->relpersistence);
    RelationDropStorage(rel);
    meta_fork(rel);
    smgrclose(copy);
}

static void copy_for_cluster(Relation old, Relation new, Relation index, bool use_sort,
                             TransactionId horizon, TransactionId *frozen_xid,
                             MultiXactId *oldest_multi, double *rows, double *removed,
                             double *dying)
{
    VacuumFullCounts counts = vacuum_full_copy(old, new, index, horizon);

    *rows = counts.live + counts.dying;
    *removed = counts.removed;
    *dying = counts.dying;
}

static Oid toast_method(Relation rel)
{
    return HEAP_TABLE_AM_OID;
}

static void copy_totals(const CachedEntries *cached, void *totals)
{
    *(EntryTotals *)totals = cached->totals;
}

static EntryTotals read_totals(Relation rel)
{
    EntryTotals totals = {0};

    if (entry_cache_visit(rel, ActiveSnapshotSet() ? GetActiveSnapshot() : NULL, copy_totals,
                          &totals))
        return totals;

    EntrySnapshot *visible = entry_snapshot_for_planner(rel, SnapshotSelf);

    for (int i = 0; i < visible->count; i++)
        entry_totals_add(&totals, &visible->entries[i]);
    entry_snapshot_free(visible);
    return totals;
}

static void estimate_size(Relation rel, int32 *widths, BlockNumber *pages, double *rows,
                          double *all_visible)
{
    EntryTotals totals = read_totals(rel);

    *rows = (double)(totals.rows - totals.dead_rows);
    *all_visible = 0;
    *pages = (BlockNumber)Min(totals.bytes / BLCKSZ, MaxBlockNumber);

    /* A plan made now may be used once the table has filled. */
    if (*pages < ASSUMED_PAGES && rel->rd_rel->reltuples < 0 && !rel->rd_rel->relhassubclass) {
        Size width =
            get_rel_data_width(rel, widths) + MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData);
        Size per_page = (BLCKSZ - SizeOfPageHeaderData) / width;

        *pages = ASSUMED_PAGES;
        *rows = Max(*rows, (double)(ASSUMED_PAGES * per_page));
    }
}

void am_add_files(TableAmRoutine *routine)
{
    routine->relation_set_new_filelocator = set_new_file;
    routine->relation_nontransactional_truncate = truncate_in_place;
    routine->relation_copy_data = copy_file;
    routine->relation_copy_for_cluster = copy_for_cluster;
    routine->relation_vacuum = vacuum_table;
    routine->relation_size = table_block_relation_size;
    routine->relation_needs_toast_table = toast_table_is_needed;
    routine->relation_toast_am = toast_method;
    routine->relation_estimate_size = estimate_size;
}
