/* What to merge, and when: pure functions of sizes, which run without a server. */
#ifndef APPEND_DELTA_POLICY_POLICY_H
#define APPEND_DELTA_POLICY_POLICY_H

/* What a pass over a table aims at. */
typedef enum PassGoal {
    GOAL_DUE,    /* what the table's options call for */
    GOAL_IDLE,   /* the same, for a table that nobody has written lately: also sort the rest */
    GOAL_OPTIMAL /* one sorted run with no deleted rows */
} PassGoal;

/* A table is *fed* once this many rows have arrived on top of work that was waiting. */
#define POLICY_FEED_ROWS 16384

typedef struct PolicyRun {
    uint64 rows;
    uint64 credit; /* what the policy returned when the run was made */
} PolicyRun;

typedef struct PolicyMerge {
    int first; /* this run and all newer ones merge; the count of runs if none does */
    uint64 credit;
} PolicyMerge;

/* Chooses the runs, given oldest first, that a new batch joins so that at most `limit` remain. */
extern PolicyMerge policy_merge_runs(const PolicyRun *runs, int count, int limit);

/*
 * The same for a table that has gone quiet: the oldest run that has at most `ratio` times the rows
 * of all newer ones and the batch, or the count of runs.
 */
extern int policy_merge_quiet_runs(const PolicyRun *runs, int count, uint64 batch, int ratio);

typedef enum PolicyState {
    POLICY_KEEP,  /* is not to be rewritten, and parts its neighbours */
    POLICY_SMALL, /* is worth rewriting together with others */
    POLICY_DUE    /* must be rewritten */
} PolicyState;

typedef struct PolicyItem {
    uint64 rows;
    PolicyState state;
} PolicyItem;

/* The items from `first` up to, but not including, `end`. */
typedef struct PolicySpan {
    int first;
    int end;
} PolicySpan;

/* A ratio that lets any two small neighbours merge. */
#define POLICY_ANY_RATIO (1 << 24)

/*
 * The first neighbours at or after `from` to be rewritten as one; empty if there are none. A small
 * item is rewritten only for others that have at least 1/ratio of its rows, so a row is rewritten
 * a logarithmic number of times on its way to a full segment.
 */
extern PolicySpan policy_next_group(const PolicyItem *items, int count, int from, int ratio);

/* Whether a bucket is to be split, unless it is a single segment. */
extern bool policy_bucket_too_large(uint64 bytes, uint64 bucket_size);

/* Whether neighbours of these sizes, which would take `merged` bytes as one, are to merge. */
extern bool policy_buckets_merge(uint64 left, uint64 right, uint64 merged, uint64 bucket_size);

#endif
