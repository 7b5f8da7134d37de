/* An interner numbers the distinct values of a type from 0, and keeps the first copy of each. */
#ifndef APPEND_DELTA_VECTOR_VALUE_INTERNER_H
#define APPEND_DELTA_VECTOR_VALUE_INTERNER_H

#include "nodes/pg_list.h"

#include "codec/base/vector.h"
#include "compat.h"
#include "compute/vector/hash_index.h"
#include "compute/vector/type_info.h"

typedef struct Interner {
    TypeInfo *type;
    uint32 count;
    Datum *values;
    uint64 *hashes;
    uint32 null_number; /* HASH_ABSENT until NULL has been given one */

    /* Some value has been looked up that equals the kept copy but differs, as 1.00 from 1.0. */
    bool has_variants;

    /* Private */
    struct KnownDecimal *decimals; /* for numerics; one for each value */
    uint32 capacity;
    HashIndex index;
    MemoryContext context;
    MemoryContext large_values;
    List *blocks; /* of small values; they outlast a reset */
    int blocks_used;
    char *free;
    Size free_bytes;
    Size value_bytes;
} Interner;

/* In the current memory context. The type must outlive the interner. */
extern Interner *interner_create(TypeInfo *type);
extern void interner_reset(Interner *interner);

/*
 * The numbers of up to VECTOR_ROWS values. One that is new is added, or else gets HASH_ABSENT.
 * The type's functions may leave garbage in the current memory context.
 */
extern void interner_lookup(Interner *interner, const Datum *values, int count, bool add,
                            uint32 *numbers);

/* The same for the numerics values[i] / 10^scale. Only a new one is built as a numeric. */
extern void interner_lookup_decimals(Interner *interner, const int64 *values, int scale, int count,
                                     bool add, uint32 *numbers);
extern uint32 interner_lookup_null(Interner *interner, bool add);

extern Size interner_bytes(const Interner *interner);

/* The present contents as a dictionary, good until the interner changes. */
extern void interner_dictionary(const Interner *interner, Dictionary *dictionary);

/* Starts loading a by-reference value of a typical length into the cache. */
static inline void prefetch_value(Datum value)
{
    hash_prefetch(DatumGetPointer(value));
    hash_prefetch(DatumGetPointer(value) + 56);
}

/* The bytes of a plain value of a by-reference type. */
static inline Size value_size(Datum value, int16 length)
{
    return length > 0 ? (Size)length : VARSIZE_ANY(DatumGetPointer(value));
}

#endif
