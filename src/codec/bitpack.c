/*
 * Packs and unpacks bits. Eight numbers fill a whole number of bytes, so one byte shuffle and one
 * set of shifts serve every group of eight. No compiler finds that from a plain loop.
 */
#include "postgres.h"

#include "codec/bitpack.h"
#include "codec/cpu.h"

#ifdef CPU_X86
#include <immintrin.h>
#endif

void bitpack_append(Buffer *out, const uint64 *numbers, int count, int width, uint64 base)
{
    char *next = buffer_extend(out, bitpack_size(count, width));
    uint64 mask = bitpack_mask(width);
    uint64 pending = 0;
    unsigned bits = 0;

    if (width == 64) {
        for (int i = 0; i < count; i++)
            store_word(next + sizeof(uint64) * i, numbers[i] - base);
        return;
    }
    for (int i = 0; i < count && width > 0; i++) {
        pending |= ((numbers[i] - base) & mask) << bits;
        bits += width;
        store_word(next, pending);
        next += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
}

#ifdef CPU_X86

/* The widest number that lies within four bytes wherever it starts. */
#define WIDEST_IN_32_BITS 25

static inline CPU_TARGET_AVX2 __m256i load_halves(const char *low, const char *high)
{
    return _mm256_loadu2_m128i((const __m128i *)high, (const __m128i *)low);
}

static CPU_TARGET_AVX2 void unpack32_avx2(const char *packed, int count, int width, uint32 base,
                                          uint32 *out)
{
    int half = width / 2;
    __m256i bits =
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i bytes = _mm256_sub_epi32(_mm256_srli_epi32(bits, 3),
                                     _mm256_setr_epi32(0, 0, 0, 0, half, half, half, half));
    __m256i shuffle = _mm256_add_epi32(_mm256_mullo_epi32(bytes, _mm256_set1_epi32(0x01010101)),
                                       _mm256_set1_epi32(0x03020100));
    __m256i mask = _mm256_set1_epi32((int)bitpack_mask(width));
    __m256i bases = _mm256_set1_epi32((int)base);

    for (int i = 0; i < count; i += 8, packed += width) {
        __m256i lanes = _mm256_shuffle_epi8(load_halves(packed, packed + half), shuffle);

        lanes = _mm256_and_si256(_mm256_srlv_epi32(lanes, shifts), mask);
        _mm256_storeu_si256((__m256i *)(out + i), _mm256_add_epi32(lanes, bases));
    }
}

/* Where four numbers of a group lie: two in each of two loads. */
typedef struct Quartet {
    int low;
    int high;
    __m256i shuffle;
    __m256i shifts;
} Quartet;

static inline CPU_TARGET_AVX2 Quartet locate_quartet(int first, int width)
{
    const int64 in_order = INT64CONST(0x0706050403020100);
    const int64 each = INT64CONST(0x0101010101010101);
    int bit[4] = {first * width, (first + 1) * width, (first + 2) * width, (first + 3) * width};

    return (Quartet){.low = bit[0] / 8,
                     .high = bit[2] / 8,
                     .shuffle =
                         _mm256_setr_epi64x(in_order, in_order + each * (bit[1] / 8 - bit[0] / 8),
                                            in_order, in_order + each * (bit[3] / 8 - bit[2] / 8)),
                     .shifts = _mm256_setr_epi64x(bit[0] % 8, bit[1] % 8, bit[2] % 8, bit[3] % 8)};
}

static CPU_TARGET_AVX2 void unpack64_avx2(const char *packed, int count, int width, uint64 base,
                                          uint64 *out)
{
    Quartet quartets[2] = {locate_quartet(0, width), locate_quartet(4, width)};
    __m256i mask = _mm256_set1_epi64x((int64)bitpack_mask(width));
    __m256i bases = _mm256_set1_epi64x((int64)base);

    for (int i = 0; i < count; i += 8, packed += width) {
        for (int q = 0; q < 2; q++, out += 4) {
            __m256i lanes = load_halves(packed + quartets[q].low, packed + quartets[q].high);

            lanes = _mm256_shuffle_epi8(lanes, quartets[q].shuffle);
            lanes = _mm256_and_si256(_mm256_srlv_epi64(lanes, quartets[q].shifts), mask);
            _mm256_storeu_si256((__m256i *)out, _mm256_add_epi64(lanes, bases));
        }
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

void bitpack_unpack64(const char *packed, int count, int width, uint64 base, uint64 *out)
{
#ifdef CPU_X86
    if (cpu_level >= CPU_AVX2) {
        unpack64_avx2(packed, count, width, base, out);
        return;
    }
#endif
    for (int i = 0; i < count; i += 8, packed += width)
        for (int j = 0; j < 8; j++)
            out[i + j] = base + bitpack_get(packed, j, width);
}
