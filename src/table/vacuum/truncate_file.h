/* Cuts the free pages off the end of a table's file. */
#ifndef APPEND_DELTA_VACUUM_TRUNCATE_FILE_H
#define APPEND_DELTA_VACUUM_TRUNCATE_FILE_H

#include "utils/relcache.h"

/*
 * Moves the last pages down, as far as only AccessExclusiveLock allows it, and truncates. It tries
 * for that lock so many times, never queues for it, and returns false if it did not get it.
 */
extern bool truncate_file(Relation rel, int attempts);

#endif
