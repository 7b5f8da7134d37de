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
        if (area->hash_name != NULL)
            RequestAddinShmemSpace(hash_estimate_size(area->max_entries, area->entry_size));
        RequestNamedLWLockTranche(area->name, 1);
    }
}

static HTAB *attach_hash(const ShmemArea *area)
{
    HASHCTL control = {.keysize = area->key_size, .entrysize = area->entry_size};

    return ShmemInitHash(area->hash_name, area->max_entries, area->max_entries, &control,
                         HASH_ELEM | HASH_BLOBS | HASH_FIXED_SIZE);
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
        if (area->hash_name != NULL)
            area->hash = attach_hash(area);
    }
    LWLockRelease(AddinShmemInitLock);
}

void shmem_reserve(ShmemArea *area)
{
    area->next = areas;
    areas = area;
}
