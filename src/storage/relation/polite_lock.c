/*
 * Each attempt runs in a subtransaction under a short lock_timeout, so a failed one keeps no lock.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "storage/relation/fixed_settings.h"
#include "storage/relation/polite_lock.h"
#include "storage/relation/subtransaction.h"

#define PATIENCE_STEP_MS 100
#define MOST_PATIENCE_MS 400

/* Its holders are maintenance and DDL, and asking for it holds up no reader or writer. */
#define MAINTENANCE_LOCK ShareUpdateExclusiveLock

typedef struct LockRequest {
    Oid relid;
    LOCKMODE mode;
} LockRequest;

typedef struct Attempt {
    const List *requests;
    int patience_ms;
} Attempt;

List *polite_lock_add(List *requests, const List *relids, LOCKMODE mode)
{
    ListCell *cell;

    foreach (cell, relids) {
        LockRequest *request = palloc(sizeof(LockRequest));

        *request = (LockRequest){lfirst_oid(cell), mode};
        requests = lappend(requests, request);
    }
    return requests;
}

static bool is_among(VirtualTransactionId wanted, const VirtualTransactionId *list)
{
    for (; VirtualTransactionIdIsValid(*list); list++)
        if (VirtualTransactionIdEquals(*list, wanted))
            return true;
    return false;
}

static bool is_blocked_by_us(int pid)
{
    ArrayType *blockers =
        DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(pid)));
    const int32 *pids = (const int32 *)ARR_DATA_PTR(blockers);

    for (int i = 0; i < ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers)); i++)
        if (pids[i] == MyProcPid)
            return true;
    return false;
}

static bool waits_for_us(VirtualTransactionId transaction)
{
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++) {
        const volatile PGPROC *other = &ProcGlobal->allProcs[i];
        VirtualTransactionId own;

        GET_VXID_FROM_PGPROC(own, *other);
        if (VirtualTransactionIdEquals(own, transaction))
            return is_blocked_by_us(other->pid);
    }
    return false;
}

/*
 * Maintenance is not waited for: it gives way when it sees a request in the queue. Nor is one who
 * waits for us already, since its deadlock check may come first; that raises `if_deadlocked`.
 */
static void wait_for_users(const LockRequest *request, int if_deadlocked)
{
    LOCKTAG tag;

    SET_LOCKTAG_RELATION(tag, MyDatabaseId, request->relid);

    VirtualTransactionId *holders = GetLockConflicts(&tag, request->mode, NULL);
    VirtualTransactionId *maintainers = GetLockConflicts(&tag, MAINTENANCE_LOCK, NULL);

    for (int i = 0; VirtualTransactionIdIsValid(holders[i]); i++) {
        if (is_among(holders[i], maintainers))
            continue;
        if (waits_for_us(holders[i]))
            ereport(ERROR,
                    (errcode(if_deadlocked),
                     errmsg("relation \"%s\" is in use by a transaction that waits for this one",
                            get_rel_name(request->relid))));
        VirtualXactLock(holders[i], true);
    }
    pfree(maintainers);
    pfree(holders);
}

static void set_lock_timeout(long ms)
{
    fixed_settings_add("lock_timeout", psprintf("%ld", Max(ms, 1)));
}

static void run_attempt(void *arg)
{
    const Attempt *attempt = arg;
    int settings = NewGUCNestLevel();
    ListCell *cell;

    set_lock_timeout(attempt->patience_ms);
    foreach (cell, attempt->requests)
        wait_for_users(lfirst(cell), ERRCODE_LOCK_NOT_AVAILABLE);

    /* Others queue behind the first lock while the rest are awaited, so all share one deadline. */
    TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), attempt->patience_ms);

    foreach (cell, attempt->requests) {
        const LockRequest *request = lfirst(cell);

        if (ConditionalLockRelationOid(request->relid, request->mode))
            continue;
        set_lock_timeout(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline));
        LockRelationOid(request->relid, request->mode);
    }

    /* The timer may have gone off just as a lock was granted. */
    CHECK_FOR_INTERRUPTS();
    AtEOXact_GUC(true, settings);
}

bool polite_lock_try(const List *requests, int attempt)
{
    int steps = Min(attempt + 1, MOST_PATIENCE_MS / PATIENCE_STEP_MS);

    /* It ends before a deadlock check could pick another backend for its sake. */
    int patience = Min(steps * PATIENCE_STEP_MS, Max(DeadlockTimeout / 2, 1));
    ErrorData *error = subtransaction_try(run_attempt, &(Attempt){requests, patience});

    if (error == NULL)
        return true;
    if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
        ReThrowError(error);
    FreeErrorData(error);
    return false;
}

void polite_lock_wait(const List *requests)
{
    ListCell *cell;

    foreach (cell, requests) {
        const LockRequest *request = lfirst(cell);

        wait_for_users(request, ERRCODE_T_R_DEADLOCK_DETECTED);

        /* Core cancels an autovacuum only after deadlock_timeout, which no attempt lasts. */
        LockRelationOid(request->relid, MAINTENANCE_LOCK);
        UnlockRelationOid(request->relid, MAINTENANCE_LOCK);
    }
}

void polite_lock(const List *requests)
{
    TimestampTz start = GetCurrentTimestamp();

    for (int attempt = 0; !polite_lock_try(requests, attempt); attempt++) {
        if (LockTimeout > 0 &&
            TimestampDifferenceExceeds(start, GetCurrentTimestamp(), LockTimeout))
            ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                            errmsg("canceling statement due to lock timeout")));
        polite_lock_wait(requests);
    }
}
