/* Named areas of shared memory, each with a lock. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "storage/page/shmem.h"

static ShmemArea *areas;
static shmem_request_hook_type next_request;
static shmem_startup_hook_type next_startup;

static void request_areas(void)
{
    if (next_request != NULL)
        next_request();
    for (const ShmemArea *area = areas; area != NULL; area = area->next) {
        RequestAddinShmemSpace(area->size());
        RequestNamedLWLockTranche(area->name, 1);
    }
}

static void attach_areas(void)
{
    if (next_startup != NULL)
        next_startup();
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    for (ShmemArea *area = areas; area != NULL; area = area->next) {
        bool found;

        area->memory = ShmemInitStruct(area->name, area->size(), &found);
        area->lock = &GetNamedLWLockTranche(area->name)->lock;
        if (!found)
            memset(area->memory, 0, area->size());
    }
    LWLockRelease(AddinShmemInitLock);
}

void shmem_reserve(ShmemArea *area)
{
    if (areas == NULL) {
        next_request = shmem_request_hook;
        shmem_request_hook = request_areas;
        next_startup = shmem_startup_hook;
        shmem_startup_hook = attach_areas;
    }
    area->next = areas;
    areas = area;
}
