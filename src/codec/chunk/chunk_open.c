/* Creates readers, checks a chunk's header, and says how the chunk is encoded. */
#include "postgres.h"

#include "codec/chunk/chunk_reader.h"

ChunkReader *chunk_reader_create(void)
{
    ChunkReader *reader = codec_alloc_zero(sizeof(ChunkReader));
    MemoryContext context = codec_current_context();
    ByteBuffer empty = {.context = context};

    for (int role = 0; role < SECTION_ROLES; role++)
        reader->sections[role].window = empty;
    reader->numbers.headers = reader->exceptions.headers = reader->entry_reader.headers = empty;
    reader->entries = reader->block_entries = empty;
    reader->values = reader->codes = reader->nulls = empty;
    reader->entry_arena.context = reader->passing_arena.context = reader->value_arena.context =
        context;
    strings_init(&reader->strings, context, reader->sections);
    return reader;
}

static bool has_dictionary(const ChunkHeader *header)
{
    return header->encoding == ENCODING_INTEGER_DICTIONARY ||
           header->encoding == ENCODING_STRING_DICTIONARY;
}

static bool mapping_suits(Mapping mapping, ValueType type)
{
    if (type.class == VALUE_NUMERIC)
        return mapping == MAPPING_NUMERIC;
    if (type.class == VALUE_FLOAT4 || type.class == VALUE_FLOAT8)
        return mapping == MAPPING_FLOAT || mapping == MAPPING_NONE;
    return type.class == VALUE_INTEGER && mapping == MAPPING_NONE;
}

static bool encoding_suits(const ChunkHeader *header, ValueType type)
{
    switch (header->encoding) {
    case ENCODING_NULLS:
        return header->mapping == MAPPING_NONE;
    case ENCODING_INTEGERS:
    case ENCODING_INTEGER_DICTIONARY:
        return mapping_suits(header->mapping, type) && header->scale <= DECIMAL_MAX_SCALE;
    case ENCODING_STRINGS:
    case ENCODING_STRING_DICTIONARY:
        return header->mapping == MAPPING_NONE && value_by_reference(type);
    default:
        return false;
    }
}

void chunk_open(ChunkReader *reader, const ChunkSource *source, ValueType type, int rows)
{
    const ChunkHeader *header = &reader->header;
    int vectors = full_block_count(rows);

    codec_require(rows > 0 && rows <= SEGMENT_MAX_ROWS, "row count");
    reader->source = *source;
    reader->type = type;
    reader->rows = rows;
    section_open_all(&reader->source, &reader->header, reader->sections);
    codec_require(encoding_suits(header, type), "encoding");
    codec_require(has_dictionary(header) == (header->entries > 0) &&
                      header->entries <= (uint32)rows,
                  "dictionary size");

    integers_open(&reader->numbers, &reader->sections[SECTION_NUMBERS], vectors);
    integers_open(&reader->exceptions, &reader->sections[SECTION_EXCEPTIONS], vectors);
    strings_open(&reader->strings, type,
                 has_dictionary(header) ? full_block_count(header->entries) : vectors);
    dictionary_open(reader);
}

static void mention(ChunkReader *reader, bool applies, const char *name)
{
    char *end = reader->description + strlen(reader->description);

    if (!applies)
        return;
    if (end > reader->description)
        *end++ = '+';
    memcpy(end, name, strlen(name) + 1);
}

static const char *commonest_mode(IntegerReader *numbers)
{
    static const char *const names[] = {
        [BLOCK_FRAME] = "frame", [BLOCK_DELTA] = "delta", [BLOCK_RUNS] = "run-length"};
    int blocks[lengthof(names)] = {0};
    int commonest = BLOCK_RUNS;

    for (int block = 0; block < numbers->blocks; block++) {
        BlockHeader header = integers_block(numbers, block);
        int mode = header.low == header.high ? BLOCK_RUNS : header.mode;

        if (header.count > 0 && ++blocks[mode] > blocks[commonest])
            commonest = mode;
    }
    return names[commonest];
}

const char *chunk_describe(ChunkReader *reader)
{
    const ChunkHeader *header = &reader->header;
    const Section *sections = reader->sections;
    bool has_symbols = section_exists(&sections[SECTION_SYMBOLS]);
    bool has_zstd = false;

    for (int role = 0; role < SECTION_ROLES; role++)
        has_zstd |= sections[role].header.compression == COMPRESSION_ZSTD;
    reader->description[0] = '\0';
    mention(reader, header->encoding == ENCODING_NULLS, "null");
    mention(reader, header->mapping != MAPPING_NONE, "decimal");
    mention(reader, header->entries == 1, "constant");
    mention(reader, header->entries > 1, "dictionary");
    if (header->encoding == ENCODING_INTEGERS)
        mention(reader, true, commonest_mode(&reader->numbers));
    mention(reader, header->encoding == ENCODING_STRINGS && !has_symbols, "plain");
    mention(reader, section_exists(&sections[SECTION_PREFIXES]), "prefix");
    mention(reader, has_symbols, "symbols");
    mention(reader, has_zstd, "zstd");
    return reader->description;
}
