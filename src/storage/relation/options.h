/* Gives the options of an open table. */
#ifndef APPEND_DELTA_RELATION_OPTIONS_H
#define APPEND_DELTA_RELATION_OPTIONS_H

#include "utils/relcache.h"

#include "storage/relation/table_options.h"

/*
 * Copies the options from a cache that relcache invalidation clears. The transient table of a
 * rewrite gets those of the table that it will replace.
 */
extern void options_get(Relation rel, TableOptions *options);

#endif
