/*
 * Makes a worker a good neighbour.
 *
 * A waiter for a lock that would block writers gets the table at once, since they queue behind it.
 * One for the worker's own mode (VACUUM, ANALYZE, a change of options) blocks nobody, but a stream
 * of them could starve the worker. So after a few misses it queues with them, and keeps the lock
 * to the end of each task; they then take turns. On a fed table it does so at once.
 *
 * The cost limit is multiplied by a pace that rises with the table's backlog. However low the limit
 * is, a feed that gains on the worker thus speeds it up until it no longer does.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "postmaster/interrupt.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "codec/base/runtime.h"
#include "maintenance/policy/policy.h"
#include "maintenance/worker/throttle.h"
#include "maintenance/worker/worker_registry.h"

#define POLITE_ATTEMPTS 2
#define SHORTEST_LOCK_WAIT_MS 250
#define LOCK_WAIT_DOUBLINGS 6
#define LOOK_INTERVAL_MS 10
#define MOST_CREDIT_MS 100 /* of breaks, against later delays */
#define SHORTEST_WORK_US 200
#define LONGEST_WORK_US 10000
#define BACKLOG_PER_PACE 4096 /* rows that add the cost limit once more */

static double cost_delay;
static int cost_limit;

static const Job *visited;
static LOCKTAG table_lock;
static bool insistent;
static TimestampTz last_look;
static TimestampTz next_break;
static double debt_ms;

static void set_until_commit(const char *name, int value)
{
    (void)set_config_option(name, psprintf("%d", value), PGC_SUSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
                            true, 0, false);
}

static void give_way(const char *reason)
{
    ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE), errmsg_internal("%s", reason)));
}

/* Whether a lock that blocks writers is held or awaited, by others. */
static bool table_wanted_for_ddl(void)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta locks", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    const LockData *locks = GetLockStatusData();
    bool wanted = false;

    for (int i = 0; i < locks->nelements && !wanted; i++) {
        const LockInstanceData *lock = &locks->locks[i];

        wanted = memcmp(&lock->locktag, &table_lock, sizeof(LOCKTAG)) == 0 &&
                 lock->pid != MyProcPid &&
                 (lock->waitLockMode >= ShareLock || lock->holdMask >= LOCKBIT_ON(ShareLock));
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    return wanted;
}

static double delay_ms(void)
{
    if (cost_delay >= 0)
        return cost_delay;
    return autovacuum_vac_cost_delay >= 0 ? autovacuum_vac_cost_delay : VacuumCostDelay;
}

static int limit(void)
{
    if (cost_limit > 0)
        return cost_limit;
    return autovacuum_vac_cost_limit > 0 ? autovacuum_vac_cost_limit : VacuumCostLimit;
}

/* Others may be waiting for a lightweight lock, which holds interrupts off. */
static bool may_sleep(void)
{
    return INTERRUPTS_CAN_BE_PROCESSED();
}

/*
 * A backend that wakes on a busy worker's core may wait there until the scheduler's next tick, even
 * while another core is idle. A sleep of any length lets it in; sched_yield() may cost the worker
 * the rest of its time slice.
 */
static void take_break(void)
{
    if (!may_sleep() || delay_ms() <= 0)
        return;

    TimestampTz start = GetCurrentTimestamp();

    if (start < next_break && start >= next_break - LONGEST_WORK_US)
        return;
    pg_usleep(1);

    TimestampTz end = GetCurrentTimestamp();
    int64 slept_us = Max(end - start, 0);

    /* A long break shows that every core is busy. Working as long keeps the worker its share. */
    next_break = end + Min(Max(slept_us, SHORTEST_WORK_US), LONGEST_WORK_US);
    debt_ms = Max(debt_ms - (double)slept_us / 1000, -MOST_CREDIT_MS);
}

void throttle_lock(const Job *job)
{
    Oid relid = job->relid;
    bool is_fed = job->backlog >= POLICY_FEED_ROWS;
    int misses = is_fed ? job->misses + POLITE_ATTEMPTS : job->misses;

    /* Any later wait ends before another backend's deadlock check could pick that backend. */
    int patience = Max(DeadlockTimeout / 2, 1);

    visited = job;
    SET_LOCKTAG_RELATION(table_lock, MyDatabaseId, relid);
    insistent = misses >= POLITE_ATTEMPTS;
    if (!ConditionalLockRelationOid(relid, ShareUpdateExclusiveLock)) {
        if (!insistent || table_wanted_for_ddl())
            give_way("the table is locked");

        /* The deadlock check would cancel an autovacuum that holds the lock. */
        set_until_commit("deadlock_timeout", INT_MAX);
        set_until_commit("lock_timeout", SHORTEST_LOCK_WAIT_MS
                                             << Min(misses - POLITE_ATTEMPTS, LOCK_WAIT_DOUBLINGS));
        LockRelationOid(relid, ShareUpdateExclusiveLock);
    }
    set_until_commit("lock_timeout", patience);
    VacuumCostActive = true;
    codec_pause_hook = take_break;
}

uint64 throttle_backlog(void)
{
    return visited->backlog + queue_arrived(visited);
}

void throttle_reload(void)
{
    if (!ConfigReloadPending)
        return;
    ConfigReloadPending = false;
    ProcessConfigFile(PGC_SIGHUP);
}

static void check_for_waiters(void)
{
    TimestampTz now = GetCurrentTimestamp();

    CHECK_FOR_INTERRUPTS();
    if (now >= last_look && now < TimestampTzPlusMilliseconds(last_look, LOOK_INTERVAL_MS))
        return;
    last_look = now;
    if (INTERRUPTS_CAN_BE_PROCESSED())
        throttle_reload();
    if (worker_registry_is_surplus())
        give_way("stopped because append_delta.max_workers was lowered");
    if (LockHasWaiters(&table_lock, ShareUpdateExclusiveLock, false) &&
        (!insistent || table_wanted_for_ddl()))
        give_way("gave way to a statement that waits for the table");
}

void throttle_poll(void)
{
    check_for_waiters();
    take_break();
    if (!may_sleep() || VacuumCostBalance < limit())
        return;

    double pace = 1 + (double)throttle_backlog() / BACKLOG_PER_PACE;

    /* The running workers share the limit, as autovacuum's do. */
    debt_ms += delay_ms() * VacuumCostBalance / limit() * worker_registry_workers() / pace;
    VacuumCostBalance = 0;
    while (debt_ms >= 1 && delay_ms() > 0) {
        long sleep_ms = (long)Min(debt_ms, LOOK_INTERVAL_MS);

        (void)WaitLatch(NULL, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, sleep_ms, WAIT_EVENT_VACUUM_DELAY);
        debt_ms -= (double)sleep_ms;
        check_for_waiters();
    }
}

void throttle_init(void)
{
    DefineCustomRealVariable("append_delta.cost_delay",
                             "How long the worker sleeps each time it has used up its cost limit.",
                             "-1 means autovacuum_vacuum_cost_delay.", &cost_delay, -1, -1, 100,
                             PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomIntVariable("append_delta.cost_limit",
                            "The vacuum cost that the workers together may use between sleeps.",
                            "-1 means autovacuum_vacuum_cost_limit.", &cost_limit, -1, -1, 10000,
                            PGC_SIGHUP, 0, NULL, NULL, NULL);
}
