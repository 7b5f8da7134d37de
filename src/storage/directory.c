/* Stores the directory's entries, on pages that the metapage lists. Buffer locks guard each. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"

#include "storage/directory.h"
#include "storage/metapage.h"
#include "storage/space.h"

#define ENTRIES_PER_PAGE ((uint32)(PAGE_BODY_SIZE / sizeof(Entry)))
#define BLOCKS_PER_INDEX ((uint32)(PAGE_BODY_SIZE / sizeof(BlockNumber)))

StaticAssertDecl(sizeof(Entry) == 160, "entries are part of the stored format");

void directory_lock(Relation rel)
{
    LockPage(rel, META_BLOCK, ExclusiveLock);
}

void directory_unlock(Relation rel)
{
    UnlockPage(rel, META_BLOCK, ExclusiveLock);
}

/* Where a page of the directory is, or 0 past its end. */
static BlockNumber locate_page(Relation rel, uint32 number)
{
    Buffer buffer = metapage_read(rel, BUFFER_LOCK_SHARE);

    if (!BufferIsValid(buffer))
        return 0;

    const MetaPage *page = buffer_body(buffer);
    uint32 later = number - DIRECT_DIRECTORY_PAGES;
    BlockNumber block = 0;

    if (number < page->meta.directory_pages)
        block = number < DIRECT_DIRECTORY_PAGES ? page->directory[number]
                                                : page->directory_index[later / BLOCKS_PER_INDEX];
    UnlockReleaseBuffer(buffer);
    if (block == 0 || number < DIRECT_DIRECTORY_PAGES)
        return block;

    buffer = page_read(rel, block, PAGE_DIRECTORY_INDEX, 0, BUFFER_LOCK_SHARE);
    block = ((const BlockNumber *)buffer_body(buffer))[later % BLOCKS_PER_INDEX];
    UnlockReleaseBuffer(buffer);
    return block;
}

static Buffer read_page(Relation rel, uint32 number, int lock)
{
    BlockNumber block = locate_page(rel, number);

    return block == 0 ? InvalidBuffer : page_read(rel, block, PAGE_DIRECTORY, 0, lock);
}

static uint32 page_count(Relation rel)
{
    Meta meta;

    return meta_read(rel, &meta) ? meta.directory_pages : 0;
}

uint32 directory_slots(Relation rel)
{
    return page_count(rel) * ENTRIES_PER_PAGE;
}

BlockNumber directory_block(Relation rel, uint32 slot)
{
    return locate_page(rel, slot / ENTRIES_PER_PAGE);
}

Entry *directory_list(Relation rel, int *count)
{
    uint32 pages = page_count(rel);
    Entry *list =
        palloc_extended(Max(pages * ENTRIES_PER_PAGE, 1) * sizeof(Entry), MCXT_ALLOC_HUGE);

    *count = 0;
    for (uint32 number = 0; number < pages; number++) {
        CHECK_FOR_INTERRUPTS();

        Buffer buffer = read_page(rel, number, BUFFER_LOCK_SHARE);
        const Entry *entries = buffer_body(buffer);

        for (uint32 i = 0; i < ENTRIES_PER_PAGE; i++)
            if (entries[i].kind != ENTRY_FREE)
                list[(*count)++] = entries[i];
        UnlockReleaseBuffer(buffer);
    }
    return list;
}

bool directory_get(Relation rel, uint32 slot, Entry *entry)
{
    Buffer buffer = read_page(rel, slot / ENTRIES_PER_PAGE, BUFFER_LOCK_SHARE);

    if (!BufferIsValid(buffer))
        return false;
    *entry = ((const Entry *)buffer_body(buffer))[slot % ENTRIES_PER_PAGE];
    UnlockReleaseBuffer(buffer);
    return entry->kind != ENTRY_FREE;
}

static BlockNumber create_page(Relation rel, PageKind kind)
{
    PGAlignedBlock image;
    BlockNumber block = space_allocate(rel, OWNER_TABLE, 1, 1).start;

    page_format(image.data, kind, 0, PAGE_BODY_SIZE);
    page_write(rel, block, image.data);
    return block;
}

/* Stores a block number in the metapage or an index page, at this offset of its body. */
static void store_pointer(Relation rel, BlockNumber in, size_t offset, BlockNumber block)
{
    Buffer buffer = page_read(rel, in, in == META_BLOCK ? PAGE_META : PAGE_DIRECTORY_INDEX, 0,
                              BUFFER_LOCK_EXCLUSIVE);

    page_put(rel, buffer, (char *)buffer_body(buffer) + offset, &block, sizeof(block));
    UnlockReleaseBuffer(buffer);
}

static BlockNumber locate_index_page(Relation rel, uint32 index)
{
    Buffer buffer = metapage_read(rel, BUFFER_LOCK_SHARE);
    BlockNumber block = ((const MetaPage *)buffer_body(buffer))->directory_index[index];

    UnlockReleaseBuffer(buffer);
    return block;
}

static BlockNumber ensure_index_page(Relation rel, uint32 index)
{
    BlockNumber block = locate_index_page(rel, index);

    if (block == 0) {
        block = create_page(rel, PAGE_DIRECTORY_INDEX);
        store_pointer(rel, META_BLOCK,
                      offsetof(MetaPage, directory_index) + index * sizeof(BlockNumber), block);
    }
    return block;
}

static void set_page_count(Relation rel, uint32 pages)
{
    MetaEdit edit;
    Meta *meta = meta_edit(rel, &edit);

    meta->directory_pages = pages;
    meta->free_slot_hint = Min(meta->free_slot_hint, pages);
    meta_save(&edit);
}

static void append_page(Relation rel, uint32 number)
{
    if ((number + 1) * ENTRIES_PER_PAGE > MAX_SLOTS)
        ereport(ERROR,
                (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                 errmsg("table \"%s\" has too many segments", RelationGetRelationName(rel)),
                 errhint("Run append_delta.optimize() and VACUUM, or partition the table.")));

    BlockNumber block = create_page(rel, PAGE_DIRECTORY);
    uint32 later = number - DIRECT_DIRECTORY_PAGES;

    if (number < DIRECT_DIRECTORY_PAGES)
        store_pointer(rel, META_BLOCK, offsetof(MetaPage, directory) + number * sizeof(BlockNumber),
                      block);
    else
        store_pointer(rel, ensure_index_page(rel, later / BLOCKS_PER_INDEX),
                      later % BLOCKS_PER_INDEX * sizeof(BlockNumber), block);
    set_page_count(rel, number + 1);
}

static bool add_to_page(Relation rel, uint32 number, Entry *entry)
{
    Buffer buffer = read_page(rel, number, BUFFER_LOCK_EXCLUSIVE);
    const Entry *entries = buffer_body(buffer);
    uint32 i = 0;

    while (i < ENTRIES_PER_PAGE && entries[i].kind != ENTRY_FREE)
        i++;
    if (i < ENTRIES_PER_PAGE) {
        entry->slot = number * ENTRIES_PER_PAGE + i;
        page_put(rel, buffer, &entries[i], entry, sizeof(Entry));
    }
    UnlockReleaseBuffer(buffer);
    return i < ENTRIES_PER_PAGE;
}

void directory_add(Relation rel, Entry *entry)
{
    Meta meta;

    entry->generation = meta_advance(rel, COUNTER_GENERATION, 1);
    if (entry->arrival == 0)
        entry->arrival = entry->generation << SEGMENT_ROW_BITS;

    directory_lock(rel);
    meta_read(rel, &meta);

    uint32 number = meta.free_slot_hint;

    for (;; number++) {
        if (number >= meta.directory_pages)
            append_page(rel, number);
        if (add_to_page(rel, number, entry))
            break;
    }
    if (number != meta.free_slot_hint) {
        MetaEdit edit;

        meta_edit(rel, &edit)->free_slot_hint = number;
        meta_save(&edit);
    }
    directory_unlock(rel);
}

void directory_put(Relation rel, const Entry *entry)
{
    for (uint32 number = page_count(rel); number <= entry->slot / ENTRIES_PER_PAGE; number++)
        append_page(rel, number);

    Buffer buffer = read_page(rel, entry->slot / ENTRIES_PER_PAGE, BUFFER_LOCK_EXCLUSIVE);

    page_put(rel, buffer, (Entry *)buffer_body(buffer) + entry->slot % ENTRIES_PER_PAGE, entry,
             sizeof(Entry));
    UnlockReleaseBuffer(buffer);
}

static Entry *stored_entry(const EntryEdit *edit, uint32 slot)
{
    return (Entry *)buffer_body(edit->buffer) + slot % ENTRIES_PER_PAGE;
}

Entry *directory_edit(Relation rel, uint32 slot, EntryEdit *edit)
{
    edit->rel = rel;
    edit->buffer = read_page(rel, slot / ENTRIES_PER_PAGE, BUFFER_LOCK_EXCLUSIVE);
    if (!BufferIsValid(edit->buffer) || stored_entry(edit, slot)->kind == ENTRY_FREE)
        elog(ERROR, "slot %u of table \"%s\" is not in use", slot, RelationGetRelationName(rel));
    edit->entry = *stored_entry(edit, slot);
    return &edit->entry;
}

void directory_save(EntryEdit *edit)
{
    page_put(edit->rel, edit->buffer, stored_entry(edit, edit->entry.slot), &edit->entry,
             sizeof(Entry));
    UnlockReleaseBuffer(edit->buffer);
}

void directory_cancel(EntryEdit *edit)
{
    UnlockReleaseBuffer(edit->buffer);
}

void directory_seal(Relation rel, Entry *entry)
{
    EntryEdit edit;

    /* Others may have locked its rows already, by following an update. */
    entry->marks = directory_edit(rel, entry->slot, &edit)->marks;
    entry->state = ENTRY_SEALED;
    edit.entry = *entry;
    directory_save(&edit);
}

void directory_remove(Relation rel, uint32 slot)
{
    MetaEdit hint;
    EntryEdit edit;

    directory_lock(rel);

    Meta *meta = meta_edit(rel, &hint);

    meta->free_slot_hint = Min(meta->free_slot_hint, slot / ENTRIES_PER_PAGE);
    meta_save(&hint);

    Entry *entry = directory_edit(rel, slot, &edit);

    memset(entry, 0, sizeof(Entry));
    entry->slot = slot;
    directory_save(&edit);
    directory_unlock(rel);
}

static bool page_is_empty(Relation rel, uint32 number)
{
    Buffer buffer = read_page(rel, number, BUFFER_LOCK_SHARE);
    const Entry *entries = buffer_body(buffer);
    bool empty = true;

    for (uint32 i = 0; i < ENTRIES_PER_PAGE; i++)
        empty = empty && entries[i].kind == ENTRY_FREE;
    UnlockReleaseBuffer(buffer);
    return empty;
}

bool directory_can_shrink(Relation rel)
{
    uint32 pages = page_count(rel);

    return pages > 0 && page_is_empty(rel, pages - 1);
}

void directory_shrink(Relation rel)
{
    while (directory_can_shrink(rel)) {
        uint32 pages = page_count(rel);
        BlockNumber block = locate_page(rel, pages - 1);

        set_page_count(rel, pages - 1);
        space_free(rel, (Extent){block, 1});
    }
}

/* The directory's pages and index pages, in ascending order. */
typedef struct BlockList {
    BlockNumber *blocks;
    uint32 count;
} BlockList;

static BlockList list_blocks(Relation rel)
{
    uint32 pages = page_count(rel);
    BlockList list = {palloc((pages + DIRECTORY_INDEX_PAGES) * sizeof(BlockNumber)), 0};

    for (uint32 number = 0; number < pages; number++)
        list.blocks[list.count++] = locate_page(rel, number);
    for (uint32 index = 0; index < DIRECTORY_INDEX_PAGES; index++)
        list.blocks[list.count++] = locate_index_page(rel, index);
    qsort(list.blocks, list.count, sizeof(BlockNumber), space_compare_numbers);
    return list;
}

static bool is_listed(BlockList list, BlockNumber block)
{
    return bsearch(&block, list.blocks, list.count, sizeof(BlockNumber), space_compare_numbers) !=
           NULL;
}

void directory_free_orphans(Relation rel)
{
    PageOwner owners[PAGES_PER_MAP];
    BlockList list = {palloc(0), 0};

    for (uint32 map = 0; space_read_map(rel, map, owners); map++) {
        CHECK_FOR_INTERRUPTS();
        for (uint32 i = 1; i < PAGES_PER_MAP; i++) {
            BlockNumber block = space_map_block(map) + i;

            if (owners[i] != OWNER_TABLE || is_listed(list, block))
                continue;

            /* Under the lock, nobody is between allocating a page and listing it. */
            pfree(list.blocks);
            directory_lock(rel);
            list = list_blocks(rel);
            directory_unlock(rel);
            if (!is_listed(list, block))
                space_free(rel, (Extent){block, 1});
        }
    }
    pfree(list.blocks);
}
