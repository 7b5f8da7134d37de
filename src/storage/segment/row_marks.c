/* Locks the marks of a slot, and reads them into lists. */
#include "postgres.h"

#include "nodes/lockoptions.h"

#include "storage/segment/row_marks_page.h"
#include "storage/segment/row_marks.h"

StaticAssertDecl(sizeof(Mark) == 16, "marks are part of the stored format");

void mark_list_init(MarkList *list)
{
    list->count = 0;
    list->capacity = lengthof(list->first);
    list->marks = list->first;
}

void mark_list_free(MarkList *list)
{
    if (list->marks != list->first)
        pfree(list->marks);
    mark_list_init(list);
}

void mark_list_add(MarkList *list, const Mark *mark)
{
    if (list->count == list->capacity) {
        Mark *larger = palloc_extended((Size)list->capacity * 4 * sizeof(Mark), MCXT_ALLOC_HUGE);

        memcpy(larger, list->marks, list->count * sizeof(Mark));
        if (list->marks != list->first)
            pfree(list->marks);
        list->marks = larger;
        list->capacity *= 4;
    }
    list->marks[list->count++] = *mark;
}

static void create_root(Relation rel, Entry *entry)
{
    PGAlignedBlock image;
    EntryEdit edit;

    page_format(image.data, PAGE_MARK_ROOT, entry->generation, sizeof(MarkRoot));

    BlockNumber block = mark_page_write_new(rel, entry->slot, image.data);
    Entry *stored = directory_edit(rel, entry->slot, &edit);

    if (stored->marks == 0) {
        stored->marks = block;
        directory_save(&edit);
    } else {
        directory_cancel(&edit);
        space_free(rel, (Extent){block, 1});
    }
    entry->marks = stored->marks;
}

static void lock_root(Relation rel, const Entry *entry, MarkStore *store, int lock)
{
    *store = (MarkStore){rel, InvalidBuffer, entry->slot, entry->generation};
    store->root = mark_page_read(store, entry->marks, PAGE_MARK_ROOT, lock);
}

bool marks_share(Relation rel, const Entry *entry, MarkStore *store)
{
    if (entry->marks == 0)
        return false;
    lock_root(rel, entry, store, BUFFER_LOCK_SHARE);
    return true;
}

void marks_lock(Relation rel, Entry *entry, MarkStore *store)
{
    if (entry->marks == 0)
        create_root(rel, entry);
    lock_root(rel, entry, store, BUFFER_LOCK_EXCLUSIVE);
    if (!directory_get(rel, store->slot, entry) || entry->generation != store->generation)
        elog(ERROR, "slot %u was reclaimed while in use", store->slot);
}

void marks_unlock(MarkStore *store)
{
    UnlockReleaseBuffer(store->root);
}

void marks_of_row(MarkStore *store, uint32 position, MarkList *list)
{
    BlockNumber block = mark_page_root(store)->pages[position / ROWS_PER_BLOCK];

    while (block != 0) {
        Buffer buffer = mark_page_read(store, block, PAGE_MARKS, BUFFER_LOCK_SHARE);
        const MarkPage *page = buffer_body(buffer);
        int count = position < page->limit ? mark_page_count(buffer) : 0;

        for (int i = 0; i < count; i++)
            if (unlikely(page->marks[i].position == position))
                mark_list_add(list, &page->marks[i]);
        block = page->next;
        UnlockReleaseBuffer(buffer);
    }
    if (marks_bitmap_has(store, position))
        mark_list_add(list, &(Mark){.xid = FrozenTransactionId,
                                    .position = position,
                                    .kind = MARK_DELETE,
                                    .mode = LockTupleExclusive,
                                    .successor = NO_ROW});
}

void marks_of_slot(MarkStore *store, bool locks, MarkList *list)
{
    marks_of_range(store, 0, SEGMENT_MAX_ROWS, locks, list);
}

void marks_of_range(MarkStore *store, uint32 start, uint32 end, bool locks, MarkList *list)
{
    const MarkRoot *root = mark_page_root(store);

    for (uint32 first = start / ROWS_PER_BLOCK; first * ROWS_PER_BLOCK < end; first++) {
        BlockNumber block = root->pages[first];

        if (first > start / ROWS_PER_BLOCK && block == root->pages[first - 1])
            continue;
        while (block != 0) {
            Buffer buffer = mark_page_read(store, block, PAGE_MARKS, BUFFER_LOCK_SHARE);
            const MarkPage *page = buffer_body(buffer);
            int count = mark_page_count(buffer);

            for (int i = 0; i < count; i++)
                if (locks || page->marks[i].kind != MARK_LOCK)
                    mark_list_add(list, &page->marks[i]);
            block = page->next;
            UnlockReleaseBuffer(buffer);
        }
    }
}
