/*
 * Takes strong locks without making others queue behind a long wait. A request stands in a table's
 * queue only once the readers and writers that were there have left, and then only for a moment.
 */
#ifndef APPEND_DELTA_RELATION_POLITE_LOCK_H
#define APPEND_DELTA_RELATION_POLITE_LOCK_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

/* Adds relations, by OID, to a list of requests. They are locked in its order. */
extern List *polite_lock_add(List *requests, const List *relids, LOCKMODE mode);

/* Takes all the locks or none. It is a little more patient with each attempt, counted from 0. */
extern bool polite_lock_try(const List *requests, int attempt);

/*
 * Waits, outside the queues, for the transactions that are in the way now. Raises deadlock_detected
 * at once if one of them waits for the caller.
 */
extern void polite_lock_wait(const List *requests);

/* Tries and waits in turn, until it has the locks or lock_timeout has passed. */
extern void polite_lock(const List *requests);

#endif
