/* What all nodes share: their buffers, the setting of results, and three-valued logic. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "codec/base/bytes.h"
#include "compute/expr/expr_node.h"

static const bool all_null[VECTOR_ROWS] = {[0 ... VECTOR_ROWS - 1] = true};

static void evaluate_by_testing(ExprNode *node, Rows *rows)
{
    int64 *values = expr_node_values(node);
    bool *bools = expr_node_nulls(node);
    int end = rows->end;
    Truth truth;

    node->test(node, rows, &truth);
    mask_to_bools(&truth.yes, end, bools);
    for (int row = 0; row < end; row++)
        values[row] = bools[row];
    expr_node_return_flat(node);
    expr_node_return_bounds(node, false, true);
    node->vector.nulls = NULL;
    if (!mask_is_empty(&truth.unknown)) {
        mask_to_bools(&truth.unknown, end, bools);
        node->vector.nulls = bools;
    }
}

static void test_by_evaluating(ExprNode *node, Rows *rows, Truth *truth)
{
    expr_node_evaluate(node, rows);
    if (node->vector.form == VECTOR_CONSTANT)
        mask_fill(&truth->yes, DatumGetBool(node->vector.values[0]));
    else
        mask_of_range(expr_node_integers(node), true, true, rows, &truth->yes);
    truth_finish(truth, node->vector.nulls, rows);
}

void *expr_node_create(Program *program, Size size, Oid type)
{
    ExprNode *node = palloc0(size);

    node->evaluate = evaluate_by_testing;
    node->test = test_by_evaluating;
    node->program = program;
    node->type = getBaseType(type);
    get_typlenbyval(node->type, &node->length, &node->by_value);
    return node;
}

int64 *expr_node_values(ExprNode *node)
{
    if (!node->values)
        node->values = MemoryContextAlloc(node->program->memory, VECTOR_ROWS * sizeof(int64));
    return node->values;
}

bool *expr_node_nulls(ExprNode *node)
{
    if (!node->nulls)
        node->nulls = MemoryContextAllocZero(node->program->memory, VECTOR_ROWS);
    return node->nulls;
}

uint8 *expr_node_scales(ExprNode *node)
{
    if (!node->own_scales)
        node->own_scales = MemoryContextAllocZero(node->program->memory, VECTOR_ROWS);
    return node->own_scales;
}

void expr_node_return_flat(ExprNode *node)
{
    node->vector = (Vector){.form = VECTOR_FLAT,
                            .nulls = node->vector.nulls,
                            .values = (const Datum *)expr_node_values(node)};
    node->scales = NULL;
}

void expr_node_return_constant(ExprNode *node, Datum value)
{
    expr_node_return_flat(node);
    node->vector.form = VECTOR_CONSTANT;
    node->values[0] = (int64)value;
}

void expr_node_return_bounds(ExprNode *node, int64 low, int64 high)
{
    node->vector.bounded = true;
    node->vector.low = low;
    node->vector.high = high;
}

void expr_node_return_null(ExprNode *node)
{
    static const Datum nothing = 0;

    node->vector = (Vector){.form = VECTOR_CONSTANT, .nulls = all_null, .values = &nothing};
    node->scales = NULL;
}

bool expr_node_is_null(const ExprNode *node)
{
    return node->vector.nulls == all_null;
}

void expr_node_return_copy(ExprNode *node, const ExprNode *other)
{
    node->vector = other->vector;
    node->scales = other->scales;
}

static Datum computed_entry(Dictionary *dictionary, uint32 code)
{
    return ((ComputedDictionary *)dictionary)->entries[code];
}

void computed_dictionary_init(ComputedDictionary *computed, Datum *entries, uint32 count)
{
    computed->dictionary =
        (Dictionary){.id = dictionary_new_id(), .count = count, .decode_one = computed_entry};
    computed->entries = entries;
}

void expr_node_evaluate(ExprNode *node, Rows *rows)
{
    Assert(rows->count > 0);
    check_stack_depth();
    if (likely(!node->program->gave_up))
        node->evaluate(node, rows);
    if (unlikely(node->program->gave_up))
        expr_node_return_null(node);
    node->vector.rows = rows->end;
}

void expr_node_test(ExprNode *node, Rows *rows, Truth *truth)
{
    Assert(rows->count > 0);
    check_stack_depth();
    if (likely(!node->program->gave_up))
        node->test(node, rows, truth);
    if (unlikely(node->program->gave_up)) {
        mask_fill(&truth->yes, false);
        truth->unknown = *rows_mask(rows);
    }
}

Datum expr_node_decimal_datum(const ExprNode *node, int row, DecimalBuffer *buffer)
{
    int scale = node->scales[row];

    if (node->vector.form == VECTOR_WIDE)
        return decimal_to_numeric(expr_node_wide_decimals(node)[row], scale, buffer);
    return decimal_to_numeric(expr_node_integers(node)[row] /
                                  (int64)decimal_powers[node->vector.scale - scale],
                              scale, buffer);
}

Datum expr_node_keep(const ExprNode *node, Datum value, MemoryContext memory)
{
    MemoryContext caller;

    /* Core leaves the bits above a type's length to chance. */
    if (node->by_value)
        return node->type == BOOLOID ? BoolGetDatum(DatumGetBool(value))
                                     : (Datum)value_integer(value, node->length);
    if (node->length == -1)
        value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
    caller = MemoryContextSwitchTo(memory);
    value = datumCopy(value, false, node->length);
    MemoryContextSwitchTo(caller);
    return value;
}

void truth_negate(Truth *truth, Rows *rows)
{
    mask_unite(&truth->yes, &truth->unknown);
    mask_invert(&truth->yes);
    mask_intersect(&truth->yes, rows_mask(rows));
}

void truth_finish(Truth *truth, const bool *nulls, Rows *rows)
{
    mask_of_nulls(nulls, rows, &truth->unknown);
    mask_intersect(&truth->yes, rows_mask(rows));
    if (nulls)
        mask_subtract(&truth->yes, &truth->unknown);
}
