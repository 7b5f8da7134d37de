/* Looks up dictionary entries and builds numerics, row by row. */
#include "postgres.h"

#include "compute/vector/flatten.h"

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
