/* Chooses how to store a column. NULLs are set apart first, so no encoding has to know of them. */
#include "postgres.h"

#include "compat.h"

#include "codec/base/decimal.h"
#include "codec/chunk/dictionary_build.h"
#include "codec/encoding/string_list.h"
#include "codec/encoding/position_set.h"
#include "codec/chunk/chunk.h"

/* Codes are slower to decode than integers, so a dictionary must leave at most this share. */
#define INTEGER_DICTIONARY_GAIN 0.7
#define INTEGER_DICTIONARY_MAX_BITS 15

typedef struct Encoder {
    ChunkWriter writer;
    ValueType type;
    Blocks blocks;            /* one for each vector */
    uint32 count;             /* of the values that are not NULL */
    const Datum *values;      /* those values */
    DictionaryBuild distinct; /* among them, where known */
    uint64 raw_length;
} Encoder;

static void gather_values(Encoder *encoder, const Column *column)
{
    Blocks vectors = full_blocks(column->rows);
    int length = value_by_reference(column->type) ? (int)sizeof(Datum) : column->type.length;
    const bool *nulls = column->nulls;
    uint32 count = 0;

    encoder->blocks = vectors;
    encoder->values = column->values;
    encoder->count = column->rows;
    if (!nulls && length == sizeof(Datum))
        return;

    Datum *values = codec_alloc(column->rows * sizeof(Datum));

    for (int vector = 0; vector < vectors.count; vector++) {
        for (uint32 row = vectors.starts[vector]; row < vectors.starts[vector + 1]; row++) {
            values[count] = (Datum)value_integer(column->values[row], length);
            count += !nulls || !nulls[row];
        }
        encoder->blocks.starts[vector + 1] = count;
    }
    encoder->values = values;
    encoder->count = count;
    if (count > 0 && count < (uint32)column->rows)
        position_sets_write(&encoder->writer, SECTION_PRESENCE, &vectors, nulls, false);
}

/* The most entries whose codes would be enough smaller than the plain integers. */
static uint32 integer_dictionary_limit(const Encoder *encoder, size_t plain_size)
{
    size_t packed = plain_size - encoder->blocks.count * sizeof(BlockHeader);
    int bits = (int)(INTEGER_DICTIONARY_GAIN * 8 * (double)packed / encoder->count);

    return Max(Min(1U << Min(bits, INTEGER_DICTIONARY_MAX_BITS), encoder->count / 4), 1);
}

static bool try_integer_dictionary(Encoder *encoder, const int64 *integers, size_t plain_size)
{
    DictionaryBuild *distinct = &encoder->distinct;

    if (!dictionary_build_integers(integers, encoder->count,
                                   integer_dictionary_limit(encoder, plain_size), distinct))
        return false;

    int64 *sorted = codec_alloc(distinct->count * sizeof(int64));
    Blocks entry_blocks = full_blocks(distinct->count);
    ByteBuffer codes = {0};

    for (uint32 i = 0; i < distinct->count; i++)
        sorted[i] = integers[distinct->firsts[i]];

    ByteBuffer entries = integers_encode(sorted, &entry_blocks);

    if (distinct->count > 1)
        codes = integers_encode32(distinct->codes, &encoder->blocks);
    if (distinct->count > 1 &&
        (double)(entries.length + codes.length) > INTEGER_DICTIONARY_GAIN * (double)plain_size)
        return false;
    encoder->writer.header.encoding = ENCODING_INTEGER_DICTIONARY;
    encoder->writer.header.entries = distinct->count;
    section_add_as(&encoder->writer, SECTION_ENTRIES, &entries, COMPRESSION_NONE);
    if (distinct->count > 1)
        section_add(&encoder->writer, SECTION_NUMBERS, &codes);
    return true;
}

static void encode_integers(Encoder *encoder, const int64 *integers)
{
    ByteBuffer plain = integers_encode(integers, &encoder->blocks);

    if (try_integer_dictionary(encoder, integers, plain.length)) {
        buffer_free(&plain);
        return;
    }
    encoder->writer.header.encoding = ENCODING_INTEGERS;
    section_add(&encoder->writer, SECTION_NUMBERS, &plain);
}

/* An exception's place among the decimals gets a neighbour's value, which widens nothing. */
static void write_exceptions(Encoder *encoder, const bool *inexact, uint32 total, int64 *decimals)
{
    const Blocks *blocks = &encoder->blocks;
    Blocks exception_blocks = {.count = blocks->count};
    int64 *exceptions = codec_alloc(total * sizeof(int64));
    const bool *first_exact = memchr(inexact, false, encoder->count);
    int64 filler = first_exact ? decimals[first_exact - inexact] : 0;
    uint32 count = 0;

    for (int block = 0; block < blocks->count; block++) {
        for (uint32 i = blocks->starts[block]; i < blocks->starts[block + 1]; i++) {
            if (inexact[i]) {
                exceptions[count++] = (int64)encoder->values[i];
                decimals[i] = filler;
            }
            filler = decimals[i];
        }
        exception_blocks.starts[block + 1] = count;
    }

    ByteBuffer body = integers_encode(exceptions, &exception_blocks);

    position_sets_write(&encoder->writer, SECTION_EXCEPTION_PLACES, blocks, inexact, true);
    section_add(&encoder->writer, SECTION_EXCEPTIONS, &body);
}

static void encode_floats(Encoder *encoder)
{
    const int64 *floats = (const int64 *)encoder->values;
    int scale = decimal_float_scale(floats, encoder->count, encoder->type.class);

    if (scale < 0) {
        encode_integers(encoder, floats);
        return;
    }

    int64 *decimals = codec_alloc(encoder->count * sizeof(int64));
    bool *inexact = codec_alloc(encoder->count * sizeof(bool));
    uint32 exceptions =
        decimal_from_floats(floats, encoder->count, encoder->type.class, scale, decimals, inexact);

    encoder->writer.header.mapping = MAPPING_FLOAT;
    encoder->writer.header.scale = scale;
    if (exceptions > 0)
        write_exceptions(encoder, inexact, exceptions, decimals);
    encode_integers(encoder, decimals);
    if (exceptions > 0)
        encoder->distinct.count = 0;
    codec_free(decimals);
    codec_free(inexact);
}

static bool try_numerics(Encoder *encoder)
{
    int64 *decimals = codec_alloc(encoder->count * sizeof(int64));
    int scale = decimal_from_numerics(encoder->values, encoder->count, decimals);

    if (scale >= 0) {
        encoder->writer.header.mapping = MAPPING_NUMERIC;
        encoder->writer.header.scale = scale;
        encode_integers(encoder, decimals);
        for (uint32 i = 0; i < encoder->count; i++)
            encoder->raw_length += VARSIZE_ANY(DatumGetPointer(encoder->values[i]));
    }
    codec_free(decimals);
    return scale >= 0;
}

static void write_string_dictionary(Encoder *encoder, const Bytes *strings)
{
    const DictionaryBuild *distinct = &encoder->distinct;
    Bytes *sorted = codec_alloc(distinct->count * sizeof(Bytes));
    Blocks entry_blocks = full_blocks(distinct->count);

    for (uint32 i = 0; i < distinct->count; i++)
        sorted[i] = strings[distinct->firsts[i]];
    encoder->writer.header.encoding = ENCODING_STRING_DICTIONARY;
    encoder->writer.header.entries = distinct->count;
    strings_write(&encoder->writer, sorted, &entry_blocks, true);
    codec_free(sorted);
    if (distinct->count > 1) {
        ByteBuffer codes = integers_encode32(distinct->codes, &encoder->blocks);

        section_add(&encoder->writer, SECTION_NUMBERS, &codes);
    }
}

static void encode_strings(Encoder *encoder)
{
    Bytes *strings = codec_alloc(encoder->count * sizeof(Bytes));
    uint32 count = encoder->count;
    uint64 raw_length = 0;

    for (uint32 i = 0; i < count; i++) {
        __builtin_prefetch(
            DatumGetPointer(encoder->values[Min(i + 2 * PREFETCH_DISTANCE, count - 1)]));
        strings[i] = value_bytes(encoder->values[i], encoder->type.length);
        raw_length += strings[i].data + strings[i].length - DatumGetPointer(encoder->values[i]);
    }
    encoder->raw_length = raw_length;
    if (dictionary_build_strings(strings, count, Max(count * 7 / 8, 1), &encoder->distinct)) {
        write_string_dictionary(encoder, strings);
    } else {
        encoder->writer.header.encoding = ENCODING_STRINGS;
        strings_write(&encoder->writer, strings, &encoder->blocks, false);
    }
    codec_free(strings);
}

static void report_distinct(const Encoder *encoder, const Column *column, EncodedChunk *out)
{
    const DictionaryBuild *distinct = &encoder->distinct;
    Datum *values = codec_alloc(distinct->count * sizeof(Datum));

    for (uint32 i = 0; i < distinct->count; i++)
        values[i] = encoder->values[distinct->firsts[i]];
    out->distinct_count = distinct->count;
    out->distinct = values;
    out->codes = distinct->codes;
    if (encoder->count < (uint32)column->rows) {
        uint32 *codes = codec_alloc(column->rows * sizeof(uint32));

        for (int row = 0, place = 0; row < column->rows; row++)
            codes[row] = column->nulls[row] ? 0 : distinct->codes[place++];
        out->codes = codes;
    }
}

void chunk_encode(const Column *column, int compression_level, EncodedChunk *out)
{
    Encoder encoder = {.writer = {.level = compression_level, .rows = column->rows},
                       .type = column->type};
    ValueClass class = column->type.class;

    Assert(column->rows > 0 && column->rows <= SEGMENT_MAX_ROWS);
    codec_check_interrupts();
    gather_values(&encoder, column);
    if (!value_by_reference(column->type))
        encoder.raw_length = (uint64)encoder.count * column->type.length;

    if (encoder.count == 0)
        encoder.writer.header.encoding = ENCODING_NULLS;
    else if (class == VALUE_INTEGER)
        encode_integers(&encoder, (const int64 *)encoder.values);
    else if (class == VALUE_FLOAT4 || class == VALUE_FLOAT8)
        encode_floats(&encoder);
    else if (class != VALUE_NUMERIC || !try_numerics(&encoder))
        encode_strings(&encoder);

    *out = (EncodedChunk){.raw_length = encoder.raw_length};
    section_finish(&encoder.writer, out);
    if (encoder.distinct.count > 0)
        report_distinct(&encoder, column, out);
    if (encoder.values != column->values)
        codec_free((void *)encoder.values);
}
