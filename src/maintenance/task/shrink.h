/* The task that gives a file's free space back to the system. */
#ifndef APPEND_DELTA_TASK_SHRINK_H
#define APPEND_DELTA_TASK_SHRINK_H

#include "utils/relcache.h"

#include "maintenance/policy/policy.h"

/* The shrinking of one pass. It starts as zeros. */
typedef struct Shrink {
    int rounds;   /* that relocated blobs */
    bool begun;   /* having begun, it goes on to the end, whatever the goal */
    bool blocked; /* others were in the table when it wanted to truncate */
} Shrink;

/* Whether a pass with this goal would find enough to gain. */
extern bool shrink_is_due(Relation rel, PassGoal goal);

/* Relocates some blobs or truncates, and returns whether it did. Commit and reclaim after that. */
extern bool shrink_step(Shrink *shrink, Relation rel, PassGoal goal, const char *trigger,
                        void (*poll)(void));

#endif
