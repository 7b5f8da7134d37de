/* How keys are hashed and compared, and the open-addressed index that finds them by hash. */
#ifndef APPEND_DELTA_VECTOR_HASH_INDEX_H
#define APPEND_DELTA_VECTOR_HASH_INDEX_H

#include "fmgr.h"

#include "codec/base/hashing.h"

typedef enum KeyKind {
    KEY_WORD, /* by value, and equal when the bits are */
    KEY_FLOAT4,
    KEY_FLOAT8,
    KEY_BYTES,  /* by reference, and equal when the bytes are */
    KEY_GENERAL /* by the type's own hash and equality functions */
} KeyKind;

typedef struct KeyType {
    KeyKind kind;
    int16 length;
    bool by_value;
    Oid collation;
    FmgrInfo hash;
    FmgrInfo equal;
} KeyType;

/* For a hashable equality operator; or for InvalidOid, which makes values equal by their bytes. */
extern void key_type_init(KeyType *key, Oid type, Oid equality, Oid collation);

/* Whether a key stands for its value by a number in a pool, rather than by its bits. */
static inline bool key_is_pooled(const KeyType *key)
{
    return key->kind >= KEY_BYTES;
}

/* Whether equal values are sure to be the same bytes, unlike 1.0 and 1.00, or 0 and -0. */
static inline bool key_is_exact(const KeyType *key)
{
    return key->kind == KEY_WORD || key->kind == KEY_BYTES;
}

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
