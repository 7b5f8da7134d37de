/* A value as the encodings see it: an integer, or a string of bytes. */
#ifndef APPEND_DELTA_CODEC_BYTES_H
#define APPEND_DELTA_CODEC_BYTES_H

#include "compat.h"

#include "codec/values.h"

typedef struct Bytes {
    const char *data;
    uint32 length;
} Bytes;

/* A by-reference value without its header. */
static inline Bytes value_bytes(Datum value, ValueType type)
{
    const char *pointer = DatumGetPointer(value);

    if (type.class == VALUE_FIXED)
        return (Bytes){pointer, type.length};
    return (Bytes){VARDATA_ANY(pointer), VARSIZE_ANY_EXHDR(pointer)};
}

/* How many strings ahead a loop over scattered ones should prefetch. */
#define PREFETCH_DISTANCE 12

static inline void bytes_prefetch(Bytes bytes)
{
    __builtin_prefetch(bytes.data);
    __builtin_prefetch(bytes.data + bytes.length);
}

/* A by-value datum, sign-extended from its length as heap would return it. */
static inline int64 value_integer(Datum value, int length)
{
    int unused_bits = 64 - 8 * length;

    return (int64)(value << unused_bits) >> unused_bits;
}

/* The first place from `start` on where the needle, which is not empty, ends by `end`; or NULL. */
extern const char *bytes_search(const char *start, const char *end, Bytes needle);

#endif
