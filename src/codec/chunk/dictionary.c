/* Reads a chunk's dictionary: entry by entry while few are wanted, and whole from then on. */
#include "postgres.h"

#include "compat.h"

#include "codec/chunk/chunk_reader.h"

/* Reading one entry alone takes as long as reading this many in bulk. */
#define SINGLE_ENTRY_COST 4
#define SINGLE_INTEGER_COST 256
#define BYTES_PER_UNIT_COST 64

/* A dictionary that costs no more than this is always read whole. */
#define SMALL_COST 256

/* After one that was read whole, single entries of the next count as this much dearer. */
#define EAGERNESS_AFTER_WHOLE 4

static Datum *reserve_entries(ChunkReader *reader)
{
    /* Integer blocks are decoded in whole groups, for which the padding has room. */
    return buffer_reserve(&reader->entries, reader->header.entries * sizeof(Datum));
}

const int64 *dictionary_integers(ChunkReader *reader)
{
    uint32 count = reader->header.entries;
    int64 *entries = (int64 *)reserve_entries(reader);
    bool ascending = true;

    if (reader->entries.length > 0)
        return entries;
    for (int block = 0; block < full_block_count(count); block++) {
        BlockHeader header = integers_block(&reader->entry_reader, block);

        codec_require(header.count == full_block_size(count, block), "block size");
        integers_decode(&reader->entry_reader, &header, NULL,
                        entries + (size_t)block * VECTOR_ROWS);
    }
    for (uint32 i = 1; i < count; i++)
        ascending &= entries[i - 1] < entries[i];
    codec_require(ascending, "dictionary order");
    reader->entries.length = count * sizeof(Datum);
    return entries;
}

bool dictionary_reads_integer_singly(ChunkReader *reader)
{
    reader->spent_singly += SINGLE_INTEGER_COST;
    return reader->entries.length == 0 && reader->spent_singly < reader->header.entries;
}

int64 dictionary_read_integer(ChunkReader *reader, uint32 code)
{
    int block = (int)(code / VECTOR_ROWS);
    uint16 place = code % VECTOR_ROWS;
    BlockHeader header = integers_block(&reader->entry_reader, block);
    int64 entries[VECTOR_ROWS];

    codec_require(header.count == full_block_size(reader->header.entries, block), "block size");
    integers_decode(&reader->entry_reader, &header, &(Selection){1, &place}, entries);
    return entries[place];
}

Datum dictionary_read_entry(ChunkReader *reader, uint32 code, Arena *arena)
{
    int block = (int)(code / VECTOR_ROWS);

    if (reader->entries.length > 0)
        return ((const Datum *)reader->entries.data)[code];
    return strings_fetch(&reader->strings, block, full_block_size(reader->header.entries, block),
                         (int)(code % VECTOR_ROWS), arena);
}

static const Datum *decode_all(Dictionary *dictionary)
{
    ChunkReader *reader = (ChunkReader *)dictionary;
    Datum *entries = reserve_entries(reader);

    for (int block = 0; block < full_block_count(dictionary->count); block++)
        strings_decode(&reader->strings, block, full_block_size(dictionary->count, block), NULL,
                       &reader->entry_arena, entries + (size_t)block * VECTOR_ROWS);
    reader->entries.length = dictionary->count * sizeof(Datum);
    dictionary->values = entries;
    return entries;
}

static const Datum *decode_block(Dictionary *dictionary, uint32 first)
{
    ChunkReader *reader = (ChunkReader *)dictionary;
    int block = (int)(first / VECTOR_ROWS);

    if (dictionary->count <= VECTOR_ROWS)
        return decode_all(dictionary);

    Datum *entries = buffer_reserve(&reader->block_entries, VECTOR_ROWS * sizeof(Datum));

    arena_reset(&reader->passing_arena);
    strings_decode(&reader->strings, block, full_block_size(dictionary->count, block), NULL,
                   &reader->passing_arena, entries);
    return entries;
}

static uint64 bulk_cost(const ChunkReader *reader)
{
    return reader->header.entries +
           reader->sections[SECTION_BYTES].header.length / BYTES_PER_UNIT_COST;
}

/* Never spends much more on single entries than all would cost, in time or in memory. */
static bool may_read_singly(ChunkReader *reader, int count)
{
    uint64 eagerness = reader->last_was_whole ? EAGERNESS_AFTER_WHOLE : 1;

    reader->spent_singly += (uint64)count * SINGLE_ENTRY_COST;
    return SMALL_COST + reader->spent_singly * eagerness < bulk_cost(reader);
}

static Datum read_singly(ChunkReader *reader, uint32 code, Arena *arena)
{
    Datum entry = dictionary_read_entry(reader, code, arena);

    reader->spent_singly += value_bytes(entry, reader->type.length).length / BYTES_PER_UNIT_COST;
    return entry;
}

static Datum decode_one(Dictionary *dictionary, uint32 code)
{
    ChunkReader *reader = (ChunkReader *)dictionary;

    return may_read_singly(reader, 1) ? read_singly(reader, code, &reader->entry_arena)
                                      : decode_all(dictionary)[code];
}

static void decode_some(Dictionary *dictionary, const uint32 *codes, int count, Datum *out)
{
    ChunkReader *reader = (ChunkReader *)dictionary;

    if (!may_read_singly(reader, count)) {
        decode_all(dictionary);
        dictionary_gather(dictionary, codes, count, out);
        return;
    }
    arena_reset(&reader->passing_arena);
    for (int i = 0; i < count; i++) {
        codec_check_interrupts();
        if (i + PREFETCH_DISTANCE < count)
            strings_prefetch(&reader->strings, codes[i + PREFETCH_DISTANCE],
                             codes[i + PREFETCH_DISTANCE / 2]);
        out[i] = read_singly(reader, codes[i], &reader->passing_arena);
    }
}

/* The order of an entry against the bytes. */
static int compare_entry(ChunkReader *reader, uint32 code, const char *bytes, size_t length)
{
    Arena *scratch = &reader->strings.scratch;

    arena_reset(scratch);
    return bytes_compare(
        value_bytes(dictionary_read_entry(reader, code, scratch), reader->type.length),
        (Bytes){bytes, length});
}

static uint32 find(Dictionary *dictionary, const char *bytes, size_t length, bool *equal)
{
    uint32 low = 0;

    *equal = false;
    if (bulk_cost((ChunkReader *)dictionary) <= SMALL_COST)
        dictionary_values(dictionary);
    for (uint32 high = dictionary->count; low < high;) {
        uint32 middle = low + (high - low) / 2;
        int order = compare_entry((ChunkReader *)dictionary, middle, bytes, length);

        *equal |= order == 0;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void search(Dictionary *dictionary, const char *bytes, size_t length, bool *found)
{
    ChunkReader *reader = (ChunkReader *)dictionary;

    for (int block = 0; block < full_block_count(dictionary->count); block++)
        strings_search(&reader->strings, block, full_block_size(dictionary->count, block),
                       (Bytes){bytes, length}, found + (size_t)block * VECTOR_ROWS);
}

uint64 dictionary_new_id(void)
{
    static uint64 last_id;

    return ++last_id;
}

void dictionary_open(ChunkReader *reader)
{
    reader->last_was_whole = reader->dictionary.values != NULL;
    reader->dictionary = (Dictionary){.id = dictionary_new_id(),
                                      .count = reader->header.entries,
                                      .decode_all = decode_all,
                                      .decode_block = decode_block,
                                      .decode_some = decode_some,
                                      .decode_one = decode_one,
                                      .find = find,
                                      .search = search};
    reader->entries.length = 0;
    reader->spent_singly = 0;
    arena_reset(&reader->entry_arena);
    integers_open(&reader->entry_reader, &reader->sections[SECTION_ENTRIES],
                  full_block_count(reader->header.entries));
}

Dictionary *chunk_dictionary(ChunkReader *reader)
{
    return reader->header.encoding == ENCODING_STRING_DICTIONARY ? &reader->dictionary : NULL;
}
