/* What all terms share: their buffers, the setting of results, and a program's memory. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "codec/base/bytes.h"
#include "compute/expr/expr_node.h"

static const bool all_null[VECTOR_ROWS] = {[0 ... VECTOR_ROWS - 1] = true};

static void evaluate_by_testing(ExprNode *term, Rows *rows)
{
    int64 *values = expr_node_values(term);
    bool *bools = expr_node_nulls(term);
    int end = rows->end;
    Truth truth;

    term->test(term, rows, &truth);
    mask_to_bools(&truth.yes, end, bools);
    for (int row = 0; row < end; row++)
        values[row] = bools[row];
    expr_node_return_flat(term);
    expr_node_return_bounds(term, false, true);
    term->vector.nulls = NULL;
    if (!mask_is_empty(&truth.unknown)) {
        mask_to_bools(&truth.unknown, end, bools);
        term->vector.nulls = bools;
    }
}

static void test_by_evaluating(ExprNode *term, Rows *rows, Truth *truth)
{
    expr_node_evaluate(term, rows);
    if (term->vector.form == VECTOR_CONSTANT)
        mask_fill(&truth->yes, DatumGetBool(term->vector.values[0]));
    else
        mask_of_range(expr_node_integers(term), true, true, rows, &truth->yes);
    truth_finish(truth, term->vector.nulls, rows);
}

void *expr_node_create(Program *program, Size size, Oid type)
{
    ExprNode *term = palloc0(size);

    term->evaluate = evaluate_by_testing;
    term->test = test_by_evaluating;
    term->program = program;
    term->type = getBaseType(type);
    get_typlenbyval(term->type, &term->length, &term->by_value);
    return term;
}

int64 *expr_node_values(ExprNode *term)
{
    if (!term->values)
        term->values = MemoryContextAlloc(term->program->memory, VECTOR_ROWS * sizeof(int64));
    return term->values;
}

bool *expr_node_nulls(ExprNode *term)
{
    if (!term->nulls)
        term->nulls = MemoryContextAllocZero(term->program->memory, VECTOR_ROWS);
    return term->nulls;
}

uint8 *expr_node_scales(ExprNode *term)
{
    if (!term->own_scales)
        term->own_scales = MemoryContextAllocZero(term->program->memory, VECTOR_ROWS);
    return term->own_scales;
}

void expr_node_return_flat(ExprNode *term)
{
    term->vector = (Vector){.form = VECTOR_FLAT,
                            .nulls = term->vector.nulls,
                            .values = (const Datum *)expr_node_values(term)};
    term->scales = NULL;
}

void expr_node_return_constant(ExprNode *term, Datum value)
{
    expr_node_return_flat(term);
    term->vector.form = VECTOR_CONSTANT;
    term->values[0] = (int64)value;
}

void expr_node_return_bounds(ExprNode *term, int64 low, int64 high)
{
    term->vector.bounded = true;
    term->vector.low = low;
    term->vector.high = high;
}

void expr_node_return_null(ExprNode *term)
{
    static const Datum nothing = 0;

    term->vector = (Vector){.form = VECTOR_CONSTANT, .nulls = all_null, .values = &nothing};
    term->scales = NULL;
}

bool expr_node_is_null(const ExprNode *term)
{
    return term->vector.nulls == all_null;
}

void expr_node_return_copy(ExprNode *term, const ExprNode *other)
{
    term->vector = other->vector;
    term->scales = other->scales;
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

void expr_node_evaluate(ExprNode *term, Rows *rows)
{
    Assert(rows->count > 0);
    check_stack_depth();
    if (likely(!term->program->gave_up))
        term->evaluate(term, rows);
    if (unlikely(term->program->gave_up))
        expr_node_return_null(term);
    term->vector.rows = rows->end;
}

void expr_node_test(ExprNode *term, Rows *rows, Truth *truth)
{
    Assert(rows->count > 0);
    check_stack_depth();
    if (likely(!term->program->gave_up))
        term->test(term, rows, truth);
    if (unlikely(term->program->gave_up)) {
        mask_fill(&truth->yes, false);
        truth->unknown = *rows_mask(rows);
    }
}

Datum expr_node_decimal_datum(const ExprNode *term, int row, DecimalBuffer *buffer)
{
    int scale = term->scales[row];

    if (term->vector.form == VECTOR_WIDE)
        return decimal_to_numeric(expr_node_wide_decimals(term)[row], scale, buffer);
    return decimal_to_numeric(expr_node_integers(term)[row] /
                                  (int64)decimal_powers[term->vector.scale - scale],
                              scale, buffer);
}

Datum expr_node_keep(const ExprNode *term, Datum value, MemoryContext memory)
{
    MemoryContext caller;

    /* Core leaves the bits above a type's length to chance. */
    if (term->by_value)
        return term->type == BOOLOID ? BoolGetDatum(DatumGetBool(value))
                                     : (Datum)value_integer(value, term->length);
    if (term->length == -1)
        value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
    caller = MemoryContextSwitchTo(memory);
    value = datumCopy(value, false, term->length);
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
