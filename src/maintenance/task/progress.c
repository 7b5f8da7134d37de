/* Each backend has a place in shared memory where it reports its running task. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "maintenance/task/progress.h"
#include "storage/page/shmem.h"

typedef struct Report {
    Progress progress; /* under the lock; not in use while its pid is 0 */
    pg_atomic_uint64 rows_done;
} Report;

static Size area_size(void)
{
    return mul_size(MaxBackends, sizeof(Report));
}

static ShmemArea area = {.name = "append_delta progress", .size = area_size};

static Report *mine;
static SubTransactionId started_in;

void progress_start(Oid relid, const char *task)
{
    Progress progress = {.pid = MyProcPid,
                         .database = MyDatabaseId,
                         .relid = relid,
                         .started = GetCurrentTimestamp()};

    strlcpy(progress.task, task, sizeof(progress.task));
    started_in = GetCurrentSubTransactionId();
    mine = (Report *)area.memory + (MyProc - ProcGlobal->allProcs);
    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    mine->progress = progress;
    pg_atomic_init_u64(&mine->rows_done, 0);
    LWLockRelease(area.lock);
}

void progress_phase(const char *phase, uint64 rows_total)
{
    if (mine == NULL)
        return;
    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    strlcpy(mine->progress.phase, phase, sizeof(mine->progress.phase));
    mine->progress.rows_total = rows_total;
    pg_atomic_write_u64(&mine->rows_done, 0);
    LWLockRelease(area.lock);
}

void progress_advance(uint64 rows)
{
    if (mine != NULL)
        pg_atomic_write_u64(&mine->rows_done, pg_atomic_read_u64(&mine->rows_done) + rows);
}

void progress_end(void)
{
    if (mine == NULL)
        return;
    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    mine->progress.pid = 0;
    LWLockRelease(area.lock);
    mine = NULL;
}

Progress *progress_list(int *count)
{
    Report *reports = area.memory;
    Progress *list = palloc(sizeof(Progress) * MaxBackends);

    *count = 0;
    LWLockAcquire(area.lock, LW_SHARED);
    for (int i = 0; i < MaxBackends; i++) {
        if (reports[i].progress.pid == 0)
            continue;
        list[*count] = reports[i].progress;
        list[(*count)++].rows_done = pg_atomic_read_u64(&reports[i].rows_done);
    }
    LWLockRelease(area.lock);
    return list;
}

void progress_at_xact(XactEvent event)
{
    progress_end();
}

void progress_at_subxact(SubXactEvent event, SubTransactionId subxact)
{
    if (event == SUBXACT_EVENT_ABORT_SUB && subxact <= started_in)
        progress_end();
}

void progress_init(void)
{
    shmem_reserve(&area);
}
