/* The walk over a table and its partitions that the inspecting functions share. */
#ifndef APPEND_DELTA_API_INSPECT_H
#define APPEND_DELTA_API_INSPECT_H

#include "fmgr.h"

#include "maintenance/policy/bucket_map.h"

/* A table or partition, as the active snapshot sees it. */
typedef struct InspectedTable {
    Relation rel;
    TableOptions options;
    EntrySnapshot *visible;
    BucketMap *map;
    bool shows_values; /* and all else that depends on values; false where row security applies */
} InspectedTable;

/* Runs in a memory context that is reset after each call. */
typedef void (*TableVisitor)(const InspectedTable *table, void *arg);

/* Checks the user's rights, and visits the table or those of its partitions that are ours. */
extern void inspect_table(Oid relid, TableVisitor visitor, void *arg);

/* The same with `visible` and `map` left NULL, so that no page is read before the visitor runs. */
extern void inspect_table_lazily(Oid relid, TableVisitor visitor, void *arg);

/* For listings: does nothing where that would raise an error, and keeps no lock. */
extern bool inspect_table_if_allowed(Oid relid, TableVisitor visitor, void *arg);

/* The body of a set-returning function of one table. The visitor's argument is an SrfBuilder. */
extern Datum inspect_table_into_rows(FunctionCallInfo fcinfo, TableVisitor visitor);

#endif
