/* Checks pages, and that directory entries and space maps agree. Writers may run meanwhile. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "miscadmin.h"

#include "codec/base/bitmap.h"
#include "storage/page/blob.h"
#include "storage/segment/page_check.h"
#include "storage/segment/dedup_page.h"
#include "storage/segment/row_marks.h"
#include "storage/page/meta.h"
#include "storage/page/page.h"
#include "storage/segment/tail.h"
#include "storage/segment/tail_page.h"

/* The checksum cannot cover these, as core changes them. */
static const char *header_problem(Relation rel, Page page)
{
    if (((PageHeader)page)->pd_flags != 0)
        return "invalid page flags";
    if (RelationNeedsWAL(rel) && !RecoveryInProgress() && PageGetLSN(page) > GetXLogInsertRecPtr())
        return "its LSN lies in the future";
    return NULL;
}

void page_check_page(Relation rel, BlockNumber block)
{
    Buffer buffer = page_read_any(rel, block, BUFFER_LOCK_SHARE);
    Page page = BufferGetPage(buffer);
    const char *problem = PageIsNew(page) ? NULL : page_problem(page);

    if (problem == NULL)
        problem = header_problem(rel, page);
    if (problem)
        page_corrupted(rel, block, problem);
    UnlockReleaseBuffer(buffer);
}

void page_check_owners(Relation rel, uint32 map)
{
    PageOwner owners[PAGES_PER_MAP];
    PageOwner checked = OWNER_NONE;
    Entry entry;

    if (!space_read_map(rel, map, owners))
        return;
    for (uint32 i = 0; i < PAGES_PER_MAP; i++) {
        BlockNumber block = space_map_block(map) + i;

        if (owners[i] <= OWNER_TABLE || owners[i] == checked)
            continue;
        checked = owners[i];

        /* The slot and its pages may have been freed since the map was read. */
        if (!directory_get(rel, SLOT_OF_OWNER(checked), &entry) &&
            space_owner(rel, block) == checked &&
            !directory_get(rel, SLOT_OF_OWNER(checked), &entry))
            page_corrupted(rel, block, "it is allocated to a slot that is free");
    }
}

/* A relocation leaves the old copy of an entry's data to another owner, for readers like us. */
static bool was_relocated(Relation rel, const Entry *entry)
{
    Entry now;

    return entry->kind != ENTRY_TAIL && directory_get(rel, entry->slot, &now) &&
           now.placement != entry->placement;
}

static void check_owned(Relation rel, const Entry *entry, Extent extent)
{
    PageOwner owners[PAGES_PER_MAP];
    uint32 map = (extent.start - 1) / PAGES_PER_MAP;
    uint32 first = extent.start - space_map_block(map);

    if (!space_read_map(rel, map, owners) || extent.pages > PAGES_PER_MAP - first)
        page_corrupted(rel, extent.start, "an extent lies outside the space maps");
    for (uint32 i = 0; i < extent.pages; i++)
        if (owners[first + i] != OWNER_OF_SLOT(entry->slot) && !was_relocated(rel, entry))
            page_corrupted(rel, extent.start + i,
                           psprintf("slot %u uses it, but does not own it", entry->slot));
}

static void check_blob(Relation rel, const Entry *entry, BlockNumber first)
{
    Blob blob = blob_open(rel, first, entry->generation);

    for (uint32 i = 0; i < blob.header->extent_count; i++)
        check_owned(rel, entry, blob.header->extents[i]);
    blob_close(&blob);
}

/* A base is no table, so its pages are summed through the entries that use them. */
static void check_in_base(const Entry *entry)
{
    Relation base = relation_open(entry->base, AccessShareLock);
    Blob blob = blob_open(base, entry->data, entry->base_generation);

    for (uint32 i = 0; i < blob.header->extent_count; i++) {
        CHECK_FOR_INTERRUPTS();
        for (uint32 page = 0; page < blob.header->extents[i].pages; page++)
            page_check_page(base, blob.header->extents[i].start + page);
    }
    blob_close(&blob);
    relation_close(base, NoLock);
}

static void check_dedup_log(Relation rel, const Entry *entry)
{
    DedupPages log = dedup_page_read(rel, entry);

    for (int page = 0; page < log.pages; page++)
        check_owned(rel, entry, (Extent){log.blocks[page], 1});
    dedup_page_free(&log);
}

static void check_tail(Relation rel, const Entry *entry)
{
    PGAlignedBlock copy;

    for (int page = 0; page < entry->tail_pages; page++) {
        int rows = tail_copy_page(rel, entry, page, copy.data);

        CHECK_FOR_INTERRUPTS();
        check_owned(rel, entry, (Extent){tail_block(entry, page), 1});
        for (int i = 0; i < rows; i++) {
            const TailRow *row = tail_page_row(copy.data, i);

            if (tail_row_exists(row) && (row->flags & TAIL_ROW_EXTERNAL))
                check_blob(rel, entry, ((const TailOverflow *)(row + 1))->blob);
        }
    }
}

static void check_marks(Relation rel, const Entry *entry)
{
    uint64 deleted[BITMAP_WORDS(SEGMENT_MAX_ROWS)] = {0};
    MarkStore store;
    MarkList list;

    if (!marks_share(rel, entry, &store))
        return;
    mark_list_init(&list);
    marks_of_slot(&store, true, &list);
    marks_deleted(&store, deleted, SEGMENT_MAX_ROWS);
    marks_unlock(&store);
    check_owned(rel, entry, (Extent){entry->marks, 1});
    for (int i = 0; i < list.count && entry->kind == ENTRY_SEGMENT; i++)
        if (list.marks[i].position >= entry->rows && list.marks[i].kind != MARK_LOCK)
            page_corrupted(rel, entry->marks, "a mark names a row that does not exist");
    mark_list_free(&list);
}

void page_check_entry(Relation rel, const Entry *entry)
{
    if (entry->rows > SEGMENT_MAX_ROWS || entry->columns > MaxHeapAttributeNumber ||
        entry->tail_pages > MAX_TAIL_PAGES || (entry->kind == ENTRY_SEGMENT && entry->rows == 0))
        page_corrupted(rel, directory_block(rel, entry->slot),
                       psprintf("the entry of slot %u is invalid", entry->slot));
    if (entry->kind == ENTRY_TAIL)
        check_tail(rel, entry);
    else if (entry->kind == ENTRY_DEDUP_LOG)
        check_dedup_log(rel, entry);
    else if (OidIsValid(entry->base))
        check_in_base(entry);
    else
        check_blob(rel, entry, entry->data);
    check_marks(rel, entry);
}
