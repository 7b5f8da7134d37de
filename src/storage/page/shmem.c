/* Named areas of shared memory, each with a lock. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"

#include "storage/page/shmem.h"

static ShmemArea *areas;

void shmem_request_areas(void)
{
    for (const ShmemArea *area = areas; area != NULL; area = area->next) {
        RequestAddinShmemSpace(area->size());
        RequestNamedLWLockTranche(area->name, 1);
    }
}

void shmem_attach_areas(void)
{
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
    area->next = areas;
    areas = area;
}
