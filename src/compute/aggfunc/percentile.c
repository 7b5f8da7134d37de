/* Places and interpolates as percentile_disc() and percentile_cont() do. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "compute/aggfunc/percentile.h"

/* Counted in the result's own order. It is whole unless the result lies between two rows. */
static float8 place_of(const AggDefinition *def, int fraction, int64 rows)
{
    if (def->interpolates)
        return def->fractions[fraction] * (float8)(rows - 1);
    return Max(ceil(def->fractions[fraction] * (float8)rows), 1) - 1;
}

void percentile_locate(const AggDefinition *def, int64 rows, Pick *picks)
{
    for (int f = 0; f < def->fraction_count; f++) {
        float8 place = place_of(def, f, rows);
        int64 around[2] = {(int64)floor(place), (int64)ceil(place)};

        for (int i = 0; i < 2; i++)
            (picks++)->row = def->descends ? rows - 1 - around[i] : around[i];
    }
}

static Datum value_between(Oid type, const Pick *pair, float8 place)
{
    float8 share = place - floor(place);
    Datum from = pair[0].value;
    Datum to = pair[1].value;

    if (pair[0].row == pair[1].row)
        return from;
    if (type == FLOAT8OID)
        return Float8GetDatum(DatumGetFloat8(from) +
                              share * (DatumGetFloat8(to) - DatumGetFloat8(from)));

    Datum gap = DirectFunctionCall2(interval_mi, to, from);

    return DirectFunctionCall2(interval_pl,
                               DirectFunctionCall2(interval_mul, gap, Float8GetDatum(share)), from);
}

Datum percentile_result(const AggDefinition *def, int64 rows, const Pick *picks, Oid type)
{
    ArrayType *shape = def->fraction_array;

    if (!shape)
        return value_between(type, picks, place_of(def, 0, rows));

    Datum *values = palloc(def->fraction_count * sizeof(Datum));
    int16 length;
    bool by_value;
    char alignment;

    for (int f = 0; f < def->fraction_count; f++, picks += 2)
        values[f] = value_between(type, picks, place_of(def, f, rows));
    get_typlenbyvalalign(type, &length, &by_value, &alignment);
    return PointerGetDatum(construct_md_array(values, NULL, ARR_NDIM(shape), ARR_DIMS(shape),
                                              ARR_LBOUND(shape), type, length, by_value,
                                              alignment));
}
