/*
 * Packs and unpacks bits. Eight numbers fill a whole number of bytes, so one byte shuffle and one
 * set of shifts serve every group of eight. No compiler finds that from a plain loop.
 */
#include "postgres.h"

#include "codec/encoding/bitpack.h"
#include "codec/base/cpu.h"

#ifdef CPU_X86
#include <immintrin.h>
#endif

/* Takes some numbers at a time, which together are no wider than BITPACK_WIDEST_PARTIAL. */
static pg_attribute_always_inline void pack(char *next, const uint64 *numbers, int count, int width,
                                            uint64 base, int together)
{
    uint64 mask = bitpack_mask(width);
    uint64 pending = 0;
    unsigned bits = 0;

    for (int i = 0; i < count; i += together) {
        uint64 joined = 0;

        for (int j = 0; j < together; j++)
            joined |= ((numbers[i + j] - base) & mask) << (j * width);
        pending |= joined << bits;
        bits += together * width;
        store_word(next, pending);
        next += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
}

CPU_KERNEL(extern, void, bitpack_append,
           (ByteBuffer * out, const uint64 *numbers, int count, int width, uint64 base),
           (out, numbers, count, width, base))
{
    char *next = buffer_extend(out, bitpack_size(count, width));

    if (width == 0)
        return;
    if (width == 64) {
        for (int i = 0; i < count; i++)
            store_word(next + sizeof(uint64) * i, numbers[i] - base);
    } else if (count % 4 == 0 && 4 * width <= BITPACK_WIDEST_PARTIAL) {
        pack(next, numbers, count, width, base, 4);
    } else if (count % 2 == 0 && 2 * width <= BITPACK_WIDEST_PARTIAL) {
        pack(next, numbers, count, width, base, 2);
    } else {
        pack(next, numbers, count, width, base, 1);
    }
}

#ifdef CPU_X86

/* The widest number that lies within four bytes wherever it starts. */
#define WIDEST_IN_32_BITS 25

/* Where some numbers of a group lie: half of them in each of two loads. */
typedef struct Lanes {
    int low;
    int high;
    __m256i shuffle;
    __m256i shifts;
    __m256i mask;
} Lanes;

static inline CPU_TARGET_AVX2 Lanes locate_eight(int width)
{
    int half = width / 2;
    __m256i bits =
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width));
    __m256i bytes = _mm256_sub_epi32(_mm256_srli_epi32(bits, 3),
                                     _mm256_setr_epi32(0, 0, 0, 0, half, half, half, half));

    return (Lanes){.high = half,
                   .shuffle =
                       _mm256_add_epi32(_mm256_mullo_epi32(bytes, _mm256_set1_epi32(0x01010101)),
                                        _mm256_set1_epi32(0x03020100)),
                   .shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7)),
                   .mask = _mm256_set1_epi32((int)bitpack_mask(width))};
}

static inline CPU_TARGET_AVX2 Lanes locate_four(int first, int width)
{
    const int64 in_order = INT64CONST(0x0706050403020100);
    const int64 each = INT64CONST(0x0101010101010101);
    int bit[4] = {first * width, (first + 1) * width, (first + 2) * width, (first + 3) * width};

    return (Lanes){.low = bit[0] / 8,
                   .high = bit[2] / 8,
                   .shuffle =
                       _mm256_setr_epi64x(in_order, in_order + each * (bit[1] / 8 - bit[0] / 8),
                                          in_order, in_order + each * (bit[3] / 8 - bit[2] / 8)),
                   .shifts = _mm256_setr_epi64x(bit[0] % 8, bit[1] % 8, bit[2] % 8, bit[3] % 8),
                   .mask = _mm256_set1_epi64x((int64)bitpack_mask(width))};
}

static inline CPU_TARGET_AVX2 __m256i load_shuffled(const char *group, const Lanes *lanes)
{
    return _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i *)(group + lanes->high),
                                                   (const __m128i *)(group + lanes->low)),
                               lanes->shuffle);
}

static inline CPU_TARGET_AVX2 __m256i load_eight(const char *group, const Lanes *lanes)
{
    return _mm256_srlv_epi32(load_shuffled(group, lanes), lanes->shifts) & lanes->mask;
}

static inline CPU_TARGET_AVX2 __m256i load_four(const char *group, const Lanes *lanes)
{
    return _mm256_srlv_epi64(load_shuffled(group, lanes), lanes->shifts) & lanes->mask;
}

static CPU_TARGET_AVX2 void unpack32_avx2(const char *packed, int count, int width, uint32 base,
                                          uint32 *out)
{
    Lanes lanes = locate_eight(width);
    __m256i bases = _mm256_set1_epi32((int)base);

    for (int i = 0; i < count; i += 8, packed += width)
        _mm256_storeu_si256((__m256i *)(out + i),
                            _mm256_add_epi32(load_eight(packed, &lanes), bases));
}

static CPU_TARGET_AVX2 bool unpack64_avx2(const char *packed, int count, int width, uint64 base,
                                          uint64 limit, uint64 *out)
{
    Lanes lanes[2] = {locate_four(0, width), locate_four(4, width)};
    __m256i bases = _mm256_set1_epi64x((int64)base);
    __m256i limits = _mm256_set1_epi64x((int64)limit);
    __m256i beyond = _mm256_setzero_si256();

    for (int i = 0; i < count; i += 8, packed += width) {
        for (int half = 0; half < 2; half++, out += 4) {
            __m256i numbers = load_four(packed, &lanes[half]);

            beyond |= _mm256_sub_epi64(limits, numbers);
            _mm256_storeu_si256((__m256i *)out, _mm256_add_epi64(numbers, bases));
        }
    }
    return _mm256_movemask_pd((__m256d)beyond) == 0;
}

/* AVX2 compares signed numbers only, so both filters flip the top bit of each side. */
static CPU_TARGET_AVX2 void filter32_avx2(const char *packed, int count, int width, uint32 low,
                                          uint32 span, uint8 *bits)
{
    Lanes lanes = locate_eight(width);
    __m256i lows = _mm256_set1_epi32((int)low ^ PG_INT32_MIN);
    __m256i spans = _mm256_set1_epi32((int)span ^ PG_INT32_MIN);

    for (int i = 0; i < count; i += 8, packed += width) {
        __m256i beyond =
            _mm256_cmpgt_epi32(_mm256_sub_epi32(load_eight(packed, &lanes), lows), spans);

        *bits++ = ~_mm256_movemask_ps((__m256)beyond);
    }
}

static CPU_TARGET_AVX2 void filter64_avx2(const char *packed, int count, int width, uint64 low,
                                          uint64 span, uint8 *bits)
{
    Lanes lanes[2] = {locate_four(0, width), locate_four(4, width)};
    __m256i lows = _mm256_set1_epi64x((int64)low ^ PG_INT64_MIN);
    __m256i spans = _mm256_set1_epi64x((int64)span ^ PG_INT64_MIN);

    for (int i = 0; i < count; i += 8, packed += width) {
        int beyond = 0;

        for (int half = 0; half < 2; half++) {
            __m256i excess = _mm256_sub_epi64(load_four(packed, &lanes[half]), lows);

            beyond |= _mm256_movemask_pd((__m256d)_mm256_cmpgt_epi64(excess, spans)) << (4 * half);
        }
        *bits++ = ~beyond;
    }
}

#endif

void bitpack_unpack32(const char *packed, int count, int width, uint32 base, uint32 *out)
{
#ifdef CPU_X86
    if (cpu_level >= CPU_AVX2 && width <= WIDEST_IN_32_BITS) {
        unpack32_avx2(packed, count, width, base, out);
        return;
    }
#endif
    for (int i = 0; i < count; i += 8, packed += width)
        for (int j = 0; j < 8; j++)
            out[i + j] = base + (uint32)bitpack_get(packed, j, width);
}

bool bitpack_unpack64_within(const char *packed, int count, int width, uint64 base, uint64 limit,
                             uint64 *out)
{
    uint64 beyond = 0;

#ifdef CPU_X86
    if (cpu_level >= CPU_AVX2)
        return unpack64_avx2(packed, count, width, base, limit, out);
#endif
    for (int i = 0; i < count; i += 8, packed += width) {
        for (int j = 0; j < 8; j++) {
            uint64 number = bitpack_get(packed, j, width);

            beyond |= limit - number;
            out[i + j] = base + number;
        }
    }
    return (int64)beyond >= 0;
}

void bitpack_unpack64(const char *packed, int count, int width, uint64 base, uint64 *out)
{
    bitpack_unpack64_within(packed, count, width, base, 0, out);
}

void bitpack_filter(const char *packed, int count, int width, uint64 low, uint64 span, uint8 *bits)
{
#ifdef CPU_X86
    if (cpu_level >= CPU_AVX2) {
        if (width <= WIDEST_IN_32_BITS)
            filter32_avx2(packed, count, width, low, span, bits);
        else
            filter64_avx2(packed, count, width, low, span, bits);
        return;
    }
#endif
    for (int i = 0; i < count; i += 8, packed += width) {
        int within = 0;

        for (int j = 0; j < 8; j++)
            within |= (bitpack_get(packed, j, width) - low <= span) << j;
        *bits++ = within;
    }
}
