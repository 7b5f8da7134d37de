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

static inline bool holds_value(Interner *interner, uint32 number, Datum value, uint64 hash)
{
    TypeInfo *type = interner->type;

    if (number == interner->null_number)
        return false;
    if (type_info_identical(type, interner->values[number], value))
        return true;
    if (type->equality == COMPARE_BYTES || interner->hashes[number] != hash ||
        !type_info_equal(type, interner->values[number], value))
        return false;
    interner->has_variants = true;
    return true;
}

Interner *interner_create(TypeInfo *type)
{
    Interner *interner = palloc0(sizeof(Interner));

    interner->type = type;
    interner->context = CurrentMemoryContext;
    interner->large_values = AllocSetContextCreate(CurrentMemoryContext, "append_delta interner",
                                                   ALLOCSET_START_SMALL_SIZES);
    interner->capacity = INITIAL_CAPACITY;
    interner->values = palloc0(interner->capacity * sizeof(Datum));
    interner->hashes = palloc(interner->capacity * sizeof(uint64));
    if (type->equality == COMPARE_NUMERIC)
        interner->decimals = palloc(interner->capacity * sizeof(KnownDecimal));
    interner_reset(interner);
    return interner;
}

void interner_reset(Interner *interner)
{
    hash_index_clear(&interner->index, 0, interner->context);
    MemoryContextReset(interner->large_values);
    interner->count = 0;
    interner->null_number = HASH_ABSENT;
    interner->has_variants = false;
    interner->blocks_used = 0;
    interner->free_bytes = 0;
    interner->value_bytes = 0;
}

static void reserve(Interner *interner, int more)
{
    uint32 needed = interner->count + more;

    if (!hash_index_holds(&interner->index, needed)) {
        hash_index_clear(&interner->index, needed, interner->context);
        hash_index_add(&interner->index, interner->hashes, 0, interner->count);
    }
    if (needed > interner->capacity) {
        interner->capacity = Max(needed, 2 * interner->capacity);
        interner->values = repalloc(interner->values, interner->capacity * sizeof(Datum));
        interner->hashes = repalloc(interner->hashes, interner->capacity * sizeof(uint64));
        if (interner->decimals)
            interner->decimals =
                repalloc(interner->decimals, interner->capacity * sizeof(KnownDecimal));
    }
}

static void next_block(Interner *interner)
{
    if (interner->blocks_used == list_length(interner->blocks)) {
        MemoryContext caller = MemoryContextSwitchTo(interner->context);

        interner->blocks = lappend(interner->blocks, palloc(BLOCK_BYTES));
        MemoryContextSwitchTo(caller);
    }
    interner->free = list_nth(interner->blocks, interner->blocks_used++);
    interner->free_bytes = BLOCK_BYTES;
}

static Datum copy_value(Interner *interner, Datum value)
{
    if (interner->type->by_value)
        return value;

    Size size = value_size(value, interner->type->length);
    Size padded = MAXALIGN(size);
    char *copy;

    if (padded > LARGE_VALUE_BYTES) {
        copy = MemoryContextAlloc(interner->large_values, size);
    } else {
        if (padded > interner->free_bytes)
            next_block(interner);
        copy = interner->free;
        interner->free += padded;
        interner->free_bytes -= padded;
    }
    interner->value_bytes += padded;
    return PointerGetDatum(memcpy(copy, DatumGetPointer(value), size));
}

static inline uint32 first_candidate(const Interner *interner, uint64 hash)
{
    uint32 at = hash & interner->index.mask;
    uint32 slot;

    while ((slot = interner->index.slots[at]) != 0 && !hash_slot_matches(slot, hash))
        at = (at + 1) & interner->index.mask;
    return slot != 0 ? hash_slot_entry(slot) : 0;
}

/* A search misses the cache three times in a row; taken a step at a time, the misses overlap. */
static void prefetch_candidates(const Interner *interner, const uint64 *hashes, int count)
{
    uint32 candidates[BATCH_VALUES];

    for (int i = 0; i < count; i++) {
        candidates[i] = first_candidate(interner, hashes[i]);
        hash_prefetch(&interner->values[candidates[i]]);
    }
    for (int i = 0; i < count; i++)
        prefetch_value(interner->values[candidates[i]]);
}

static inline uint32 append_value(Interner *interner, Datum copy, uint64 hash)
{
    interner->values[interner->count] = copy;
    interner->hashes[interner->count] = hash;
    if (interner->decimals)
        interner->decimals[interner->count].scale = NO_SCALE;
    return interner->count++;
}

static inline uint32 lookup_one(Interner *interner, Datum value, uint64 hash, bool add)
{
    uint32 at = hash & interner->index.mask;
    uint32 slot;

    while ((slot = interner->index.slots[at]) != 0) {
        if (hash_slot_matches(slot, hash) &&
            holds_value(interner, hash_slot_entry(slot), value, hash))
            return hash_slot_entry(slot);
        at = (at + 1) & interner->index.mask;
    }
    if (!add)
        return HASH_ABSENT;
    interner->index.slots[at] = hash_slot_make(hash, interner->count);
    return append_value(interner, copy_value(interner, value), hash);
}

static pg_noinline uint32 lookup_as_numeric(Interner *interner, KnownDecimal decimal, uint64 hash,
                                            bool add)
{
    DecimalBuffer buffer;
    uint32 number =
        lookup_one(interner, decimal_to_numeric(decimal.value, decimal.scale, &buffer), hash, add);

    if (number != HASH_ABSENT)
        interner->decimals[number] = decimal;
    return number;
}

static inline uint32 lookup_decimal(Interner *interner, KnownDecimal decimal, uint64 hash, bool add)
{
    uint32 slot;

    for (uint32 at = hash & interner->index.mask; (slot = interner->index.slots[at]) != 0;
         at = (at + 1) & interner->index.mask) {
        if (!hash_slot_matches(slot, hash))
            continue;

        uint32 number = hash_slot_entry(slot);

        if (interner->decimals[number].scale == decimal.scale) {
            if (interner->decimals[number].value == decimal.value)
                return number;
        } else if (interner->hashes[number] == hash) {
            return lookup_as_numeric(interner, decimal, hash, add);
        }
    }
    return add ? lookup_as_numeric(interner, decimal, hash, true) : HASH_ABSENT;
}

/* The values are Datums if the scale is NO_SCALE, and otherwise decimals. */
static pg_attribute_always_inline void lookup_batches(Interner *interner, const Datum *values,
                                                      int scale, int count, bool add,
                                                      uint32 *numbers)
{
    uint64 hashes[BATCH_VALUES];

    if (add)
        reserve(interner, count);
    for (int first = 0; first < count; first += BATCH_VALUES) {
        int batch = Min(BATCH_VALUES, count - first);

        for (int i = 0; i < batch; i++) {
            hashes[i] = scale == NO_SCALE ? type_info_hash(interner->type, values[first + i])
                                          : hash_of_decimal((int64)values[first + i], scale);
            hash_prefetch(&interner->index.slots[hashes[i] & interner->index.mask]);
        }
        if (interner->index.mask >= HASH_CACHED_SLOTS && scale == NO_SCALE)
            prefetch_candidates(interner, hashes, batch);
        else if (interner->index.mask >= HASH_CACHED_SLOTS)
            for (int i = 0; i < batch; i++)
                hash_prefetch(&interner->decimals[first_candidate(interner, hashes[i])]);
        for (int i = 0; i < batch; i++) {
            Datum value = values[first + i];

            numbers[first + i] =
                scale == NO_SCALE
                    ? lookup_one(interner, value, hashes[i], add)
                    : lookup_decimal(interner, (KnownDecimal){(int64)value, scale}, hashes[i], add);
        }
    }
}

void interner_lookup(Interner *interner, const Datum *values, int count, bool add, uint32 *numbers)
{
    lookup_batches(interner, values, NO_SCALE, count, add, numbers);
}

void interner_lookup_decimals(Interner *interner, const int64 *values, int scale, int count,
                              bool add, uint32 *numbers)
{
    lookup_batches(interner, (const Datum *)values, scale, count, add, numbers);
}

uint32 interner_lookup_null(Interner *interner, bool add)
{
    if (add && interner->null_number == HASH_ABSENT) {
        reserve(interner, 1);
        interner->null_number = append_value(interner, (Datum)0, HASH_SEED);
    }
    return interner->null_number;
}

Size interner_bytes(const Interner *interner)
{
    Size each = sizeof(Datum) + sizeof(uint64) + (interner->decimals ? sizeof(KnownDecimal) : 0);

    return interner->value_bytes + interner->count * each +
           (Size)interner->index.mask * sizeof(uint32);
}

void interner_dictionary(const Interner *interner, Dictionary *dictionary)
{
    *dictionary = (Dictionary){
        .id = dictionary_new_id(), .count = interner->count, .values = interner->values};
}
