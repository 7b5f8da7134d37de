/*
 * Queues the tables that a transaction has written, when it ends; a rollback leaves space to
 * reclaim. A prepared transaction ends in another backend, so its tables wait in shared memory.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "storage/shmem.h"

#include "maintenance/worker/queue.h"
#include "maintenance/worker/worker_registry.h"
#include "storage/page/shmem.h"
#include "maintenance/worker/commit_notify.h"
#include "storage/relation/written_tables.h"
#include "storage/relation/am_identity.h"

#define TABLES_PER_PREPARED 8

typedef struct PreparedWrite {
    TransactionId xid; /* invalid in a free place */
    Oid database;
    WrittenTable table;
} PreparedWrite;

typedef struct PreparedWrites {
    /* While an older transaction may be prepared, the end of any queues all tables. */
    TransactionId unknown_before;
    int end; /* of the places in use */
    PreparedWrite writes[FLEXIBLE_ARRAY_MEMBER];
} PreparedWrites;

static Oid database_to_queue;

static int places(void)
{
    return max_prepared_xacts * TABLES_PER_PREPARED;
}

static Size area_size(void)
{
    return add_size(offsetof(PreparedWrites, writes), mul_size(places(), sizeof(PreparedWrite)));
}

static ShmemArea area = {.name = "append_delta prepared", .size = area_size};

void commit_notify_distrust_prepared(void)
{
    PreparedWrites *prepared = area.memory;

    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    prepared->unknown_before = ReadNextTransactionId();
    if (GetOldestActiveTransactionId() == prepared->unknown_before)
        prepared->unknown_before = InvalidTransactionId;
    LWLockRelease(area.lock);
}

static void remember_prepared(const List *tables)
{
    PreparedWrites *prepared = area.memory;
    int stored = 0;

    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    for (int i = 0; i < places() && stored < list_length(tables); i++) {
        if (TransactionIdIsValid(prepared->writes[i].xid))
            continue;
        prepared->writes[i] = (PreparedWrite){.xid = GetTopTransactionIdIfAny(),
                                              .database = MyDatabaseId,
                                              .table = *(WrittenTable *)list_nth(tables, stored++)};
        prepared->end = Max(prepared->end, i + 1);
    }
    LWLockRelease(area.lock);
    if (stored < list_length(tables))
        commit_notify_distrust_prepared();
}

void commit_notify_prepared_ended(void)
{
    PreparedWrites *prepared = area.memory;
    int end = 0;

    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    for (int i = 0; i < prepared->end; i++) {
        PreparedWrite *write = &prepared->writes[i];

        if (!TransactionIdIsValid(write->xid))
            continue;
        if (TransactionIdIsInProgress(write->xid)) {
            end = i + 1;
            continue;
        }
        queue_signal(write->database, write->table.relid, write->table.rows);
        write->xid = InvalidTransactionId;
    }
    prepared->end = end;

    bool unknown = TransactionIdIsValid(prepared->unknown_before);

    if (unknown && !TransactionIdPrecedes(GetOldestActiveTransactionId(), prepared->unknown_before))
        prepared->unknown_before = InvalidTransactionId;
    LWLockRelease(area.lock);
    if (unknown && OidIsValid(am_identity_access_method()))
        queue_signal(MyDatabaseId, ALL_TABLES, 0);
}

void commit_notify_queue_database(Oid database)
{
    database_to_queue = database;
}

/* The outcome is visible to all by now, so a worker that takes the job afterwards will see it. */
void commit_notify_at_xact(XactEvent event)
{
    ListCell *cell;

    if (event == XACT_EVENT_PREPARE && written_tables_list() != NIL)
        remember_prepared(written_tables_list());
    if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT)
        return;
    if (OidIsValid(database_to_queue))
        queue_signal(database_to_queue, ALL_TABLES, 0);
    database_to_queue = InvalidOid;

    /* A worker says by itself when a table is due again. */
    if (worker_registry_is_worker())
        return;
    foreach (cell, written_tables_list()) {
        const WrittenTable *table = lfirst(cell);

        queue_signal(MyDatabaseId, table->relid, table->rows);
    }
}

void commit_notify_init(void)
{
    shmem_reserve(&area);
}
