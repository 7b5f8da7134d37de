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

/* In UTF-8, every byte starts a character but those of the form 10xxxxxx. */
static inline int count_utf8(Bytes bytes)
{
    int count = bytes.length;
    int i = 0;

    for (; i + 8 <= bytes.length; i += 8) {
        uint64 word;

        memcpy(&word, bytes.data + i, sizeof(word));
        word = ((word & ~(word << 1)) >> 7) & UINT64CONST(0x0101010101010101);
        count -= (int)((word * UINT64CONST(0x0101010101010101)) >> 56);
    }
    for (; i < bytes.length; i++)
        count -= (bytes.data[i] & 0xC0) == 0x80;
    return count;
}

static bool compute_length(Call *call, Rows *rows)
{
    Measure measure = call->kernel.variant;
    Collating collating = measure == MEASURE_UNPADDED ? COLLATING_PADDED : COLLATING_VARLENA;
    bool in_bytes = measure == MEASURE_BYTES || pg_database_encoding_max_length() == 1;
    bool utf8 = GetDatabaseEncoding() == PG_UTF8;
    int64 *out = term_values(&call->term);

    foreach_row (row, rows, call->term.vector.nulls) {
        Bytes bytes = bytes_of(vector_datum(&call->args[0]->vector, row, NULL), collating);

        out[row] = in_bytes ? bytes.length
                   : utf8   ? count_utf8(bytes)
                            : pg_mbstrlen_with_len(bytes.data, bytes.length);
    }
    term_return_flat(&call->term);
    return true;
}

const Kernel string_kernels[] = {
    {F_LENGTH_TEXT, MEASURE_CHARACTERS, compute_length, .safe = true},
    {F_CHAR_LENGTH_TEXT, MEASURE_CHARACTERS, compute_length, .safe = true},
    {F_CHARACTER_LENGTH_TEXT, MEASURE_CHARACTERS, compute_length, .safe = true},
    {F_LENGTH_BPCHAR, MEASURE_UNPADDED, compute_length, .safe = true},
    {F_CHAR_LENGTH_BPCHAR, MEASURE_UNPADDED, compute_length, .safe = true},
    {F_CHARACTER_LENGTH_BPCHAR, MEASURE_UNPADDED, compute_length, .safe = true},
    {F_LENGTH_BYTEA, MEASURE_BYTES, compute_length, .safe = true},
    {F_OCTET_LENGTH_BYTEA, MEASURE_BYTES, compute_length, .safe = true},
    {F_OCTET_LENGTH_TEXT, MEASURE_BYTES, compute_length, .safe = true},
    {F_OCTET_LENGTH_BPCHAR, MEASURE_BYTES, compute_length, .safe = true},
    {InvalidOid},
};
