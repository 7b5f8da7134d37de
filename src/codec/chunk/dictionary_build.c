/*
 * Numbers distinct values with a hash table of 64-bit keys. An integer or a string of up to seven
 * bytes is its own key; longer strings are hashed, and compared afterwards in a loop that can
 * prefetch. If two that differ share a hash, the column goes without a dictionary.
 */
#include "postgres.h"

#include "codec/chunk/dictionary_build.h"
#include "codec/base/hashing.h"
#include "codec/base/runtime.h"

#define HASHED_KEY (UINT64CONST(1) << 63)
#define FIRST_TABLE_BITS 10
#define BATCH 256

/* Strings are taken to be unique if a sample of this size has next to no repeats. */
#define SAMPLE_SIZE 2048
#define SAMPLE_REPEATS 4

typedef struct Table {
    const Bytes *strings; /* or NULL for integers */
    int bits;
    uint32 *slots; /* an entry's number plus one, or zero */
    uint32 count;
    uint32 limit;
    SortItem *entries; /* key, first place and number */
} Table;

static inline uint64 string_key(Bytes string)
{
    if (string.length < sizeof(uint64))
        return load_short(string.data, string.length) | (uint64)string.length << 56;
    return hash_of_bytes(string) | HASHED_KEY;
}

static inline uint32 home_slot(const Table *table, uint64 key)
{
    return (uint32)(((key ^ key >> 32) * HASH_MULTIPLIER) >> (64 - table->bits));
}

static Table create_table(const Bytes *strings, uint32 limit)
{
    return (Table){.strings = strings,
                   .bits = FIRST_TABLE_BITS,
                   .slots = codec_alloc_zero(sizeof(uint32) << FIRST_TABLE_BITS),
                   .limit = limit,
                   .entries = codec_alloc((limit + BATCH) * sizeof(SortItem))};
}

static void free_table(Table *table)
{
    codec_free(table->slots);
    codec_free(table->entries);
}

static void grow_table(Table *table)
{
    table->bits += 2;
    codec_free(table->slots);
    table->slots = codec_alloc_zero(sizeof(uint32) << table->bits);
    for (uint32 i = 0; i < table->count; i++) {
        uint32 slot = home_slot(table, table->entries[i].key);

        while (table->slots[slot] != 0)
            slot = (slot + 1) & ((1U << table->bits) - 1);
        table->slots[slot] = i + 1;
    }
}

static inline uint32 find_or_add(Table *table, uint64 key, uint32 place)
{
    uint32 slot = home_slot(table, key);

    for (; table->slots[slot] != 0; slot = (slot + 1) & ((1U << table->bits) - 1)) {
        if (table->entries[table->slots[slot] - 1].key == key)
            return table->slots[slot] - 1;
    }
    table->entries[table->count] = (SortItem){.key = key, .index = place, .payload = table->count};
    table->slots[slot] = ++table->count;
    return table->count - 1;
}

static bool hashes_were_right(const Table *table, const uint32 *codes, uint32 start, uint32 end)
{
    const Bytes *strings = table->strings;
    uint32 repeats[BATCH];
    uint32 firsts[BATCH];
    uint32 count = 0;

    for (uint32 place = start; place < end; place++) {
        repeats[count] = place;
        firsts[count] = table->entries[codes[place]].index;
        count += (firsts[count] != place) & (strings[place].length >= sizeof(uint64));
    }
    for (uint32 i = 0; i < count; i++)
        bytes_prefetch(strings[firsts[i]]);
    for (uint32 i = 0; i < count; i++)
        if (!bytes_equal(strings[firsts[i]], strings[repeats[i]]))
            return false;
    return true;
}

/* Numbers the values in order of appearance. Returns false if it gave up. */
static bool fill_table(Table *table, const int64 *integers, uint32 count, uint32 *codes)
{
    uint64 keys[BATCH];

    for (uint32 start = 0; start < count && table->count <= table->limit; start += BATCH) {
        uint32 size = Min(count - start, BATCH);
        uint64 any_key = 0;

        codec_check_interrupts();
        if ((table->count + size) * 3 > 1U << table->bits)
            grow_table(table);

        Table local = *table; /* so that stores to the arrays do not force reloads */

        for (uint32 i = 0; i < size; i++) {
            keys[i] = integers ? (uint64)integers[start + i] : string_key(local.strings[start + i]);
            any_key |= keys[i];
            __builtin_prefetch(&local.slots[home_slot(&local, keys[i])]);
        }
        for (uint32 i = 0; i < size; i++)
            codes[start + i] = find_or_add(&local, keys[i], start + i);
        table->count = local.count;
        if (!integers && (any_key & HASHED_KEY) &&
            !hashes_were_right(table, codes, start, start + size))
            return false;
    }
    return table->count <= table->limit;
}

static void renumber_in_order(Table *table, uint32 count, DictionaryBuild *out)
{
    uint32 *ranks = table->slots;

    if (table->strings) {
        item_sort_by_string(table->entries, table->count, table->strings);
    } else {
        for (uint32 i = 0; i < table->count; i++)
            table->entries[i].key ^= (uint64)PG_INT64_MIN;
        item_sort_by_key(table->entries, table->count);
    }
    out->count = table->count;
    out->firsts = codec_alloc(table->count * sizeof(uint32));
    for (uint32 i = 0; i < table->count; i++) {
        out->firsts[i] = table->entries[i].index;
        ranks[table->entries[i].payload] = i;
    }
    for (uint32 i = 0; i < count; i++)
        out->codes[i] = ranks[out->codes[i]];
}

static bool find_distinct(const int64 *integers, const Bytes *strings, uint32 count, uint32 limit,
                          DictionaryBuild *out)
{
    Table table = create_table(strings, limit);

    *out = (DictionaryBuild){.codes = codec_alloc(count * sizeof(uint32))};
    if (fill_table(&table, integers, count, out->codes))
        renumber_in_order(&table, count, out);
    else
        codec_free(out->codes);
    free_table(&table);
    return out->count > 0;
}

/* The sample is of neighbouring pairs, so that it sees short runs as well as scattered repeats. */
static bool sample_is_unique(const Bytes *strings, uint32 count)
{
    uint32 stride = count / (SAMPLE_SIZE / 2);
    Bytes sample[SAMPLE_SIZE];
    uint32 codes[SAMPLE_SIZE];

    for (uint32 i = 0; i < SAMPLE_SIZE; i++)
        sample[i] = strings[i / 2 * stride + hash_step(HASH_SEED, i / 2) % (stride - 1) + i % 2];

    Table table = create_table(sample, SAMPLE_SIZE - SAMPLE_REPEATS);
    bool unique = !fill_table(&table, NULL, SAMPLE_SIZE, codes);

    free_table(&table);
    return unique;
}

bool dictionary_build_integers(const int64 *values, uint32 count, uint32 limit,
                               DictionaryBuild *out)
{
    return find_distinct(values, NULL, count, limit, out);
}

bool dictionary_build_strings(const Bytes *strings, uint32 count, uint32 limit,
                              DictionaryBuild *out)
{
    if (count >= SAMPLE_SIZE * 4 && sample_is_unique(strings, count))
        return false;
    return find_distinct(NULL, strings, count, limit, out);
}
