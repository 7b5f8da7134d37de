/* The pages that hold a slot's marks, for the files of storage/ that read and change them. */
#ifndef APPEND_DELTA_SEGMENT_ROW_MARKS_PAGE_H
#define APPEND_DELTA_SEGMENT_ROW_MARKS_PAGE_H

#include "storage/segment/mark.h"
#include "storage/page/page.h"
#include "storage/page/space.h"

#define BITMAP_PAGE_ROWS 32768

typedef struct MarkRoot {
    BlockNumber pages[BLOCKS_PER_SLOT];
    BlockNumber bitmaps[SEGMENT_MAX_ROWS / BITMAP_PAGE_ROWS];
} MarkRoot;

typedef struct MarkPage {
    BlockNumber next;
    uint32 limit; /* above every position here: a sweep in row order need not search */
    Mark marks[FLEXIBLE_ARRAY_MEMBER];
} MarkPage;

#define MARKS_START ((int)(PAGE_BODY_START + offsetof(MarkPage, marks)))
#define MARKS_PER_PAGE ((PAGE_BODY_END - MARKS_START) / (int)sizeof(Mark))

static inline MarkRoot *mark_page_root(const MarkStore *store)
{
    return buffer_body(store->root);
}

static inline Buffer mark_page_read(const MarkStore *store, BlockNumber block, PageKind kind,
                                    int lock)
{
    return page_read(store->rel, block, kind, store->generation, lock);
}

static inline int mark_page_count(Buffer buffer)
{
    return (((PageHeader)BufferGetPage(buffer))->pd_lower - MARKS_START) / (int)sizeof(Mark);
}

static inline BlockNumber mark_page_write_new(Relation rel, uint32 slot, Page image)
{
    BlockNumber block = space_allocate(rel, OWNER_OF_SLOT(slot), 1, 1).start;

    page_write(rel, block, image);
    return block;
}

/* Whether the position is in the delete bitmap. */
extern bool marks_bitmap_has(const MarkStore *store, uint32 position);

#endif
