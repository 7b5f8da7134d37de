/* Counters in shared memory, which tables share by their hash. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "utils/rel.h"

#include "storage/page/directory_version.h"
#include "storage/page/shmem.h"

#define COUNTERS 4096

static Size area_size(void)
{
    return COUNTERS * sizeof(pg_atomic_uint64);
}

static ShmemArea area = {.name = "append_delta directory versions", .size = area_size};

void directory_version_init(void)
{
    shmem_reserve(&area);
}

static pg_atomic_uint64 *counter_of(Relation rel)
{
    return (pg_atomic_uint64 *)area.memory +
           (murmurhash32(MyDatabaseId) + RelationGetRelid(rel)) % COUNTERS;
}

void directory_version_advance(Relation rel)
{
    pg_atomic_fetch_add_u64(counter_of(rel), 1);
}

uint64 directory_version_read(Relation rel)
{
    pg_memory_barrier();

    uint64 version = pg_atomic_read_u64(counter_of(rel));

    pg_memory_barrier();
    return version;
}
