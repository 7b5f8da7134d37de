/* Named areas of shared memory, each with a lock. */
#ifndef APPEND_DELTA_PAGE_SHMEM_H
#define APPEND_DELTA_PAGE_SHMEM_H

#include "storage/lwlock.h"
#include "utils/hsearch.h"

typedef struct ShmemArea {
    const char *name;
    Size (*size)(void);

    /* An area may have a hash table of a fixed size too. Its keys are compared as bytes. */
    const char *hash_name;
    Size key_size;
    Size entry_size;
    long max_entries;

    /* Set when the server starts, and again after a crash. The memory starts as zeros. */
    void *memory;
    HTAB *hash;
    LWLock *lock;

    struct ShmemArea *next;
} ShmemArea;

/* Call it while the library is loaded, with an area that is never freed. */
extern void shmem_reserve(ShmemArea *area);

/* The two steps in which the server sets up shared memory. */
extern void shmem_request_areas(void);
extern void shmem_attach_areas(void);

#endif
