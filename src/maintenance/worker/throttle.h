/*
 * Makes a worker a good neighbour: how it takes a table's lock, when it gives it up, and how fast
 * it works meanwhile. Giving way is an error with ERRCODE_LOCK_NOT_AVAILABLE.
 */
#ifndef APPEND_DELTA_WORKER_THROTTLE_H
#define APPEND_DELTA_WORKER_THROTTLE_H

#include "maintenance/worker/queue.h"

extern void throttle_init(void);

/*
 * Takes ShareUpdateExclusiveLock in a new transaction, or gives way. The job's misses make it more
 * insistent towards VACUUM and its like. The job must outlast the transaction.
 */
extern void throttle_lock(const Job *job);

/* The rows that the locked table's visit has taken on, and those that have arrived since. */
extern uint64 throttle_backlog(void);

/*
 * Gives way to those who wait for the table. Unless a page is locked, it also sleeps off the cost
 * of the work done.
 */
extern void throttle_poll(void);

/* Applies a reload of the configuration, if one has been asked for. */
extern void throttle_reload(void);

#endif
