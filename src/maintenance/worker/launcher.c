/*
 * The launcher starts a worker in the database whose jobs have waited longest. It is connected to
 * none, and sleeps with no timeout while the queue is empty.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "maintenance/task/history.h"
#include "maintenance/worker/launcher.h"
#include "maintenance/worker/throttle.h"
#include "maintenance/worker/queue.h"
#include "maintenance/worker/worker_registry.h"
#include "maintenance/policy/database_timezone.h"
#include "maintenance/worker/commit_notify.h"

#define RESTART_SECONDS 5
#define REPORT_INTERVAL_MS 600000

PGDLLEXPORT void append_delta_launcher_main(Datum arg);

static BackgroundWorkerHandle *handles[MAX_WORKER_SLOTS];

static BackgroundWorker describe_process(const char *name, const char *function)
{
    BackgroundWorker process = {.bgw_flags =
                                    BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
                                .bgw_start_time = BgWorkerStart_RecoveryFinished,
                                .bgw_restart_time = BGW_NEVER_RESTART,
                                .bgw_library_name = "append_delta"};

    strlcpy(process.bgw_name, name, BGW_MAXLEN);
    strlcpy(process.bgw_type, name, BGW_MAXLEN);
    strlcpy(process.bgw_function_name, function, BGW_MAXLEN);
    return process;
}

/* Those that take connections. */
static List *list_databases(void)
{
    MemoryContext caller = CurrentMemoryContext;
    List *databases = NIL;

    StartTransactionCommand();

    Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
    TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);

    MemoryContextSwitchTo(caller);
    for (HeapTuple row; (row = heap_getnext(scan, ForwardScanDirection)) != NULL;) {
        Form_pg_database database = (Form_pg_database)GETSTRUCT(row);

        /* A limit below -1 marks a database whose DROP was interrupted. */
        if (database->datallowconn && database->datconnlimit >= -1)
            databases = lappend_oid(databases, database->oid);
    }
    table_endscan(scan);
    table_close(catalog, AccessShareLock);
    CommitTransactionCommand();
    MemoryContextSwitchTo(caller);
    return databases;
}

/* Queues a job for all tables in as many of the databases that need one as there is room for. */
static void queue_databases(bool of_all)
{
    static List *owed;
    TimestampTz due = queue_after_naps(GetCurrentTimestamp(), 1);

    if (of_all) {
        List *databases = list_databases();
        MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

        owed = list_concat_unique_oid(owed, databases);
        MemoryContextSwitchTo(caller);
    }
    while (owed != NIL && queue_add(linitial_oid(owed), ALL_TABLES, due))
        owed = list_delete_first(owed);
}

/* Frees the slots of workers that ended before they attached, as when fork() fails. */
static void collect_workers(void)
{
    for (int slot = 0; slot < MAX_WORKER_SLOTS; slot++) {
        pid_t pid;

        if (handles[slot] == NULL || GetBackgroundWorkerPid(handles[slot], &pid) != BGWH_STOPPED)
            continue;
        pfree(handles[slot]);
        handles[slot] = NULL;

        Oid database = worker_registry_cancel(slot);

        if (OidIsValid(database))
            queue_clamp(database, queue_after_naps(GetCurrentTimestamp(), 1), NEVER);
    }
}

static void report_no_slot(void)
{
    static TimestampTz silent_until;
    TimestampTz now = GetCurrentTimestamp();

    if (now < silent_until)
        return;
    silent_until = TimestampTzPlusMilliseconds(now, REPORT_INTERVAL_MS);
    ereport(LOG, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                  errmsg("append_delta maintenance is waiting for a background worker slot"),
                  errhint("You might need to increase \"max_worker_processes\".")));
}

static bool start_worker(int slot, Oid database)
{
    BackgroundWorker worker = describe_process("append_delta worker", "append_delta_worker_main");
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    worker.bgw_main_arg = Int32GetDatum(slot);
    worker.bgw_notify_pid = MyProcPid;
    if (handles[slot] != NULL)
        pfree(handles[slot]);
    handles[slot] = NULL;
    worker_registry_reserve(slot, database);

    bool started = RegisterDynamicBackgroundWorker(&worker, &handles[slot]);

    MemoryContextSwitchTo(caller);
    if (!started) {
        worker_registry_cancel(slot);
        report_no_slot();
    }
    return started;
}

/* Returns when to look again. A worker that starts work or leaves wakes the launcher sooner. */
static TimestampTz start_workers(void)
{
    for (int slot; (slot = worker_registry_free_slot()) != NO_WORKER_SLOT;) {
        TimestampTz now = GetCurrentTimestamp();
        TimestampTz due;
        Oid database = worker_registry_next_database(&due);

        CHECK_FOR_INTERRUPTS();
        if (due > now)
            return due;
        if (!list_member_oid(list_databases(), database))
            queue_forget(database);
        else if (!start_worker(slot, database))
            return queue_after_naps(now, 1);
    }
    return NEVER;
}

static void sleep_until(TimestampTz time)
{
    int events = WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (time != NEVER ? WL_TIMEOUT : 0);
    long timeout = time != NEVER ? TimestampDifferenceMilliseconds(GetCurrentTimestamp(), time) : 0;

    queue_listen(MyLatch, time);
    (void)WaitLatch(MyLatch, events, Min(timeout, INT_MAX), PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    queue_listen(MyLatch, NEVER);
    CHECK_FOR_INTERRUPTS();
}

static void stop_listening(int code, Datum arg)
{
    LWLockReleaseAll();
    queue_listen(NULL, NEVER);
}

void append_delta_launcher_main(Datum arg)
{
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(NULL, NULL, 0);

    MemoryContext round =
        AllocSetContextCreate(TopMemoryContext, "append_delta launcher", ALLOCSET_SMALL_SIZES);

    MemoryContextSwitchTo(round);
    timezone_publish();
    before_shmem_exit(stop_listening, 0);
    queue_listen(MyLatch, NEVER);
    for (int slot = 0; slot < MAX_WORKER_SLOTS; slot++)
        worker_registry_cancel(slot);
    commit_notify_distrust_prepared();
    queue_databases(true);

    for (;;) {
        collect_workers();
        sleep_until(start_workers());
        MemoryContextReset(round);
        queue_databases(queue_overflowed());
        if (ConfigReloadPending) {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
            timezone_publish();

            /* A shorter naptime takes effect, and tables that failed get another try. */
            queue_clamp(InvalidOid, DT_NOBEGIN, queue_after_naps(GetCurrentTimestamp(), 1));
        }
    }
}

void launcher_init(void)
{
    BackgroundWorker launcher =
        describe_process("append_delta launcher", "append_delta_launcher_main");

    progress_init();
    history_init();
    queue_init();
    worker_registry_init();
    throttle_init();
    commit_notify_init();
    timezone_init();
    launcher.bgw_restart_time = RESTART_SECONDS;
    if (!IsBinaryUpgrade)
        RegisterBackgroundWorker(&launcher);
}
