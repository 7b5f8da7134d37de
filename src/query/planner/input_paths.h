/* Plans the reading of the rows to aggregate: one table, or all the partitions of one. */
#ifndef APPEND_DELTA_PLANNER_INPUT_PATHS_H
#define APPEND_DELTA_PLANNER_INPUT_PATHS_H

#include "nodes/pathnodes.h"

typedef struct InputPaths {
    Path *path;
    List *tables;     /* the RelOptInfos of those that are ours */
    bool has_vectors; /* some are read as vectors */
    Cost startup;
    Cost run;       /* of all the work, as if one process did it */
    Cost whole_run; /* the part of that on segments that zone maps could stand for */
    double whole_rows;
} InputPaths;

/* Whether a relation is one of our tables, a parent of one or a subquery over one. */
extern bool input_paths_are_ours(PlannerInfo *root, RelOptInfo *rel);

/* Makes a path that returns the columns, in order; a partial one if there are workers. */
extern bool input_paths_plan(PlannerInfo *root, RelOptInfo *rel, List *columns, int workers,
                             InputPaths *facts);

#endif
