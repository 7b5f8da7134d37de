/* Looks for bytes in a block of strings, and keeps none of the strings. */
#include "postgres.h"

#include "compat.h"

#include "codec/encoding/string_block.h"

/* The values lie side by side, so one search covers all. A hit that spans two is none. */
static void search_values(const Datum *values, int count, Bytes needle, bool *found)
{
    const char *last = DatumGetPointer(values[count - 1]);
    const char *end = last + VARSIZE(last);
    const char *next = VARDATA(DatumGetPointer(values[0]));
    int i = 0;

    while ((next = bytes_search(next, end, needle)) != NULL) {
        while (i + 1 < count && DatumGetPointer(values[i + 1]) <= next)
            i++;

        const char *value = DatumGetPointer(values[i]);

        if (next < VARDATA(value)) {
            next = VARDATA(value);
            continue;
        }
        found[i] = next + needle.length <= value + VARSIZE(value);
        if (++i == count)
            return;
        next = VARDATA(DatumGetPointer(values[i]));
    }
}

void strings_search(StringReader *reader, int block, int count, Bytes needle, bool *found)
{
    Datum values[VECTOR_ROWS];
    StringBlock strings;

    Assert(reader->type.class != VALUE_FIXED);
    memset(found, needle.length == 0, count);
    if (needle.length == 0)
        return;
    strings_load_block(reader, block, count, NULL, &strings);
    for (int first = 0; first < count;) {
        int end = strings_batch_end(&strings, first);

        arena_reset(&reader->scratch);
        strings_decode_batch(reader, &strings, first, end, &reader->scratch, values);
        search_values(values + first, end - first, needle, found + first);
        first = end;
    }
}

/* Whether a symbol agrees with the needle's next bytes, as far as both go. */
static inline bool symbol_agrees(uint64 symbol, uint32 length, const char *next, uint32 left)
{
    uint64 word = left >= sizeof(uint64) ? load_word(next) : load_short(next, left);
    uint32 common = Min(length, left);

    return common == 0 || (symbol ^ word) << (64 - 8 * common) == 0;
}

/* Reads no further than the first symbol that differs, which mostly is the first of all. */
static inline bool codes_match(const FsstTable *table, Bytes stored, Bytes needle, bool whole)
{
    const uint8 *codes = (const uint8 *)stored.data;
    uint32 done = 0;

    for (uint32 i = 0; i < stored.length; i++) {
        bool is_escape = codes[i] == SYMBOL_ESCAPE;

        codec_require(!is_escape || i + 1 < stored.length, "escape");

        uint64 symbol = is_escape ? codes[++i] : table->bytes[codes[i]];
        uint32 length = is_escape ? 1 : table->lengths[codes[i]];

        if (!symbol_agrees(symbol, length, needle.data + done, needle.length - done))
            return false;
        done += length;
        if (done > needle.length)
            return !whole;
    }
    return done == needle.length;
}

static inline bool plain_matches(Bytes stored, Bytes needle, bool whole)
{
    if (!whole)
        stored.length = Min(stored.length, needle.length);
    return bytes_equal(stored, needle);
}

bool strings_match(StringReader *reader, int block, int count, Bytes needle, bool whole,
                   bool *found)
{
    StringBlock strings;

    if (section_exists(reader->prefixes.section))
        return false;
    strings_load_block(reader, block, count, NULL, &strings);

    const FsstTable *table = strings_have_symbols(reader) ? strings_symbol_table(reader) : NULL;
    const uint64 *offsets = strings.offsets;

    for (int first = 0, end; first < count; first = end) {
        codec_check_interrupts();
        end = strings_batch_end(&strings, first);

        const char *batch = section_view(&reader->sections[SECTION_BYTES], offsets[first],
                                         offsets[end] - offsets[first]);

        for (int i = first; i < end; i++) {
            Bytes stored = {batch + (offsets[i] - offsets[first]), offsets[i + 1] - offsets[i]};

            found[i] = table ? codes_match(table, stored, needle, whole)
                             : plain_matches(stored, needle, whole);
        }
    }
    return true;
}
