/* Hashes of words and of bytes. They are the same in every process, and are never stored. */
#ifndef APPEND_DELTA_BASE_HASHING_H
#define APPEND_DELTA_BASE_HASHING_H

#include "codec/base/bytes.h"

#define HASH_SEED UINT64CONST(0x5be0cd19137e2179)
#define HASH_MULTIPLIER UINT64CONST(0x9e3779b97f4a7c15)

static inline uint64 hash_fold(uint64 a, uint64 b)
{
    uint128 product = (uint128)a * b;

    return (uint64)product ^ (uint64)(product >> 64);
}

static inline uint64 hash_step(uint64 hash, uint64 word)
{
    return hash_fold(hash ^ word, HASH_MULTIPLIER);
}

/* Takes 16 bytes a step. The last step overlaps earlier ones rather than read past the end. */
static inline uint64 hash_of_bytes(Bytes bytes)
{
    const char *next = bytes.data;
    const char *end = next + bytes.length;
    uint64 hash = HASH_SEED + bytes.length * HASH_MULTIPLIER;

    if (bytes.length < sizeof(uint64))
        return hash_step(HASH_SEED, hash_step(hash, load_short(next, bytes.length)));
    for (; end - next > 16; next += 16)
        hash += hash_fold(load_word(next) ^ HASH_MULTIPLIER, load_word(next + 8) ^ hash);
    next = bytes.length > 16 ? end - 16 : bytes.data;
    return hash_step(hash, hash_fold(load_word(next) ^ HASH_MULTIPLIER, load_word(end - 8) ^ hash));
}

#endif
