/*
 * An argmin's one word says whether the group has a row. The row's values are in fields:
 * accumulators of one value each, which it overwrites.
 */
#include "postgres.h"

#include "compute/aggfunc/agg_argmin.h"
#include "compute/aggfunc/accumulator_kernels.h"
#include "compute/sort/sort_key.h"
#include "compute/vector/flatten.h"

/* In the argmin's word, while rows are offered. */
#define NEW_ROW 2

typedef struct ArgminKey {
    Accumulator *field;
    SortKey key;
    FlatBuffer flat;

    /* Of the candidates */
    const Datum *values;
    const Vector *vector;
} ArgminKey;

Accumulator *argmin_add_field(Accumulator *argmin, Oid type)
{
    Accumulator *field =
        accumulator_create(argmin->groups, ACCUMULATE_ONLY, type, InvalidOid, InvalidOid);

    argmin->fields = lappend(argmin->fields, field);
    return field;
}

Accumulator *argmin_add_key(Accumulator *argmin, Oid type, Oid precedes, Oid collation,
                            bool nulls_first)
{
    ArgminKey *key = palloc0(sizeof(ArgminKey));

    key->field = argmin_add_field(argmin, type);
    sort_key_init(&key->key, type, precedes, collation, nulls_first);
    argmin->keys = lappend(argmin->keys, key);
    return key->field;
}

static inline void set_field(Accumulator *field, uint32 group, Datum value, bool is_null)
{
    state_words(field, HELD_PRESENT)[group] = !is_null;
    if (is_null)
        return;
    if (field->by_value)
        state_words(field, HELD_VALUE)[group] = value;
    else
        state_store_value(field, HELD_VALUE, group, value);
}

/* Negative if the value comes before the group's. */
static inline int compare(ArgminKey *key, uint32 group, Datum value, bool is_null)
{
    return sort_key_compare(&key->key, value, is_null, state_word(key->field, HELD_VALUE, group),
                            !state_word(key->field, HELD_PRESENT, group));
}

Selection argmin_shortlist(Accumulator *argmin, RowGroups *placed, const Vector *first,
                           Selection rows, uint16 *buffer)
{
    ArgminKey *key = linitial(argmin->keys);
    const Datum *values = vector_flatten(first, &rows, &key->flat);
    const uint32 *groups = row_groups_expand(placed);
    const uint64 *has_row = state_words(argmin, 0);
    int lead = -1; /* a row; those listed from `ties` on are of its group, and equal to it */
    int ties = 0;
    int count = 0;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        bool is_null = vector_is_null(first, row);

        if (lead >= 0 && groups[row] == groups[lead]) {
            int order = sort_key_compare(&key->key, values[row], is_null, values[lead],
                                         vector_is_null(first, lead));

            if (order > 0)
                continue;
            if (order < 0)
                count = ties;
        } else if (has_row[groups[row]] && compare(key, groups[row], values[row], is_null) > 0) {
            continue;
        } else {
            ties = count;
        }
        buffer[count++] = lead = row;
    }
    return (Selection){count, buffer};
}

static inline bool row_is_better(const Accumulator *argmin, uint32 group, int row)
{
    int order = 0;

    for (int c = 0; order == 0 && c < list_length(argmin->keys); c++) {
        ArgminKey *key = list_nth(argmin->keys, c);

        order = compare(key, group, key->values[row], vector_is_null(key->vector, row));
    }
    return order < 0;
}

/* Of rows that each became their group's best in turn, keeps the last of each group. */
static Selection last_of_each(uint64 *has_row, const uint32 *groups, uint16 *rows, int count)
{
    int first = count;

    for (int i = count - 1; i >= 0; i--) {
        uint16 row = rows[i];

        rows[first - 1] = row;
        first -= has_row[groups[row]] == NEW_ROW;
        has_row[groups[row]] = true;
    }
    return (Selection){count - first, rows + first};
}

Selection argmin_offer(Accumulator *argmin, RowGroups *placed, const Vector *const *keys,
                       Selection rows, uint16 *buffer)
{
    const uint32 *groups = row_groups_expand(placed);
    uint64 *has_row = state_words(argmin, 0);
    int count = 0;
    ListCell *cell;

    foreach (cell, argmin->keys) {
        ArgminKey *key = lfirst(cell);

        key->vector = keys[foreach_current_index(cell)];
        key->values = vector_flatten(key->vector, &rows, &key->flat);
    }
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        uint32 group = groups[row];

        if (has_row[group] && !row_is_better(argmin, group, row))
            continue;
        has_row[group] = NEW_ROW;
        foreach (cell, argmin->keys) {
            const ArgminKey *key = lfirst(cell);

            set_field(key->field, group, key->values[row], vector_is_null(key->vector, row));
        }
        buffer[count++] = row;
    }
    return last_of_each(has_row, groups, buffer, count);
}

void argmin_store(Accumulator *field, RowGroups *placed, const Vector *vector, Selection rows)
{
    const uint32 *groups = row_groups_expand(placed);
    FlatBuffer flat;
    const Datum *values = vector_flatten(vector, &rows, &flat);

    vector_prefetch(vector, &rows);
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        set_field(field, groups[row], values[row], vector_is_null(vector, row));
    }
}

static inline Datum merged_field(const Accumulator *field, const uint64 *const *columns, int i,
                                 bool *is_null)
{
    *is_null = !merged_word(columns[field->column + HELD_PRESENT], i);
    return merged_word(columns[field->column + HELD_VALUE], i);
}

static bool merged_is_better(const Accumulator *argmin, uint32 group, const uint64 *const *columns,
                             int i)
{
    int order = 0;

    for (int c = 0; order == 0 && c < list_length(argmin->keys); c++) {
        ArgminKey *key = list_nth(argmin->keys, c);
        bool is_null;
        Datum value = merged_field(key->field, columns, i, &is_null);

        order = compare(key, group, value, is_null);
    }
    return order < 0;
}

static void argmin_merge(Accumulator *argmin, const uint64 *const *words, const uint32 *groups,
                         int count)
{
    const uint64 *const *columns = words - argmin->column;
    uint64 *has_row = state_words(argmin, 0);
    ListCell *cell;

    for (int i = 0; i < count; i++) {
        uint32 group = groups[i];

        if (!words[0][i] || (has_row[group] && !merged_is_better(argmin, group, columns, i)))
            continue;
        has_row[group] = true;
        foreach (cell, argmin->fields) {
            bool is_null;
            Datum value = merged_field(lfirst(cell), columns, i, &is_null);

            set_field(lfirst(cell), group, value, is_null);
        }
    }
}

const AccumulatorKernels argmin_kernels = {.words = 1, .merge = argmin_merge};
