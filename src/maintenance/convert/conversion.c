/*
 * The steps, each of them a transaction:
 *
 * 1. Lock the table against DDL and VACUUM until the end, and clear what an earlier attempt left.
 * 2. Create the shadow, and under a brief lock the trigger.
 * 3. Copy every block.
 * 4. Build the indexes.
 * 5. Copy the blocks that have changed, until they are few.
 * 6. Under a brief lock, copy those and swap the files; or else wait, and go back to 5.
 *
 * If it has to give way to another statement, it clears up and goes back to 1.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "maintenance/convert/conversion.h"
#include "maintenance/convert/give_way.h"
#include "maintenance/convert/heap_copy.h"
#include "maintenance/convert/leftovers.h"
#include "maintenance/task/dedicate.h"
#include "maintenance/task/history.h"
#include "storage/relation/option_list.h"
#include "storage/relation/polite_lock.h"
#include "storage/relation/subtransaction.h"
#include "storage/relation/written_tables.h"

#define SESSION_LOCK ShareUpdateExclusiveLock

/* The blocks that may be copied while others wait: more each time that the writers outrun it. */
#define FIRST_BLOCKS_UNDER_LOCK 64
#define MOST_BLOCKS_UNDER_LOCK 1024

/* These take less time than another round would. */
#define FEW_BLOCKS 32

/* Statements that come this often would never let it end. */
#define MOST_STARTS 5

typedef struct Conversion Conversion;
typedef void (*Step)(Conversion *conversion);

struct Conversion {
    const ConversionRequest *request;
    MemoryContext memory; /* for what outlasts a step */
    MemoryContext step_memory;
    Step step;
    List *locked; /* for the session */
    HeapCopy copy;
    int attempts;
    uint64 blocks_under_lock;
    bool swapped;
    bool gave_way; /* the remaining steps then do nothing */
};

static void lock_for_session(Conversion *conversion, const List *relids)
{
    ListCell *cell;

    foreach (cell, relids) {
        LockRelationIdForSession(&(LockRelId){lfirst_oid(cell), MyDatabaseId}, SESSION_LOCK);

        MemoryContext caller = MemoryContextSwitchTo(conversion->memory);

        conversion->locked = lappend_oid(conversion->locked, lfirst_oid(cell));
        MemoryContextSwitchTo(caller);
    }
}

static void unlock_for_session(Conversion *conversion)
{
    ListCell *cell;

    foreach (cell, conversion->locked)
        UnlockRelationIdForSession(&(LockRelId){lfirst_oid(cell), MyDatabaseId}, SESSION_LOCK);
    conversion->locked = NIL;
}

static void begin(Conversion *conversion)
{
    const ConversionRequest *request = conversion->request;
    Relation rel = try_relation_open(request->relid, SESSION_LOCK);

    if (rel == NULL)
        return;
    if (request->check(rel, request->options)) {
        lock_for_session(conversion, list_make1_oid(request->relid));
        history_begin(request->relid, CONVERT_TASK, CONVERT_TASK, DEPTH_UNKNOWN);
    }
    relation_close(rel, NoLock);
}

/* Core locks an index alone to move it, and autovacuum the TOAST table, which the swap drops. */
static void take_over(Conversion *conversion)
{
    Relation rel = relation_open(conversion->request->relid, SESSION_LOCK);

    lock_for_session(conversion, RelationGetIndexList(rel));
    if (OidIsValid(rel->rd_rel->reltoastrelid))
        lock_for_session(conversion, list_make1_oid(rel->rd_rel->reltoastrelid));
    relation_close(rel, NoLock);
    leftovers_clear(conversion->request->relid, true);
}

static void prepare(Conversion *conversion)
{
    Oid relid = conversion->request->relid;
    Relation rel = relation_open(relid, SESSION_LOCK);
    HeapCopy *copy = &conversion->copy;

    MemoryContextSwitchTo(conversion->memory);
    copy->shadow = shadow_create(rel, option_list_ours(conversion->request->options));
    MemoryContextSwitchTo(conversion->step_memory);
    lock_for_session(conversion, lcons_oid(copy->shadow.relid, list_copy(copy->shadow.indexes)));
    copy->map = version_map_create();
    copy->changes = change_capture_create(rel);

    /* The worker then watches the table, and clears up if this backend dies. */
    written_tables_add(rel);
    relation_close(rel, NoLock);
    polite_lock(polite_lock_add(NIL, list_make1_oid(relid), ShareRowExclusiveLock));
    change_capture_install(copy->changes);
}

static void copy_all(Conversion *conversion)
{
    heap_copy_all(&conversion->copy);
}

static void build_indexes(Conversion *conversion)
{
    shadow_build_indexes(&conversion->copy.shadow);
}

static void catch_up(Conversion *conversion)
{
    progress_phase("catching up", 0);
    heap_copy_changes(&conversion->copy);
}

static bool is_nearly_current(const Conversion *conversion)
{
    return change_capture_count(conversion->copy.changes) <= MOST_BLOCKS_UNDER_LOCK;
}

static void try_swap(Conversion *conversion)
{
    const ConversionRequest *request = conversion->request;
    HeapCopy *copy = &conversion->copy;

    if (!polite_lock_try(polite_lock_add(NIL, conversion->locked, AccessExclusiveLock),
                         conversion->attempts++))
        return;
    if (change_capture_count(copy->changes) > conversion->blocks_under_lock) {
        conversion->blocks_under_lock =
            Min(2 * conversion->blocks_under_lock, MOST_BLOCKS_UNDER_LOCK);
        return;
    }
    progress_phase("swapping", 0);
    heap_copy_changes(copy);
    shadow_swap(&copy->shadow, copy->horizon, copy->live_rows);
    leftovers_clear(request->relid, true);
    request->finish(request->relid, request->options);
    conversion->swapped = true;
}

/* It holds no snapshot meanwhile, which would keep VACUUM from other tables' dead rows. */
static void wait_for(const Conversion *conversion, LOCKMODE mode)
{
    PopActiveSnapshot();
    InvalidateCatalogSnapshot();
    polite_lock_wait(polite_lock_add(NIL, conversion->locked, mode));
    PushActiveSnapshot(GetTransactionSnapshot());
}

static void wait_for_writers(Conversion *conversion)
{
    wait_for(conversion, ShareLock);
}

static void wait_for_all(Conversion *conversion)
{
    wait_for(conversion, AccessExclusiveLock);
}

static void clear_up(Conversion *conversion)
{
    if (conversion->locked != NIL)
        leftovers_clear(conversion->request->relid, false);
}

static void call_step(void *arg)
{
    Conversion *conversion = arg;

    MemoryContextReset(conversion->step_memory);
    MemoryContextSwitchTo(conversion->step_memory);
    progress_start(conversion->request->relid, CONVERT_TASK);
    progress_phase("waiting", 0);
    PushActiveSnapshot(GetTransactionSnapshot());
    CHECK_FOR_INTERRUPTS();
    conversion->step(conversion);
    PopActiveSnapshot();
}

/* Whoever waits for the swap gets its turn sooner if that goes on. */
static void call_step_or_give_way(void *arg)
{
    Conversion *conversion = arg;

    if (conversion->step == try_swap)
        call_step(conversion);
    else
        conversion->gave_way = !give_way_or_run(conversion->locked, call_step, conversion);
}

/* An abort would release the session locks, which clearing up needs; hence a subtransaction. */
static void run_step(Conversion *conversion, Step step)
{
    if (conversion->gave_way)
        return;
    conversion->step = step;

    ErrorData *error = subtransaction_try(call_step_or_give_way, conversion);

    /* A wait for a lock may see the other statement before the watchdog does. */
    if (error != NULL && error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED) {
        conversion->gave_way = true;
        error = NULL;
    }
    if (error != NULL || conversion->gave_way) {
        history_fail(conversion->request->relid, CONVERT_TASK,
                     error != NULL ? error->message
                                   : "gave way to a statement that waits for the table");
        conversion->step = clear_up;
        subtransaction_try(call_step, conversion);

        /* The commit removes the shadow's files, which takes time. */
        unlock_for_session(conversion);
    }
    dedicate_next_transaction();
    if (error != NULL)
        ReThrowError(error);
}

/* A round copies what was written during the last, so they get shorter, and so will the swap. */
static void catch_up_while_gaining(Conversion *conversion)
{
    uint64 left = change_capture_count(conversion->copy.changes);
    uint64 before;

    do {
        before = left;
        run_step(conversion, catch_up);
        left = change_capture_count(conversion->copy.changes);
    } while (left > FEW_BLOCKS && left < before / 2);
}

static void run_steps(Conversion *conversion)
{
    dedicate_next_transaction();
    run_step(conversion, begin);
    if (conversion->locked == NIL)
        return;
    run_step(conversion, take_over);
    run_step(conversion, prepare);
    run_step(conversion, copy_all);
    run_step(conversion, build_indexes);
    while (!conversion->swapped && !conversion->gave_way) {
        catch_up_while_gaining(conversion);

        /* The blocks of a large open transaction count as changed until it ends. */
        if (!is_nearly_current(conversion)) {
            run_step(conversion, wait_for_writers);
            continue;
        }
        run_step(conversion, try_swap);
        if (!conversion->swapped)
            run_step(conversion, wait_for_all);
    }
    if (conversion->swapped)
        history_finish(conversion->copy.live_rows, DEPTH_UNKNOWN);
}

/* Returns whether it came to an end without giving way. */
static bool run_once(const ConversionRequest *request, bool *swapped)
{
    MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "append_delta conversion",
                                                 ALLOCSET_DEFAULT_SIZES);
    Conversion *conversion = MemoryContextAlloc(memory, sizeof(Conversion));

    *conversion = (Conversion){.request = request,
                               .memory = memory,
                               .blocks_under_lock = FIRST_BLOCKS_UNDER_LOCK,
                               .step_memory = AllocSetContextCreate(
                                   memory, "append_delta conversion step", ALLOCSET_DEFAULT_SIZES)};
    PG_TRY();
    {
        run_steps(conversion);
    }
    PG_FINALLY();
    {
        if (conversion->copy.changes != NULL)
            change_capture_destroy(conversion->copy.changes);
        if (conversion->copy.map != NULL)
            version_map_destroy(conversion->copy.map);
    }
    PG_END_TRY();
    unlock_for_session(conversion);
    *swapped = conversion->swapped;

    bool ended = !conversion->gave_way;

    MemoryContextDelete(memory);
    return ended;
}

bool conversion_run(const ConversionRequest *request)
{
    const char *name = get_rel_name(request->relid);
    bool swapped = false;

    for (int starts = 1; name != NULL && !run_once(request, &swapped); starts++) {
        if (starts == MOST_STARTS)
            ereport(ERROR,
                    (errcode(ERRCODE_OBJECT_IN_USE),
                     errmsg("conversion of table \"%s\" gave way to other statements %d times",
                            name, starts),
                     errhint("Pause the jobs that alter, lock or analyze the table.")));
        ereport(NOTICE,
                (errmsg("conversion of table \"%s\" gave way to another statement, starting again",
                        name)));
    }
    return swapped;
}
