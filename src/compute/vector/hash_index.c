/* Chooses how a type's keys are hashed, and maintains hash indexes. */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compute/vector/hash_index.h"

#define MIN_SLOTS 64

static KeyKind kind_of_equality(Oid function, Oid collation)
{
    switch (function) {
    case F_BOOLEQ:
    case F_CHAREQ:
    case F_INT2EQ:
    case F_INT4EQ:
    case F_INT8EQ:
    case F_INT24EQ:
    case F_INT28EQ:
    case F_INT42EQ:
    case F_INT48EQ:
    case F_INT82EQ:
    case F_INT84EQ:
    case F_OIDEQ:
    case F_ENUM_EQ:
    case F_DATE_EQ:
    case F_TIME_EQ:
    case F_TIMESTAMP_EQ:
    case F_TIMESTAMPTZ_EQ:
    case F_PG_LSN_EQ:
        return KEY_WORD;
    case F_FLOAT4EQ:
        return KEY_FLOAT4;
    case F_FLOAT8EQ:
        return KEY_FLOAT8;
    case F_BYTEAEQ:
    case F_UUID_EQ:
        return KEY_BYTES;
    case F_TEXTEQ:
        return OidIsValid(collation) && get_collation_isdeterministic(collation) ? KEY_BYTES
                                                                                 : KEY_GENERAL;
    default:
        return KEY_GENERAL;
    }
}

void key_type_init(KeyType *key, Oid type, Oid equality, Oid collation)
{
    RegProcedure hash;

    get_typlenbyval(type, &key->length, &key->by_value);
    key->collation = collation;
    if (!OidIsValid(equality)) {
        key->kind = key->by_value ? KEY_WORD : KEY_BYTES;
        return;
    }
    key->kind = kind_of_equality(get_opcode(equality), collation);
    if (key->kind != KEY_GENERAL)
        return;
    if (!get_op_hash_functions(equality, &hash, NULL))
        elog(ERROR, "could not find hash function for hash operator %u", equality);
    fmgr_info(hash, &key->hash);
    fmgr_info(get_opcode(equality), &key->equal);
}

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
