/* The table that a clone fills: made like its source, or checked to be like it. */
#ifndef APPEND_DELTA_DDL_TWIN_H
#define APPEND_DELTA_DDL_TWIN_H

#include "utils/relcache.h"

/*
 * Creates an empty table with the source's columns (under the same attribute numbers), defaults,
 * checks, options and partition key, and with sequences of its own. With a parent, it becomes the
 * partition of that which the source is of its own. The caller has connected to SPI.
 */
extern Oid twin_create(Relation source, Oid schema, const char *name, Oid parent);

/* Raises an error unless an existing table can take the source's rows. */
extern void twin_check(Relation source, Relation target);

/*
 * Raises an error if a row of the target breaks a constraint that the source does not have,
 * or, if asked, the target's partition bound.
 */
extern void twin_check_rows(Relation source, Relation target, bool check_bound);

/* A partition's FOR VALUES clause. */
extern char *twin_partition_bound(Oid relid);

#endif
