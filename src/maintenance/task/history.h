/* The most recent tasks, kept in shared memory until a restart: the view append_delta.history. */
#ifndef APPEND_DELTA_TASK_HISTORY_H
#define APPEND_DELTA_TASK_HISTORY_H

#include "maintenance/task/progress.h"

#define HISTORY_ERROR_SIZE 256
#define DEPTH_UNKNOWN (-1)

typedef struct HistoryRecord {
    Oid database;
    Oid relid;
    TimestampTz started;
    TimestampTz finished;
    char task[TASK_LABEL_SIZE];
    char trigger[TASK_LABEL_SIZE];
    uint64 rows;
    int depth_before;
    int depth_after;
    char error[HISTORY_ERROR_SIZE]; /* empty if the task succeeded */
} HistoryRecord;

extern void history_init(void);

/* Starts the clock. `trigger` says who asked: "worker", "maintain", "optimize" and so on. */
extern void history_begin(Oid relid, const char *task, const char *trigger, int depth_before);

/* Records the task that was begun. */
extern void history_finish(uint64 rows, int depth_after);

/*
 * Records an error against the task that was begun, or against the table if none was. It takes
 * no memory and reads no catalog, so it is safe in PG_CATCH. The worker calls it by itself.
 */
extern void history_fail(Oid relid, const char *trigger, const char *error);

/* The records of all databases, oldest first. */
extern HistoryRecord *history_list(int *count);

#endif
