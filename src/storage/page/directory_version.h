/* Tells whether a table's directory has changed, without reading it. */
#ifndef APPEND_DELTA_PAGE_DIRECTORY_VERSION_H
#define APPEND_DELTA_PAGE_DIRECTORY_VERSION_H

#include "utils/relcache.h"

extern void directory_version_init(void);

/* Call it after each change of an entry, before its page is unlocked. */
extern void directory_version_advance(Relation rel);

/* Differs after any such change, and after some of other tables. Recovery does not advance it. */
extern uint64 directory_version_read(Relation rel);

#endif
