/* The table that a clone fills: made like its source, or checked to be like it. */
#ifndef APPEND_DELTA_CLONE_CLONE_TARGET_H
#define APPEND_DELTA_CLONE_CLONE_TARGET_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/*
 * Creates an empty table like each source, with its columns (under the same attribute numbers),
 * defaults, checks, options, partition key and bound, and with sequences of its own. The sources
 * are an open table and then its partitions, each after its parent. Returns OIDs in their order. No
 * code of the sources' owners runs.
 */
extern List *clone_target_create(const List *sources, Oid schema, const char *name);

/* Refuses a partitioned table whose target would take another role's code to create. */
extern void clone_target_check_key(Relation source);

/* Raises an error unless an existing table can take the source's rows. */
extern void clone_target_check(Relation source, Relation target);

/* Raises an error if a table that the target is a partition of would show secured rows. */
extern void clone_target_check_ancestors(Relation source, Relation target);

/*
 * Raises an error if a row of the target breaks a constraint that the source does not have,
 * or, if asked, the target's partition bound.
 */
extern void clone_target_check_rows(Relation source, Relation target, bool check_bound);

#endif
