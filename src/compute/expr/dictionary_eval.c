/*
 * Evaluates an expression of one column once for each dictionary entry. The entries that a vector
 * is the first to use are gathered into a flat vector of their own, so the expression's kernels
 * never see the dictionary. NULL counts as one more entry, after the others. Results by reference
 * are pooled, so that the many entries which share one make a small dictionary.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "compute/expr/filter_pushdown.h"
#include "compute/expr/node_kinds.h"
#include "compute/expr/number_vector.h"
#include "compute/vector/flatten.h"
#include "compute/vector/value_interner.h"

/* What is known of an entry's result; zero is nothing. */
#define ENTRY_SEEN 1
#define ENTRY_NULL 2
#define ENTRY_TRUE 4

#define FEW_ENTRIES 32

typedef struct Memo {
    ExprNode term;
    ExprNode *column;
    ExprNode *entries; /* what the body sees in the column's place */
    ExprNode *body;
    bool safe; /* the body may be run on entries that no row uses */
    bool testing;

    /* The results for one dictionary. */
    MemoryContext memory;
    uint64 scan;
    uint64 dictionary_id;
    uint32 count;
    uint8 *states;
    int64 *results; /* values, or else numbers in the pool; NULL while only truths are kept */
    uint32 *batch;  /* the codes of the entries that the body is being run on */
    uint32 seen;    /* entries, NULL aside */
    bool any_null;
    uint64 rows_served;
    bool last_was_busy; /* the previous dictionary served more rows than half its entries */

    /* For results by reference. */
    TypeInfo key_type;
    Interner *pool;
    ComputedDictionary pooled;
    bool overflowed; /* the results of some dictionary did not fit work_mem */
} Memo;

static void start_pool(Memo *memo)
{
    if (!memo->pool) {
        MemoryContext caller = MemoryContextSwitchTo(memo->term.program->memory);

        type_info_for_equality(&memo->key_type, memo->term.type, InvalidOid, InvalidOid);
        memo->pool = interner_create(&memo->key_type);
        MemoryContextSwitchTo(caller);
    }
    interner_reset(memo->pool);
    computed_dictionary_init(&memo->pooled, memo->pool->values, memo->count + 1);
}

static void start_dictionary(Memo *memo, const Dictionary *dictionary)
{
    if (!memo->memory)
        memo->memory = AllocSetContextCreate(memo->term.program->memory, "expression memo",
                                             ALLOCSET_DEFAULT_SIZES);
    MemoryContextReset(memo->memory);
    memo->batch =
        MemoryContextAlloc(memo->memory, Min(VECTOR_ROWS, dictionary->count + 1) * sizeof(uint32));
    memo->last_was_busy = memo->rows_served * 2 > memo->count;
    memo->rows_served = 0;
    memo->dictionary_id = dictionary->id;
    memo->count = dictionary->count;
    memo->seen = 0;
    memo->any_null = false;
    memo->states = MemoryContextAllocZero(memo->memory, (Size)memo->count + 1);
    memo->results = NULL;
    if (memo->testing)
        return;
    memo->results = MemoryContextAlloc(memo->memory, ((Size)memo->count + 1) * sizeof(int64));
    if (!memo->term.by_value)
        start_pool(memo);
}

/* Results by reference are forgotten when they outgrow work_mem. */
static bool memo_is_full(const Memo *memo)
{
    return memo->pool && interner_bytes(memo->pool) > (Size)work_mem * 1024;
}

static void record_truths(Memo *memo, Rows *batch, const uint32 *codes)
{
    uint8 *states = memo->states;
    Truth truth;

    expr_node_test(memo->body, batch, &truth);
    for (int i = 0, count = batch->count; i < count; i++)
        states[codes[i]] = ENTRY_SEEN | (mask_get(&truth.yes, i) ? ENTRY_TRUE : 0) |
                           (mask_get(&truth.unknown, i) ? ENTRY_NULL : 0);
    memo->any_null |= !mask_is_empty(&truth.unknown);
}

/* A NULL result is recorded as 0, which is also a valid code. */
static void record_nulls(Memo *memo, int count, const uint32 *codes)
{
    const Vector *vector = &memo->body->vector;

    for (int i = 0; vector->nulls && i < count; i++) {
        if (vector->nulls[i]) {
            memo->states[codes[i]] = ENTRY_SEEN | ENTRY_NULL;
            memo->results[codes[i]] = 0;
            memo->any_null = true;
        }
    }
}

static void record_words(Memo *memo, Rows *batch, const uint32 *codes)
{
    const int64 *values = expr_node_spread(memo->body, batch);
    uint8 *states = memo->states;
    int64 *results = memo->results;

    for (int i = 0, count = batch->count; i < count; i++) {
        states[codes[i]] = ENTRY_SEEN;
        results[codes[i]] = values[i];
    }
}

static void record_references(Memo *memo, Rows *batch, const uint32 *codes)
{
    const ExprNode *body = memo->body;
    uint32 numbers[VECTOR_ROWS];
    FlatBuffer flat;
    int count = 0;

    foreach_row (i, batch, body->vector.nulls) {
        flat.values[count] = expr_node_datum(body, i, &flat.decimals[count]);
        count++;
    }
    interner_lookup(memo->pool, flat.values, count, true, numbers);
    memo->pooled.entries = memo->pool->values;
    count = 0;
    foreach_row (i, batch, body->vector.nulls) {
        memo->states[codes[i]] = ENTRY_SEEN;
        memo->results[codes[i]] = numbers[count++];
    }
}

static void record_values(Memo *memo, Rows *batch, const uint32 *codes)
{
    expr_node_evaluate(memo->body, batch);
    if (memo->term.by_value)
        record_words(memo, batch, codes);
    else
        record_references(memo, batch, codes);
    record_nulls(memo, batch->count, codes);
}

static void run_body(Memo *memo, const uint32 *codes, int count)
{
    Rows batch;

    CHECK_FOR_INTERRUPTS();
    rows_from_list(&batch, &(Selection){count, NULL});
    if (memo->testing)
        record_truths(memo, &batch, codes);
    else
        record_values(memo, &batch, codes);
    for (int i = 0; memo->term.program->gave_up && i < count; i++)
        memo->states[codes[i]] = 0;
}

static void learn_null(Memo *memo)
{
    expr_node_return_null(memo->entries);
    run_body(memo, &memo->count, 1);
}

/* Returns false if the results outgrew work_mem first. */
static pg_noinline bool learn_all(Memo *memo, Dictionary *dictionary)
{
    uint32 *codes = memo->batch;

    for (uint32 first = 0; first < memo->count; first += VECTOR_ROWS) {
        int count = (int)Min(VECTOR_ROWS, memo->count - first);

        if (memo_is_full(memo)) {
            memo->overflowed = true;
            return false;
        }
        for (int i = 0; i < count; i++)
            codes[i] = first + i;
        memo->entries->vector =
            (Vector){.form = VECTOR_FLAT, .values = dictionary_block(dictionary, first)};
        run_body(memo, codes, count);
    }
    memo->seen = memo->count;

    /* Only the result for NULL can still be added. */
    if (memo->pool)
        computed_dictionary_init(&memo->pooled, memo->pool->values,
                                 Min(memo->pool->count, memo->count) + 1);
    return true;
}

static pg_noinline void learn_used(Memo *memo, const Vector *column, Rows *rows)
{
    int64 *values = expr_node_values(memo->entries);
    uint8 *states = memo->states;
    uint32 *codes = memo->batch;
    int count = 0;

    foreach_row (row, rows, column->nulls) {
        uint32 code = column->codes[row];

        codes[count] = code;
        count += states[code] == 0;
        states[code] |= ENTRY_SEEN;
    }
    if (count == 0)
        return;
    dictionary_gather(column->dictionary, codes, count, (Datum *)values);
    memo->entries->vector = (Vector){.form = VECTOR_FLAT, .values = (const Datum *)values};
    run_body(memo, codes, count);
    if (!memo->term.program->gave_up)
        memo->seen += count;
}

static bool learn_by_search(Memo *memo, Dictionary *dictionary, BytesTest *search)
{
    uint8 *states = memo->states;
    uint8 negated = search->negated;

    if (!pushdown_find_entries(dictionary, search, (bool *)states))
        return false;
    for (uint32 code = 0, count = memo->count; code < count; code++)
        states[code] = ENTRY_SEEN | (states[code] != negated ? ENTRY_TRUE : 0);
    memo->seen = memo->count;
    return true;
}

/* Decoding a whole dictionary costs less an entry, and pays once a fair share of it is used. */
static bool worth_learning_all(const Memo *memo, const Rows *rows)
{
    return (uint64)(memo->seen + rows->count) * 8 >= memo->count ||
           (memo->last_was_busy && rows_dense(rows));
}

static BytesTest *body_as_search(Memo *memo, Rows *rows)
{
    return memo->body->as_search ? memo->body->as_search(memo->body, rows) : NULL;
}

static void learn_entries(Memo *memo, const Vector *column, Rows *rows)
{
    Dictionary *dictionary = column->dictionary;
    BytesTest *search = memo->testing && dictionary->find ? body_as_search(memo, rows) : NULL;
    bool all = worth_learning_all(memo, rows);
    bool may_learn_all = memo->safe && memo->term.program->unknown_scalars == 0 &&
                         !memo->overflowed && (dictionary->values || dictionary->decode_block);

    if (search && (all || search->likeness != BYTES_INSIDE) &&
        learn_by_search(memo, dictionary, search))
        return;
    if (!all || !may_learn_all || !learn_all(memo, dictionary))
        learn_used(memo, column, rows);
}

/* Makes sure of the results for these rows; false if the column is not a dictionary. */
static bool learn(Memo *memo, Rows *rows, bool testing)
{
    const Vector *column = &memo->column->vector;
    RowMask nulls;

    expr_node_evaluate(memo->column, rows);
    if (column->form != VECTOR_DICTIONARY) {
        expr_node_return_copy(memo->entries, memo->column);
        return false;
    }
    if (program_outdates(memo->term.program, &memo->scan) || testing != memo->testing ||
        column->dictionary->id != memo->dictionary_id || memo_is_full(memo)) {
        memo->testing = testing;
        start_dictionary(memo, column->dictionary);
    }
    memo->rows_served += rows->count;
    memo->entries->scales = NULL;
    if (memo->seen < memo->count)
        learn_entries(memo, column, rows);
    if (column->nulls && memo->states[memo->count] == 0) {
        mask_of_nulls(column->nulls, rows, &nulls);
        if (!mask_is_empty(&nulls))
            learn_null(memo);
    }
    return true;
}

/* Finds the rows whose entry has this state, whether they are NULL or not. */
static pg_noinline void find_state(Memo *memo, Rows *rows, uint8 state, RowMask *out)
{
    const uint32 *codes = memo->column->vector.codes;
    const uint8 *states = memo->states;
    uint8 found[VECTOR_ROWS];
    uint32 wanted = 0;

    if (memo->count <= FEW_ENTRIES && rows->count * 16 >= rows->end) {
        for (uint32 code = 0; code < memo->count; code++)
            wanted |= (uint32)((states[code] & state) != 0) << code;
        mask_of_codes(codes, wanted, rows->end, out);
        return;
    }
    if (rows->count == rows->end) {
        for (int row = 0, end = rows->end; row < end; row++)
            found[row] = states[codes[row]];
    } else {
        memset(found, 0, rows->end);
        foreach_row (row, rows, NULL)
            found[row] = states[codes[row]];
    }
    mask_of_bytes(found, state, rows->end, out);
}

/* The same, but for the given rows alone, and with NULL's state in the rows that are NULL. */
static void select_state(Memo *memo, Rows *rows, uint8 state, RowMask *out)
{
    RowMask nulls;

    if (state == ENTRY_NULL && !memo->any_null) {
        mask_fill(out, false);
        return;
    }
    find_state(memo, rows, state, out);
    mask_intersect(out, rows_mask(rows));
    if (!memo->column->vector.nulls)
        return;
    mask_of_nulls(memo->column->vector.nulls, rows, &nulls);
    if (memo->states[memo->count] & state)
        mask_unite(out, &nulls);
    else
        mask_subtract(out, &nulls);
}

static void memo_test(ExprNode *term, Rows *rows, Truth *truth)
{
    Memo *memo = (Memo *)term;
    BytesTest *search = body_as_search(memo, rows);
    EncodedColumn encoded;

    if (search && pushdown_open(memo->column, rows, &encoded) &&
        pushdown_test_bytes(&encoded, search, rows, truth))
        return;
    if (!learn(memo, rows, true)) {
        expr_node_test(memo->body, rows, truth);
        return;
    }
    select_state(memo, rows, ENTRY_TRUE, &truth->yes);
    select_state(memo, rows, ENTRY_NULL, &truth->unknown);
}

/* The column's codes, with that of NULL in the rows that are. */
static const uint32 *result_codes(Memo *memo, Rows *rows)
{
    const Vector *column = &memo->column->vector;
    uint32 *codes;

    if (!column->nulls)
        return column->codes;
    codes = (uint32 *)expr_node_values(memo->entries);
    foreach_row (row, rows, NULL)
        codes[row] = column->nulls[row] ? memo->count : column->codes[row];
    return codes;
}

static void return_results(Memo *memo, Rows *rows)
{
    ExprNode *term = &memo->term;
    const uint32 *codes = result_codes(memo, rows);
    const int64 *results = memo->results;
    int64 *values = expr_node_values(term);
    uint32 *numbers = (uint32 *)values;

    expr_node_return_flat(term);
    if (term->by_value) {
        foreach_row (row, rows, NULL)
            values[row] = results[codes[row]];
        return;
    }
    foreach_row (row, rows, NULL)
        numbers[row] = (uint32)results[codes[row]];
    term->vector.form = VECTOR_DICTIONARY;
    term->vector.codes = numbers;
    term->vector.dictionary = &memo->pooled.dictionary;
}

static void memo_evaluate(ExprNode *term, Rows *rows)
{
    Memo *memo = (Memo *)term;
    RowMask nulls;

    if (!learn(memo, rows, false)) {
        expr_node_evaluate(memo->body, rows);
        expr_node_return_copy(term, memo->body);
        return;
    }
    if (term->program->gave_up)
        return;
    return_results(memo, rows);
    term->vector.nulls = NULL;
    select_state(memo, rows, ENTRY_NULL, &nulls);
    if (!mask_is_empty(&nulls)) {
        mask_to_bools(&nulls, rows->end, expr_node_nulls(term));
        term->vector.nulls = term->nulls;
    }
}

ExprNode *memo_node(Program *program, Expr *expr, Var *var)
{
    ExprNode *column = compile_expr(program, (Expr *)var);
    ExprNode *entries = expr_node_create(program, sizeof(ExprNode), column->type);
    bool safe_so_far = program->safe;
    ExprNode *body;
    Memo *memo;

    program->safe = true;
    program->memo_var = var;
    program->memo_node = entries;
    body = compile_expr(program, expr);
    program->memo_var = NULL;

    memo = expr_node_create(program, sizeof(Memo), body->type);
    memo->term.evaluate = memo_evaluate;
    memo->term.test = memo_test;
    memo->column = column;
    memo->entries = entries;
    memo->body = body;
    memo->safe = program->safe && !program_may_leak(program, expr);
    program->safe &= safe_so_far;
    return &memo->term;
}
