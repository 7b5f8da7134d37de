/* Which workers run, in which databases, and which databases they must keep out of. */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "maintenance/worker/queue.h"
#include "maintenance/worker/worker_registry.h"
#include "storage/page/shmem.h"

#define EXIT_WAIT_MS 30000

typedef struct Seat {
    Oid database; /* invalid while the seat is free */
    int pid;      /* 0 until the worker has started */
    bool working;
} Seat;

typedef struct Roster {
    Seat seats[MAX_SEATS];
    Oid closed[FLEXIBLE_ARRAY_MEMBER]; /* one for each backend */
} Roster;

static int max_workers;
static int my_seat = NO_SEAT;

static Size area_size(void)
{
    return add_size(offsetof(Roster, closed), mul_size(MaxBackends, sizeof(Oid)));
}

static ShmemArea area = {.name = "append_delta roster", .size = area_size};

static Roster *lock_roster(LWLockMode mode)
{
    LWLockAcquire(area.lock, mode);
    return area.memory;
}

static bool is_closed(const Roster *roster, Oid database)
{
    for (int i = 0; i < MaxBackends; i++)
        if (roster->closed[i] == database)
            return true;
    return false;
}

int worker_registry_free_seat(void)
{
    const Roster *roster = lock_roster(LW_SHARED);
    int seat = 0;

    while (seat < max_workers && OidIsValid(roster->seats[seat].database))
        seat++;
    LWLockRelease(area.lock);
    return seat < max_workers ? seat : NO_SEAT;
}

void worker_registry_reserve(int seat, Oid database)
{
    lock_roster(LW_EXCLUSIVE)->seats[seat] = (Seat){.database = database};
    LWLockRelease(area.lock);
}

Oid worker_registry_cancel(int seat)
{
    Seat *reserved = &lock_roster(LW_EXCLUSIVE)->seats[seat];
    Oid database = InvalidOid;

    if (reserved->pid == 0) {
        database = reserved->database;
        reserved->database = InvalidOid;
    }
    LWLockRelease(area.lock);
    return database;
}

/* A worker that is there already gets half a nap to come round to the job. */
static TimestampTz wants_worker_at(const Roster *roster, const Backlog *backlog)
{
    TimestampTz due = backlog->due;

    for (const Seat *seat = roster->seats; seat < roster->seats + MAX_SEATS; seat++) {
        if (seat->database == backlog->database && !seat->working)
            return NEVER;
        if (seat->database == backlog->database)
            due = queue_after_naps(backlog->due, 0.5);
    }
    return is_closed(roster, backlog->database) ? NEVER : due;
}

Oid worker_registry_next_database(TimestampTz *due)
{
    List *backlogs = queue_backlogs();
    const Roster *roster = lock_roster(LW_SHARED);
    Oid database = InvalidOid;
    ListCell *cell;

    *due = NEVER;
    foreach (cell, backlogs) {
        const Backlog *backlog = lfirst(cell);
        TimestampTz wanted = wants_worker_at(roster, backlog);

        if (wanted < *due) {
            *due = wanted;
            database = backlog->database;
        }
    }
    LWLockRelease(area.lock);
    list_free_deep(backlogs);
    return database;
}

Oid worker_registry_sit(int seat)
{
    Roster *roster = lock_roster(LW_EXCLUSIVE);
    Oid database = roster->seats[seat].pid == 0 ? roster->seats[seat].database : InvalidOid;

    if (OidIsValid(database) && !is_closed(roster, database)) {
        roster->seats[seat].pid = MyProcPid;
        my_seat = seat;
    }
    LWLockRelease(area.lock);
    return my_seat != NO_SEAT ? database : InvalidOid;
}

void worker_registry_leave(void)
{
    worker_registry_reserve(my_seat, InvalidOid);
    my_seat = NO_SEAT;
    queue_wake_launcher();
}

bool worker_registry_is_worker(void)
{
    return my_seat != NO_SEAT;
}

void worker_registry_begin_work(void)
{
    lock_roster(LW_EXCLUSIVE)->seats[my_seat].working = true;
    LWLockRelease(area.lock);
    queue_wake_launcher();
}

bool worker_registry_dismissed(void)
{
    return my_seat >= max_workers;
}

int worker_registry_workers(void)
{
    const Roster *roster = lock_roster(LW_SHARED);
    int workers = 0;

    for (int seat = 0; seat < MAX_SEATS; seat++)
        workers += roster->seats[seat].pid != 0;
    LWLockRelease(area.lock);
    return workers;
}

void worker_registry_close_database(Oid database)
{
    Roster *roster = lock_roster(LW_EXCLUSIVE);
    int pids[MAX_SEATS];
    int count = 0;

    roster->closed[MyProc - ProcGlobal->allProcs] = database;

    /* A worker clears its seat before it exits, so under the lock the pid is still its own. */
    for (const Seat *seat = roster->seats; seat < roster->seats + MAX_SEATS; seat++)
        if (seat->pid != 0 && seat->database == database && kill(seat->pid, SIGTERM) == 0)
            pids[count++] = seat->pid;
    LWLockRelease(area.lock);
    queue_wake_launcher();

    /* Core would wait too, but WITH (FORCE) first fails an owner who may not signal them. */
    for (int waited = 0; count > 0 && waited < EXIT_WAIT_MS; waited++) {
        CHECK_FOR_INTERRUPTS();
        if (BackendPidGetProc(pids[count - 1]) == NULL)
            count--;
        else
            pg_usleep(1000);
    }
}

void worker_registry_init(void)
{
    DefineCustomIntVariable("append_delta.max_workers",
                            "Most maintenance workers that run at once.", "0 switches them off.",
                            &max_workers, 2, 0, MAX_SEATS, PGC_SIGHUP, 0, NULL, NULL, NULL);
    shmem_reserve(&area);
}
