/*
 * Core keeps no record of who has imported a snapshot. So an importer takes a shared lock, which
 * conflicts with nothing, on a tag that names the exporter's virtual transaction.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "interface/ddl/shared_snapshot.h"
#include "storage/relation/am_identity.h"

/* A snapshot's identifier starts with the two halves of the exporter's virtual transaction id. */
void shared_snapshot_note_import(const char *identifier)
{
    char *rest;
    LOCKTAG tag = {.locktag_type = LOCKTAG_USERLOCK, .locktag_lockmethodid = USER_LOCKMETHOD};

    tag.locktag_field1 = (uint32)strtoul(identifier, &rest, 16);
    tag.locktag_field3 = am_identity_access_method();
    if (*rest != '-' || !OidIsValid(tag.locktag_field3))
        return;
    tag.locktag_field2 = (uint32)strtoul(rest + 1, NULL, 16);
    (void)LockAcquire(&tag, AccessShareLock, false, false);
}

static bool marks_importer(const LockInstanceData *lock)
{
    return lock->locktag.locktag_type == LOCKTAG_USERLOCK &&
           lock->locktag.locktag_field3 == am_identity_access_method();
}

static bool marks_own_transaction(const LockInstanceData *lock)
{
    return lock->locktag.locktag_type == LOCKTAG_VIRTUALTRANSACTION &&
           (lock->holdMask & LOCKBIT_ON(ExclusiveLock)) != 0;
}

List *shared_snapshot_sessions(const LockData *locks)
{
    const LockInstanceData *end = locks->locks + locks->nelements;
    const LockInstanceData *own = locks->locks;
    List *pids = list_make1_int(MyProcPid);

    while (own < end && !(own->pid == MyProcPid && marks_importer(own)))
        own++;
    for (const LockInstanceData *lock = locks->locks; own < end && lock < end; lock++)
        if ((marks_importer(lock) || marks_own_transaction(lock)) &&
            lock->locktag.locktag_field1 == own->locktag.locktag_field1 &&
            lock->locktag.locktag_field2 == own->locktag.locktag_field2)
            pids = list_append_unique_int(pids, lock->pid);
    return pids;
}
