/*
 * Numbers of one width, end to end, lowest bit first. Source and destination must have
 * BUFFER_PADDING bytes to spare.
 */
#ifndef APPEND_DELTA_ENCODING_BITPACK_H
#define APPEND_DELTA_ENCODING_BITPACK_H

#include "codec/base/buffer.h"

/* Widths between this and 64 are not used, so that one load holds any number. */
#define BITPACK_WIDEST_PARTIAL 56

/* The width that holds every number up to this one. */
static inline int bitpack_width(uint64 largest)
{
    int width = largest ? 64 - __builtin_clzll(largest) : 0;

    return width > BITPACK_WIDEST_PARTIAL ? 64 : width;
}

static inline uint64 bitpack_mask(int width)
{
    return width == 64 ? PG_UINT64_MAX : (UINT64CONST(1) << width) - 1;
}

static inline size_t bitpack_size(int count, int width)
{
    return ((size_t)count * width + 7) / 8;
}

static inline uint64 bitpack_get(const char *packed, int index, int width)
{
    size_t bit = (size_t)index * width;

    return (load_word(packed + bit / 8) >> (bit % 8)) & bitpack_mask(width);
}

/* Appends the low bits of each number less the base. */
extern void bitpack_append(ByteBuffer *out, const uint64 *numbers, int count, int width,
                           uint64 base);

/* Both add the base to each number, and round the count up to a multiple of 8. */
extern void bitpack_unpack32(const char *packed, int count, int width, uint32 base, uint32 *out);
extern void bitpack_unpack64(const char *packed, int count, int width, uint64 base, uint64 *out);

/* The same below width 64. Says whether all that it unpacked were within the limit. */
extern bool bitpack_unpack64_within(const char *packed, int count, int width, uint64 base,
                                    uint64 limit, uint64 *out);

/*
 * Sets a bit for each number that exceeds `low` by at most the span, rounding the count up to a
 * multiple of 8. Below width 64, low + span must fit the width.
 */
extern void bitpack_filter(const char *packed, int count, int width, uint64 low, uint64 span,
                           uint8 *bits);

#endif
