/* A ring in shared memory of the most recent tasks. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "maintenance/task/history.h"
#include "storage/page/shmem.h"

#define HISTORY_LENGTH 2048

typedef struct Ring {
    uint64 written;
    HistoryRecord records[HISTORY_LENGTH];
} Ring;

static Size area_size(void)
{
    return sizeof(Ring);
}

static ShmemArea area = {.name = "append_delta history", .size = area_size};

/* The task that was begun; its relid is invalid if there is none. */
static HistoryRecord current;

void history_begin(Oid relid, const char *task, const char *trigger, int depth_before)
{
    current = (HistoryRecord){.database = MyDatabaseId,
                              .relid = relid,
                              .started = GetCurrentTimestamp(),
                              .depth_before = depth_before};
    strlcpy(current.task, task, sizeof(current.task));
    strlcpy(current.trigger, trigger, sizeof(current.trigger));
}

void history_finish(uint64 rows, int depth_after)
{
    Ring *ring = area.memory;

    if (!OidIsValid(current.relid))
        return;
    current.finished = GetCurrentTimestamp();
    current.rows = rows;
    current.depth_after = depth_after;
    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    ring->records[ring->written++ % HISTORY_LENGTH] = current;
    LWLockRelease(area.lock);
    current.relid = InvalidOid;
}

void history_fail(Oid relid, const char *trigger, const char *error)
{
    if (current.relid != relid)
        history_begin(relid, "plan", trigger, DEPTH_UNKNOWN);
    strlcpy(current.error, error,
            pg_mbcliplen(error, (int)strlen(error), HISTORY_ERROR_SIZE - 1) + 1);
    history_finish(0, DEPTH_UNKNOWN);
}

HistoryRecord *history_list(int *count)
{
    const Ring *ring = area.memory;
    HistoryRecord *list = palloc(sizeof(ring->records));

    LWLockAcquire(area.lock, LW_SHARED);
    *count = (int)Min(ring->written, HISTORY_LENGTH);
    for (int i = 0; i < *count; i++)
        list[i] = ring->records[(ring->written - *count + i) % HISTORY_LENGTH];
    LWLockRelease(area.lock);
    return list;
}

void history_init(void)
{
    shmem_reserve(&area);
}
