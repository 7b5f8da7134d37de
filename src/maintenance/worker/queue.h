/*
 * The tables that maintenance must visit, and when, in shared memory. A table with nothing to wait
 * for has no job. After a restart the queue is rebuilt from a job for ALL_TABLES of each database.
 */
#ifndef APPEND_DELTA_WORKER_QUEUE_H
#define APPEND_DELTA_WORKER_QUEUE_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "port/atomics.h"
#include "storage/latch.h"

#define NEVER DT_NOEND

/* In place of a table: list the database's tables, and visit each. */
#define ALL_TABLES InvalidOid

typedef struct Job {
    Oid database; /* with `relid`, the hash key */
    Oid relid;
    TimestampTz due;
    TimestampTz quiet_since; /* the last visit that followed a write */
    bool written;            /* since it was last claimed */
    TimestampTz written_at;  /* the first time since then */

    /*
     * The rows that were inserted since then, while the table had work waiting or under way. A
     * single load thus adds none, and a feed nearly all of its own.
     */
    pg_atomic_uint64 arrived;
    uint64 backlog; /* the same, of those that its visits have taken on */
    bool claimed;
    int failures; /* visits in a row that ended in an error */
    int misses;   /* that could not get or keep the lock */
    int waits;    /* that left work waiting for other transactions */
} Job;

/* The first unclaimed job of a database. */
typedef struct FirstDue {
    Oid database;
    TimestampTz due;
} FirstDue;

extern void queue_init(void);

/* A time that lies some multiple of append_delta.naptime after another. */
extern TimestampTz queue_after_naps(TimestampTz from, double naps);

/*
 * Has the table visited within naptime, or sooner if rows pile up, unless it is failing; with no
 * room, its database gets a job for ALL_TABLES instead. Raises no error, so it is safe after a
 * commit.
 */
extern void queue_signal(Oid database, Oid relid, uint64 rows);

/* Makes a job due by then, unless it is failing. False if there is no room. */
extern bool queue_add(Oid database, Oid relid, TimestampTz due);

/* Copies and claims the database's first job that is due by `horizon`; if it is fed, by now. */
extern bool queue_claim(Oid database, TimestampTz horizon, Job *claimed);

/* Takes the job's due time and counts. One that is NEVER due goes, unless written meanwhile. */
extern void queue_release(const Job *released);

/* The rows that have arrived since a job was claimed. */
extern uint64 queue_arrived(const Job *claimed);

/* Of FirstDue. */
extern List *queue_first_due(void);

/* Moves the due times of one database's jobs, or all for InvalidOid, into a range. */
extern void queue_clamp(Oid database, TimestampTz earliest, TimestampTz latest);

extern void queue_forget(Oid database);

/* Whether a signal has been lost for lack of room since the last call. */
extern bool queue_overflowed(void);

/* Has the launcher's latch set when a job becomes due before `wake_at`. NULL ends that. */
extern void queue_listen(Latch *latch, TimestampTz wake_at);
extern void queue_wake_launcher(void);

#endif
