/* Which workers run, in which databases, and which databases they must keep out of. */
#ifndef APPEND_DELTA_WORKER_WORKER_REGISTRY_H
#define APPEND_DELTA_WORKER_WORKER_REGISTRY_H

#include "datatype/timestamp.h"

#define MAX_WORKER_SLOTS 64
#define NO_WORKER_SLOT (-1)

extern void worker_registry_init(void);

/* For the launcher. */

/* One that is within append_delta.max_workers, or NO_WORKER_SLOT. */
extern int worker_registry_free_slot(void);
extern void worker_registry_reserve(int slot, Oid database);

/* Frees a slot that no worker has taken, and returns the database that it was for, if any. */
extern Oid worker_registry_cancel(int slot);

/*
 * The database that has waited longest for a worker, and the time from which it should get one.
 * The time is NEVER if there is none.
 */
extern Oid worker_registry_next_database(TimestampTz *due);

/* For a worker. */

/* Returns the database to connect to, or InvalidOid if the worker is no longer wanted. */
extern Oid worker_registry_attach(int slot);
extern void worker_registry_detach(void);
extern bool worker_registry_is_worker(void);

/* Until its first job, no second worker is started for the same database. */
extern void worker_registry_begin_work(void);

/* Whether append_delta.max_workers has been lowered below this worker's slot. */
extern bool worker_registry_is_surplus(void);

extern int worker_registry_workers(void);

/* For a statement that needs a database to itself. */

/* Stops the workers there, and keeps them out until this backend calls it with InvalidOid. */
extern void worker_registry_close_database(Oid database);

#endif
