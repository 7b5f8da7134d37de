/* Calls the functions of core's numeric aggregates from outside an Agg node. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "nodes/execnodes.h"
#include "port/pg_bswap.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "compat.h"
#include "compute/aggfunc/numeric_state.h"

/* A numeric has at most 131,072 digits before the point and 16,383 after it. */
#define SAFE_WEIGHT 8000 /* in digits of base 10,000 */
#define SAFE_SCALE 8000

/* A numeric is sent as these four int16s and its digits; in a state, the four are int32s. */
enum {
    FIELD_DIGITS,
    FIELD_WEIGHT,
    FIELD_SIGN,
    FIELD_SCALE,
    FIELDS
};

/* Pass 0 for a NULL first argument. */
static Datum call(PGFunction function, Datum first, Datum second)
{
    ExprContext memory = {.ecxt_per_tuple_memory = CurrentMemoryContext};
    AggState aggregate = {.ss.ps.type = T_AggState, .curaggcontext = &memory};

    LOCAL_FCINFO(info, 2);
    InitFunctionCallInfoData(*info, NULL, 2, InvalidOid, (Node *)&aggregate, NULL);
    info->args[0] = (NullableDatum){first, first == 0};
    info->args[1] = (NullableDatum){second, false};

    Datum result = function(info);

    if (info->isnull)
        elog(ERROR, "function of a numeric aggregate returned NULL");
    return result;
}

static const bytea *sent_form(Datum value)
{
    return DatumGetByteaP(DirectFunctionCall1(numeric_send, value));
}

static int32 sent_field(const bytea *sent, int field)
{
    uint16 word = pg_ntoh16(((const uint16 *)VARDATA(sent))[field]);

    return field == FIELD_WEIGHT ? (int16)word : word;
}

bool numeric_state_is_needed(Datum value)
{
    const char *pointer = DatumGetPointer(value);

    /* The short format, which has this bit, has room for small weights and scales only. */
    if (((const uint8 *)VARDATA_ANY(pointer))[1] & 0x80)
        return false;

    const bytea *sent = sent_form(value);

    return sent_field(sent, FIELD_WEIGHT) > SAFE_WEIGHT ||
           sent_field(sent, FIELD_SCALE) > SAFE_SCALE;
}

Datum numeric_state_of_value(Datum value)
{
    return call(numeric_serialize, call(numeric_accum, 0, value), 0);
}

static void append_sum(StringInfo out, Datum sum)
{
    const bytea *sent = sent_form(sum);

    for (int field = 0; field < FIELDS; field++)
        pq_sendint32(out, sent_field(sent, field));
    pq_sendbytes(out, VARDATA(sent) + FIELDS * sizeof(int16),
                 sent_field(sent, FIELD_DIGITS) * (int)sizeof(int16));
}

Datum numeric_state_of_sums(int64 count, Datum sum, Datum squares)
{
    StringInfoData out;

    pq_begintypsend(&out);
    pq_sendint64(&out, count);
    append_sum(&out, sum);
    append_sum(&out, squares);

    /* The greatest scale and its count, for moving windows; then NaNs and both infinities. */
    pq_sendint32(&out, 0);
    for (int i = 0; i < 4; i++)
        pq_sendint64(&out, 0);
    return PointerGetDatum(pq_endtypsend(&out));
}

Datum numeric_state_combine(Datum state, Datum other)
{
    Datum combined = call(numeric_combine, call(numeric_deserialize, state, 0),
                          call(numeric_deserialize, other, 0));

    return call(numeric_serialize, combined, 0);
}

int64 numeric_state_count(Datum state)
{
    uint64 count;

    memcpy(&count, VARDATA_ANY(DatumGetPointer(state)), sizeof(count));
    return (int64)pg_ntoh64(count);
}

Datum numeric_state_finish(Datum state, PGFunction final)
{
    return call(final, call(numeric_deserialize, state, 0), 0);
}
