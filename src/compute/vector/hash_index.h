/* An open-addressed index that finds numbered entries by their hashes. */
#ifndef APPEND_DELTA_VECTOR_HASH_INDEX_H
#define APPEND_DELTA_VECTOR_HASH_INDEX_H

#include "codec/base/hashing.h"

/* The empty statement keeps the compiler from deleting a function that only prefetches. */
static inline void hash_prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* What a search gives for a key that is absent. Numbers of entries are far below it. */
#define HASH_ABSENT 0x7fffffffU

/*
 * The low half of a hash finds a slot; the high half is left for choosing partitions. A slot is 0
 * when free; otherwise a byte of the hash, above the entry's number plus one.
 */
#define HASH_ENTRY_MASK 0x00ffffffU

/* An index of more slots than this is taken to miss the cache. */
#define HASH_CACHED_SLOTS 32768

typedef struct HashIndex {
    uint32 *slots;
    uint32 mask;
    uint32 allocated;
} HashIndex;

/* Empties the index, and sizes it for so many entries. */
extern void hash_index_clear(HashIndex *index, uint32 entries, MemoryContext context);

static inline bool hash_index_holds(const HashIndex *index, uint32 entries)
{
    return entries <= index->mask / 2;
}

static inline uint32 hash_slot_make(uint64 hash, uint32 entry)
{
    return ((uint32)hash & ~HASH_ENTRY_MASK) | (entry + 1);
}

static inline bool hash_slot_matches(uint32 slot, uint64 hash)
{
    return (slot ^ (uint32)hash) <= HASH_ENTRY_MASK;
}

static inline uint32 hash_slot_entry(uint32 slot)
{
    return (slot & HASH_ENTRY_MASK) - 1;
}

/* Adds entries first, first + 1 and so on, which are known to be new. */
extern void hash_index_add(HashIndex *index, const uint64 *hashes, uint32 first, uint32 count);

#endif
