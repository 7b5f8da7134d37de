/* Narrows a selection by a vector's NULLs. */
#ifndef APPEND_DELTA_VECTOR_NULLS_H
#define APPEND_DELTA_VECTOR_NULLS_H

#include "codec/base/vector.h"

/* The rows that are NULL, or those that are not. The result may use the buffer. */
static inline Selection nulls_select(const Vector *vector, Selection rows, bool wanted,
                                     uint16 *buffer)
{
    const bool *nulls = vector->nulls;
    int count = 0;

    if (!nulls)
        return wanted ? (Selection){0, NULL} : rows;
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        buffer[count] = row;
        count += nulls[row] == wanted;
    }
    return count == rows.count ? rows : (Selection){count, buffer};
}

#endif
