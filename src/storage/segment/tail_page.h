/* The pages of a tail slot, for the files of storage/ that read and fill them. */
#ifndef APPEND_DELTA_SEGMENT_TAIL_PAGE_H
#define APPEND_DELTA_SEGMENT_TAIL_PAGE_H

#include "port/pg_bitutils.h"

#include "storage/page/page.h"
#include "storage/page/space.h"
#include "storage/page/directory.h"

typedef struct TailPage {
    uint32 slot;
    uint32 rows_before; /* on the slot's earlier pages */
    uint16 number;
    uint16 open;
    uint16 offsets[FLEXIBLE_ARRAY_MEMBER]; /* of the rows, which fill the page from its end */
} TailPage;

#define TAIL_OFFSETS_START ((int)(PAGE_BODY_START + offsetof(TailPage, offsets)))

static inline int tail_page_rows(Page page)
{
    return (((PageHeader)page)->pd_lower - TAIL_OFFSETS_START) / (int)sizeof(uint16);
}

static inline int tail_page_extent(int page)
{
    return page == 0 ? 0 : pg_leftmost_one_pos32(page) + 1;
}

static inline int tail_page_first_of(int extent)
{
    return (1 << extent) >> 1;
}

static inline BlockNumber tail_block(const Entry *entry, int page)
{
    int extent = tail_page_extent(page);

    return entry->tail_extents[extent] + page - tail_page_first_of(extent);
}

static inline Buffer tail_page_read(Relation rel, const Entry *entry, int page, int lock)
{
    return page_read(rel, tail_block(entry, page), PAGE_TAIL, entry->generation, lock);
}

static inline Extent tail_page_allocate_extent(Relation rel, const Entry *entry, int extent)
{
    uint32 pages = Max(tail_page_first_of(extent), 1);

    return space_allocate(rel, OWNER_OF_SLOT(entry->slot), pages, pages);
}

#endif
