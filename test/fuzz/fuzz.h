/* The fuzzers' entry point, and an input's first bytes, which stand for what a caller knows. */
#ifndef APPEND_DELTA_TEST_FUZZ_H
#define APPEND_DELTA_TEST_FUZZ_H

#include "codec/base/cpu.h"

#include "../unit/standalone.h"

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

typedef struct Preamble {
    uint8 class;
    uint8 length;
    uint16 rows_less_one;
} Preamble;

/* Starts a run that depends on the input alone, instruction set included. False if it is short. */
static inline bool take_preamble(const uint8 **data, size_t *size, ValueType *type, int *rows)
{
    Preamble preamble;

    if (*size < sizeof(preamble))
        return false;
    memcpy(&preamble, *data, sizeof(preamble));
    *data += sizeof(preamble);
    *size -= sizeof(preamble);
    seed_random(*size);
    cpu_limit_level(random_below(CPU_AVX512 + 1));

    ValueClass class = preamble.class % (VALUE_FIXED + 1);
    int16 lengths[] = {[VALUE_INTEGER] = (int16)(1 << __builtin_ctz(preamble.length | 8)),
                       [VALUE_FLOAT4] = 4,
                       [VALUE_FLOAT8] = 8,
                       [VALUE_NUMERIC] = -1,
                       [VALUE_VARLENA] = -1,
                       [VALUE_FIXED] = Max(preamble.length, 1)};

    *type = (ValueType){class, lengths[class]};
    *rows = 1 + preamble.rows_less_one % (4 * VECTOR_ROWS);
    return true;
}

#endif
