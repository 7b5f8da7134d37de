/* Turns the leading comparisons of HAVING into ranges of ranks. */
#include "postgres.h"

#include <math.h>

#include "access/stratnum.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "codec/base/bytes.h"
#include "query/agg/having_prefilter.h"
#include "compat.h"

#define MAX_RANGES 4

typedef struct RankRange {
    RankCursor ranks;
    float8 low;
    float8 high;
} RankRange;

struct HavingPrefilter {
    int count;
    RankRange ranges[MAX_RANGES];
};

/* NaN if the constant is not a number; `exact` says that nothing was rounded. */
static float8 number_of(const Const *constant, bool *exact)
{
    Datum value = constant->constvalue;

    *exact = true;
    switch (constant->constisnull ? InvalidOid : constant->consttype) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
        return (float8)value_integer(value, constant->constlen);
    case FLOAT8OID:
        return DatumGetFloat8(value);
    case NUMERICOID:
        *exact = DatumGetBool(DirectFunctionCall2(
            numeric_eq, value, DirectFunctionCall2(numeric_trunc, value, Int32GetDatum(0))));
        return strtod(DatumGetCString(DirectFunctionCall1(numeric_out, value)), NULL);
    default:
        return NAN;
    }
}

static bool find_range(const Node *qual, const AggResult *columns, RankRange *range)
{
    const OpExpr *test = (const OpExpr *)qual;

    if (!IsA(qual, OpExpr) || list_length(test->args) != 2 || !IsA(linitial(test->args), Var) ||
        !IsA(lsecond(test->args), Const))
        return false;

    const AggResult *column = &columns[linitial_node(Var, test->args)->varattno - 1];
    RankPrecision precision = agg_result_rank_precision(column);
    bool exact;
    float8 number = number_of(lsecond(test->args), &exact);

    if (precision == RANK_NONE || !(fabs(number) < RANK_EXACT_MAGNITUDE))
        return false;

    int strategy = get_op_opfamily_strategy(
        test->opno, get_opclass_family(GetDefaultOpClass(column->type, BTREE_AM_OID)));

    exact &= precision == RANK_EXACT;

    float8 margin = exact ? 0 : fabs(number) * RANK_ROUGHNESS;

    *range = (RankRange){.ranks = {.result = column, .null_rank = NAN},
                         .low = strategy >= BTEqualStrategyNumber ? number - margin : -INFINITY,
                         .high = strategy <= BTEqualStrategyNumber ? number + margin : INFINITY};
    if (exact && strategy == BTLessStrategyNumber)
        range->high = nextafter(number, -INFINITY);
    if (exact && strategy == BTGreaterStrategyNumber)
        range->low = nextafter(number, INFINITY);
    return strategy != InvalidStrategy;
}

HavingPrefilter *having_prefilter_create(List *quals, const AggResult *columns)
{
    HavingPrefilter *having = quals != NIL ? palloc(sizeof(HavingPrefilter)) : NULL;
    int count = 0;

    while (count < Min(list_length(quals), MAX_RANGES) &&
           find_range(list_nth(quals, count), columns, &having->ranges[count]))
        having->count = ++count;
    return count > 0 ? having : NULL;
}

static inline bool may_pass(HavingPrefilter *having, uint32 group)
{
    for (int i = 0; i < having->count; i++) {
        RankRange *range = &having->ranges[i];
        float8 rank = rank_cursor_get(&range->ranks, group);

        if (rank < range->low || rank > range->high)
            return false;
    }
    return true;
}

uint32 having_prefilter_next(HavingPrefilter *having, uint32 group)
{
    uint32 end = having->ranges[0].ranks.result->groups->count;

    while (group < end && !may_pass(having, group))
        group++;
    return group;
}
