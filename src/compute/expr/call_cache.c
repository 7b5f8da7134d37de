/*
 * A direct-mapped cache of a function's results. It serves where every argument that varies is a
 * word: a value passed by value, a decimal, or a dictionary's code.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "codec/base/hashing.h"
#include "compat.h"
#include "compute/expr/call_cache.h"

#define MOST_VARYING 3
#define SLOTS 4096

/* Fewer rows than this would not pay for clearing the table. */
#define LEAST_ROWS 128

/* After a vector with hardly a hit, so many go by without another try. */
#define BACKOFF_VECTORS 16

/* The last word has a bit for each argument that is NULL, and one that marks a slot as used. */
typedef struct CacheKey {
    uint64 words[MOST_VARYING + 1];
} CacheKey;

typedef struct CacheSlot {
    CacheKey key;
    Datum result;
    bool is_null;
} CacheSlot;

struct CallCache {
    ExprNode *node;
    RowFunction compute;
    bool fallible;
    int varying_count;
    const ExprNode *varying[MOST_VARYING];
    int skipped_vectors;

    /* The table holds while the scan, and what the words stand for, stay the same. */
    MemoryContext memory;
    CacheSlot *slots;
    uint64 scan;
    uint64 code_spaces[MOST_VARYING];
};

CallCache *call_cache_create(ExprNode *node, ExprNode *const *args, int count, RowFunction compute,
                             bool fallible)
{
    CallCache *cache = palloc0(sizeof(CallCache));

    cache->node = node;
    cache->compute = compute;
    cache->fallible = fallible;
    for (int i = 0; i < count; i++) {
        if (args[i]->scalar)
            continue;
        if (cache->varying_count < MOST_VARYING)
            cache->varying[cache->varying_count] = args[i];
        cache->varying_count++;
    }
    return cache;
}

/* What an argument's words stand for, as a number; false if it has none. */
static bool find_code_space(const ExprNode *arg, uint64 *code_space)
{
    const Vector *vector = &arg->vector;

    *code_space = 0;
    if (vector->form == VECTOR_DICTIONARY)
        *code_space = vector->dictionary->id + DECIMAL_MAX_SCALE;
    else if (vector->form == VECTOR_DECIMAL && !arg->scales)
        *code_space = vector->scale;
    else
        return arg->by_value;
    return true;
}

/* Makes the table ready for these rows; false if it is not to be used. */
static bool prepare(CallCache *cache, const Rows *rows)
{
    Program *program = cache->node->program;
    uint64 code_spaces[MOST_VARYING] = {0};

    if (cache->varying_count > MOST_VARYING)
        return false;
    if (cache->skipped_vectors > 0) {
        cache->skipped_vectors--;
        return false;
    }
    for (int i = 0; i < cache->varying_count; i++)
        if (!find_code_space(cache->varying[i], &code_spaces[i]))
            return false;
    if (cache->scan == program->scan &&
        memcmp(code_spaces, cache->code_spaces, sizeof(code_spaces)) == 0 &&
        MemoryContextMemAllocated(cache->memory, false) <= (Size)work_mem * 1024)
        return true;
    if (rows->count < LEAST_ROWS)
        return false;
    if (!cache->slots) {
        cache->slots = MemoryContextAlloc(program->memory, SLOTS * sizeof(CacheSlot));
        cache->memory =
            AllocSetContextCreate(program->memory, "expression call cache", ALLOCSET_DEFAULT_SIZES);
    }
    MemoryContextReset(cache->memory);
    memset(cache->slots, 0, SLOTS * sizeof(CacheSlot));
    memcpy(cache->code_spaces, code_spaces, sizeof(code_spaces));
    cache->scan = program->scan;
    return true;
}

/* Returns the slot for a row's key. */
static inline CacheSlot *find_slot(const CallCache *cache, int row, CacheKey *key)
{
    uint64 hash = HASH_SEED;

    *key = (CacheKey){.words[MOST_VARYING] = 1 << MOST_VARYING};
    for (int i = 0; i < cache->varying_count; i++) {
        const Vector *vector = &cache->varying[i]->vector;
        bool is_null = vector_is_null(vector, row);
        uint64 word = is_null                             ? 0
                      : vector->form == VECTOR_DICTIONARY ? vector->codes[row]
                      : vector->form == VECTOR_CONSTANT   ? vector->values[0]
                                                          : vector->values[row];

        key->words[i] = word;
        key->words[MOST_VARYING] |= (uint64)is_null << i;
        hash = hash_step(hash, word - is_null);
    }
    return &cache->slots[hash % SLOTS];
}

static inline bool keys_are_equal(const CacheKey *a, const CacheKey *b)
{
    uint64 difference = 0;

    for (size_t i = 0; i < lengthof(a->words); i++)
        difference |= a->words[i] ^ b->words[i];
    return difference == 0;
}

/* Adds a result to the bytes that the node holds for this vector. */
static inline bool may_hold(const ExprNode *node, Datum result, bool is_null, Size *held)
{
    if (node->length == -1 && !is_null)
        *held += VARSIZE_ANY(DatumGetPointer(result));
    return program_may_hold(node->program, *held);
}

/* A result that loses its slot is not freed, since earlier rows may point at it. */
static void evaluate_through_cache(CallCache *cache, Rows *rows, const bool *skipped)
{
    ExprNode *node = cache->node;
    Size held = 0;
    int missed = 0;

    foreach_row (row, rows, skipped) {
        CacheKey key;
        CacheSlot *slot = find_slot(cache, row, &key);

        if (!keys_are_equal(&slot->key, &key)) {
            if (!program_may_call(node->program, cache->fallible))
                return;
            slot->result = cache->compute(node, row, cache->memory, &slot->is_null);
            slot->key = key;
            missed++;
            if (!may_hold(node, slot->result, slot->is_null, &held))
                return;
        }
        node->values[row] = (int64)slot->result;
        node->nulls[row] = slot->is_null;
    }
    if (missed > rows->count - rows->count / 8)
        cache->skipped_vectors = BACKOFF_VECTORS;
}

void call_cache_evaluate(CallCache *cache, Rows *rows)
{
    ExprNode *node = cache->node;
    const bool *skipped = node->vector.nulls;
    int64 *values = expr_node_values(node);
    bool *nulls = expr_node_nulls(node);
    RowMask null_rows;

    if (skipped && skipped != nulls)
        memcpy(nulls, skipped, rows->end);
    if (prepare(cache, rows)) {
        evaluate_through_cache(cache, rows, skipped);
    } else if (program_may_call(node->program, cache->fallible)) {
        MemoryContext memory = program_vector_memory(node->program);
        Size held = 0;

        foreach_row (row, rows, skipped) {
            values[row] = (int64)cache->compute(node, row, memory, &nulls[row]);
            if (!may_hold(node, (Datum)values[row], nulls[row], &held))
                break;
        }
    }
    if (node->program->gave_up) {
        expr_node_return_null(node);
        return;
    }
    mask_of_nulls(nulls, rows, &null_rows);
    expr_node_return_flat(node);
    node->vector.nulls = mask_is_empty(&null_rows) ? NULL : nulls;
}
