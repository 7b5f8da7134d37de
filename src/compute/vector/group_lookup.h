/* Finds the group of each row of a vector, from the vectors of its keys. */
#ifndef APPEND_DELTA_VECTOR_GROUP_LOOKUP_H
#define APPEND_DELTA_VECTOR_GROUP_LOOKUP_H

#include "compute/vector/group_table.h"

#define PLACEMENT_MAX_RUNS 128

/* Where some rows belong: as runs of rows in one group where those are long, else row by row. */
typedef struct Placement {
    Selection rows;
    bool made_groups;
    int run_count;                       /* 0 when there are no runs */
    uint16 run_ends[PLACEMENT_MAX_RUNS]; /* the row before which each ends */
    uint32 run_groups[PLACEMENT_MAX_RUNS];
    bool has_row_groups;
    uint32 row_groups[VECTOR_ROWS]; /* read it through placement_groups() */
} Placement;

typedef struct Grouper Grouper;

/* In the current memory context. Once it has been used to find, it cannot add. */
extern Grouper *grouper_create(Groups *groups);

/*
 * Places at least one row. The result lasts until the next call. Garbage may be left in the
 * current memory context.
 */
extern Placement *grouper_place(Grouper *grouper, const Vector *const *keys, Selection rows,
                                GroupsMode mode);

/* The group of each placed row, indexed by row. */
extern const uint32 *placement_groups(Placement *placement);

#endif
