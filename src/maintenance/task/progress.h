/* Shows other sessions the task that this backend is running: the view append_delta.progress. */
#ifndef APPEND_DELTA_TASK_PROGRESS_H
#define APPEND_DELTA_TASK_PROGRESS_H

#include "access/xact.h"
#include "datatype/timestamp.h"

/* Longer names of tasks, phases and triggers are cut. */
#define TASK_LABEL_SIZE 32

typedef struct Progress {
    int pid;
    Oid database;
    Oid relid;
    TimestampTz started;
    char task[TASK_LABEL_SIZE];
    char phase[TASK_LABEL_SIZE];
    uint64 rows_done;
    uint64 rows_total;
} Progress;

extern void progress_init(void);
extern void progress_at_xact(XactEvent event);
extern void progress_at_subxact(SubXactEvent event, SubTransactionId subxact);

/* The report lasts until progress_end(), or until the (sub)transaction ends. */
extern void progress_start(Oid relid, const char *task);

/* Starts a phase with no rows done. Without a started task, this and the next do nothing. */
extern void progress_phase(const char *phase, uint64 rows_total);

/* Adds to the rows done. Cheap enough to call for every vector. */
extern void progress_advance(uint64 rows);

extern void progress_end(void);

/* The running tasks of all databases. */
extern Progress *progress_list(int *count);

#endif
