/* Reads and writes the pages of dedup logs. A page is complete before anything points at it. */
#include "postgres.h"

#include "miscadmin.h"

#include "storage/segment/dedup_page.h"
#include "storage/page/page.h"
#include "storage/page/space.h"

#define RECORDS_PER_PAGE ((PAGE_BODY_SIZE - 8) / (int)sizeof(DedupRecord))

/* Memory for this many pages is taken at once. */
#define FIRST_ROOM 48

typedef struct DedupLogPage {
    BlockNumber next;
    uint32 reserved;
    DedupRecord records[RECORDS_PER_PAGE];
} DedupLogPage;

StaticAssertDecl(sizeof(DedupRecord) == 32, "dedup records are part of the stored format");

static Buffer read_page(const DedupPages *log, BlockNumber block, int lock)
{
    return page_read(log->rel, block, PAGE_DEDUP_LOG, log->entry.generation, lock);
}

static DedupRecord *add_to_copy(DedupPages *log, BlockNumber block, const DedupLogPage *page)
{
    if (log->pages == log->room) {
        log->room *= 2;
        log->records = repalloc(log->records, log->room * sizeof(page->records));
        log->blocks = repalloc(log->blocks, log->room * sizeof(BlockNumber));
    }

    DedupRecord *first = log->records + log->places;

    log->blocks[log->pages++] = block;
    log->places += RECORDS_PER_PAGE;
    return memcpy(first, page->records, sizeof(page->records));
}

DedupPages dedup_page_read(Relation rel, const Entry *entry)
{
    DedupPages log = {.rel = rel,
                      .entry = *entry,
                      .records = palloc(sizeof(DedupRecord) * RECORDS_PER_PAGE * FIRST_ROOM),
                      .room = FIRST_ROOM,
                      .blocks = palloc(sizeof(BlockNumber) * FIRST_ROOM)};

    for (BlockNumber block = entry->data; block != 0;) {
        CHECK_FOR_INTERRUPTS();

        Buffer buffer = read_page(&log, block, BUFFER_LOCK_SHARE);
        const DedupLogPage *page = buffer_body(buffer);

        add_to_copy(&log, block, page);
        block = page->next;
        UnlockReleaseBuffer(buffer);
    }
    return log;
}

void dedup_page_free(DedupPages *log)
{
    pfree(log->records);
    pfree(log->blocks);
}

static void link_page(DedupPages *log, BlockNumber block)
{
    if (log->pages == 0) {
        EntryEdit edit;

        directory_edit(log->rel, log->entry.slot, &edit)->data = block;
        directory_save(&edit);
        log->entry.data = block;
        return;
    }

    Buffer buffer = read_page(log, log->blocks[log->pages - 1], BUFFER_LOCK_EXCLUSIVE);
    const DedupLogPage *last = buffer_body(buffer);

    page_put(log->rel, buffer, &last->next, &block, sizeof(block));
    UnlockReleaseBuffer(buffer);
}

/* `records` is a page of them, or NULL for free places. */
static DedupRecord *append_page(DedupPages *log, const DedupRecord *records)
{
    BlockNumber block = space_allocate(log->rel, OWNER_OF_SLOT(log->entry.slot), 1, 1).start;
    PGAlignedBlock image;
    DedupLogPage *page = page_body(image.data);

    page_format(image.data, PAGE_DEDUP_LOG, log->entry.generation, sizeof(DedupLogPage));
    if (records != NULL)
        memcpy(page->records, records, sizeof(page->records));
    page_write(log->rel, block, image.data);
    link_page(log, block);
    return add_to_copy(log, block, page);
}

DedupRecord *dedup_page_grow(DedupPages *log)
{
    return append_page(log, NULL);
}

void dedup_page_store(const DedupPages *log, const DedupRecord *record)
{
    int place = (int)(record - log->records);
    Buffer buffer = read_page(log, log->blocks[place / RECORDS_PER_PAGE], BUFFER_LOCK_EXCLUSIVE);
    const DedupLogPage *page = buffer_body(buffer);

    page_put(log->rel, buffer, &page->records[place % RECORDS_PER_PAGE], record,
             sizeof(DedupRecord));
    UnlockReleaseBuffer(buffer);
}

void dedup_page_copy(Relation from, const Entry *old, Relation to, Entry *new)
{
    DedupPages original = dedup_page_read(from, old);

    new->data = 0;

    DedupPages copy = dedup_page_read(to, new);

    for (int place = 0; place < original.places; place += RECORDS_PER_PAGE)
        append_page(&copy, original.records + place);
    new->data = copy.entry.data;
    dedup_page_free(&copy);
    dedup_page_free(&original);
}

bool dedup_page_repoint(Relation rel, const Entry *entry, BlockNumber from, BlockNumber to)
{
    DedupPages log = dedup_page_read(rel, entry);
    int before = 0;

    while (before < log.pages && log.blocks[before] != from)
        before++;

    bool found = before < log.pages;

    log.pages = before;
    if (found)
        link_page(&log, to);
    dedup_page_free(&log);
    return found;
}
