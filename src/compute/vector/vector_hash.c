/* Hashes each kind of key without a call where it can, and a dictionary's entries only once. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "compute/vector/vector_hash.h"

/* The words of a larger dictionary's entries are not kept. */
#define CACHED_ENTRIES 65536

struct VectorHasher {
    TypeInfo type;
    bool is_identity;
    uint64 *words;

    uint64 dictionary_id;
    uint32 entry_count;
    uint64 *entry_words; /* 0 where it is not known */
};

/* Not of unsigned types, such as oid, whose Datums come extended with zeros or with the sign. */
bool vector_hash_is_identity(Oid equality, Oid collation)
{
    TypeInfo info;
    Oid left;
    Oid right;

    op_input_types(equality, &left, &right);
    type_info_for_operand(&info, left, equality, collation, LEFT_OPERAND);
    return info.equality == COMPARE_INTEGER && type_orders_as_integer(left);
}

VectorHasher *vector_hasher_create(Oid type, Oid equality, Oid collation, OperandSide side)
{
    VectorHasher *hasher = palloc0(sizeof(VectorHasher));

    type_info_for_operand(&hasher->type, type, equality, collation, side);
    hasher->is_identity = vector_hash_is_identity(equality, collation);
    return hasher;
}

static inline uint64 word_of(VectorHasher *hasher, Datum value)
{
    return hasher->is_identity ? value : type_info_hash(&hasher->type, value);
}

static void hash_entries(VectorHasher *hasher, const Vector *vector, Selection rows)
{
    Dictionary *dictionary = vector->dictionary;

    if (hasher->dictionary_id != dictionary->id || hasher->entry_count < dictionary->count) {
        if (hasher->entry_words)
            pfree(hasher->entry_words);
        hasher->entry_words =
            MemoryContextAllocZero(hasher->type.context, dictionary->count * sizeof(uint64));
        hasher->entry_count = dictionary->count;
        hasher->dictionary_id = dictionary->id;
    }
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        uint32 code = vector->codes[row];

        if (vector_is_null(vector, row))
            continue;
        if (unlikely(hasher->entry_words[code] == 0))
            hasher->entry_words[code] = word_of(hasher, dictionary_value(dictionary, code));
        hasher->words[row] = hasher->entry_words[code];
    }
}

const uint64 *vector_hasher_words(VectorHasher *hasher, const Vector *vector, Selection rows)
{
    if (hasher->is_identity && vector->form == VECTOR_FLAT)
        return (const uint64 *)vector->values;
    if (!hasher->words)
        hasher->words = MemoryContextAllocZero(hasher->type.context, VECTOR_ROWS * sizeof(uint64));
    if (vector->form == VECTOR_DICTIONARY && vector->dictionary->count <= CACHED_ENTRIES) {
        hash_entries(hasher, vector, rows);
        return hasher->words;
    }
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        DecimalBuffer buffer;

        if (vector->form == VECTOR_DECIMAL && hasher->type.equality == COMPARE_NUMERIC)
            hasher->words[row] = hash_of_decimal((int64)vector->values[row], vector->scale);
        else if (!vector_is_null(vector, row))
            hasher->words[row] = word_of(hasher, vector_datum(vector, row, &buffer));
    }
    return hasher->words;
}
