/* Sums that fit stay decimals, so that no numeric is built for a filter or a join above. */
#include "postgres.h"

#include "compute/aggfunc/agg_vector.h"

static bool fill_decimals(AggVector *room, const AggResult *result, const uint32 *groups,
                          Selection rows)
{
    int common = -1;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        int64 sum;
        int scale;

        room->nulls[row] = agg_result_count(result, groups[row]) == 0;
        room->values[row] = 0;
        if (room->nulls[row])
            continue;
        if (!accumulator_decimal(result->state, groups[row], &sum, &scale) ||
            (common >= 0 && scale != common))
            return false;
        room->values[row] = (Datum)sum;
        common = scale;
    }
    room->vector.form = VECTOR_DECIMAL;
    room->vector.scale = Max(common, 0);
    return true;
}

const Vector *agg_vector_fill(AggVector *room, const AggResult *result, const uint32 *groups,
                              Selection rows)
{
    bool has_nulls = false;

    room->vector =
        (Vector){.form = VECTOR_FLAT, .rows = selection_end(&rows), .values = room->values};
    if (result->def.finish != FINISH_NUMERIC_SUM || result->def.addend != 0 ||
        !fill_decimals(room, result, groups, rows)) {
        for (int i = 0; i < rows.count; i++) {
            int row = selection_row(&rows, i);

            room->values[row] = agg_result_value(result, groups[row], &room->nulls[row]);
        }
    }
    for (int i = 0; i < rows.count; i++)
        has_nulls |= room->nulls[selection_row(&rows, i)];
    room->vector.nulls = has_nulls ? room->nulls : NULL;
    return &room->vector;
}
