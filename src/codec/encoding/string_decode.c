/*
 * Decodes strings in batches that fit the first-level cache. A batch's symbols are expanded in one
 * loop that ignores where strings end; then each string is put together from whole-register copies.
 */
#include "postgres.h"

#include "compat.h"

#include "codec/base/cpu.h"
#include "codec/encoding/string_block.h"

#define BATCH_BYTES 2048
#define LONGEST_VALUE (0x3FFFFFFF - VARHDRSZ)

/* Plain strings from this length on are read straight into their place. */
#define LONG_STRING 8192

/* Needed strings that lie closer than this on average are read with all that is between them. */
#define NEAR_BYTES 2048

/* Neighbouring strings, starting a group. Suffix i lies from bounds[i] to bounds[i + 1]. */
typedef struct StringBatch {
    int count;
    const char *text;
    const uint32 *prefixes; /* or NULL */
    uint32 bounds[VECTOR_ROWS + 1];
} StringBatch;

void strings_init(StringReader *reader, MemoryContext context, Section *sections)
{
    ByteBuffer empty = {.context = context};

    *reader = (StringReader){.sections = sections,
                             .lengths.headers = empty,
                             .prefixes.headers = empty,
                             .symbols = empty,
                             .text = empty,
                             .code_offsets = empty,
                             .scratch.context = context,
                             .fetched_arena.context = context};
}

void strings_open(StringReader *reader, ValueType type, int blocks)
{
    reader->type = type;
    reader->symbols.length = 0;
    reader->fetched_bytes = 0;
    memset(reader->fetched_blocks, 0, sizeof(reader->fetched_blocks));
    arena_reset(&reader->fetched_arena);
    integers_open(&reader->lengths, &reader->sections[SECTION_LENGTHS], blocks);
    integers_open(&reader->prefixes, &reader->sections[SECTION_PREFIXES], blocks);
}

const FsstTable *strings_symbol_table(StringReader *reader)
{
    FsstTable *table = buffer_reserve(&reader->symbols, sizeof(FsstTable));

    if (reader->symbols.length == 0) {
        section_copy(&reader->sections[SECTION_SYMBOLS], 0, sizeof(FsstTable), table);
        fsst_check(table);
        reader->symbols.length = sizeof(FsstTable);
    }
    return table;
}

CPU_KERNEL(static, uint64, total_length, (const uint32 *lengths, int count), (lengths, count))
{
    uint64 total = 0;

    for (int i = 0; i < count; i++)
        total += lengths[i];
    return total;
}

void strings_load_block(StringReader *reader, int number, int count, const Selection *needed,
                        StringBlock *block)
{
    int first = needed ? selection_row(needed, 0) / STRING_GROUP * STRING_GROUP : 0;
    int end = needed ? selection_row(needed, needed->count - 1) + 1 : count;
    bool has_prefixes = section_exists(reader->prefixes.section);
    uint32 longest =
        has_prefixes || strings_have_symbols(reader) ? 2 * STRING_LONGEST_CODED : LONGEST_VALUE;
    BlockHeader header = integers_block32(&reader->lengths, number, count, longest);
    uint64 stored_bytes = reader->sections[SECTION_BYTES].header.length;
    uint32 lengths[VECTOR_ROWS];
    uint64 offset;

    block->count = count;
    block->group = has_prefixes ? STRING_GROUP : 1;
    integers_decode32(&reader->lengths, &header, NULL, lengths);
    section_copy(&reader->sections[SECTION_STARTS], number * sizeof(offset), sizeof(offset),
                 &offset);
    codec_require(offset <= stored_bytes, "string offset");
    block->offsets[first] = offset += total_length(lengths, first);
    for (int i = first; i < end; i++)
        block->offsets[i + 1] = offset += lengths[i];
    codec_require(block->offsets[first] <= offset && offset <= stored_bytes, "string offset");
    if (has_prefixes) {
        header = integers_block32(&reader->prefixes, number, count, STRING_LONGEST_CODED);
        integers_decode32(&reader->prefixes, &header, needed, block->prefixes);
    }
}

int strings_batch_end(const StringBlock *block, int first)
{
    uint64 limit = block->offsets[first] + BATCH_BYTES;
    int end = first + block->group;

    while (end + STRING_GROUP <= block->count && block->offsets[end + STRING_GROUP] <= limit)
        end += STRING_GROUP;
    while (end + block->group <= block->count && block->offsets[end + block->group] <= limit)
        end += block->group;
    return Min(end, block->count);
}

static void load_batch(StringReader *reader, const StringBlock *block, int first, int end,
                       StringBatch *batch)
{
    const uint64 *offsets = block->offsets + first;
    int count = end - first;
    uint32 stored = offsets[count] - offsets[0];

    batch->count = count;
    batch->prefixes = block->group > 1 ? block->prefixes + first : NULL;
    batch->text = section_view(&reader->sections[SECTION_BYTES], offsets[0], stored);
    if (!strings_have_symbols(reader)) {
        for (int i = 0; i <= count; i++)
            batch->bounds[i] = offsets[i] - offsets[0];
        return;
    }

    char *text = buffer_reserve(&reader->text, (size_t)stored * SYMBOL_MAX_LENGTH);
    uint32 *code_offsets = buffer_reserve(&reader->code_offsets, (stored + 1) * sizeof(uint32));

    fsst_expand(strings_symbol_table(reader), (const uint8 *)batch->text, stored, text,
                code_offsets);
    for (int i = 0; i <= count; i++)
        batch->bounds[i] = code_offsets[offsets[i] - offsets[0]];
    batch->text = text;
}

/* Checks the prefixes and the lengths, and returns the bytes of all the strings. */
CPU_KERNEL(static, size_t, measure_batch, (const StringBatch *batch, ValueType type), (batch, type))
{
    size_t total = batch->bounds[batch->count];

    for (int first = 0; batch->prefixes && first < batch->count; first += STRING_GROUP) {
        int end = Min(first + STRING_GROUP, batch->count);
        uint32 longest = 0;
        uint32 sum = 0;

        for (int i = first; i < end; i++) {
            longest = Max(longest, batch->prefixes[i]);
            sum += batch->prefixes[i];
        }
        codec_require(longest <= batch->bounds[first + 1] - batch->bounds[first], "prefix length");
        total += sum;
    }
    for (int i = 0; type.class == VALUE_FIXED && i < batch->count; i++) {
        uint32 prefix = batch->prefixes ? batch->prefixes[i] : 0;

        codec_require(prefix + batch->bounds[i + 1] - batch->bounds[i] == (uint32)type.length,
                      "value length");
    }
    return total;
}

typedef char Register __attribute__((vector_size(32), aligned(1), may_alias));

/* Copies up to 32 bytes too many for each register of a step. */
static pg_attribute_always_inline void copy_loosely(char *to, const char *from, size_t length,
                                                    int registers)
{
    size_t done = 0;

    do {
        for (int i = 0; i < registers; i++, done += sizeof(Register))
            *(Register *)(to + done) = *(const Register *)(from + done);
    } while (done < length);
}

/* Returns the end of what it wrote. The header is VARHDRSZ bytes or none. */
CPU_KERNEL(static, char *, assemble,
           (const StringBatch *batch, size_t header, char *next, Datum *out),
           (batch, header, next, out))
{
    const char *text = batch->text;
    const uint32 *prefixes = batch->prefixes;
    const uint32 *bounds = batch->bounds;
    size_t count = batch->count;

    for (size_t i = 0; i < count; i++) {
        size_t suffix = bounds[i + 1] - bounds[i];
        size_t prefix = prefixes ? prefixes[i] : 0;

        SET_VARSIZE(next, header + prefix + suffix);
        if (prefixes) {
            copy_loosely(next + header, text + bounds[i - i % STRING_GROUP], prefix, 2);
            copy_loosely(next + header + prefix, text + bounds[i], suffix, 1);
        } else {
            copy_loosely(next + header, text + bounds[i], suffix, 2);
        }
        out[i] = PointerGetDatum(next);
        next += MAXALIGN(header + prefix + suffix);
    }
    return next;
}

static size_t header_size(const StringReader *reader)
{
    return reader->type.class == VALUE_FIXED ? 0 : VARHDRSZ;
}

static Datum read_long_string(StringReader *reader, uint64 offset, size_t length, Arena *arena)
{
    size_t header = header_size(reader);

    codec_require(header > 0 || length == (size_t)reader->type.length, "value length");

    char *value = arena_take(arena, header + length);

    SET_VARSIZE(value, header + length);
    section_copy(&reader->sections[SECTION_BYTES], offset, length, value + header);
    return PointerGetDatum(value);
}

void strings_decode_batch(StringReader *reader, const StringBlock *block, int first, int end,
                          Arena *arena, Datum *out)
{
    uint64 stored = block->offsets[end] - block->offsets[first];
    StringBatch batch;

    codec_check_interrupts();
    if (stored >= LONG_STRING && block->group == 1 && !strings_have_symbols(reader)) {
        Assert(end == first + 1);
        out[first] = read_long_string(reader, block->offsets[first], stored, arena);
        return;
    }
    load_batch(reader, block, first, end, &batch);

    size_t room =
        measure_batch(&batch, reader->type) + (size_t)batch.count * (VARHDRSZ + MAXIMUM_ALIGNOF);

    arena->next = assemble(&batch, header_size(reader), arena_reserve(arena, room), out + first);
}

/* Writes the text of a string's stored bytes, and returns its length. */
static inline size_t put_text(StringReader *reader, const char *stored, uint32 length, char *text)
{
    if (!strings_have_symbols(reader)) {
        memcpy(text, stored, length);
        return length;
    }

    uint32 *code_offsets = buffer_reserve(&reader->code_offsets, (length + 1) * sizeof(uint32));

    fsst_expand(strings_symbol_table(reader), (const uint8 *)stored, length, text, code_offsets);
    return code_offsets[length];
}

/* Writes the first of the string's group, and then its own suffix over what they do not share. */
static Datum decode_single(StringReader *reader, const StringBlock *block, int place, Arena *arena)
{
    const uint64 *offsets = block->offsets;
    size_t prefix = block->group > 1 ? block->prefixes[place] : 0;
    int first = prefix > 0 ? place - place % STRING_GROUP : place;
    uint32 own = offsets[place + 1] - offsets[place];
    uint32 shared = prefix > 0 ? offsets[first + 1] - offsets[first] : 0;
    size_t header = header_size(reader);

    if (block->group == 1 && !strings_have_symbols(reader) && own >= LONG_STRING)
        return read_long_string(reader, offsets[place], own, arena);

    const char *stored = section_view(&reader->sections[SECTION_BYTES], offsets[first],
                                      offsets[place + 1] - offsets[first]);
    size_t longest =
        (size_t)Max(own, shared) * (strings_have_symbols(reader) ? SYMBOL_MAX_LENGTH : 1);
    char *value = arena_reserve(arena, VARHDRSZ + prefix + longest);

    codec_require(prefix == 0 || prefix <= put_text(reader, stored, shared, value + header),
                  "prefix length");

    size_t length = prefix + put_text(reader, stored + (offsets[place] - offsets[first]), own,
                                      value + header + prefix);

    if (header > 0)
        SET_VARSIZE(value, header + length);
    codec_require(header > 0 || length == (size_t)reader->type.length, "value length");
    arena->next += MAXALIGN(header + length);
    return PointerGetDatum(value);
}

Datum strings_fetch(StringReader *reader, int block, int count, int place, Arena *arena)
{
    Section *bytes = &reader->sections[SECTION_BYTES];

    /* The first string may well be the only one. */
    if (reader->fetched_bytes == 0) {
        uint16 only = place;
        StringBlock around;

        reader->fetched_bytes = 1;
        strings_load_block(reader, block, count, &(Selection){1, &only}, &around);
        return decode_single(reader, &around, place, arena);
    }
    if (!reader->fetched_blocks[block]) {
        StringBlock *loaded =
            (StringBlock *)arena_take(&reader->fetched_arena, sizeof(StringBlock));

        strings_load_block(reader, block, count, NULL, loaded);
        reader->fetched_blocks[block] = loaded;
    }

    /* Once scattered reads have cost as much as reading all would, all is read. */
    reader->fetched_bytes +=
        bytes->header.compression == COMPRESSION_ZSTD ? SECTION_PIECE_BYTES : NEAR_BYTES;
    if (reader->fetched_bytes >= bytes->header.length)
        section_view(bytes, 0, bytes->header.length);
    return decode_single(reader, reader->fetched_blocks[block], place, arena);
}

/* Finding a string misses the cache once for its offsets, and then again for its bytes. */
void strings_prefetch(const StringReader *reader, uint32 far, uint32 near)
{
    const StringBlock *block = reader->fetched_blocks[far / VECTOR_ROWS];
    const Section *bytes = &reader->sections[SECTION_BYTES];
    uint32 place = far % VECTOR_ROWS;

    if (block) {
        __builtin_prefetch(&block->offsets[place - place % STRING_GROUP]);
        __builtin_prefetch(&block->offsets[place + 1]);
        __builtin_prefetch(&block->prefixes[place]);
    }
    block = reader->fetched_blocks[near / VECTOR_ROWS];
    place = near % VECTOR_ROWS;
    if (block && bytes->window.length > 0 && bytes->window.length == bytes->header.length) {
        __builtin_prefetch(bytes->window.data + block->offsets[place - place % STRING_GROUP]);
        __builtin_prefetch(bytes->window.data + block->offsets[place]);
    }
}

static void decode_needed(StringReader *reader, const StringBlock *block, const Selection *needed,
                          Arena *arena, Datum *out)
{
    Section *bytes = &reader->sections[SECTION_BYTES];
    uint64 start = block->offsets[selection_row(needed, 0)];
    uint64 span = block->offsets[selection_row(needed, needed->count - 1) + 1] - start;

    if (needed->count > 1 && span / needed->count < NEAR_BYTES)
        section_view(bytes, start, span);
    for (int i = 0; i < needed->count; i++) {
        int place = selection_row(needed, i);

        codec_check_interrupts();
        out[place] = decode_single(reader, block, place, arena);
    }
}

void strings_decode(StringReader *reader, int block, int count, const Selection *needed,
                    Arena *arena, Datum *out)
{
    StringBlock strings;

    if (needed && needed->count == 0)
        return;
    if (needed && (needed->count <= count / 4 || needed->count == 1)) {
        strings_load_block(reader, block, count, needed, &strings);
        decode_needed(reader, &strings, needed, arena, out);
        return;
    }
    strings_load_block(reader, block, count, NULL, &strings);
    for (int first = 0; first < count;) {
        int end = strings_batch_end(&strings, first);

        strings_decode_batch(reader, &strings, first, end, arena, out);
        first = end;
    }
}
