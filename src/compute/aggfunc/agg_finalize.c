/* Finishes aggregates, with the types, rounding and display scales that core gives them. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "compute/aggfunc/agg_finalize.h"
#include "compat.h"
#include "compute/aggfunc/numeric_state.h"
#include "compute/vector/type_info.h"

bool agg_result_needs_count(const AggDefinition *recipe)
{
    return recipe->finish != FINISH_VALUE && recipe->finish != FINISH_FLOAT_MEAN &&
           recipe->finish != FINISH_FLOAT_VARIANCE && recipe->finish != FINISH_PAIRS;
}

static inline int64 count_values(const AggResult *column, uint32 group)
{
    if (!column->rows)
        return accumulator_float_count(column->state, group);
    return accumulator_integer(column->rows, group) -
           (column->nulls ? accumulator_integer(column->nulls, group) : 0);
}

static inline Datum numeric_of(int64 value)
{
    return NumericGetDatum(int64_to_numeric(value));
}

static PGFunction numeric_final_function(const AggDefinition *recipe)
{
    if (recipe->finish != FINISH_NUMERIC_VARIANCE)
        return recipe->finish == FINISH_NUMERIC_SUM ? numeric_sum : numeric_avg;
    if (recipe->root)
        return recipe->sample ? numeric_stddev_samp : numeric_stddev_pop;
    return recipe->sample ? numeric_var_samp : numeric_var_pop;
}

static Datum numeric_result(const AggResult *column, uint32 group, int64 count)
{
    Finish finish = column->recipe.finish;
    Datum sum = accumulator_numeric(column->state, group);
    Datum state = accumulator_outsize(column->state, group);

    if (!state && finish == FINISH_NUMERIC_SUM)
        return sum;
    if (!state && finish == FINISH_NUMERIC_MEAN)
        return DirectFunctionCall2(numeric_div, sum, numeric_of(count));

    /* The variance of an infinity is NaN, as its distance from itself is. */
    if (numeric_is_nan(DatumGetNumeric(sum)) || numeric_is_inf(DatumGetNumeric(sum)))
        return finish == FINISH_NUMERIC_VARIANCE ? DirectFunctionCall2(numeric_sub, sum, sum) : sum;
    count -= state ? numeric_state_count(state) : 0;
    if (count > 0) {
        Datum others = numeric_state_of_sums(
            count, sum,
            column->squares ? accumulator_numeric(column->squares, group) : numeric_of(0));

        state = state ? numeric_state_combine(state, others) : others;
    }
    return numeric_state_finish(state, numeric_final_function(&column->recipe));
}

static float8 float_result(const AggResult *column, uint32 group, int64 count)
{
    if (column->recipe.finish == FINISH_FLOAT)
        return accumulator_float(column->state, group);
    if (column->recipe.finish == FINISH_FLOAT_MEAN)
        return accumulator_float(column->state, group) / (float8)count;

    float8 variance = accumulator_float_deviations(column->state, group) /
                      (float8)(count - column->recipe.sample);

    return column->recipe.root ? sqrt(variance) : variance;
}

static Datum pairs_result(const AggResult *column, uint32 group, bool *is_null)
{
    LOCAL_FCINFO(call, 1);
    FmgrInfo function;

    fmgr_info(column->recipe.final_function, &function);
    InitFunctionCallInfoData(*call, &function, 1, InvalidOid, NULL, NULL);
    call->args[0] = (NullableDatum){accumulator_pairs(column->state, group), false};

    Datum value = FunctionCallInvoke(call);

    *is_null = call->isnull;
    return value;
}

Datum agg_result_value(const AggResult *column, uint32 group, bool *is_null)
{
    Finish finish = column->recipe.finish;

    if (column->key >= 0) {
        Datum key = group_table_key(column->groups, column->key, group, is_null);

        if (finish == FINISH_GROUPING)
            return Int32GetDatum(column->by_set[DatumGetInt32(key)]);
        if (finish == FINISH_KEY || *is_null)
            return key;
    }
    if (finish == FINISH_VALUE)
        return accumulator_value(column->state, group, is_null);
    if (finish == FINISH_PAIRS)
        return pairs_result(column, group, is_null);

    int64 count = count_values(column, group);

    *is_null = finish != FINISH_COUNT && count <= column->recipe.sample;
    if (*is_null)
        return (Datum)0;
    switch (finish) {
    case FINISH_COUNT:
        return Int64GetDatum(count);
    case FINISH_INTEGER:
        return Int64GetDatum(accumulator_integer(column->state, group));
    case FINISH_NUMERIC_SUM:
    case FINISH_NUMERIC_MEAN:
    case FINISH_NUMERIC_VARIANCE:
        return numeric_result(column, group, count);
    case FINISH_INTERVAL_MEAN:
        return DirectFunctionCall2(interval_div, accumulator_value(column->state, group, is_null),
                                   Float8GetDatum((float8)count));
    default:
        return column->type == FLOAT4OID
                   ? Float4GetDatum((float4)float_result(column, group, count))
                   : Float8GetDatum(float_result(column, group, count));
    }
}

RankPrecision agg_result_rank_precision(const AggResult *column)
{
    switch (column->recipe.finish) {
    case FINISH_KEY:
        return type_orders_as_integer(column->type) ? RANK_EXACT : RANK_NONE;
    case FINISH_COUNT:
    case FINISH_INTEGER:
    case FINISH_FLOAT:
    case FINISH_FLOAT_MEAN:
    case FINISH_FLOAT_VARIANCE:
        return RANK_EXACT;
    case FINISH_NUMERIC_SUM:
        return column->recipe.kind == ACCUMULATE_INTEGER_SUM ? RANK_EXACT : RANK_ROUGH;
    case FINISH_NUMERIC_MEAN:
        return RANK_ROUGH;
    default:
        return RANK_NONE;
    }
}

static pg_attribute_always_inline float8 rank_of(const AggResult *column, Finish finish,
                                                 uint32 group, float8 null_rank)
{
    bool is_null;

    if (finish == FINISH_KEY) {
        int64 key = (int64)group_table_key(column->groups, column->key, group, &is_null);

        return is_null ? null_rank : (float8)key;
    }

    int64 count = count_values(column, group);

    if (finish == FINISH_COUNT)
        return (float8)count;
    if (count <= column->recipe.sample)
        return null_rank;
    if (finish == FINISH_INTEGER)
        return (float8)accumulator_integer(column->state, group);
    if (finish == FINISH_NUMERIC_SUM)
        return accumulator_estimate(column->state, group);
    if (finish == FINISH_NUMERIC_MEAN)
        return accumulator_estimate(column->state, group) / (float8)count;

    float8 value = float_result(column, group, count);

    return isnan(value) ? get_float8_infinity() : value;
}

/* Whether no group of the table has had a NULL, or a sum beyond one word. */
static bool is_plain_integer(const AggResult *column)
{
    const WordColumn *columns = column->groups->columns;

    return column->state && column->state->kind == ACCUMULATE_INTEGER_SUM &&
           !column->recipe.filter && !OidIsValid(column->recipe.distinct_equality) &&
           column->groups->key_count > 0 &&
           (column->recipe.finish == FINISH_INTEGER ||
            column->recipe.finish == FINISH_NUMERIC_SUM) &&
           !columns[column->nulls->column].words && !columns[column->state->column + 1].words;
}

void rank_cursor_move(RankCursor *cursor, uint32 group)
{
    const AggResult *column = cursor->column;
    Finish finish = column->recipe.finish;
    int count = Min(RANK_BATCH, column->groups->count - group);
    float8 null_rank = cursor->null_rank;
    float8 *restrict ranks = cursor->ranks;

    CHECK_FOR_INTERRUPTS();
    cursor->resets = column->groups->resets;
    cursor->first = group;
    cursor->count = count;
    if (finish == FINISH_COUNT) {
        for (int i = 0; i < count; i++)
            ranks[i] = rank_of(column, FINISH_COUNT, group + i, null_rank);
    } else if (is_plain_integer(column)) {
        for (int i = 0; i < count; i++)
            ranks[i] = (float8)accumulator_integer(column->state, group + i);
    } else {
        for (int i = 0; i < count; i++)
            ranks[i] = rank_of(column, finish, group + i, null_rank);
    }
}
