/*
 * A combination's number has the arguments' codes as its digits. The first row to have one stands
 * for it: the call is run on those rows alone. Results by reference make a dictionary, so that the
 * call above can do the same.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "compute/expr/combination_table.h"
#include "compute/expr/number_vector.h"

#define MOST_VARYING 3

/* A new table may have so many combinations for each row of its first vector. */
#define COMBINATIONS_PER_ROW 8

/* What is known of a combination's result; zero is nothing. */
#define RESULT_KNOWN 1
#define RESULT_NULL 2
#define RESULT_TRUE 4

struct CombinationTable {
    ExprNode *node;
    int varying_count;
    const ExprNode *varying[MOST_VARYING];
    uint32 *numbers; /* of each row's combination */

    /* These hold while the scan and the dictionaries stay the same. */
    MemoryContext memory;
    uint64 scan;
    uint64 dictionary_ids[MOST_VARYING];
    uint8 *states;
    Datum *results;
    bool any_null;
    ComputedDictionary dictionary;
};

/* Numerics are better off as decimals. */
CombinationTable *combination_table_create(ExprNode *node, ExprNode *const *args, int count)
{
    CombinationTable table = {.node = node};

    if (node->type == NUMERICOID || node->length == -2)
        return NULL;
    for (int i = 0; i < count; i++) {
        if (args[i]->scalar)
            continue;
        if (args[i]->by_value || args[i]->type == NUMERICOID || table.varying_count == MOST_VARYING)
            return NULL;
        table.varying[table.varying_count++] = args[i];
    }
    return memcpy(palloc(sizeof(table)), &table, sizeof(table));
}

static void start_table(CombinationTable *table, uint32 size)
{
    Program *program = table->node->program;

    if (!table->memory) {
        table->memory =
            AllocSetContextCreate(program->memory, "combination table", ALLOCSET_DEFAULT_SIZES);
        table->numbers = MemoryContextAlloc(program->memory, VECTOR_ROWS * sizeof(uint32));
    }
    MemoryContextReset(table->memory);
    table->scan = program->scan;
    for (int i = 0; i < table->varying_count; i++)
        table->dictionary_ids[i] = table->varying[i]->vector.dictionary->id;
    table->states = MemoryContextAllocZero(table->memory, size);
    table->results = MemoryContextAlloc(table->memory, size * sizeof(Datum));
    table->any_null = false;
    computed_dictionary_init(&table->dictionary, table->results, size);
}

static bool prepare(CombinationTable *table, const Rows *rows)
{
    bool is_current = table->scan == table->node->program->scan;
    uint64 size = 1;

    for (int i = 0; i < table->varying_count; i++) {
        const Vector *vector = &table->varying[i]->vector;

        if (vector->form != VECTOR_DICTIONARY)
            return false;
        size *= vector->dictionary->count;
        if (size == 0 || size > (uint64)VECTOR_ROWS * COMBINATIONS_PER_ROW)
            return false;
        is_current &= vector->dictionary->id == table->dictionary_ids[i];
    }
    if (is_current && size == table->dictionary.dictionary.count &&
        MemoryContextMemAllocated(table->memory, false) <=
            (Size)work_mem * 1024 + size * (sizeof(Datum) + 1))
        return true;
    if (size > (uint64)rows->count * COMBINATIONS_PER_ROW)
        return false;
    start_table(table, (uint32)size);
    return true;
}

CPU_KERNEL(static, void, append_digits,
           (Selection rows, const uint32 *restrict codes, uint32 base, uint32 *restrict numbers),
           (rows, codes, base, numbers))
{
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        numbers[row] = numbers[row] * base + codes[row];
    }
}

/* Sets each row's state; returns whether all were known, even those of rows that are NULL. */
static bool read_states(const CombinationTable *table, Rows *rows, uint8 *restrict out)
{
    const uint32 *numbers = table->numbers;
    const uint8 *states = table->states;
    uint8 all = RESULT_KNOWN;

    foreach_row (row, rows, NULL) {
        out[row] = states[numbers[row]];
        all &= out[row];
    }
    return all != 0;
}

/* Numbers the rows, and finds the first of each combination that is new. False if there is none. */
static bool find_new(CombinationTable *table, Rows *rows, uint8 *row_states, Rows *firsts)
{
    uint32 *numbers = table->numbers;
    uint8 *states = table->states;
    RowMask mask;

    memset(numbers, 0, rows->end * sizeof(uint32));
    memset(row_states, 0, rows->end);
    for (int i = 0; i < table->varying_count; i++) {
        const Vector *vector = &table->varying[i]->vector;

        append_digits(*rows_list(rows), vector->codes, vector->dictionary->count, numbers);
    }
    if (read_states(table, rows, row_states))
        return false;
    mask_fill(&mask, false);
    foreach_row (row, rows, table->node->vector.nulls) {
        if (unlikely(states[numbers[row]] == 0)) {
            states[numbers[row]] = RESULT_KNOWN;
            mask_put(&mask, row, true);
        }
    }
    rows_from_mask(firsts, &mask);
    return firsts->count > 0;
}

/* What was computed in giving up is not to be kept. */
static bool discard_if_given_up(CombinationTable *table)
{
    if (table->node->program->gave_up)
        table->scan = 0;
    return table->node->program->gave_up;
}

static void record_values(CombinationTable *table, Rows *firsts)
{
    const ExprNode *node = table->node;
    MemoryContext caller = MemoryContextSwitchTo(table->memory);

    foreach_row (row, firsts, NULL) {
        uint32 number = table->numbers[row];

        if (vector_is_null(&node->vector, row)) {
            table->states[number] |= RESULT_NULL;
            table->any_null = true;
        } else
            table->results[number] =
                datumCopy(vector_datum(&node->vector, row, NULL), node->by_value, node->length);
    }
    MemoryContextSwitchTo(caller);
}

static void return_values(CombinationTable *table, Rows *rows, const bool *nulls)
{
    ExprNode *node = table->node;
    const uint32 *numbers = table->numbers;

    node->vector.nulls = nulls;
    if (table->any_null) {
        bool *all_nulls = expr_node_nulls(node);

        foreach_row (row, rows, NULL)
            all_nulls[row] = (nulls && nulls[row]) || (table->states[numbers[row]] & RESULT_NULL);
        node->vector.nulls = all_nulls;
    }
    expr_node_return_flat(node);
    if (node->by_value) {
        foreach_row (row, rows, node->vector.nulls)
            node->values[row] = (int64)table->results[numbers[row]];
        return;
    }
    node->vector.form = VECTOR_DICTIONARY;
    node->vector.codes = numbers;
    node->vector.dictionary = &table->dictionary.dictionary;
}

bool combination_table_evaluate(CombinationTable *table, Rows *rows,
                                void (*evaluate)(ExprNode *node, Rows *rows))
{
    const bool *nulls = table->node->vector.nulls;
    uint8 row_states[VECTOR_ROWS];
    Rows firsts;

    if (!prepare(table, rows))
        return false;
    if (find_new(table, rows, row_states, &firsts)) {
        evaluate(table->node, &firsts);
        if (discard_if_given_up(table))
            return true;
        record_values(table, &firsts);
    }
    return_values(table, rows, nulls);
    return true;
}

bool combination_table_decide(CombinationTable *table, Rows *rows, RowMask *yes,
                              void (*decide)(ExprNode *node, Rows *rows, RowMask *yes))
{
    uint8 row_states[VECTOR_ROWS];
    Rows firsts;

    if (!prepare(table, rows))
        return false;
    if (find_new(table, rows, row_states, &firsts)) {
        decide(table->node, &firsts, yes);
        if (discard_if_given_up(table))
            return true;
        foreach_row (row, &firsts, NULL)
            table->states[table->numbers[row]] |= mask_get(yes, row) ? RESULT_TRUE : 0;
        read_states(table, rows, row_states);
    }
    mask_of_bytes(row_states, RESULT_TRUE, rows->end, yes);
    return true;
}
