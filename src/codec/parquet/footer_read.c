/*
 * Reads a footer. Fields go by the ids that parquet.thrift gives them. Every count is checked
 * against the bytes that are left before memory is taken.
 */
#include "postgres.h"

#include "codec/parquet/fault.h"
#include "codec/parquet/footer.h"
#include "codec/parquet/schema.h"

#define TRAILER_SIZE 8
#define DAMAGED_FOOTER "its footer is damaged"

/* A little under what the required fields take. It keeps memory within ten times the footer. */
#define SMALLEST_CHUNK_ENTRY 16
#define SMALLEST_GROUP_ENTRY 3

/* The members of the union ColumnOrder that we know. */
#define ORDER_OF_TYPE 1
#define ORDER_OF_FLOATS 2

/* The first writers ordered every type as a signed one, and bytes too. */
static bool has_signed_order(const LeafType *type)
{
    return type->physical < PARQUET_BYTE_ARRAY && !type->is_unsigned;
}

static void read_statistics(ThriftReader *reader, ThriftType struct_type, const LeafType *type,
                            ParquetStatistics *statistics)
{
    foreach_field (field, reader, struct_type) {
        if (field.id == 5 || (field.id == 1 && has_signed_order(type)))
            statistics->high = thrift_binary(reader, field.type);
        else if (field.id == 6 || (field.id == 2 && has_signed_order(type)))
            statistics->low = thrift_binary(reader, field.type);
        else if (field.id == 3)
            statistics->nulls = thrift_integer(reader, field.type);
        else if (field.id == 9 && field.type == THRIFT_I64)
            statistics->nans = thrift_integer(reader, field.type);
        else
            thrift_skip(reader, field.type);
    }
}

static void read_chunk_metadata(ThriftReader *reader, ThriftType type, const ParquetField *leaf,
                                ParquetChunk *chunk)
{
    int64 physical = -1;
    int64 dictionary = 0;
    int64 *const numbers[] = {[1] = &physical,
                              [5] = &chunk->entries,
                              [6] = &chunk->raw_length,
                              [7] = &chunk->pages.length,
                              [9] = &chunk->first_data_page,
                              [11] = &dictionary,
                              [14] = &chunk->bloom_offset};

    foreach_field (field, reader, type) {
        if (field.id == 4)
            chunk->codec = thrift_int32(reader, field.type);
        else if (field.id == 12)
            read_statistics(reader, field.type, &leaf->type, &chunk->statistics);
        else if (field.id > 0 && field.id < (int)lengthof(numbers) && numbers[field.id])
            *numbers[field.id] = thrift_integer(reader, field.type);
        else
            thrift_skip(reader, field.type);
    }
    parquet_require(!reader->has_failed, DAMAGED_FOOTER);
    parquet_require(physical == leaf->type.physical, "a chunk is not of the schema's type");

    /* Writers put 0 for a page that is not there. */
    chunk->pages.offset =
        dictionary > 0 && (dictionary < chunk->first_data_page || chunk->first_data_page == 0)
            ? dictionary
            : chunk->first_data_page;
}

static void read_chunk(ThriftReader *reader, const ParquetField *leaf, ParquetChunk *chunk)
{
    int64 *const numbers[] = {&chunk->offset_index.offset, &chunk->offset_index.length,
                              &chunk->column_index.offset, &chunk->column_index.length};

    *chunk = (ParquetChunk){.entries = -1, .statistics = {.nulls = -1, .nans = -1}};
    foreach_field (field, reader, THRIFT_STRUCT) {
        chunk->is_encrypted |= field.id == 8 || field.id == 9;
        if (field.id == 1 && field.type == THRIFT_BINARY) {
            if (thrift_binary(reader, field.type).length > 0)
                parquet_fail(PARQUET_UNSUPPORTED, "its data is in another file");
        } else if (field.id == 3) {
            read_chunk_metadata(reader, field.type, leaf, chunk);
        } else if (field.id >= 4 && field.id <= 7) {
            *numbers[field.id - 4] = thrift_integer(reader, field.type);
        } else {
            thrift_skip(reader, field.type);
        }
    }
}

static void check_chunk(const ParquetFile *file, int64 rows, const ParquetField *leaf,
                        const ParquetChunk *chunk)
{
    if (chunk->is_encrypted || rows == 0)
        return;
    parquet_require(leaf->repeat_level > 0 ? chunk->entries >= rows : chunk->entries == rows,
                    "a chunk and its row group differ in their number of rows");
    parquet_require(parquet_file_holds(file, chunk->pages.offset, chunk->pages.length),
                    "a chunk lies outside the file");
}

static void read_group(ThriftReader *reader, ParquetFile *file, ParquetGroup *group)
{
    int width = file->root.leaf_count;
    bool has_chunks = width == 0;

    group->rows = -1;
    foreach_field (field, reader, THRIFT_STRUCT) {
        if (field.id == 3) {
            group->rows = thrift_integer(reader, field.type);
        } else if (field.id == 1) {
            parquet_require(thrift_list(reader, field.type, THRIFT_STRUCT) == width,
                            "a row group and the schema differ in their number of columns");
            for (int i = 0; i < width; i++) {
                parquet_place.column = file->leaves[i]->path;
                read_chunk(reader, file->leaves[i], &group->chunks[i]);
            }
            parquet_place.column = NULL;
            has_chunks = true;
        } else {
            thrift_skip(reader, field.type);
        }
    }
    parquet_require(!reader->has_failed && has_chunks && group->rows >= 0 &&
                        group->rows <= PG_INT64_MAX - file->rows,
                    DAMAGED_FOOTER);
    for (int i = 0; i < width; i++) {
        parquet_place.column = file->leaves[i]->path;
        check_chunk(file, group->rows, file->leaves[i], &group->chunks[i]);
    }
    parquet_place.column = NULL;
    file->rows += group->rows;
}

static void read_groups(ThriftReader *reader, ThriftType type, ParquetFile *file)
{
    size_t width = file->root.leaf_count;
    int count = thrift_list(reader, type, THRIFT_STRUCT);

    if (count * Max(width, 1) > PARQUET_MAX_CHUNKS)
        parquet_fail(PARQUET_TOO_LARGE, "it has more than 4000000 column chunks");
    parquet_require(file->leaves != NULL && file->groups == NULL &&
                        count * (SMALLEST_GROUP_ENTRY + width * SMALLEST_CHUNK_ENTRY) <=
                            thrift_left(reader),
                    DAMAGED_FOOTER);

    ParquetChunk *chunks = codec_alloc(count * width * sizeof(ParquetChunk));

    file->group_count = count;
    file->groups = codec_alloc(count * sizeof(ParquetGroup));
    for (int i = 0; i < count; i++) {
        codec_check_interrupts();
        file->groups[i].chunks = chunks + i * width;
        read_group(reader, file, &file->groups[i]);
    }
}

static void forget_bounds(ParquetFile *file, int leaf)
{
    for (int i = 0; i < file->group_count; i++) {
        ParquetChunk *chunk = &file->groups[i].chunks[leaf];

        chunk->statistics.low = chunk->statistics.high = (Bytes){0};
        chunk->column_index.offset = 0;
    }
}

static void read_orders(ThriftReader *reader, ThriftType type, ParquetFile *file)
{
    int count = thrift_list(reader, type, THRIFT_STRUCT);

    for (int i = 0; i < count; i++) {
        bool is_known = false;

        foreach_field (field, reader, THRIFT_STRUCT) {
            is_known = field.id == ORDER_OF_TYPE || field.id == ORDER_OF_FLOATS;
            thrift_skip(reader, field.type);
        }
        if (!is_known && i < file->root.leaf_count)
            forget_bounds(file, i);
    }
}

static bool starts_with(Bytes bytes, const char *prefix)
{
    return bytes.length >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static bool has_dictionary(const ParquetFile *file, int leaf)
{
    for (int i = 0; i < file->group_count; i++) {
        const ParquetChunk *chunk = &file->groups[i].chunks[leaf];

        if (chunk->pages.offset != chunk->first_data_page)
            return true;
    }
    return false;
}

static bool writer_errs_in_bounds(Bytes program, const ParquetFile *file, int leaf)
{
    const LeafType *type = &file->leaves[leaf]->type;

    /* A chunk's bounds leave out each whole page that has a NaN. */
    if (starts_with(program, "Polars"))
        return type->physical == PARQUET_FLOAT || type->physical == PARQUET_DOUBLE;

    /*
     * It has dictionaries only for pandas' categories, and bounds those in their listed order. In
     * a required column it stores NaT as the least integer, which its bounds leave out.
     */
    if (starts_with(program, "fastparquet"))
        return has_dictionary(file, leaf) ||
               (type->annotation == ANNOTATION_TIMESTAMP && file->leaves[leaf]->present_level == 0);

    /* Before version 4, Arrow's writer compared decimals of fixed bytes wrongly. */
    return type->annotation == ANNOTATION_DECIMAL && type->physical >= PARQUET_BYTE_ARRAY &&
           (starts_with(program, "parquet-cpp version") ||
            starts_with(program, "parquet-cpp-arrow version 2.") ||
            starts_with(program, "parquet-cpp-arrow version 3."));
}

static void read_metadata(ThriftReader *reader, ParquetFile *file)
{
    Bytes program = {0};

    foreach_field (field, reader, THRIFT_STRUCT) {
        if (field.id == 2)
            parquet_schema_read(reader, field.type, file);
        else if (field.id == 4)
            read_groups(reader, field.type, file);
        else if (field.id == 6)
            program = thrift_binary(reader, field.type);
        else if (field.id == 7 && file->groups != NULL)
            read_orders(reader, field.type, file);
        else
            thrift_skip(reader, field.type);
    }
    parquet_require(!reader->has_failed && file->groups != NULL, DAMAGED_FOOTER);
    for (int i = 0; i < file->root.leaf_count; i++) {
        const LeafType *type = &file->leaves[i]->type;

        /* A logical type that we do not know has an order that we do not know. */
        if (type->physical == PARQUET_INT96 || type->annotation == ANNOTATION_OTHER ||
            writer_errs_in_bounds(program, file, i))
            forget_bounds(file, i);
    }
}

static uint32 read_footer_length(const ParquetSource *source)
{
    char head[PARQUET_MAGIC_SIZE] = {0};
    char trailer[TRAILER_SIZE] = {0};

    if (source->size >= PARQUET_MAGIC_SIZE)
        source->read(source->arg, 0, sizeof(head), head);
    if (source->size >= PARQUET_MAGIC_SIZE + TRAILER_SIZE)
        source->read(source->arg, source->size - TRAILER_SIZE, sizeof(trailer), trailer);
    if (memcmp(trailer + 4, PARQUET_ENCRYPTED_MAGIC, PARQUET_MAGIC_SIZE) == 0)
        parquet_fail(PARQUET_UNSUPPORTED, "it is encrypted");
    parquet_require(memcmp(head, PARQUET_MAGIC, PARQUET_MAGIC_SIZE) == 0,
                    "it is not a Parquet file");
    parquet_require(memcmp(trailer + 4, PARQUET_MAGIC, PARQUET_MAGIC_SIZE) == 0,
                    "it is truncated, and has no footer");

    uint32 length = load_uint32(trailer);

    parquet_require(length <= source->size - PARQUET_MAGIC_SIZE - TRAILER_SIZE,
                    "its footer claims to be longer than the file");
    if (length > PARQUET_MAX_FOOTER)
        parquet_fail(PARQUET_TOO_LARGE, "its footer is larger than 256 MB");
    return length;
}

ParquetFile *parquet_footer_read(const ParquetSource *source)
{
    parquet_place = (ParquetPlace){.file = source->name};

    uint32 length = read_footer_length(source);
    char *footer = codec_alloc(length);
    ParquetFile *file = codec_alloc_zero(sizeof(ParquetFile));
    ThriftReader reader = thrift_reader(footer, length);

    file->source = *source;
    file->data_end = source->size - TRAILER_SIZE - length;
    source->read(source->arg, file->data_end, length, footer);
    read_metadata(&reader, file);
    return file;
}
