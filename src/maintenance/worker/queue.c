/* The jobs of maintenance: a hash table in shared memory. */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/timestamp.h"

#include "maintenance/worker/queue.h"
#include "storage/page/shmem.h"

#define MAX_TABLE_JOBS 10240 /* ALL_TABLES jobs, which stand in for the rest, may use more */
#define MAX_JOBS 14336

typedef struct Queue {
    Latch *launcher;
    TimestampTz wake_at;
    bool overflowed;
} Queue;

static int naptime;

static Size area_size(void)
{
    return sizeof(Queue);
}

static ShmemArea area = {.name = "append_delta queue",
                         .size = area_size,
                         .hash_name = "append_delta jobs",
                         .key_size = offsetof(Job, due),
                         .entry_size = sizeof(Job),
                         .max_entries = MAX_JOBS};

static Queue *lock_queue(LWLockMode mode)
{
    LWLockAcquire(area.lock, mode);
    return area.memory;
}

TimestampTz queue_after_naps(TimestampTz from, double naps)
{
    return TimestampTzPlusMilliseconds(from, (int64)(naps * naptime));
}

/* The caller of these holds the lock. NULL if there is no such job. */
static Job *find(Oid database, Oid relid)
{
    return hash_search(area.hash, &(Job){.database = database, .relid = relid}, HASH_FIND, NULL);
}

/* NULL if there is no room. */
static Job *enter(Oid database, Oid relid, TimestampTz now)
{
    Job new = {.database = database, .relid = relid, .due = NEVER, .quiet_since = now};
    Job *job = find(database, relid);

    if (job != NULL ||
        hash_get_num_entries(area.hash) >= (relid == ALL_TABLES ? MAX_JOBS : MAX_TABLE_JOBS))
        return job;
    job = hash_search(area.hash, &new, HASH_ENTER_NULL, NULL);
    if (job != NULL)
        *job = new;
    return job;
}

static void tell_launcher(const Queue *queue, TimestampTz due)
{
    if (queue->launcher != NULL && due < queue->wake_at)
        SetLatch(queue->launcher);
}

static void hasten(const Queue *queue, Job *job, TimestampTz due)
{
    if (job->failures == 0 && due < job->due) {
        job->due = due;
        tell_launcher(queue, due);
    }
}

void queue_signal(Oid database, Oid relid)
{
    /* All but the first commit after a visit find the job marked, and end here. */
    lock_queue(LW_SHARED);

    Job *job = find(database, relid);
    bool known = job != NULL && job->written;

    LWLockRelease(area.lock);
    if (known)
        return;

    TimestampTz now = GetCurrentTimestamp();
    Queue *queue = lock_queue(LW_EXCLUSIVE);

    job = enter(database, relid, now);
    if (job == NULL)
        job = enter(database, ALL_TABLES, now);
    if (job != NULL) {
        job->written = true;
        hasten(queue, job, queue_after_naps(now, 1));
    } else {
        /* A full queue has jobs, so the launcher will wake and see this. */
        queue->overflowed = true;
    }
    LWLockRelease(area.lock);
}

bool queue_add(Oid database, Oid relid, TimestampTz due)
{
    TimestampTz now = GetCurrentTimestamp();
    Queue *queue = lock_queue(LW_EXCLUSIVE);
    Job *job = enter(database, relid, now);

    if (job != NULL && job->claimed)
        job->written = true;
    else if (job != NULL)
        hasten(queue, job, due);
    LWLockRelease(area.lock);
    return job != NULL;
}

bool queue_claim(Oid database, TimestampTz horizon, Job *claimed)
{
    Job first = {.due = NEVER};
    HASH_SEQ_STATUS scan;
    Job *job;

    /* The long search shares the lock with committing backends. */
    lock_queue(LW_SHARED);
    hash_seq_init(&scan, area.hash);
    while ((job = hash_seq_search(&scan)) != NULL)
        if (job->database == database && !job->claimed && job->due < first.due)
            first = *job;
    LWLockRelease(area.lock);
    if (first.due > horizon)
        return false;

    lock_queue(LW_EXCLUSIVE);
    job = find(database, first.relid);

    bool still_free = job != NULL && !job->claimed && job->due <= horizon;

    if (still_free) {
        *claimed = *job;
        job->claimed = true;
        job->written = false;
    }
    LWLockRelease(area.lock);
    return still_free || queue_claim(database, horizon, claimed);
}

void queue_release(const Job *released)
{
    TimestampTz next_nap = queue_after_naps(GetCurrentTimestamp(), 1);
    Queue *queue = lock_queue(LW_EXCLUSIVE);
    Job *job = find(released->database, released->relid);

    if (job != NULL) {
        bool written = job->written;

        *job = *released;
        job->claimed = false;
        job->written = written;
        tell_launcher(queue, job->due);
        if (written)
            hasten(queue, job, next_nap);
        if (job->due == NEVER)
            hash_search(area.hash, job, HASH_REMOVE, NULL);
    }
    LWLockRelease(area.lock);
}

static List *add_to_backlog(List *backlogs, const Job *job)
{
    ListCell *cell;

    foreach (cell, backlogs) {
        Backlog *backlog = lfirst(cell);

        if (backlog->database == job->database) {
            backlog->due = Min(backlog->due, job->due);
            return backlogs;
        }
    }

    Backlog *backlog = palloc(sizeof(Backlog));

    *backlog = (Backlog){.database = job->database, .due = job->due};
    return lappend(backlogs, backlog);
}

List *queue_backlogs(void)
{
    List *backlogs = NIL;
    HASH_SEQ_STATUS scan;
    Job *job;

    lock_queue(LW_SHARED);
    hash_seq_init(&scan, area.hash);
    while ((job = hash_seq_search(&scan)) != NULL)
        if (!job->claimed)
            backlogs = add_to_backlog(backlogs, job);
    LWLockRelease(area.lock);
    return backlogs;
}

void queue_clamp(Oid database, TimestampTz earliest, TimestampTz latest)
{
    HASH_SEQ_STATUS scan;
    Job *job;

    lock_queue(LW_EXCLUSIVE);
    hash_seq_init(&scan, area.hash);
    while ((job = hash_seq_search(&scan)) != NULL)
        if (!OidIsValid(database) || job->database == database)
            job->due = Min(Max(job->due, earliest), latest);
    LWLockRelease(area.lock);
}

void queue_forget(Oid database)
{
    HASH_SEQ_STATUS scan;
    Job *job;

    lock_queue(LW_EXCLUSIVE);
    hash_seq_init(&scan, area.hash);
    while ((job = hash_seq_search(&scan)) != NULL)
        if (job->database == database)
            hash_search(area.hash, job, HASH_REMOVE, NULL);
    LWLockRelease(area.lock);
}

bool queue_overflowed(void)
{
    Queue *queue = lock_queue(LW_EXCLUSIVE);
    bool overflowed = queue->overflowed;

    queue->overflowed = false;
    LWLockRelease(area.lock);
    return overflowed;
}

void queue_listen(Latch *latch, TimestampTz wake_at)
{
    Queue *queue = lock_queue(LW_EXCLUSIVE);

    queue->launcher = latch;
    queue->wake_at = wake_at;
    LWLockRelease(area.lock);
}

void queue_wake_launcher(void)
{
    tell_launcher(lock_queue(LW_SHARED), DT_NOBEGIN);
    LWLockRelease(area.lock);
}

void queue_init(void)
{
    DefineCustomIntVariable("append_delta.naptime",
                            "Longest time before the worker notices that work is due.", NULL,
                            &naptime, 5000, 10, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
    shmem_reserve(&area);
}
