/* Reads chunks in every way that chunk.h offers. */
#include "postgres.h"

#include "verify.h"

#define FETCHES 24

static bool row_is_null(const Column *column, int row)
{
    return column->nulls && column->nulls[row];
}

static const char *bytes_of(Datum value, ValueType type, size_t *length)
{
    const char *pointer = DatumGetPointer(value);

    *length = type.length > 0 ? (size_t)type.length : VARSIZE_ANY_EXHDR(pointer);
    return type.length > 0 ? pointer : VARDATA_ANY(pointer);
}

static bool same_value(Datum a, Datum b, ValueType type)
{
    size_t a_length;
    size_t b_length;

    if (!value_by_reference(type))
        return a == b;

    const char *a_bytes = bytes_of(a, type, &a_length);
    const char *b_bytes = bytes_of(b, type, &b_length);

    return a_length == b_length && memcmp(a_bytes, b_bytes, a_length) == 0;
}

/* Without a column to compare with, the value's last byte is touched for the sanitizers. */
static void check_value(const Column *column, int row, Datum value, bool is_null)
{
    size_t length;

    if (column->values) {
        CHECK(is_null == row_is_null(column, row));
        CHECK(is_null || same_value(value, column->values[row], column->type));
    }
    if (is_null || !value_by_reference(column->type))
        return;

    const volatile char *bytes = bytes_of(value, column->type, &length);

    CHECK(value % 8 == 0 && (column->type.length > 0 || VARATT_IS_4B_U(DatumGetPointer(value))));
    if (length > 0)
        (void)bytes[length - 1];
}

static Selection random_selection(int count, uint16 *rows)
{
    uint64 rarity = (uint64)1 << random_below(12);
    Selection selection = {0, rows};

    if (one_in(8))
        return (Selection){(int)random_below(count / rarity + 1), NULL};
    for (int row = 0; row < count; row++)
        if (one_in(rarity))
            rows[selection.count++] = row;
    return selection;
}

static int vector_rows(const Column *column, int number)
{
    return Min(column->rows - number * VECTOR_ROWS, VECTOR_ROWS);
}

static void check_vector(ChunkReader *reader, const Column *column, int number, bool whole)
{
    int rows = vector_rows(column, number);
    uint16 list[VECTOR_ROWS];
    Selection needed = whole ? (Selection){rows, NULL} : random_selection(rows, list);
    const Vector *vector = chunk_decode(reader, number, whole ? NULL : &needed);

    CHECK(vector->rows == rows);
    for (int i = 0; i < needed.count; i++) {
        int row = selection_row(&needed, i);
        bool is_null = vector_is_null(vector, row);
        DecimalBuffer buffer;

        if (vector->form == VECTOR_DICTIONARY)
            CHECK(vector->codes[row] < vector->dictionary->count);
        if (vector->bounded && !is_null) {
            int64 value = (int64)vector->values[vector->form == VECTOR_CONSTANT ? 0 : row];

            CHECK(vector->low <= value && value <= vector->high);
        }
        check_value(column, number * VECTOR_ROWS + row,
                    is_null ? 0 : vector_datum(vector, row, &buffer), is_null);
    }
}

static void check_fetch(ChunkReader *reader, const Column *column, int row)
{
    bool is_null;
    Datum value = chunk_fetch(reader, row, &is_null);

    check_value(column, row, value, is_null);
}

/* The column's values are NULL when they are not known. */
static void read_every_way(ChunkReader *reader, const Column *column, ChunkSource source)
{
    int vectors = (column->rows + VECTOR_ROWS - 1) / VECTOR_ROWS;

    chunk_open(reader, &source, column->type, column->rows);
    for (int i = 0; i < FETCHES; i++) {
        check_fetch(reader, column, i == 0 ? column->rows - 1 : (int)random_below(column->rows));
        if (one_in(2))
            chunk_open(reader, &source, column->type, column->rows);
    }
    for (int i = 0; i < vectors + 2; i++)
        check_vector(reader, column, (int)random_below(vectors), false);
    for (int number = 0; number < vectors; number++)
        check_vector(reader, column, number, true);
    check_fetch(reader, column, 0);
    CHECK(strlen(chunk_describe(reader)) > 0);
}

static void check_distinct(const Column *column, const EncodedChunk *chunk)
{
    bool *used = codec_alloc_zero(chunk->distinct_count);

    for (int row = 0; row < column->rows && chunk->distinct_count > 0; row++) {
        CHECK(chunk->codes[row] < chunk->distinct_count);
        if (!row_is_null(column, row)) {
            CHECK(
                same_value(chunk->distinct[chunk->codes[row]], column->values[row], column->type));
            used[chunk->codes[row]] = true;
        }
    }
    CHECK(memchr(used, false, chunk->distinct_count) == NULL);
}

static void check_order(Dictionary *dictionary, ValueType type)
{
    const Datum *entries = dictionary_values(dictionary);

    for (uint32 i = 1; i < dictionary->count; i++) {
        size_t a_length;
        size_t b_length;
        const char *a = bytes_of(entries[i - 1], type, &a_length);
        const char *b = bytes_of(entries[i], type, &b_length);
        int order = memcmp(a, b, Min(a_length, b_length));

        CHECK(order < 0 || (order == 0 && a_length < b_length));
    }
}

void verify_chunk(ChunkReader *reader, const Column *column, const EncodedChunk *chunk)
{
    check_distinct(column, chunk);
    read_every_way(reader, column, memory_source(chunk->bytes, chunk->length));
    if (chunk_dictionary(reader))
        check_order(chunk_dictionary(reader), column->type);
}

bool read_untrusted(const char *bytes, size_t length, ValueType type, int rows)
{
    jmp_buf handler;

    corruption_handler = &handler;
    if (setjmp(handler) != 0) {
        corruption_handler = NULL;
        return false;
    }
    read_every_way(chunk_reader_create(), &(Column){.type = type, .rows = rows},
                   memory_source(bytes, length));
    corruption_handler = NULL;
    return true;
}
