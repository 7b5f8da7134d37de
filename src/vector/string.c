/* The lengths of strings, and parts of them. Text that is not ASCII is left to core. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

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

typedef enum Slice {
    SLICE_SUBSTRING,
    SLICE_LEFT,
    SLICE_RIGHT,
    SLICE_FIELD
} Slice;

static inline int64 integer_argument(const Call *call, int place, int row)
{
    return (int64)vector_datum(&call->args[place]->vector, row, NULL);
}

/* The bytes from one position up to another, either of which may lie outside. */
static inline Bytes clip(Bytes bytes, int64 from, int64 until)
{
    from = Min(Max(from, 0), bytes.length);
    until = Min(Max(until, from), bytes.length);
    return (Bytes){bytes.data + from, (int)(until - from)};
}

static Bytes nth_field(Bytes rest, Bytes delimiter, int64 number)
{
    for (;; number--) {
        const char *next = delimiter.length == 1
                               ? memchr(rest.data, delimiter.data[0], rest.length)
                               : memmem(rest.data, rest.length, delimiter.data, delimiter.length);

        if (number == 1)
            return clip(rest, 0, next ? next - rest.data : rest.length);
        if (!next)
            return clip(rest, 0, 0);
        rest = clip(rest, next - rest.data + delimiter.length, rest.length);
    }
}

/* Cuts an ASCII string down to the result; false if the other arguments are out of the ordinary. */
static inline bool cut(const Call *call, int row, Bytes *bytes)
{
    int64 last = integer_argument(call, call->count - 1, row);
    int64 length = bytes->length;

    if (call->kernel.variant == SLICE_FIELD) {
        Bytes delimiter =
            bytes_of(vector_datum(&call->args[1]->vector, row, NULL), COLLATING_VARLENA);

        if (last < 1 || delimiter.length == 0)
            return false;
        *bytes = nth_field(*bytes, delimiter, last);
    } else if (last < 0)
        return false;
    else if (call->kernel.variant == SLICE_LEFT)
        *bytes = clip(*bytes, 0, last);
    else if (call->kernel.variant == SLICE_RIGHT)
        *bytes = clip(*bytes, length - last, length);
    else {
        int64 from = integer_argument(call, 1, row) - 1;

        *bytes = clip(*bytes, from, call->count == 3 ? from + last : length);
    }
    return true;
}

static bool compute_slice(Call *call, Rows *rows)
{
    MemoryContext memory = program_vector_memory(call->term.program);
    int64 *out = term_values(&call->term);

    foreach_row (row, rows, call->term.vector.nulls) {
        Bytes bytes = bytes_of(vector_datum(&call->args[0]->vector, row, NULL), COLLATING_VARLENA);
        text *slice;
        bool is_null;

        if (!is_plain_ascii(bytes) || !cut(call, row, &bytes))
            bytes = bytes_of(call_row(call, row, &is_null), COLLATING_VARLENA);
        slice = MemoryContextAlloc(memory, VARHDRSZ + bytes.length);
        SET_VARSIZE(slice, VARHDRSZ + bytes.length);
        memcpy(VARDATA(slice), bytes.data, bytes.length);
        out[row] = (int64)PointerGetDatum(slice);
    }
    term_return_flat(&call->term);
    return true;
}

static bool compares_bytes(Call *call, List *args)
{
    return OidIsValid(call->info->fncollation) &&
           get_collation_isdeterministic(call->info->fncollation);
}

bool string_is_slice(Oid function)
{
    for (const Kernel *kernel = string_kernels; OidIsValid(kernel->function); kernel++)
        if (kernel->function == function)
            return kernel->compute == compute_slice;
    return false;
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
    {F_SUBSTR_TEXT_INT4, SLICE_SUBSTRING, .compute = compute_slice},
    {F_SUBSTR_TEXT_INT4_INT4, SLICE_SUBSTRING, .compute = compute_slice},
    {F_SUBSTRING_TEXT_INT4, SLICE_SUBSTRING, .compute = compute_slice},
    {F_SUBSTRING_TEXT_INT4_INT4, SLICE_SUBSTRING, .compute = compute_slice},
    {F_LEFT, SLICE_LEFT, .compute = compute_slice},
    {F_RIGHT, SLICE_RIGHT, .compute = compute_slice},
    {F_SPLIT_PART, SLICE_FIELD, .compute = compute_slice, .accept = compares_bytes},
    {0},
};
