/* Turns values into integers in the same order, and back. One selection serves all results. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"

#include "codec/base/cpu.h"
#include "compat.h"
#include "compute/aggfunc/accumulator_kernels.h"
#include "compute/aggfunc/agg_percentile.h"
#include "compute/aggfunc/percentile.h"
#include "compute/vector/fixed_decimal.h"
#include "compute/vector/flatten.h"

struct Percentiles {
    TypeInfo info;
    Oid type;
    Accumulator *bag;
    Accumulator *picked; /* a group's Picks, once one of several results has been asked for */
    List *wanted;
    int pick_count;
};

typedef struct Picks {
    int32 header;
    Pick picks[FLEXIBLE_ARRAY_MEMBER];
} Picks;

Percentiles *percentiles_create(Expr *argument, Accumulator *bag, Accumulator *picked,
                                BlockStore *store)
{
    Percentiles *percentiles = palloc(sizeof(Percentiles));

    *percentiles = (Percentiles){.type = exprType((Node *)argument), .bag = bag, .picked = picked};
    type_info_init(&percentiles->info, percentiles->type, InvalidOid);
    type_info_apply_typmod(&percentiles->info, (Node *)argument);
    bag->store = store;
    return percentiles;
}

void percentiles_want(Percentiles *percentiles, const AggDefinition *def)
{
    percentiles->wanted = lappend(percentiles->wanted, unconstify(AggDefinition *, def));
    percentiles->pick_count += percentile_pick_count(def);
}

/* Its own inverse. Unlike float_order_key(), it keeps the sign of a zero. */
static inline int64 flip_negative(int64 bits)
{
    return bits < 0 ? bits ^ PG_INT64_MAX : bits;
}

CPU_KERNEL(static, void, order_floats,
           (const Datum *values, Selection rows, int length, Datum *out),
           (values, rows, length, out))
{
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        int64 bits = float_widen(values[row], length);

        out[row] = flip_negative(bits == PG_INT64_MIN ? bits : float_canonical(bits, sizeof(bits)));
    }
}

void percentiles_add(Percentiles *percentiles, RowGroups *placed, const Vector *vector,
                     Selection rows)
{
    const TypeInfo *info = &percentiles->info;
    Vector words = *vector;
    FlatBuffer flat;

    if (rows.count == 0)
        return;
    if (info->has_fixed_scale) {
        words = fixed_decimals_from_numerics(vector, rows, info->scale, flat.values);
    } else if (info->order == COMPARE_FLOAT) {
        order_floats(vector_flatten(vector, &rows, &flat), rows, info->length, flat.values);
        words = (Vector){.form = VECTOR_FLAT, .rows = vector->rows, .values = flat.values};
    }
    accumulator_add(percentiles->bag, placed, &words, NULL, rows);
}

static Datum value_of_word(const TypeInfo *info, int64 word)
{
    if (info->has_fixed_scale)
        return fixed_decimal_to_numeric(word, info->scale, palloc(sizeof(DecimalBuffer)));
    if (info->order != COMPARE_FLOAT)
        return (Datum)word;

    double value = word_to_double(flip_negative(word));

    return info->length == sizeof(double) ? Float8GetDatum(value) : Float4GetDatum((float4)value);
}

static const Pick *pick_all(Percentiles *percentiles, uint32 group, int64 rows)
{
    Datum known = state_word(percentiles->picked, HELD_VALUE, group);

    if (known)
        return ((const Picks *)DatumGetPointer(known))->picks;

    Size bytes = sizeof(Picks) + percentiles->pick_count * sizeof(Pick);
    Picks *all = palloc(bytes);
    Pick *next = all->picks;
    ListCell *cell;

    SET_VARSIZE(all, bytes);
    foreach (cell, percentiles->wanted) {
        percentile_locate(lfirst(cell), rows, next);
        next += percentile_pick_count(lfirst(cell));
    }
    word_bag_pick(percentiles->bag, group, picks_in_order(all->picks, percentiles->pick_count),
                  percentiles->pick_count);
    if (list_length(percentiles->wanted) > 1 && rows > percentiles->pick_count * INT64CONST(4))
        state_store_value(percentiles->picked, HELD_VALUE, group, PointerGetDatum(all));
    return all->picks;
}

Datum percentiles_value(Percentiles *percentiles, const AggDefinition *def, uint32 group,
                        bool *is_null)
{
    int64 rows = word_bag_count(percentiles->bag, group);

    *is_null = rows == 0;
    if (*is_null)
        return (Datum)0;

    const Pick *words = pick_all(percentiles, group, rows);
    Pick *picks = palloc(percentile_pick_count(def) * sizeof(Pick));

    for (int i = 0; list_nth(percentiles->wanted, i) != def; i++)
        words += percentile_pick_count(list_nth(percentiles->wanted, i));
    for (int p = 0; p < percentile_pick_count(def); p++) {
        picks[p] = (Pick){words[p].row, value_of_word(&percentiles->info, (int64)words[p].value)};
        if (def->cast)
            picks[p].value = DirectFunctionCall1(def->cast, picks[p].value);
    }
    return percentile_result(def, rows, picks, def->cast ? FLOAT8OID : percentiles->type);
}
