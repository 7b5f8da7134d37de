/* Lets the build side of a hash join prune and filter the scans on its probe side. */
#ifndef APPEND_DELTA_PLANNER_HASHJOIN_PUSHDOWN_H
#define APPEND_DELTA_PLANNER_HASHJOIN_PUSHDOWN_H

#include "query/scan/vector_scan.h"

/* One key of one join, which a column of the scan must match. */
typedef struct HashJoinPushdown {
    HashJoinState *join;
    AttrNumber build_column; /* in the tuples of the hash table */
    AttrNumber column;
    Oid equality;
    Oid collation;
    bool applied; /* in this scan */
} HashJoinPushdown;

/* Gives a pushdown to each scan node whose rows the join drops unless they match its keys. */
extern void hashjoin_pushdown_link_scans(HashJoinState *join);

/* Keeps a join above a scan from running an inner side that may fail before it has an outer row. */
extern void join_await_outer_row(HashJoinState *join);

/* Passes the keys to the scan once the join has built its table; until then it does nothing. */
extern void hashjoin_pushdown_apply(HashJoinPushdown *pushdown, VectorScan *scan,
                                    double probe_rows);

#endif
