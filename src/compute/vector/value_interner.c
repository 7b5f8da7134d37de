/* Numbers distinct values, so that groups can have keys of one word whatever their type. */
#include "postgres.h"

#include "utils/memutils.h"

#include "compat.h"
#include "compute/vector/value_interner.h"

#define BLOCK_BYTES ((Size)64 * 1024)
#define LARGE_VALUE_BYTES (BLOCK_BYTES / 16)
#define INITIAL_CAPACITY 64

/* What is prefetched for this many values stays in the nearest cache, and in the TLB. */
#define BATCH_VALUES 48

#define NO_SCALE (-1)

/* The decimal that a numeric was last found to equal. */
typedef struct KnownDecimal {
    int64 value;
    int scale;
} KnownDecimal;

static inline bool holds_value(Interner *pool, uint32 number, Datum value, uint64 hash)
{
    TypeInfo *type = pool->type;

    if (number == pool->null_number)
        return false;
    if (type_info_identical(type, pool->values[number], value))
        return true;
    if (type->equality == COMPARE_BYTES || pool->hashes[number] != hash ||
        !type_info_equal(type, pool->values[number], value))
        return false;
    pool->has_variants = true;
    return true;
}

Interner *interner_create(TypeInfo *type)
{
    Interner *pool = palloc0(sizeof(Interner));

    pool->type = type;
    pool->context = CurrentMemoryContext;
    pool->large_values = AllocSetContextCreate(CurrentMemoryContext, "append_delta pool",
                                               ALLOCSET_START_SMALL_SIZES);
    pool->capacity = INITIAL_CAPACITY;
    pool->values = palloc0(pool->capacity * sizeof(Datum));
    pool->hashes = palloc(pool->capacity * sizeof(uint64));
    if (type->equality == COMPARE_NUMERIC)
        pool->decimals = palloc(pool->capacity * sizeof(KnownDecimal));
    interner_reset(pool);
    return pool;
}

void interner_reset(Interner *pool)
{
    hash_index_clear(&pool->index, 0, pool->context);
    MemoryContextReset(pool->large_values);
    pool->count = 0;
    pool->null_number = HASH_ABSENT;
    pool->has_variants = false;
    pool->blocks_used = 0;
    pool->free_bytes = 0;
    pool->value_bytes = 0;
}

static void reserve(Interner *pool, int more)
{
    uint32 needed = pool->count + more;

    if (!hash_index_holds(&pool->index, needed)) {
        hash_index_clear(&pool->index, needed, pool->context);
        hash_index_add(&pool->index, pool->hashes, 0, pool->count);
    }
    if (needed > pool->capacity) {
        pool->capacity = Max(needed, 2 * pool->capacity);
        pool->values = repalloc(pool->values, pool->capacity * sizeof(Datum));
        pool->hashes = repalloc(pool->hashes, pool->capacity * sizeof(uint64));
        if (pool->decimals)
            pool->decimals = repalloc(pool->decimals, pool->capacity * sizeof(KnownDecimal));
    }
}

static void next_block(Interner *pool)
{
    if (pool->blocks_used == list_length(pool->blocks)) {
        MemoryContext caller = MemoryContextSwitchTo(pool->context);

        pool->blocks = lappend(pool->blocks, palloc(BLOCK_BYTES));
        MemoryContextSwitchTo(caller);
    }
    pool->free = list_nth(pool->blocks, pool->blocks_used++);
    pool->free_bytes = BLOCK_BYTES;
}

static Datum copy_value(Interner *pool, Datum value)
{
    if (pool->type->by_value)
        return value;

    Size size = value_size(value, pool->type->length);
    Size padded = MAXALIGN(size);
    char *copy;

    if (padded > LARGE_VALUE_BYTES) {
        copy = MemoryContextAlloc(pool->large_values, size);
    } else {
        if (padded > pool->free_bytes)
            next_block(pool);
        copy = pool->free;
        pool->free += padded;
        pool->free_bytes -= padded;
    }
    pool->value_bytes += padded;
    return PointerGetDatum(memcpy(copy, DatumGetPointer(value), size));
}

static inline uint32 first_candidate(const Interner *pool, uint64 hash)
{
    uint32 at = hash & pool->index.mask;
    uint32 slot;

    while ((slot = pool->index.slots[at]) != 0 && !hash_slot_matches(slot, hash))
        at = (at + 1) & pool->index.mask;
    return slot != 0 ? hash_slot_entry(slot) : 0;
}

/* A search misses the cache three times in a row; taken a step at a time, the misses overlap. */
static void prefetch_candidates(const Interner *pool, const uint64 *hashes, int count)
{
    uint32 candidates[BATCH_VALUES];

    for (int i = 0; i < count; i++) {
        candidates[i] = first_candidate(pool, hashes[i]);
        hash_prefetch(&pool->values[candidates[i]]);
    }
    for (int i = 0; i < count; i++)
        prefetch_value(pool->values[candidates[i]]);
}

static inline uint32 append_value(Interner *pool, Datum copy, uint64 hash)
{
    pool->values[pool->count] = copy;
    pool->hashes[pool->count] = hash;
    if (pool->decimals)
        pool->decimals[pool->count].scale = NO_SCALE;
    return pool->count++;
}

static inline uint32 lookup_one(Interner *pool, Datum value, uint64 hash, bool add)
{
    uint32 at = hash & pool->index.mask;
    uint32 slot;

    while ((slot = pool->index.slots[at]) != 0) {
        if (hash_slot_matches(slot, hash) && holds_value(pool, hash_slot_entry(slot), value, hash))
            return hash_slot_entry(slot);
        at = (at + 1) & pool->index.mask;
    }
    if (!add)
        return HASH_ABSENT;
    pool->index.slots[at] = hash_slot_make(hash, pool->count);
    return append_value(pool, copy_value(pool, value), hash);
}

void interner_lookup(Interner *pool, const Datum *values, int count, bool add, uint32 *numbers)
{
    uint64 hashes[BATCH_VALUES];

    if (add)
        reserve(pool, count);
    for (int first = 0; first < count; first += BATCH_VALUES) {
        int batch = Min(BATCH_VALUES, count - first);

        for (int i = 0; i < batch; i++) {
            hashes[i] = type_info_hash(pool->type, values[first + i]);
            hash_prefetch(&pool->index.slots[hashes[i] & pool->index.mask]);
        }
        if (pool->index.mask >= HASH_CACHED_SLOTS)
            prefetch_candidates(pool, hashes, batch);
        for (int i = 0; i < batch; i++)
            numbers[first + i] = lookup_one(pool, values[first + i], hashes[i], add);
    }
}

static pg_noinline uint32 lookup_as_numeric(Interner *pool, KnownDecimal decimal, uint64 hash,
                                            bool add)
{
    DecimalBuffer buffer;
    uint32 number =
        lookup_one(pool, decimal_to_numeric(decimal.value, decimal.scale, &buffer), hash, add);

    if (number != HASH_ABSENT)
        pool->decimals[number] = decimal;
    return number;
}

static inline uint32 lookup_decimal(Interner *pool, KnownDecimal decimal, uint64 hash, bool add)
{
    uint32 slot;

    for (uint32 at = hash & pool->index.mask; (slot = pool->index.slots[at]) != 0;
         at = (at + 1) & pool->index.mask) {
        if (!hash_slot_matches(slot, hash))
            continue;

        uint32 number = hash_slot_entry(slot);

        if (pool->decimals[number].scale == decimal.scale) {
            if (pool->decimals[number].value == decimal.value)
                return number;
        } else if (pool->hashes[number] == hash) {
            return lookup_as_numeric(pool, decimal, hash, add);
        }
    }
    return add ? lookup_as_numeric(pool, decimal, hash, true) : HASH_ABSENT;
}

void interner_lookup_decimals(Interner *pool, const int64 *values, int scale, int count, bool add,
                              uint32 *numbers)
{
    uint64 hashes[BATCH_VALUES];

    if (add)
        reserve(pool, count);
    for (int first = 0; first < count; first += BATCH_VALUES) {
        int batch = Min(BATCH_VALUES, count - first);

        for (int i = 0; i < batch; i++) {
            hashes[i] = hash_of_decimal(values[first + i], scale);
            hash_prefetch(&pool->index.slots[hashes[i] & pool->index.mask]);
        }
        for (int i = 0; pool->index.mask >= HASH_CACHED_SLOTS && i < batch; i++)
            hash_prefetch(&pool->decimals[first_candidate(pool, hashes[i])]);
        for (int i = 0; i < batch; i++)
            numbers[first + i] =
                lookup_decimal(pool, (KnownDecimal){values[first + i], scale}, hashes[i], add);
    }
}

uint32 interner_lookup_null(Interner *pool, bool add)
{
    if (add && pool->null_number == HASH_ABSENT) {
        reserve(pool, 1);
        pool->null_number = append_value(pool, (Datum)0, HASH_SEED);
    }
    return pool->null_number;
}

Size interner_bytes(const Interner *pool)
{
    Size each = sizeof(Datum) + sizeof(uint64) + (pool->decimals ? sizeof(KnownDecimal) : 0);

    return pool->value_bytes + pool->count * each + (Size)pool->index.mask * sizeof(uint32);
}

void interner_dictionary(const Interner *pool, Dictionary *dictionary)
{
    *dictionary =
        (Dictionary){.id = dictionary_new_id(), .count = pool->count, .values = pool->values};
}
