/*
 * Space maps name the owner of every page. Whatever an entry has allocated is thus found again
 * when the entry goes, even if a crash kept the entry itself from recording it.
 */
#ifndef APPEND_DELTA_PAGE_SPACE_H
#define APPEND_DELTA_PAGE_SPACE_H

#include "storage/block.h"
#include "utils/relcache.h"

/* A map is the first of the pages that it covers. The first map follows the metapage. */
#define PAGES_PER_MAP 2032

typedef uint32 PageOwner;

#define OWNER_NONE 0
#define OWNER_TABLE 1 /* the maps and the directory */
#define OWNER_OF_SLOT(slot) ((PageOwner)(slot) + 2)
#define SLOT_OF_OWNER(owner) ((uint32)(owner)-2)

typedef struct Extent {
    BlockNumber start;
    uint32 pages;
} Extent;

/* The blocks from `start` up to, but not including, `end`. */
typedef struct BlockSpan {
    BlockNumber start;
    BlockNumber end;
} BlockSpan;

#define WHOLE_FILE ((BlockSpan){0, InvalidBlockNumber})

/*
 * The first free extent of at least `least` pages (fewer than PAGES_PER_MAP), cut to `most`. The
 * caller may hold locks on marks, but on no other page.
 */
extern Extent space_allocate(Relation rel, PageOwner owner, uint32 least, uint32 most);

/* The same within a span. It has no pages if there is no such extent. */
extern Extent space_allocate_within(Relation rel, PageOwner owner, uint32 least, uint32 most,
                                    BlockSpan span);

extern void space_free(Relation rel, Extent extent);

/* Passes pages that are in use to another owner. */
extern void space_assign(Relation rel, Extent extent, PageOwner owner);

extern PageOwner space_owner(Relation rel, BlockNumber block);

/* The pages in use. It reads every map. */
extern BlockNumber space_used(Relation rel);

/* Frees every page of these slots, which are in ascending order. It reads every map. */
extern void space_free_slots(Relation rel, const uint32 *slots, int count);

/* For qsort() and bsearch() on slots or blocks. */
extern int space_compare_numbers(const void *a, const void *b);

static inline BlockNumber space_map_block(uint32 map)
{
    return 1 + map * PAGES_PER_MAP;
}

/* Copies a map's owners; false if the file ends before it. */
extern bool space_read_map(Relation rel, uint32 map, PageOwner *owners);

/* One more than the last block in use; or than the last of those before `size`. */
extern BlockNumber space_end(Relation rel);
extern BlockNumber space_end_below(Relation rel, BlockNumber size);

/* Cuts the free pages off the end of the file. The caller holds AccessExclusiveLock. */
extern void space_truncate(Relation rel);

#endif
