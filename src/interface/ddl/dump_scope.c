/*
 * The tables' own locks do not tell: a parent's reaches its partitions, and printing a view locks
 * what it reads. Nor does core record who has imported a snapshot. So a session announces both with
 * shared locks on tags of our own, which conflict with nothing and end with the transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/lock.h"

#include "interface/ddl/dump_scope.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/option_parse.h"

typedef enum Announcement {
    NAMED_TABLE,      /* the first two fields are the OIDs of the database and the table */
    IMPORTED_SNAPSHOT /* they are those of the exporter's lock on its virtual transaction */
} Announcement;

static void announce(Announcement kind, uint32 first, uint32 second)
{
    LOCKTAG tag = {.locktag_field1 = first,
                   .locktag_field2 = second,
                   .locktag_field3 = am_identity_access_method(),
                   .locktag_field4 = kind,
                   .locktag_type = LOCKTAG_USERLOCK,
                   .locktag_lockmethodid = USER_LOCKMETHOD};

    (void)LockAcquire(&tag, AccessShareLock, false, false);
}

static bool announces(const LockInstanceData *lock, Announcement kind)
{
    return lock->locktag.locktag_type == LOCKTAG_USERLOCK && lock->locktag.locktag_field4 == kind &&
           lock->locktag.locktag_field3 == am_identity_access_method();
}

void dump_scope_note_lock(const LockStmt *statement)
{
    ListCell *cell;

    if (statement->mode != AccessShareLock || !XactReadOnly)
        return;
    foreach (cell, statement->relations) {
        Oid relid = RangeVarGetRelid(lfirst_node(RangeVar, cell), NoLock, true);

        if (option_parse_merge_mode(relid) != MERGE_MODE_APPEND)
            announce(NAMED_TABLE, MyDatabaseId, relid);
    }
}

/* A snapshot's identifier starts with the two halves of the exporter's virtual transaction id. */
void dump_scope_note_import(const char *snapshot)
{
    char *rest;
    uint32 process = (uint32)strtoul(snapshot, &rest, 16);

    if (*rest == '-' && OidIsValid(am_identity_access_method()))
        announce(IMPORTED_SNAPSHOT, process, (uint32)strtoul(rest + 1, NULL, 16));
}

static bool is_on_own_transaction(const LockInstanceData *lock)
{
    return lock->locktag.locktag_type == LOCKTAG_VIRTUALTRANSACTION &&
           (lock->holdMask & LOCKBIT_ON(ExclusiveLock)) != 0;
}

/* The pid of this session; if it has imported its snapshot, also the exporter's and importers'. */
static List *sessions_of_snapshot(const LockData *locks)
{
    const LockInstanceData *end = locks->locks + locks->nelements;
    const LockInstanceData *own = locks->locks;
    List *pids = list_make1_int(MyProcPid);

    while (own < end && !(own->pid == MyProcPid && announces(own, IMPORTED_SNAPSHOT)))
        own++;
    for (const LockInstanceData *lock = locks->locks; own < end && lock < end; lock++)
        if ((announces(lock, IMPORTED_SNAPSHOT) || is_on_own_transaction(lock)) &&
            lock->locktag.locktag_field1 == own->locktag.locktag_field1 &&
            lock->locktag.locktag_field2 == own->locktag.locktag_field2)
            pids = list_append_unique_int(pids, lock->pid);
    return pids;
}

List *dump_scope_tables(void)
{
    const LockData *locks = GetLockStatusData();
    const List *sessions = sessions_of_snapshot(locks);
    List *tables = NIL;

    for (int i = 0; i < locks->nelements; i++) {
        const LockInstanceData *lock = &locks->locks[i];

        if (announces(lock, NAMED_TABLE) && list_member_int(sessions, lock->pid))
            tables = lappend_oid(tables, lock->locktag.locktag_field2);
    }
    return tables;
}
