/* Finds the stretches of a set of rows, and copies them together: see squeeze.h. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "compute/vector/compact_selection.h"

bool compaction_plan(Compaction *squeeze, Rows *rows)
{
    int most = rows->count / SQUEEZE_STRETCH_ROWS * 2;
    int count = 0;
    uint64 carry = 0;

    if (rows->count == rows->end || rows->count < VECTOR_ROWS / 4)
        return false;

    const RowMask *mask = rows_mask(rows);

    for (int i = 0; i <= MASK_WORDS; i++) {
        uint64 word = i < MASK_WORDS ? mask->words[i] : 0;

        for (uint64 edges = word ^ (word << 1 | carry); edges != 0; edges &= edges - 1) {
            if (count == most)
                return false;
            squeeze->edges[count++] = (uint16)(i * 64 + pg_rightmost_one_pos64(edges));
        }
        carry = word >> 63;
    }
    squeeze->edge_count = count;
    squeeze->rows = *rows_list(rows);
    return true;
}

Selection compaction_origins(const Compaction *squeeze, const Selection *squeezed, uint16 *buffer)
{
    if (squeezed == NULL || squeezed->count == squeeze->rows.count)
        return squeeze->rows;
    for (int i = 0; i < squeezed->count; i++)
        buffer[i] = squeeze->rows.rows[selection_row(squeezed, i)];
    return (Selection){squeezed->count, buffer};
}

static const void *copy_stretches(const Compaction *squeeze, const void *from, size_t width,
                                  void *to)
{
    char *next = to;

    for (int i = 0; i < squeeze->edge_count; i += 2) {
        size_t length = (squeeze->edges[i + 1] - squeeze->edges[i]) * width;

        memcpy(next, (const char *)from + squeeze->edges[i] * width, length);
        next += length;
    }
    return to;
}

void compaction_vector(const Compaction *squeeze, const Vector *vector, CompactedVector *out)
{
    out->vector = *vector;
    out->vector.rows = squeeze->rows.count;
    if (vector->nulls)
        out->vector.nulls = copy_stretches(squeeze, vector->nulls, sizeof(bool), out->nulls);
    if (vector->form == VECTOR_DICTIONARY)
        out->vector.codes = copy_stretches(squeeze, vector->codes, sizeof(uint32), out->codes);
    else if (vector->form != VECTOR_CONSTANT)
        out->vector.values = copy_stretches(squeeze, vector->values, sizeof(Datum), out->values);
}
