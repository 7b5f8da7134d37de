/*
 * Turns the values of a vector into words that are equal where the values are, in every process and
 * on both sides of an equality operator.
 */
#ifndef APPEND_DELTA_VECTOR_VECTOR_HASH_H
#define APPEND_DELTA_VECTOR_VECTOR_HASH_H

#include "compute/vector/type_info.h"

typedef struct VectorHasher VectorHasher;

/* In the current memory context, for one operand of a hashable operator. */
extern VectorHasher *vector_hasher_create(Oid type, Oid equality, Oid collation, OperandSide side);

/* Whether the words of this operator are the values themselves, as integers. Others are hashes. */
extern bool vector_hash_is_identity(Oid equality, Oid collation);

/*
 * Indexed by row, and valid until the next call or the end of the vector. The word of a NULL is
 * arbitrary. It may leave garbage in the current memory context.
 */
extern const uint64 *vector_hasher_words(VectorHasher *hasher, const Vector *vector,
                                         Selection rows);

#endif
