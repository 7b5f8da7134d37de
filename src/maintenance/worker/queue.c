/* The jobs of maintenance: an open-addressed hash table in shared memory. */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "maintenance/worker/queue.h"
#include "storage/page/shmem.h"

#define PLACES 16384
#define MAX_TABLE_JOBS 10240 /* censuses, which stand in for the tables beyond, may use more */
#define MAX_JOBS 14336

typedef struct Queue {
    Latch *launcher;
    TimestampTz wake_at;
    bool overflowed;
    int count;
    Job jobs[PLACES]; /* a place is free while its database is invalid */
} Queue;

static int naptime;

static Size area_size(void)
{
    return sizeof(Queue);
}

static ShmemArea area = {.name = "append_delta queue", .size = area_size};

static Queue *lock_queue(LWLockMode mode)
{
    LWLockAcquire(area.lock, mode);
    return area.memory;
}

TimestampTz queue_after_naps(TimestampTz from, double naps)
{
    return TimestampTzPlusMilliseconds(from, (int64)(naps * naptime));
}

static uint32 home_of(Oid database, Oid relid)
{
    return murmurhash32(murmurhash32(database) ^ relid) % PLACES;
}

/* The job, or the free place where it would go. */
static Job *find(Queue *queue, Oid database, Oid relid)
{
    for (uint32 place = home_of(database, relid);; place = (place + 1) % PLACES) {
        Job *job = &queue->jobs[place];

        if (!OidIsValid(job->database) || (job->database == database && job->relid == relid))
            return job;
    }
}

/* NULL if there is no room. */
static Job *enter(Queue *queue, Oid database, Oid relid, TimestampTz now)
{
    Job *job = find(queue, database, relid);

    if (OidIsValid(job->database))
        return job;
    if (queue->count >= (relid == CENSUS ? MAX_JOBS : MAX_TABLE_JOBS))
        return NULL;
    queue->count++;
    *job = (Job){.database = database, .relid = relid, .due = NEVER, .quiet_since = now};
    return job;
}

/* Places the jobs behind it anew, so that the gap cuts none of them off from its home. */
static void remove_job(Queue *queue, Job *job)
{
    job->database = InvalidOid;
    queue->count--;
    for (ptrdiff_t place = (job - queue->jobs + 1) % PLACES;
         OidIsValid(queue->jobs[place].database); place = (place + 1) % PLACES) {
        Job moved = queue->jobs[place];

        queue->jobs[place].database = InvalidOid;
        *find(queue, moved.database, moved.relid) = moved;
    }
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
    Job *job = find(lock_queue(LW_SHARED), database, relid);
    bool known = OidIsValid(job->database) && job->written;

    LWLockRelease(area.lock);
    if (known)
        return;

    TimestampTz now = GetCurrentTimestamp();
    Queue *queue = lock_queue(LW_EXCLUSIVE);

    job = enter(queue, database, relid, now);
    if (job == NULL)
        job = enter(queue, database, CENSUS, now);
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
    Job *job = enter(queue, database, relid, now);

    if (job != NULL && job->claimed)
        job->written = true;
    else if (job != NULL)
        hasten(queue, job, due);
    LWLockRelease(area.lock);
    return job != NULL;
}

bool queue_claim(Oid database, TimestampTz horizon, Job *claimed)
{
    Queue *queue = lock_queue(LW_SHARED);
    Job first = {.due = NEVER};

    /* The long search shares the lock with committing backends. */
    for (const Job *job = queue->jobs; job < queue->jobs + PLACES; job++)
        if (job->database == database && !job->claimed && job->due < first.due)
            first = *job;
    LWLockRelease(area.lock);
    if (first.due > horizon)
        return false;

    Job *job = find(lock_queue(LW_EXCLUSIVE), database, first.relid);
    bool still_free = OidIsValid(job->database) && !job->claimed && job->due <= horizon;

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
    Job *job = find(queue, released->database, released->relid);

    if (OidIsValid(job->database)) {
        bool written = job->written;

        *job = *released;
        job->claimed = false;
        job->written = written;
        tell_launcher(queue, job->due);
        if (written)
            hasten(queue, job, next_nap);
        if (job->due == NEVER)
            remove_job(queue, job);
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
    const Queue *queue = lock_queue(LW_SHARED);
    List *backlogs = NIL;

    for (int place = 0; queue->count > 0 && place < PLACES; place++)
        if (OidIsValid(queue->jobs[place].database) && !queue->jobs[place].claimed)
            backlogs = add_to_backlog(backlogs, &queue->jobs[place]);
    LWLockRelease(area.lock);
    return backlogs;
}

void queue_clamp(Oid database, TimestampTz earliest, TimestampTz latest)
{
    Queue *queue = lock_queue(LW_EXCLUSIVE);

    for (Job *job = queue->jobs; job < queue->jobs + PLACES; job++)
        if (!OidIsValid(database) || job->database == database)
            job->due = Min(Max(job->due, earliest), latest);
    LWLockRelease(area.lock);
}

void queue_forget(Oid database)
{
    Queue *queue = lock_queue(LW_EXCLUSIVE);

    for (Job *job = queue->jobs; job < queue->jobs + PLACES; job++)
        while (job->database == database)
            remove_job(queue, job);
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
