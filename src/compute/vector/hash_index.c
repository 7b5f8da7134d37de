/* Sizes and fills hash indexes. Their users search them inline. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "compute/vector/hash_index.h"

#define MIN_SLOTS 64

void hash_index_clear(HashIndex *index, uint32 entries, MemoryContext context)
{
    if (entries >= HASH_ENTRY_MASK)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("too many keys for one hash table")));

    uint32 size = pg_nextpower2_32(Max(MIN_SLOTS, 2 * entries + 2));

    /* Growing in place keeps the pages that are already mapped. */
    if (size > index->allocated) {
        index->slots = index->slots ? repalloc(index->slots, size * sizeof(uint32))
                                    : MemoryContextAlloc(context, size * sizeof(uint32));
        index->allocated = size;
    }
    memset(index->slots, 0, size * sizeof(uint32));
    index->mask = size - 1;
}

void hash_index_add(HashIndex *index, const uint64 *hashes, uint32 first, uint32 count)
{
    uint32 *slots = index->slots;
    uint32 mask = index->mask;

    for (uint32 i = 0; i < count; i++) {
        uint32 at = hashes[i] & mask;

        if (i + PREFETCH_DISTANCE < count)
            hash_prefetch(&slots[hashes[i + PREFETCH_DISTANCE] & mask]);
        while (slots[at] != 0)
            at = (at + 1) & mask;
        slots[at] = hash_slot_make(hashes[i], first + i);
    }
}
