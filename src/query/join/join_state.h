/* What the files that run an AppendDeltaJoin share. */
#ifndef APPEND_DELTA_JOIN_JOIN_STATE_H
#define APPEND_DELTA_JOIN_JOIN_STATE_H

#include "query/exec/spill_files.h"
#include "query/join/join_filters.h"
#include "query/join/join_probe.h"

typedef enum JoinStep {
    STEP_AWAIT, /* a first batch to probe, where the spec asks for that */
    STEP_LOAD,  /* the build side */

    /* In memory */
    STEP_INSERT, /* into the index and the filters */
    STEP_FILL,   /* the index's lists */
    STEP_PROBE,
    STEP_UNMATCHED, /* the build rows that the join keeps */

    /* Or else in files */
    STEP_EVICT,     /* the blocks that were loaded before memory ran out */
    STEP_PARTITION, /* the probe side */
    STEP_PARTITIONS,

    STEP_DONE
} JoinStep;

typedef struct SharedJoin {
    SharedTable table;
    SharedFilters filters;
    pg_atomic_uint64 bytes; /* of the table */
    BuildFacts facts;
    bool has_probe_rows;
    bool is_abandoned; /* a process left with rows unprobed, so the match flags are incomplete */
    SpillFiles build_files;
    SpillFiles probe_files;
    pg_atomic_uint32 next_partition;
} SharedJoin;

typedef struct HashJoinOperator {
    Operator op;
    JoinSpec spec;
    JoinKeys probe_keys;
    JoinKeys build_keys;
    TableLayout layout;
    JoinTable table;
    JoinFilters *filters;
    JoinProbe *probe;
    struct JoinSpill *spill; /* or NULL */

    bool has_started;
    Selection awaited; /* a batch of the probe side that has yet to be used */
    bool keeps_table;  /* for the next rescan */
    bool build_is_filtered;
} HashJoinOperator;

/* The next batch of the probe side. */
static inline bool join_next_probe_batch(HashJoinOperator *join, Selection *rows)
{
    *rows = join->awaited;
    join->awaited.count = 0;
    return rows->count > 0 || stream_next(join->op.outer, rows);
}

#endif
