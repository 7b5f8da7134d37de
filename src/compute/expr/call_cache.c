/*
 * Keeps results in a table with one slot for each hash. It serves where every argument that varies
 * is a word: a value passed by value, a decimal, or a dictionary's code.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "codec/base/hashing.h"
#include "compute/expr/call_cache.h"

#define MOST_VARYING 3
#define SLOTS 4096

/* Fewer rows than this would not pay for clearing the table. */
#define LEAST_ROWS 128

/* After a vector in which hardly a row was recalled, so many go by without another try. */
#define REST_VECTORS 16

/* The last word has a bit for each argument that is NULL, and one that marks a slot as used. */
typedef struct Key {
    uint64 words[MOST_VARYING + 1];
} Key;

typedef struct Slot {
    Key key;
    Datum result;
    bool is_null;
} Slot;

struct CallCache {
    ExprNode *term;
    RowFunction compute;
    bool fallible;
    int varying_count;
    const ExprNode *varying[MOST_VARYING];
    int resting;

    /* The table holds while the scan, and what the words stand for, stay the same. */
    MemoryContext memory;
    Slot *slots;
    uint64 scan;
    uint64 meanings[MOST_VARYING];
};

CallCache *call_cache_create(ExprNode *term, ExprNode *const *args, int count, RowFunction compute,
                             bool fallible)
{
    CallCache *recall = palloc0(sizeof(CallCache));

    recall->term = term;
    recall->compute = compute;
    recall->fallible = fallible;
    for (int i = 0; i < count; i++) {
        if (args[i]->scalar)
            continue;
        if (recall->varying_count < MOST_VARYING)
            recall->varying[recall->varying_count] = args[i];
        recall->varying_count++;
    }
    return recall;
}

/* What an argument's words stand for, as a number; false if it has none. */
static bool find_meaning(const ExprNode *arg, uint64 *meaning)
{
    const Vector *vector = &arg->vector;

    *meaning = 0;
    if (vector->form == VECTOR_DICTIONARY)
        *meaning = vector->dictionary->id + DECIMAL_MAX_SCALE;
    else if (vector->form == VECTOR_DECIMAL && !arg->scales)
        *meaning = vector->scale;
    else
        return arg->by_value;
    return true;
}

/* Makes the table ready for these rows; false if it is not to be used. */
static bool prepare(CallCache *recall, const Rows *rows)
{
    Program *program = recall->term->program;
    uint64 meanings[MOST_VARYING] = {0};

    if (recall->varying_count > MOST_VARYING)
        return false;
    if (recall->resting > 0) {
        recall->resting--;
        return false;
    }
    for (int i = 0; i < recall->varying_count; i++)
        if (!find_meaning(recall->varying[i], &meanings[i]))
            return false;
    if (recall->scan == program->scan &&
        memcmp(meanings, recall->meanings, sizeof(meanings)) == 0 &&
        MemoryContextMemAllocated(recall->memory, false) <= (Size)work_mem * 1024)
        return true;
    if (rows->count < LEAST_ROWS)
        return false;
    if (!recall->slots) {
        recall->slots = MemoryContextAlloc(program->memory, SLOTS * sizeof(Slot));
        recall->memory =
            AllocSetContextCreate(program->memory, "expression recall", ALLOCSET_DEFAULT_SIZES);
    }
    MemoryContextReset(recall->memory);
    memset(recall->slots, 0, SLOTS * sizeof(Slot));
    memcpy(recall->meanings, meanings, sizeof(meanings));
    recall->scan = program->scan;
    return true;
}

/* Returns the slot for a row's key. */
static inline Slot *find_slot(const CallCache *recall, int row, Key *key)
{
    uint64 hash = HASH_SEED;

    *key = (Key){.words[MOST_VARYING] = 1 << MOST_VARYING};
    for (int i = 0; i < recall->varying_count; i++) {
        const Vector *vector = &recall->varying[i]->vector;
        bool is_null = vector_is_null(vector, row);
        uint64 word = is_null                             ? 0
                      : vector->form == VECTOR_DICTIONARY ? vector->codes[row]
                      : vector->form == VECTOR_CONSTANT   ? vector->values[0]
                                                          : vector->values[row];

        key->words[i] = word;
        key->words[MOST_VARYING] |= (uint64)is_null << i;
        hash = hash_step(hash, word - is_null);
    }
    return &recall->slots[hash % SLOTS];
}

static inline bool keys_are_equal(const Key *a, const Key *b)
{
    uint64 difference = 0;

    for (size_t i = 0; i < lengthof(a->words); i++)
        difference |= a->words[i] ^ b->words[i];
    return difference == 0;
}

/* A result that loses its slot is not freed, since earlier rows may point at it. */
static void recall_rows(CallCache *recall, Rows *rows, const bool *skipped)
{
    ExprNode *term = recall->term;
    int missed = 0;

    foreach_row (row, rows, skipped) {
        Key key;
        Slot *slot = find_slot(recall, row, &key);

        if (!keys_are_equal(&slot->key, &key)) {
            if (!program_may_call(term->program, recall->fallible))
                return;
            slot->result = recall->compute(term, row, recall->memory, &slot->is_null);
            slot->key = key;
            missed++;
        }
        term->values[row] = (int64)slot->result;
        term->nulls[row] = slot->is_null;
    }
    if (missed > rows->count - rows->count / 8)
        recall->resting = REST_VECTORS;
}

void call_cache_evaluate(CallCache *recall, Rows *rows)
{
    ExprNode *term = recall->term;
    const bool *skipped = term->vector.nulls;
    int64 *values = expr_node_values(term);
    bool *nulls = expr_node_nulls(term);
    RowMask null_rows;

    if (skipped && skipped != nulls)
        memcpy(nulls, skipped, rows->end);
    if (prepare(recall, rows)) {
        recall_rows(recall, rows, skipped);
    } else if (program_may_call(term->program, recall->fallible)) {
        MemoryContext memory = program_vector_memory(term->program);

        foreach_row (row, rows, skipped)
            values[row] = (int64)recall->compute(term, row, memory, &nulls[row]);
    }
    if (term->program->gave_up) {
        expr_node_return_null(term);
        return;
    }
    mask_of_nulls(nulls, rows, &null_rows);
    expr_node_return_flat(term);
    term->vector.nulls = mask_is_empty(&null_rows) ? NULL : nulls;
}
