/* Reads and writes the pages of ledgers. A page is complete before anything points at it. */
#include "postgres.h"

#include "miscadmin.h"

#include "storage/segment/dedup_page.h"
#include "storage/page/page.h"
#include "storage/page/space.h"

#define RECEIPTS_PER_PAGE ((PAGE_BODY_SIZE - 8) / (int)sizeof(Receipt))

/* Memory for this many pages is taken at once. */
#define FIRST_ROOM 48

typedef struct LedgerPage {
    BlockNumber next;
    uint32 reserved;
    Receipt receipts[RECEIPTS_PER_PAGE];
} LedgerPage;

StaticAssertDecl(sizeof(Receipt) == 32, "receipts are part of the stored format");

static Buffer read_page(const DedupPages *ledger, BlockNumber block, int lock)
{
    return page_read(ledger->rel, block, PAGE_DEDUP_LOG, ledger->entry.generation, lock);
}

static Receipt *add_to_copy(DedupPages *ledger, BlockNumber block, const LedgerPage *page)
{
    if (ledger->pages == ledger->room) {
        ledger->room *= 2;
        ledger->receipts = repalloc(ledger->receipts, ledger->room * sizeof(page->receipts));
        ledger->blocks = repalloc(ledger->blocks, ledger->room * sizeof(BlockNumber));
    }

    Receipt *first = ledger->receipts + ledger->places;

    ledger->blocks[ledger->pages++] = block;
    ledger->places += RECEIPTS_PER_PAGE;
    return memcpy(first, page->receipts, sizeof(page->receipts));
}

DedupPages dedup_page_read(Relation rel, const Entry *entry)
{
    DedupPages ledger = {.rel = rel,
                         .entry = *entry,
                         .receipts = palloc(sizeof(Receipt) * RECEIPTS_PER_PAGE * FIRST_ROOM),
                         .room = FIRST_ROOM,
                         .blocks = palloc(sizeof(BlockNumber) * FIRST_ROOM)};

    for (BlockNumber block = entry->data; block != 0;) {
        CHECK_FOR_INTERRUPTS();

        Buffer buffer = read_page(&ledger, block, BUFFER_LOCK_SHARE);
        const LedgerPage *page = buffer_body(buffer);

        add_to_copy(&ledger, block, page);
        block = page->next;
        UnlockReleaseBuffer(buffer);
    }
    return ledger;
}

void dedup_page_free(DedupPages *ledger)
{
    pfree(ledger->receipts);
    pfree(ledger->blocks);
}

static void link_page(DedupPages *ledger, BlockNumber block)
{
    if (ledger->pages == 0) {
        EntryEdit edit;

        directory_edit(ledger->rel, ledger->entry.slot, &edit)->data = block;
        directory_save(&edit);
        ledger->entry.data = block;
        return;
    }

    Buffer buffer = read_page(ledger, ledger->blocks[ledger->pages - 1], BUFFER_LOCK_EXCLUSIVE);
    const LedgerPage *last = buffer_body(buffer);

    page_put(ledger->rel, buffer, &last->next, &block, sizeof(block));
    UnlockReleaseBuffer(buffer);
}

/* `receipts` is a page of them, or NULL for free places. */
static Receipt *append_page(DedupPages *ledger, const Receipt *receipts)
{
    BlockNumber block = space_allocate(ledger->rel, OWNER_OF_SLOT(ledger->entry.slot), 1, 1).start;
    PGAlignedBlock image;
    LedgerPage *page = page_body(image.data);

    page_format(image.data, PAGE_DEDUP_LOG, ledger->entry.generation, sizeof(LedgerPage));
    if (receipts != NULL)
        memcpy(page->receipts, receipts, sizeof(page->receipts));
    page_write(ledger->rel, block, image.data);
    link_page(ledger, block);
    return add_to_copy(ledger, block, page);
}

Receipt *dedup_page_grow(DedupPages *ledger)
{
    return append_page(ledger, NULL);
}

void dedup_page_store(const DedupPages *ledger, const Receipt *receipt)
{
    int place = (int)(receipt - ledger->receipts);
    Buffer buffer =
        read_page(ledger, ledger->blocks[place / RECEIPTS_PER_PAGE], BUFFER_LOCK_EXCLUSIVE);
    const LedgerPage *page = buffer_body(buffer);

    page_put(ledger->rel, buffer, &page->receipts[place % RECEIPTS_PER_PAGE], receipt,
             sizeof(Receipt));
    UnlockReleaseBuffer(buffer);
}

void dedup_page_copy(Relation from, const Entry *old, Relation to, Entry *new)
{
    DedupPages original = dedup_page_read(from, old);

    new->data = 0;

    DedupPages copy = dedup_page_read(to, new);

    for (int place = 0; place < original.places; place += RECEIPTS_PER_PAGE)
        append_page(&copy, original.receipts + place);
    new->data = copy.entry.data;
    dedup_page_free(&copy);
    dedup_page_free(&original);
}
