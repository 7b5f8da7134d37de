/* Looks up dictionary entries and builds numerics, row by row. */
#include "postgres.h"

#include "compute/vector/flatten.h"

void vector_prefetch(const Vector *vector, const Selection *rows)
{
    if (vector->form != VECTOR_DICTIONARY || vector->dictionary->count <= 2 * VECTOR_ROWS ||
        (!vector->dictionary->values && vector->dictionary->decode_all))
        return;
    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        if (vector_is_null(vector, row))
            continue;

        const char *entry =
            DatumGetPointer(dictionary_value(vector->dictionary, vector->codes[row]));

        (void)*(const volatile char *)entry; /* a processor drops hints that come this fast */
        __builtin_prefetch(entry + 56, 0, 2);
    }
}

const Datum *vector_flatten(const Vector *vector, const Selection *rows, FlatBuffer *buffer)
{
    if (vector->form == VECTOR_FLAT)
        return vector->values;
    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        if (!vector_is_null(vector, row))
            buffer->values[row] = vector_datum(vector, row, &buffer->decimals[row]);
    }
    return buffer->values;
}
