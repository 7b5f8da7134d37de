/* What logical decoding gets of a clone: a truncation if it replaces rows, and then its rows. */
#ifndef APPEND_DELTA_CLONE_CLONE_PUBLISH_H
#define APPEND_DELTA_CLONE_CLONE_PUBLISH_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"

/*
 * For the target and all its partitions, which it locks, before any gets its rows. Refuses if a
 * publication would send those rows and not the truncation.
 */
extern void clone_publish_truncation(Relation target, LOCKMODE lock);

extern void clone_publish_rows(Relation target);

#endif
