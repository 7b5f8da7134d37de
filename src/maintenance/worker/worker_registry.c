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

typedef struct WorkerSlot {
    Oid database; /* invalid while the slot is free */
    int pid;      /* 0 until the worker has started */
    bool working;
} WorkerSlot;

typedef struct WorkerRegistry {
    WorkerSlot slots[MAX_WORKER_SLOTS];
    Oid closed[FLEXIBLE_ARRAY_MEMBER]; /* one for each backend */
} WorkerRegistry;

static int max_workers;
static int my_slot = NO_WORKER_SLOT;

static Size area_size(void)
{
    return add_size(offsetof(WorkerRegistry, closed), mul_size(MaxBackends, sizeof(Oid)));
}

static ShmemArea area = {.name = "append_delta workers", .size = area_size};

static WorkerRegistry *lock_registry(LWLockMode mode)
{
    LWLockAcquire(area.lock, mode);
    return area.memory;
}

static bool is_closed(const WorkerRegistry *registry, Oid database)
{
    for (int i = 0; i < MaxBackends; i++)
        if (registry->closed[i] == database)
            return true;
    return false;
}

int worker_registry_free_slot(void)
{
    const WorkerRegistry *registry = lock_registry(LW_SHARED);
    int slot = 0;

    while (slot < max_workers && OidIsValid(registry->slots[slot].database))
        slot++;
    LWLockRelease(area.lock);
    return slot < max_workers ? slot : NO_WORKER_SLOT;
}

void worker_registry_reserve(int slot, Oid database)
{
    lock_registry(LW_EXCLUSIVE)->slots[slot] = (WorkerSlot){.database = database};
    LWLockRelease(area.lock);
}

Oid worker_registry_cancel(int slot)
{
    WorkerSlot *reserved = &lock_registry(LW_EXCLUSIVE)->slots[slot];
    Oid database = InvalidOid;

    if (reserved->pid == 0) {
        database = reserved->database;
        reserved->database = InvalidOid;
    }
    LWLockRelease(area.lock);
    return database;
}

/* A worker that is there already gets half a nap to come round to the job. */
static TimestampTz wants_worker_at(const WorkerRegistry *registry, const FirstDue *first)
{
    TimestampTz due = first->due;

    for (const WorkerSlot *slot = registry->slots; slot < registry->slots + MAX_WORKER_SLOTS;
         slot++) {
        if (slot->database == first->database && !slot->working)
            return NEVER;
        if (slot->database == first->database)
            due = queue_after_naps(first->due, 0.5);
    }
    return is_closed(registry, first->database) ? NEVER : due;
}

Oid worker_registry_next_database(TimestampTz *due)
{
    List *firsts = queue_first_due();
    const WorkerRegistry *registry = lock_registry(LW_SHARED);
    Oid database = InvalidOid;
    ListCell *cell;

    *due = NEVER;
    foreach (cell, firsts) {
        const FirstDue *first = lfirst(cell);
        TimestampTz wanted = wants_worker_at(registry, first);

        if (wanted < *due) {
            *due = wanted;
            database = first->database;
        }
    }
    LWLockRelease(area.lock);
    list_free_deep(firsts);
    return database;
}

Oid worker_registry_attach(int slot)
{
    WorkerRegistry *registry = lock_registry(LW_EXCLUSIVE);
    Oid database = registry->slots[slot].pid == 0 ? registry->slots[slot].database : InvalidOid;

    if (OidIsValid(database) && !is_closed(registry, database)) {
        registry->slots[slot].pid = MyProcPid;
        my_slot = slot;
    }
    LWLockRelease(area.lock);
    return my_slot != NO_WORKER_SLOT ? database : InvalidOid;
}

void worker_registry_detach(void)
{
    worker_registry_reserve(my_slot, InvalidOid);
    my_slot = NO_WORKER_SLOT;
    queue_wake_launcher();
}

bool worker_registry_is_worker(void)
{
    return my_slot != NO_WORKER_SLOT;
}

void worker_registry_begin_work(void)
{
    lock_registry(LW_EXCLUSIVE)->slots[my_slot].working = true;
    LWLockRelease(area.lock);
    queue_wake_launcher();
}

bool worker_registry_is_surplus(void)
{
    return my_slot >= max_workers;
}

int worker_registry_workers(void)
{
    const WorkerRegistry *registry = lock_registry(LW_SHARED);
    int workers = 0;

    for (int slot = 0; slot < MAX_WORKER_SLOTS; slot++)
        workers += registry->slots[slot].pid != 0;
    LWLockRelease(area.lock);
    return workers;
}

void worker_registry_close_database(Oid database)
{
    WorkerRegistry *registry = lock_registry(LW_EXCLUSIVE);
    int pids[MAX_WORKER_SLOTS];
    int count = 0;

    registry->closed[MyProc - ProcGlobal->allProcs] = database;

    /* A worker clears its slot before it exits, so under the lock the pid is still its own. */
    for (const WorkerSlot *slot = registry->slots; slot < registry->slots + MAX_WORKER_SLOTS;
         slot++)
        if (slot->pid != 0 && slot->database == database && kill(slot->pid, SIGTERM) == 0)
            pids[count++] = slot->pid;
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
                            &max_workers, 2, 0, MAX_WORKER_SLOTS, PGC_SIGHUP, 0, NULL, NULL, NULL);
    shmem_reserve(&area);
}
