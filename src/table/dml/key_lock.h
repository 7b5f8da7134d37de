/*
 * Locks on the keys of a merge-mode table. Two transactions can see different rows of one key, so
 * marks on rows would not make them meet. A key's lock is a mark too, but it lies in an entry that
 * holds no rows, at a place that the key's hash gives. Two keys with one hash only wait in vain.
 */
#ifndef APPEND_DELTA_DML_KEY_LOCK_H
#define APPEND_DELTA_DML_KEY_LOCK_H

#include "nodes/lockoptions.h"

#include "storage/segment/row_marks.h"
#include "storage/zonemap/cluster_key.h"

/* Equal keys have equal hashes. */
extern uint64 key_lock_hash(const KeyOrder *order, const KeyBound *key);

/*
 * Locks a key until the transaction ends; false if it would have to wait and may not. Adds to the
 * list the locks of those who have committed, as far back as any snapshot might not see them.
 */
extern bool key_lock_acquire(Relation rel, const KeyOrder *order, const KeyBound *key,
                             LockTupleMode mode, LockWaitPolicy wait, MarkList *earlier);

/*
 * Locks a key for an insert. Unless `cid` is invalid, the lock records that the insert ran under
 * that UPDATE or DELETE.
 */
extern void key_lock_for_insert(Relation rel, const KeyOrder *order, const KeyBound *key,
                                CommandId cid);

/* Whether this transaction has inserted the key under this command or a later one. */
extern bool key_lock_inserted_since(Relation rel, const KeyOrder *order, const KeyBound *key,
                                    CommandId cid);

/* Whether the entry holds key locks, and has not been retired. */
extern bool key_lock_is_live_stripe(const Entry *entry);

/* Retires an entry of locks if none of them is of use any more. */
extern void key_lock_retire_if_idle(Relation rel, Entry *entry);

/* Removes an entry's locks that are older than the horizon. */
extern void key_lock_vacuum(Relation rel, Entry *entry, TransactionId horizon);

#endif
