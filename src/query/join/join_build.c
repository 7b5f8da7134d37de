/*
 * Stores a dimension's rows. A column of a by-reference type becomes a dictionary, so what is
 * computed from it or grouped by it costs once for each distinct value.
 */
#include "postgres.h"

#include "compute/vector/flatten.h"
#include "query/join/join_build.h"
#include "compat.h"
#include "compute/expr/expr.h"
#include "compute/vector/nulls.h"

typedef struct DimensionColumn {
    TypeInfo type;
    Interner *interner; /* by reference only */
    Datum *stored;      /* values, or their numbers in the interner */
    bool *stored_nulls;
    bool has_nulls;
    Dictionary dictionary;

    Vector vector;
    union {
        Datum values[VECTOR_ROWS];
        uint32 codes[VECTOR_ROWS];
    };
    bool nulls[VECTOR_ROWS];
} DimensionColumn;

JoinBuild *join_build_create(TupleDesc columns, TypeInfo *key_types, int key_count)
{
    JoinBuild *dimension = palloc0(sizeof(JoinBuild));

    dimension->keys = group_table_create(key_types, key_count);
    dimension->lookup = group_lookup_create(dimension->keys);
    dimension->width = columns->natts;
    dimension->columns = palloc0(columns->natts * sizeof(DimensionColumn));
    dimension->rows = dimension->capacity = 1;
    dimension->first_rows = palloc0(sizeof(uint32));
    dimension->next_rows = palloc0(sizeof(uint32));
    for (int c = 0; c < columns->natts; c++) {
        DimensionColumn *column = &dimension->columns[c];

        type_info_for_equality(&column->type, TupleDescAttr(columns, c)->atttypid, InvalidOid,
                               InvalidOid);
        column->interner = column->type.by_value ? NULL : interner_create(&column->type);
        column->stored = palloc0(sizeof(Datum));
        column->stored_nulls = palloc(sizeof(bool));
        column->stored_nulls[DIMENSION_NO_ROW] = true;
    }
    return dimension;
}

static void reserve_rows(JoinBuild *dimension, uint32 needed)
{
    if (needed <= dimension->capacity)
        return;

    Size capacity = dimension->capacity = Max(needed, 2 * dimension->capacity);

    dimension->first_rows = repalloc(dimension->first_rows, capacity * sizeof(uint32));
    dimension->next_rows = repalloc(dimension->next_rows, capacity * sizeof(uint32));
    for (int c = 0; c < dimension->width; c++) {
        DimensionColumn *column = &dimension->columns[c];

        column->stored = repalloc(column->stored, capacity * sizeof(Datum));
        column->stored_nulls = repalloc(column->stored_nulls, capacity * sizeof(bool));
    }
}

static void store_column(DimensionColumn *column, uint32 first, const Vector *vector,
                         Selection rows)
{
    FlatBuffer buffer;
    const Datum *values = vector_flatten(vector, &rows, &buffer);
    Datum present[VECTOR_ROWS];
    uint32 numbers[VECTOR_ROWS];
    int count = 0;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        bool is_null = vector_is_null(vector, row);

        column->stored_nulls[first + i] = is_null;
        column->stored[first + i] = is_null ? 0 : values[row];
        if (!is_null)
            present[count++] = values[row];
    }
    column->has_nulls |= count < rows.count;
    if (!column->interner)
        return;
    interner_lookup(column->interner, present, count, true, numbers);
    for (int i = rows.count - 1; count > 0; i--) {
        if (!column->stored_nulls[first + i])
            column->stored[first + i] = numbers[--count];
    }
}

void join_build_add(JoinBuild *dimension, const Vector *const *keys, const Vector *const *columns,
                    Selection rows)
{
    uint32 known_keys = dimension->keys->count;
    uint16 buffer[VECTOR_ROWS];

    for (int k = 0; k < dimension->keys->key_count; k++)
        rows = nulls_select(keys[k], rows, false, buffer);
    if (rows.count == 0)
        return;
    reserve_rows(dimension, dimension->rows + rows.count);
    for (int c = 0; c < dimension->width; c++)
        store_column(&dimension->columns[c], dimension->rows, columns[c], rows);

    const uint32 *groups =
        row_groups_expand(group_lookup_place(dimension->lookup, keys, rows, GROUPS_ADD));

    for (uint32 key = known_keys; key < dimension->keys->count; key++)
        dimension->first_rows[key] = DIMENSION_NO_ROW;
    for (int i = 0; i < rows.count; i++) {
        uint32 *first = &dimension->first_rows[groups[selection_row(&rows, i)]];

        dimension->has_duplicates |= *first != DIMENSION_NO_ROW;
        dimension->next_rows[dimension->rows] = *first;
        *first = dimension->rows++;
    }
}

void join_build_seal(JoinBuild *dimension)
{
    for (int c = 0; c < dimension->width; c++) {
        DimensionColumn *column = &dimension->columns[c];

        /* Even a NULL row's code must name an entry; if all are NULL, there is no dictionary. */
        if (column->interner && column->interner->count == 0)
            column->interner = NULL;
        if (column->interner)
            interner_dictionary(column->interner, &column->dictionary);
    }
}

void join_build_match(JoinBuild *dimension, const Vector *const *keys, Selection rows,
                      uint32 *restrict matches)
{
    const uint32 *first_rows = dimension->first_rows;
    RowGroups *row_groups = group_lookup_place(dimension->lookup, keys, rows, GROUPS_FIND);

    /* A run is translated once, and then spread over its rows. */
    for (int run = 0, row = 0; run < row_groups->run_count; run++) {
        uint32 key = row_groups->run_groups[run];
        uint32 match = key == HASH_ABSENT ? DIMENSION_NO_ROW : first_rows[key];

        for (int end = row_groups->run_ends[run]; row < end; row++)
            matches[row] = match;
    }
    if (row_groups->run_count > 0)
        return;

    const uint32 *groups = row_groups_expand(row_groups);

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        uint32 found = -(uint32)(groups[row] != HASH_ABSENT);

        matches[row] = first_rows[groups[row] & found] & found;
    }
}

const Vector *join_build_column(JoinBuild *dimension, int c, Selection rows, const uint32 *matches)
{
    DimensionColumn *column = &dimension->columns[c];
    const Datum *stored = column->stored;
    const bool *stored_nulls = column->stored_nulls;
    bool coded = column->interner != NULL;
    uint32 least = PG_UINT32_MAX;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        least = Min(least, matches[row]);
        if (coded)
            column->codes[row] = (uint32)stored[matches[row]];
        else
            column->values[row] = stored[matches[row]];
    }
    column->has_nulls |= least == DIMENSION_NO_ROW;
    for (int i = 0; column->has_nulls && i < rows.count; i++)
        column->nulls[selection_row(&rows, i)] = stored_nulls[matches[selection_row(&rows, i)]];
    column->vector = (Vector){.form = coded ? VECTOR_DICTIONARY : VECTOR_FLAT,
                              .rows = VECTOR_ROWS,
                              .nulls = column->has_nulls ? column->nulls : NULL,
                              .values = coded ? NULL : column->values,
                              .codes = coded ? column->codes : NULL,
                              .dictionary = coded ? &column->dictionary : NULL};
    return &column->vector;
}
