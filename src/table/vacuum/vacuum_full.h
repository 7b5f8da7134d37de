/* VACUUM FULL and CLUSTER: copies a locked table into an empty one that will replace it. */
#ifndef APPEND_DELTA_VACUUM_VACUUM_FULL_H
#define APPEND_DELTA_VACUUM_VACUUM_FULL_H

#include "utils/relcache.h"

typedef struct VacuumFullCounts {
    double live;
    double dying; /* deleted, but kept for older snapshots */
    double removed;
} VacuumFullCounts;

/*
 * Every snapshot sees in the copy what it saw before. With an index, the rows take its order;
 * without, segments keep their buckets and runs.
 */
extern VacuumFullCounts vacuum_full_copy(Relation from, Relation to, Relation index,
                                         TransactionId horizon);

#endif
