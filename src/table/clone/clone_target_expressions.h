/*
 * Gives a target its source's defaults and checks. The stored trees are copied: parsing their text
 * would depend on settings, and would run the functions in them as the caller.
 */
#ifndef APPEND_DELTA_CLONE_CLONE_TARGET_EXPRESSIONS_H
#define APPEND_DELTA_CLONE_CLONE_TARGET_EXPRESSIONS_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* OIDs of the sources' sequences, and in the same order of those that take their places. */
typedef struct SequenceMap {
    List *theirs;
    List *ours;
} SequenceMap;

/* Also the expressions of generated columns, which the target must have marked as such. */
extern void clone_target_copy_defaults(Relation source, Oid relid, SequenceMap *sequences);

/* The target is empty, and if it is a partition its parent has got its checks. */
extern void clone_target_copy_checks(Relation source, Oid relid, Oid parent);

#endif
