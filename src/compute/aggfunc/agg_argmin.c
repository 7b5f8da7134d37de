/*
 * Keeps the row of each group that comes first in an order. Its one word says whether the group
 * has a row. The row's values are in fields: accumulators of one value each, which it overwrites.
 */
#include "postgres.h"

#include "compute/aggfunc/agg_argmin.h"
#include "compute/aggfunc/accumulator_kernels.h"
#include "compute/sort/sort_key.h"
#include "compute/vector/flatten.h"

typedef struct ZoneComparison {
    Accumulator *field;
    SortKey key;
    FlatBuffer flat;

    /* Of the candidates */
    const Datum *values;
    const Vector *vector;
} ZoneComparison;

Accumulator *argmin_add_field(Accumulator *best, Oid type)
{
    Accumulator *field =
        accumulator_create(best->groups, ACCUMULATE_ONLY, type, InvalidOid, InvalidOid);

    best->fields = lappend(best->fields, field);
    return field;
}

Accumulator *argmin_add_criterion(Accumulator *best, Oid type, Oid precedes, Oid collation,
                                  bool nulls_first)
{
    ZoneComparison *criterion = palloc0(sizeof(ZoneComparison));

    criterion->field = argmin_add_field(best, type);
    sort_key_init(&criterion->key, type, precedes, collation, nulls_first);
    best->criteria = lappend(best->criteria, criterion);
    return criterion->field;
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
static inline int compare(ZoneComparison *criterion, uint32 group, Datum value, bool is_null)
{
    return sort_key_compare(&criterion->key, value, is_null,
                            state_word(criterion->field, HELD_VALUE, group),
                            !state_word(criterion->field, HELD_PRESENT, group));
}

Selection argmin_shortlist(Accumulator *best, RowGroups *placement, const Vector *first,
                           uint16 *buffer)
{
    ZoneComparison *criterion = linitial(best->criteria);
    const Selection rows = placement->rows;
    const Datum *values = vector_flatten(first, &rows, &criterion->flat);
    const uint32 *groups = row_groups_expand(placement);
    const uint64 *has_row = state_words(best, 0);
    int lead = -1; /* a row; those listed from `ties` on are of its group, and equal to it */
    int ties = 0;
    int count = 0;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        bool is_null = vector_is_null(first, row);

        if (lead >= 0 && groups[row] == groups[lead]) {
            int order = sort_key_compare(&criterion->key, values[row], is_null, values[lead],
                                         vector_is_null(first, lead));

            if (order > 0)
                continue;
            if (order < 0)
                count = ties;
        } else if (has_row[groups[row]] &&
                   compare(criterion, groups[row], values[row], is_null) > 0) {
            continue;
        } else {
            ties = count;
        }
        buffer[count++] = lead = row;
    }
    return (Selection){count, buffer};
}

static inline bool row_is_better(const Accumulator *best, uint32 group, int row)
{
    int order = 0;

    for (int c = 0; order == 0 && c < list_length(best->criteria); c++) {
        ZoneComparison *criterion = list_nth(best->criteria, c);

        order = compare(criterion, group, criterion->values[row],
                        vector_is_null(criterion->vector, row));
    }
    return order < 0;
}

Selection argmin_offer(Accumulator *best, RowGroups *placement, const Vector *const *criteria,
                       Selection rows, uint16 *buffer)
{
    const uint32 *groups = row_groups_expand(placement);
    uint64 *has_row = state_words(best, 0);
    int count = 0;
    ListCell *cell;

    foreach (cell, best->criteria) {
        ZoneComparison *criterion = lfirst(cell);

        criterion->vector = criteria[foreach_current_index(cell)];
        criterion->values = vector_flatten(criterion->vector, &rows, &criterion->flat);
    }
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        uint32 group = groups[row];

        if (has_row[group] && !row_is_better(best, group, row))
            continue;
        has_row[group] = true;
        foreach (cell, best->criteria) {
            const ZoneComparison *criterion = lfirst(cell);

            set_field(criterion->field, group, criterion->values[row],
                      vector_is_null(criterion->vector, row));
        }
        if (count > 0 && groups[buffer[count - 1]] == group)
            count--;
        buffer[count++] = row;
    }
    return (Selection){count, buffer};
}

void argmin_store(Accumulator *field, RowGroups *placement, const Vector *vector, Selection rows)
{
    const uint32 *groups = row_groups_expand(placement);
    FlatBuffer flat;
    const Datum *values = vector_flatten(vector, &rows, &flat);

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

static bool merged_is_better(const Accumulator *best, uint32 group, const uint64 *const *columns,
                             int i)
{
    int order = 0;

    for (int c = 0; order == 0 && c < list_length(best->criteria); c++) {
        ZoneComparison *criterion = list_nth(best->criteria, c);
        bool is_null;
        Datum value = merged_field(criterion->field, columns, i, &is_null);

        order = compare(criterion, group, value, is_null);
    }
    return order < 0;
}

static void best_merge(Accumulator *best, const uint64 *const *words, const uint32 *groups,
                       int count)
{
    const uint64 *const *columns = words - best->column;
    uint64 *has_row = state_words(best, 0);
    ListCell *cell;

    for (int i = 0; i < count; i++) {
        uint32 group = groups[i];

        if (!words[0][i] || (has_row[group] && !merged_is_better(best, group, columns, i)))
            continue;
        has_row[group] = true;
        foreach (cell, best->fields) {
            bool is_null;
            Datum value = merged_field(lfirst(cell), columns, i, &is_null);

            set_field(lfirst(cell), group, value, is_null);
        }
    }
}

const AccumulatorKernels best_kernels = {.words = 1, .merge = best_merge};
