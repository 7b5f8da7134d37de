/* Encodes a list of strings: takes off shared prefixes, then applies symbols, zstd or neither. */
#include "postgres.h"

#include "codec/encoding/string_list.h"

/* A symbol table has to pay for its own 2 kB, and is no match for zstd on long values. */
#define SYMBOLS_LEAST_BYTES 8192
#define SYMBOLS_LONGEST_MEAN 2048

/* Each way of storing is slower to read than the one before, and must beat it by this factor. */
#define SYMBOLS_GAIN 0.85
#define ZSTD_GAIN_OVER_BYTES 0.8
#define ZSTD_GAIN_OVER_SYMBOLS 0.6

#define PREFIX_LEAST_MEAN 2
#define PREFIX_LEAST_BYTES 256

static uint32 common_prefix(Bytes a, Bytes b)
{
    uint32 limit = Min(a.length, b.length);
    uint32 length = 0;

    for (; length + sizeof(uint64) <= limit; length += sizeof(uint64)) {
        uint64 difference = load_word(a.data + length) ^ load_word(b.data + length);

        if (difference != 0)
            return length + __builtin_ctzll(difference) / 8;
    }
    while (length < limit && a.data[length] == b.data[length])
        length++;
    return length;
}

/*
 * Sharing with the first of a group, not with the string before, costs a little space and leaves
 * no chain of dependent copies in the decoder. Returns NULL if too little is shared.
 */
static uint32 *find_prefixes(const Bytes *strings, uint32 count)
{
    uint32 *prefixes = codec_alloc(count * sizeof(uint32));
    uint64 shared = 0;

    for (uint32 i = 0; i < count; i++) {
        uint32 first = i - i % STRING_GROUP;

        bytes_prefetch(strings[Min(i + PREFETCH_DISTANCE, count - 1)]);
        prefixes[i] = i == first ? 0 : common_prefix(strings[first], strings[i]);
        shared += prefixes[i];
    }
    if (shared >= (uint64)count * PREFIX_LEAST_MEAN + PREFIX_LEAST_BYTES)
        return prefixes;
    codec_free(prefixes);
    return NULL;
}

static ByteBuffer join_suffixes(const Bytes *strings, uint32 count, const uint32 *prefixes,
                                uint32 *lengths)
{
    ByteBuffer text = {0};
    size_t total = 0;

    for (uint32 i = 0; i < count; i++) {
        lengths[i] = strings[i].length - (prefixes ? prefixes[i] : 0);
        total += lengths[i];
    }

    char *next = buffer_extend(&text, total);

    for (uint32 i = 0; i < count; i++) {
        bytes_prefetch(strings[Min(i + PREFETCH_DISTANCE, count - 1)]);
        memcpy(next, strings[i].data + strings[i].length - lengths[i], lengths[i]);
        next += lengths[i];
    }
    memset(next, 0, BUFFER_PADDING);
    return text;
}

/* Replaces the text and the lengths with codes, unless the share of bytes left is too large. */
static bool try_symbols(ChunkWriter *writer, ByteBuffer *text, uint32 *lengths, uint32 count,
                        double share_to_beat)
{
    double share;
    FsstEncoder *encoder = fsst_train(text, lengths, count, &share);
    bool pays = share + sizeof(FsstTable) / (double)text->length < share_to_beat;

    if (pays) {
        ByteBuffer codes = fsst_compress(encoder, text, lengths, count);
        ByteBuffer table = {0};

        buffer_append(&table, fsst_table(encoder), sizeof(FsstTable));
        section_add_as(writer, SECTION_SYMBOLS, &table, COMPRESSION_NONE);
        buffer_free(text);
        *text = codes;
    }
    codec_free(encoder);
    return pays;
}

static Compression compress_text(ChunkWriter *writer, ByteBuffer *text, uint32 *lengths,
                                 uint32 count, bool all_short)
{
    double zstd_share = section_zstd_cost(writer, text) / (double)Max(text->length, 1);
    bool suits_symbols =
        all_short && text->length >= SYMBOLS_LEAST_BYTES &&
        (text->length <= (size_t)count * SYMBOLS_LONGEST_MEAN || writer->level == 0);

    if (suits_symbols && try_symbols(writer, text, lengths, count,
                                     Min(SYMBOLS_GAIN, zstd_share / ZSTD_GAIN_OVER_SYMBOLS)))
        return COMPRESSION_NONE;
    return zstd_share < ZSTD_GAIN_OVER_BYTES ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

static void write_starts(ChunkWriter *writer, const uint32 *lengths, const Blocks *blocks)
{
    ByteBuffer body = {0};
    uint64 start = 0;

    for (int block = 0; block < blocks->count; block++) {
        buffer_append(&body, &start, sizeof(start));
        for (uint32 i = blocks->starts[block]; i < blocks->starts[block + 1]; i++)
            start += lengths[i];
    }
    section_add_as(writer, SECTION_STARTS, &body, COMPRESSION_NONE);
}

/* Frees the array. */
static void write_lengths(ChunkWriter *writer, SectionRole role, uint32 *lengths,
                          const Blocks *blocks)
{
    ByteBuffer body = integers_encode32(lengths, blocks);

    section_add_as(writer, role, &body, COMPRESSION_NONE);
    codec_free(lengths);
}

void strings_write(ChunkWriter *writer, const Bytes *strings, const Blocks *blocks, bool sorted)
{
    uint32 count = blocks_total(blocks);
    uint32 longest = 0;

    for (uint32 i = 0; i < count; i++)
        longest = Max(longest, strings[i].length);

    bool all_short = longest <= STRING_LONGEST_CODED;
    uint32 *prefixes = sorted && all_short ? find_prefixes(strings, count) : NULL;
    uint32 *lengths = codec_alloc(count * sizeof(uint32));
    ByteBuffer text = join_suffixes(strings, count, prefixes, lengths);
    Compression compression = compress_text(writer, &text, lengths, count, all_short);

    write_starts(writer, lengths, blocks);
    write_lengths(writer, SECTION_LENGTHS, lengths, blocks);
    if (prefixes)
        write_lengths(writer, SECTION_PREFIXES, prefixes, blocks);
    section_add_as(writer, SECTION_BYTES, &text, compression);
}
