/* Estimates how often the next row of an index scan lies in a vector that has just been read. */
#ifndef APPEND_DELTA_PLANNER_INDEX_LOCALITY_H
#define APPEND_DELTA_PLANNER_INDEX_LOCALITY_H

#include "nodes/pathnodes.h"

/* From 0 to 1, for a scan of so many rows. */
extern double index_locality(PlannerInfo *root, IndexPath *path, double rows);

#endif
