/* Recognises core's comparison operators, and how each orders its values. */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compute/expr/compare_info.h"
#include "compute/vector/type_order.h"

static Collating collating_of(Oid type)
{
    switch (type) {
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return COLLATING_MOMENT;
    case FLOAT4OID:
    case FLOAT8OID:
        return COLLATING_FLOAT;
    case NUMERICOID:
        return COLLATING_NUMERIC;
    case TEXTOID:
    case BYTEAOID:
        return COLLATING_VARLENA;
    case BPCHAROID:
        return COLLATING_PADDED;
    case UUIDOID:
        return COLLATING_UUID;
    default:
        return type_order_is_integer(type) ? COLLATING_INTEGER : COLLATING_NONE;
    }
}

bool compare_info_describe(Oid operator_id, Oid collation, CompareInfo *comparison)
{
    Oid *types = comparison->types;
    int strategy;

    if (operator_id >= FirstGenbkiObjectId)
        return false;
    op_input_types(operator_id, &types[0], &types[1]);
    comparison->collating = collating_of(types[0]);
    if (comparison->collating == COLLATING_NONE || comparison->collating != collating_of(types[1]))
        return false;
    if (comparison->collating == COLLATING_MOMENT && types[0] == types[1])
        comparison->collating = COLLATING_INTEGER;

    comparison->family = lookup_type_cache(types[0], TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    strategy = get_op_opfamily_strategy(operator_id, comparison->family);
    if (strategy == InvalidStrategy &&
        get_op_opfamily_strategy(get_negator(operator_id), comparison->family) ==
            BTEqualStrategyNumber)
        strategy = NOT_EQUAL_STRATEGY;
    comparison->strategy = strategy;

    comparison->collation = InvalidOid;
    if (types[0] == TEXTOID || types[0] == BPCHAROID) {
        bool equality = strategy == BTEqualStrategyNumber || strategy == NOT_EQUAL_STRATEGY;

        if (!OidIsValid(collation))
            return false;
        if (equality ? !get_collation_isdeterministic(collation)
                     : !type_order_is_bytewise(collation))
            comparison->collation = collation;
    }
    return strategy != InvalidStrategy;
}
