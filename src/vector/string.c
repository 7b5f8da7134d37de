/* The lengths of strings. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"

#include "vector/call.h"
#include "vector/comparison.h"

typedef enum Measure {
    MEASURE_BYTES,
    MEASURE_CHARACTERS,
    MEASURE_UNPADDED
} Measure;

/* Reads a word at a time; the last word overlaps the one before it. */
static inline bool is_plain_ascii(Bytes bytes)
{
    uint64 all = 0;
    uint64 word;

    if (bytes.length < (int)sizeof(word)) {
        for (int i = 0; i < bytes.length; i++)
            all |= (uint8)bytes.data[i];
    } else {
        memcpy(&all, bytes.data + bytes.length - sizeof(word), sizeof(word));
        for (size_t i = 0; i + sizeof(word) < (size_t)bytes.length; i += sizeof(word)) {
            memcpy(&word, bytes.data + i, sizeof(word));
            all |= word;
        }
    }
    return (all & UINT64CONST(0x8080808080808080)) == 0;
}

static bool compute_length(Call *call, Rows *rows)
{
    Measure measure = call->kernel.variant;
    Collating collating = measure == MEASURE_UNPADDED ? COLLATING_PADDED : COLLATING_VARLENA;
    bool in_bytes = measure == MEASURE_BYTES || pg_database_encoding_max_length() == 1;
    int64 *out = term_values(&call->term);

    foreach_row (row, rows, call->term.vector.nulls) {
        Bytes bytes = bytes_of(vector_datum(&call->args[0]->vector, row, NULL), collating);

        out[row] = in_bytes || is_plain_ascii(bytes)
                       ? bytes.length
                       : pg_mbstrlen_with_len(bytes.data, bytes.length);
    }
    term_return_flat(&call->term);
    return true;
}

const Kernel string_kernels[] = {
    {F_LENGTH_TEXT, MEASURE_CHARACTERS, .compute = compute_length, .safe = true},
    {F_CHAR_LENGTH_TEXT, MEASURE_CHARACTERS, .compute = compute_length, .safe = true},
    {F_CHARACTER_LENGTH_TEXT, MEASURE_CHARACTERS, .compute = compute_length, .safe = true},
    {F_LENGTH_BPCHAR, MEASURE_UNPADDED, .compute = compute_length, .safe = true},
    {F_CHAR_LENGTH_BPCHAR, MEASURE_UNPADDED, .compute = compute_length, .safe = true},
    {F_CHARACTER_LENGTH_BPCHAR, MEASURE_UNPADDED, .compute = compute_length, .safe = true},
    {F_LENGTH_BYTEA, MEASURE_BYTES, .compute = compute_length, .safe = true},
    {F_OCTET_LENGTH_BYTEA, MEASURE_BYTES, .compute = compute_length, .safe = true},
    {F_OCTET_LENGTH_TEXT, MEASURE_BYTES, .compute = compute_length, .safe = true},
    {F_OCTET_LENGTH_BPCHAR, MEASURE_BYTES, .compute = compute_length, .safe = true},
    {0},
};
