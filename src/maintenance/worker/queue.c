/* The jobs of maintenance: a hash table in shared memory. */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/timestamp.h"

#include "maintenance/policy/policy.h"
#include "maintenance/worker/queue.h"
#include "storage/page/shmem.h"

#define MAX_TABLE_JOBS 10240 /* ALL_TABLES jobs, which stand in for the rest, may use more */
#define MAX_JOBS 14336

/* A fed table is visited after this part of a nap. Smaller batches would cost more rewrites. */
#define FED_NAPS 0.2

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
    if (job != NULL) {
        *job = new;
        pg_atomic_init_u64(&job->arrived, 0);
    }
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

static bool is_fed(Job *job)
{
    return pg_atomic_read_u64(&job->arrived) >= POLICY_FEED_ROWS;
}

static void note_write(Job *job, TimestampTz now)
{
    if (!job->written)
        job->written_at = now;
    job->written = true;
}

static void hasten_written(const Queue *queue, Job *job, TimestampTz now)
{
    hasten(queue, job,
           is_fed(job) ? queue_after_naps(job->written_at, FED_NAPS) : queue_after_naps(now, 1));
}

void queue_signal(Oid database, Oid relid, uint64 rows)
{
    /* Only the first commit after a visit, and the one that makes a feed, get past this. */
    lock_queue(LW_SHARED);

    Job *job = find(database, relid);
    bool known = job != NULL && job->written;

    if (job != NULL && (job->written || job->claimed)) {
        uint64 before = pg_atomic_fetch_add_u64(&job->arrived, (int64)rows);

        known &= before >= POLICY_FEED_ROWS || before + rows < POLICY_FEED_ROWS;
    }
    LWLockRelease(area.lock);
    if (known)
        return;

    TimestampTz now = GetCurrentTimestamp();
    Queue *queue = lock_queue(LW_EXCLUSIVE);

    job = enter(database, relid, now);
    if (job == NULL)
        job = enter(database, ALL_TABLES, now);
    if (job != NULL) {
        note_write(job, now);
        hasten_written(queue, job, now);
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
        note_write(job, now);
    else if (job != NULL)
        hasten(queue, job, due);
    LWLockRelease(area.lock);
    return job != NULL;
}

static bool can_claim(Job *job, TimestampTz now, TimestampTz horizon)
{
    return !job->claimed && job->due <= (is_fed(job) ? now : horizon);
}

bool queue_claim(Oid database, TimestampTz horizon, Job *claimed)
{
    TimestampTz now = GetCurrentTimestamp();
    Job first = {.due = NEVER};
    HASH_SEQ_STATUS scan;
    Job *job;

    /* The long search shares the lock with committing backends. */
    lock_queue(LW_SHARED);
    hash_seq_init(&scan, area.hash);
    while ((job = hash_seq_search(&scan)) != NULL)
        if (job->database == database && job->due < first.due && can_claim(job, now, horizon))
            first = *job;
    LWLockRelease(area.lock);
    if (first.due == NEVER)
        return false;

    lock_queue(LW_EXCLUSIVE);
    job = find(database, first.relid);

    bool still_free = job != NULL && can_claim(job, now, horizon);

    if (still_free) {
        uint64 arrived = pg_atomic_exchange_u64(&job->arrived, 0);

        if (job->written)
            job->backlog = Max(arrived, job->backlog / 2);
        *claimed = *job;
        job->claimed = true;
        job->written = false;
    }
    LWLockRelease(area.lock);
    return still_free || queue_claim(database, horizon, claimed);
}

void queue_release(const Job *released)
{
    TimestampTz now = GetCurrentTimestamp();
    Queue *queue = lock_queue(LW_EXCLUSIVE);
    Job *job = find(released->database, released->relid);

    if (job != NULL) {
        Job meanwhile = *job;

        *job = *released;
        job->claimed = false;
        job->written = meanwhile.written;
        job->written_at = meanwhile.written_at;
        pg_atomic_init_u64(&job->arrived, pg_atomic_read_u64(&meanwhile.arrived));
        tell_launcher(queue, job->due);
        if (job->written)
            hasten_written(queue, job, now);
        if (job->due == NEVER)
            hash_search(area.hash, job, HASH_REMOVE, NULL);
    }
    LWLockRelease(area.lock);
}

uint64 queue_arrived(const Job *claimed)
{
    lock_queue(LW_SHARED);

    Job *job = find(claimed->database, claimed->relid);
    uint64 arrived = job != NULL ? pg_atomic_read_u64(&job->arrived) : 0;

    LWLockRelease(area.lock);
    return arrived;
}

static List *note_due(List *firsts, const Job *job)
{
    ListCell *cell;

    foreach (cell, firsts) {
        FirstDue *first = lfirst(cell);

        if (first->database == job->database) {
            first->due = Min(first->due, job->due);
            return firsts;
        }
    }

    FirstDue *first = palloc(sizeof(FirstDue));

    *first = (FirstDue){.database = job->database, .due = job->due};
    return lappend(firsts, first);
}

List *queue_first_due(void)
{
    List *firsts = NIL;
    HASH_SEQ_STATUS scan;
    Job *job;

    lock_queue(LW_SHARED);
    hash_seq_init(&scan, area.hash);
    while ((job = hash_seq_search(&scan)) != NULL)
        if (!job->claimed)
            firsts = note_due(firsts, job);
    LWLockRelease(area.lock);
    return firsts;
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
