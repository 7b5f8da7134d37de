/* Overwrites pages that are out of use with blank ones: in the WAL, and at once in the file. */
#ifndef APPEND_DELTA_PAGE_WIPE_H
#define APPEND_DELTA_PAGE_WIPE_H

#include "utils/relcache.h"

/* The pages of slots that nobody can read any more. The slots are in ascending order. */
extern void wipe_slots(Relation rel, const uint32 *slots, int count);

extern void wipe_free_pages(Relation rel, void (*poll)(void));

#endif
