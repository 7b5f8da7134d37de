/* Gives one table the rows of another, sharing the segments. */
#ifndef APPEND_DELTA_CLONE_CLONE_H
#define APPEND_DELTA_CLONE_CLONE_H

#include "utils/relcache.h"

/*
 * Deletes the target's rows and adds the source's, as this command of this transaction. The
 * caller holds AccessExclusiveLock on the source and at least ExclusiveLock on the target, whose
 * columns that are not dropped match the source's one by one.
 */
extern void clone_rows(Relation source, Relation target);

#endif
