/* Cuts any bytes into the values of a column, which must then come back bit for bit. */
#include "postgres.h"

#include "codec/base/bytes.h"

#include "fuzz.h"
#include "../unit/generate.h"
#include "../unit/verify.h"

#define NULL_MARK 0xFF

static Datum make_value(const uint8 *bytes, size_t length, ValueType type)
{
    Datum word = 0;

    if (type.length < 0)
        return make_varlena(bytes, length);
    if (type.class == VALUE_FIXED)
        return PointerGetDatum(memcpy(codec_alloc(length), bytes, length));
    memcpy(&word, bytes, length);
    return (Datum)value_integer(word, type.length);
}

int LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
    ValueType type;
    int rows;

    if (!take_preamble(&data, &size, &type, &rows))
        return 0;

    Datum *values = codec_alloc(rows * sizeof(Datum));
    bool *nulls = codec_alloc(rows);
    Column column = {type, rows, values, nulls};
    EncodedChunk chunk;

    /* Each value follows a byte that gives its length or marks a NULL. The input is a ring. */
    for (size_t row = 0, next = 0; row < (size_t)rows; row++) {
        size_t mark = next < size ? data[next++] : NULL_MARK;
        size_t length = type.length < 0 ? mark : (size_t)type.length;

        nulls[row] = mark == NULL_MARK || length > size - next;
        values[row] = nulls[row] ? 0 : make_value(data + next, length, type);
        next += nulls[row] ? 0 : length;
        if (next == size)
            next = 0;
    }
    chunk_encode(&column, rows % 2, &chunk);
    verify_chunk(chunk_reader_create(), &column, &chunk);
    free_all();
    return 0;
}
