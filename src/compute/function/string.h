/* What the kernels of strings share with those of patterns. */
#ifndef APPEND_DELTA_FUNCTION_STRING_H
#define APPEND_DELTA_FUNCTION_STRING_H

#include "compute/expr/call.h"

/* Reads a word at a time; the last word overlaps the one before it. */
static inline bool string_is_ascii(Bytes bytes)
{
    uint64 all = bytes.length < sizeof(uint64)
                     ? load_short(bytes.data, bytes.length)
                     : load_word(bytes.data + bytes.length - sizeof(uint64));

    for (size_t i = 0; i + sizeof(uint64) < bytes.length; i += sizeof(uint64))
        all |= load_word(bytes.data + i);
    return (all & UINT64CONST(0x8080808080808080)) == 0;
}

/* Whether an argument is a constant that is not NULL, and if so its bytes. */
extern bool string_constant(const Expr *expr, Bytes *bytes);

/* A kernel's accept(): whether, under the call's collation, equal strings have the same bytes. */
extern bool string_compares_bytes(const Call *call, List *args, KernelSetup *setup);

/* Changes the case of ASCII letters; false if the text has other characters. */
extern bool string_fold_ascii(Bytes string, bool upper, char *out);

/* Whether a collation changes the case of ASCII letters in that way. Turkish, for one, does not. */
extern bool string_folds_as_ascii(Oid collation);

#endif
