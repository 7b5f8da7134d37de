/* What the inspecting functions share: who may look at a table, and a walk over its partitions. */
#ifndef APPEND_DELTA_API_PRIVILEGES_H
#define APPEND_DELTA_API_PRIVILEGES_H

#include "fmgr.h"

#include "maintenance/policy/bucket_map.h"

/* A table or partition, as the active snapshot sees it. */
typedef struct Subject {
    Relation rel;
    TableOptions options;
    EntrySnapshot *layout;
    BucketMap *map;
    bool show_keys; /* and all else that depends on values; false where row security applies */
} Subject;

/* Runs in a memory context that is reset after each call. */
typedef void (*SubjectVisitor)(const Subject *subject, void *arg);

/* Whether the user may SELECT every column. False for a relation that does not exist. */
extern bool subject_is_readable(Oid relid);

/* Whether the user may see values from any of its rows. */
extern bool subject_shows_values(Oid relid);

/* Refuses a call that comes from the middle of the table's own rewrite. */
extern void subject_check_settled(Relation rel);

/* Refuses a call that changes a table from code that maintenance or an index build is running. */
extern void subject_check_unrestricted(const char *function);

/* Checks the user's rights, and visits the table or those of its partitions that are ours. */
extern void subject_visit(Oid relid, SubjectVisitor visitor, void *arg);

/* The same with no layout and no map, so that no page is read before the visitor runs. */
extern void subject_visit_unread(Oid relid, SubjectVisitor visitor, void *arg);

/* For listings: does nothing where that would raise an error, and keeps no lock. */
extern bool subject_try_visit(Oid relid, SubjectVisitor visitor, void *arg);

/* The body of a set-returning function of one table. The visitor's argument is an Output. */
extern Datum subject_list_rows(FunctionCallInfo fcinfo, SubjectVisitor visitor);

#endif
