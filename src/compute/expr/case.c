/*
 * CASE and COALESCE. Each arm is evaluated in the rows that reach it, and the arms' results are
 * then blended into one vector: of decimals if they all are, a dictionary if they are all scalars.
 */
#include "postgres.h"

#include "compute/expr/node_kinds.h"
#include "compute/expr/number_vector.h"

typedef struct CaseArm {
    ExprNode *condition; /* NULL in the last arm, and in COALESCE */
    ExprNode *result;
    RowMask taken;
    int count; /* of the rows taken, in this vector */
} CaseArm;

typedef struct CaseNode {
    ExprNode node;
    bool coalesce;
    bool scalars; /* every arm is one */
    ComputedDictionary dictionary;
    uint64 dictionary_scan;
    int count;
    CaseArm arms[FLEXIBLE_ARRAY_MEMBER];
} CaseNode;

/* Runs the next statement for each row in a mask. */
#define foreach_bit(row, mask)                                                                     \
    for (int word_ = 0, row = 0; word_ < MASK_WORDS; word_++)                                      \
        for (uint64 bits_ = (mask)->words[word_];                                                  \
             bits_ && ((row) = word_ * 64 + __builtin_ctzll(bits_), true); bits_ &= bits_ - 1)

/* Replaces the values of the rows in the mask, with no branch on the mask's bits. */
CPU_KERNEL(static, void, blend_words,
           (const RowMask *mask, const int64 *restrict source, int end, int64 *restrict out),
           (mask, source, end, out))
{
    for (int first = 0; first < end; first += 64) {
        uint64 word = mask->words[first / 64];
        int64 count = Min(64, end - first);

        for (int64 i = 0; i < count; i++) {
            int64 taken = -(int64)((word >> i) & 1);

            out[first + i] = (source[first + i] & taken) | (out[first + i] & ~taken);
        }
    }
}

/* Evaluates an arm in these rows. Numerics become decimals while their rows are at hand. */
static void evaluate_arm(CaseNode *self, CaseArm *arm, Rows *rows)
{
    ExprNode *result = arm->result;

    expr_node_evaluate(result, rows);
    arm->taken = *rows_mask(rows);
    arm->count = rows->count;
    if (expr_node_is_null(result))
        return;
    if (self->node.by_value)
        expr_node_flat_words(result, rows);
    else if (self->node.type == NUMERICOID && expr_node_make_decimal(result, rows))
        expr_node_bound(result, rows);
}

static void evaluate_arms(CaseNode *self, Rows *rows)
{
    RowMask undecided = *rows_mask(rows);
    Rows *next = rows;
    Rows rest;
    Rows taken;

    for (int i = 0; i < self->count; i++) {
        CaseArm *arm = &self->arms[i];
        Truth truth;

        arm->count = 0;
        if (next->count == 0)
            continue;
        if (arm->condition) {
            expr_node_test(arm->condition, next, &truth);
            rows_from_mask(&taken, &truth.yes);
            if (taken.count == 0)
                continue;
        }
        evaluate_arm(self, arm, arm->condition ? &taken : next);
        if (i == self->count - 1)
            break;
        if (self->coalesce) {
            mask_of_nulls(arm->result->vector.nulls, next, &truth.unknown);
            mask_subtract(&arm->taken, &truth.unknown);
        }
        mask_subtract(&undecided, &arm->taken);
        rows_from_mask(&rest, &undecided);
        arm->count -= self->coalesce ? rest.count : 0;
        next = &rest;
    }
}

static bool arm_has_values(const CaseArm *arm)
{
    return arm->count > 0 && !expr_node_is_null(arm->result);
}

static void blend_nulls(CaseNode *self, Rows *rows)
{
    RowMask nulls;

    mask_fill(&nulls, false);
    for (int i = self->coalesce ? self->count - 1 : 0; i < self->count; i++) {
        const CaseArm *arm = &self->arms[i];
        const Vector *vector = &arm->result->vector;
        RowMask own;

        if (arm->count == 0 || !vector->nulls)
            continue;
        mask_of_bytes((const uint8 *)vector->nulls, 1, vector->rows, &own);
        mask_intersect(&own, &arm->taken);
        mask_unite(&nulls, &own);
    }
    self->node.vector.nulls = NULL;
    if (!mask_is_empty(&nulls)) {
        mask_to_bools(&nulls, rows->end, expr_node_nulls(&self->node));
        self->node.vector.nulls = self->node.nulls;
    }
}

/* The first arm to be written may overwrite the rows of the others. */
static void write_words(const CaseArm *arm, int64 factor, bool first, int64 *out)
{
    const int64 *source = expr_node_integers(arm->result);
    int end = arm->result->vector.rows;

    if (factor != 1 && arm->result->vector.low == 0 && arm->result->vector.high == 0)
        factor = 1;
    if (factor != 1 || arm->count * 6 < end) {
        foreach_bit (row, &arm->taken)
            out[row] = source[row] * factor;
    } else if (first)
        memcpy(out, source, end * sizeof(int64));
    else
        blend_words(&arm->taken, source, end, out);
}

/* Blends by-value results, or decimals at the given scale, starting with the largest arm. */
static void blend_numbers(CaseNode *self, int scale)
{
    ExprNode *node = &self->node;
    int64 low = PG_INT64_MAX;
    int64 high = PG_INT64_MIN;
    bool bounded = node->type != FLOAT4OID && node->type != FLOAT8OID;
    int largest = 0;

    for (int i = 1; i < self->count; i++)
        if (self->arms[i].count > self->arms[largest].count)
            largest = i;
    expr_node_return_flat(node);
    for (int i = 0; i < self->count; i++) {
        const CaseArm *arm = &self->arms[(largest + i) % self->count];
        const Vector *vector = &arm->result->vector;

        if (!arm_has_values(arm))
            continue;

        int64 factor = node->by_value ? 1 : number_power(scale - vector->scale);

        write_words(arm, factor, i == 0, node->values);
        bounded &= vector->bounded;
        low = Min(low, vector->low * factor);
        high = Max(high, vector->high * factor);
    }
    if (bounded && low <= high)
        expr_node_return_bounds(node, low, high);
}

static void blend_scales(CaseNode *self, Rows *rows, int scale)
{
    uint8 *scales = expr_node_scales(&self->node);
    bool mixed = false;

    for (int i = 0; i < self->count; i++) {
        const CaseArm *arm = &self->arms[i];
        const uint8 *own = arm->result->scales;
        uint8 common = arm->result->vector.scale;
        uint8 taken[VECTOR_ROWS];

        if (!arm_has_values(arm) || (!own && common == scale))
            continue;
        if (!mixed)
            memset(scales, scale, rows->end);
        mixed = true;
        self->node.scales = scales;
        if (own) {
            foreach_bit (row, &arm->taken)
                scales[row] = own[row];
            continue;
        }
        mask_to_bools(&arm->taken, rows->end, (bool *)taken);
        for (int row = 0, end = rows->end; row < end; row++)
            scales[row] = taken[row] ? common : scales[row];
    }
}

static bool blend_decimals(CaseNode *self, Rows *rows)
{
    int scale = 0;

    for (int i = 0; i < self->count; i++) {
        const Vector *vector = &self->arms[i].result->vector;

        if (!arm_has_values(&self->arms[i]))
            continue;
        if (vector->form != VECTOR_DECIMAL)
            return false;
        scale = Max(scale, vector->scale);
    }
    for (int i = 0; i < self->count; i++) {
        const Vector *vector = &self->arms[i].result->vector;

        if (!arm_has_values(&self->arms[i]))
            continue;

        int128 factor = number_power(scale - vector->scale);

        if (!number_fits(vector->low * factor, vector->high * factor, sizeof(int64)))
            return false;
    }
    blend_numbers(self, scale);
    self->node.vector.form = VECTOR_DECIMAL;
    self->node.vector.scale = scale;
    blend_scales(self, rows, scale);
    return true;
}

static void blend_scalars(CaseNode *self, Rows *rows)
{
    ExprNode *node = &self->node;
    uint32 *codes = (uint32 *)expr_node_values(node);

    if (program_outdates(node->program, &self->dictionary_scan))
        computed_dictionary_init(&self->dictionary, self->dictionary.entries, self->count);
    memset(codes, 0, rows->end * sizeof(uint32));
    for (int i = 0; i < self->count; i++) {
        const CaseArm *arm = &self->arms[i];

        if (!arm_has_values(arm))
            continue;
        self->dictionary.entries[i] = arm->result->vector.values[0];
        if (i > 0) {
            foreach_bit (row, &arm->taken)
                codes[row] = i;
        }
    }
    expr_node_return_flat(node);
    node->vector.form = VECTOR_DICTIONARY;
    node->vector.codes = codes;
    node->vector.dictionary = &self->dictionary.dictionary;
}

static void blend_references(CaseNode *self, Rows *rows)
{
    ExprNode *node = &self->node;
    DecimalBuffer *decimals = NULL;

    if (node->type == NUMERICOID)
        decimals = MemoryContextAlloc(program_vector_memory(node->program),
                                      rows->end * sizeof(DecimalBuffer));
    expr_node_return_flat(node);
    for (int i = 0; i < self->count; i++) {
        const CaseArm *arm = &self->arms[i];

        if (!arm_has_values(arm))
            continue;
        foreach_bit (row, &arm->taken)
            if (!vector_is_null(&arm->result->vector, row))
                node->values[row] =
                    (int64)expr_node_datum(arm->result, row, decimals ? &decimals[row] : NULL);
    }
}

static void case_evaluate(ExprNode *node, Rows *rows)
{
    CaseNode *self = (CaseNode *)node;

    evaluate_arms(self, rows);
    for (int i = 0; i < self->count && !self->scalars; i++) {
        if (self->arms[i].count == rows->count) {
            expr_node_return_copy(node, self->arms[i].result);
            return;
        }
    }
    blend_nulls(self, rows);
    if (node->by_value)
        blend_numbers(self, 0);
    else if (self->scalars)
        blend_scalars(self, rows);
    else if (node->type != NUMERICOID || !blend_decimals(self, rows))
        blend_references(self, rows);
}

/* The conditions are those of the first arms. */
static CaseNode *case_create(Program *program, Oid type, List *conditions, List *results)
{
    int count = list_length(results);
    CaseNode *self = expr_node_create(program, sizeof(CaseNode) + count * sizeof(CaseArm), type);

    self->node.evaluate = case_evaluate;
    self->count = count;
    self->scalars = !self->node.by_value && self->node.type != NUMERICOID;
    self->dictionary.entries = palloc0(count * sizeof(Datum));
    for (int i = 0; i < count; i++) {
        CaseArm *arm = &self->arms[i];

        if (i < list_length(conditions))
            arm->condition = compile_expr(program, list_nth(conditions, i));
        arm->result = compile_expr(program, list_nth(results, i));
        self->scalars &= arm->result->scalar;
    }
    program->cost += count;
    return self;
}

ExprNode *case_node(Program *program, Oid type, List *whens, Expr *otherwise)
{
    List *conditions = NIL;
    List *results = NIL;
    ListCell *cell;

    foreach (cell, whens) {
        conditions = lappend(conditions, lfirst_node(CaseWhen, cell)->expr);
        results = lappend(results, lfirst_node(CaseWhen, cell)->result);
    }
    return &case_create(program, type, conditions, lappend(results, otherwise))->node;
}

ExprNode *coalesce_node(Program *program, CoalesceExpr *expr)
{
    CaseNode *self = case_create(program, expr->coalescetype, NIL, expr->args);

    self->coalesce = true;
    return &self->node;
}
