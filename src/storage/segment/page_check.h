/* Checks of stored pages. Each raises data_corrupted at the first thing that is wrong. */
#ifndef APPEND_DELTA_SEGMENT_PAGE_CHECK_H
#define APPEND_DELTA_SEGMENT_PAGE_CHECK_H

#include "storage/page/directory.h"

/* Sums a page anew, whether it is in use or not. */
extern void page_check_page(Relation rel, BlockNumber block);

/* Checks that the slots that a space map names exist. */
extern void page_check_owners(Relation rel, uint32 map);

/* Checks that an entry makes sense, and that it owns every page that it points at. */
extern void page_check_entry(Relation rel, const Entry *entry);

#endif
