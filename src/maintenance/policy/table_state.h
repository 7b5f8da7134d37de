/* What maintenance knows of a table when it plans a task: its entries, sorted into runs. */
#ifndef APPEND_DELTA_POLICY_TABLE_STATE_H
#define APPEND_DELTA_POLICY_TABLE_STATE_H

#include "maintenance/policy/policy.h"
#include "maintenance/policy/bucket_map.h"

/* A segment or a tail slot. */
typedef struct Piece {
    const Entry *entry;
    uint32 run;            /* under the present key; 0 if it is in none */
    uint32 boundaries;     /* the CurveBoundaries of its positions on the curve, or 0 */
    bool sorted;           /* by the present key, or along that curve */
    bool overlaps_run;     /* overlaps another piece of its run */
    const KeyRange *range; /* in TableState.order; unbounded in a tail slot */
    uint64 bytes;

    /* Set by table_state_assess(). */
    bool movable;
    PolicyState state;
    uint32 live;
    uint32 deleted;
} Piece;

typedef struct Run {
    uint32 id;
    int count;
    Piece **pieces; /* in key order */
    uint64 credit;

    /* Set by table_state_assess(). */
    bool movable;
    uint64 live;
} Run;

typedef struct TableState {
    Relation rel;
    TableOptions options;
    EntrySnapshot *visible;
    BucketMap *map;
    KeyOrder order;          /* of the key; under a curve, of positions */
    Piece *pieces;           /* as in the entry snapshot */
    uint32 known_boundaries; /* the last that was found in the entry snapshot */
    int run_count;
    Run *runs;            /* oldest first */
    Run unclustered;      /* the pieces that are in no run, in arrival order */
    bool purges;          /* rewrites drop tombstones */
    bool erases;          /* a single deleted row is worth a rewrite */
    bool is_fed;          /* rows keep arriving, so tasks are to be short */
    bool blocked;         /* a piece waits for its inserters to end */
    List *wasteful_bases; /* that its segments should be copied out of */
} TableState;

/* The caller holds ShareUpdateExclusiveLock. All memory is taken from the current context. */
extern TableState *table_state_read(Relation rel);

/*
 * Finds out what may move and what should. Rows that were inserted in entries of `generation_limit`
 * or a later generation stay where they are.
 */
extern void table_state_assess(TableState *state, PassGoal goal, uint64 generation_limit);

/* Orders pointers to pieces by their ranges, and then by arrival. */
extern void table_state_sort_pieces(TableState *state, Piece **pieces, int count);

/*
 * Among pieces in that order, the end of the group of overlapping ones that starts at
 * `first`. Pieces that only meet at a key do not overlap.
 */
extern int table_state_overlap_end(TableState *state, Piece *const *pieces, int count, int first);

/* The next pieces of a run, at or after `from`, that should be rewritten together. */
extern PolicySpan table_state_next_group(const Run *run, int from, PassGoal goal);

/* The size of a segment's values, unencoded. */
extern uint64 table_state_raw_bytes(const TableState *state, const Piece *piece);

/* Whether, in a merge mode, a rewrite of a segment by itself might drop some of its rows. */
extern bool table_state_has_history(const TableState *state, const Entry *entry);

/* What people call a rewrite of such a group. */
extern const char *table_state_name_task(Piece *const *pieces, int count);

/* Whether a task that has this much input has its share, if it merges that many runs. */
extern bool table_state_task_is_full(const TableState *state, uint64 bytes, uint64 rows, int runs);

/* How much larger than its small neighbours together a piece or run may be, and still join them. */
extern int table_state_merge_ratio(PassGoal goal);

#endif
