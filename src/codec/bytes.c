/* Searches for a substring by testing three of its bytes at 32 places at once. */
#include "postgres.h"

#include "codec/bytes.h"
#include "codec/cpu.h"

#ifdef CPU_X86
#include <immintrin.h>

/* Near misses may cost this many bytes of comparing for each byte passed. */
#define COMPARED_PER_BYTE 8

static inline CPU_TARGET_AVX2 __m256i byte_matches(const char *text, Bytes needle, size_t index)
{
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(text + index)),
                             _mm256_set1_epi8(needle.data[index]));
}

/* Skips places that cannot be the first match. Stops there, near the end, or if it is slow. */
static CPU_TARGET_AVX2 const char *skip_avx2(const char *start, const char *end, Bytes needle,
                                             bool *found)
{
    const char *next = start;
    size_t compared = 0;

    for (; (size_t)(end - next) >= needle.length + sizeof(__m256i); next += sizeof(__m256i)) {
        __m256i ends = _mm256_and_si256(byte_matches(next, needle, 0),
                                        byte_matches(next, needle, needle.length - 1));
        uint32 hits = _mm256_movemask_epi8(
            _mm256_and_si256(ends, byte_matches(next, needle, needle.length / 2)));

        for (; unlikely(hits != 0); hits &= hits - 1) {
            const char *place = next + __builtin_ctz(hits);

            *found = memcmp(place, needle.data, needle.length) == 0;
            compared += needle.length;
            if (*found || compared > (size_t)(next - start + 256) * COMPARED_PER_BYTE)
                return place;
        }
    }
    return next;
}

#endif

const char *bytes_search(const char *start, const char *end, Bytes needle)
{
#ifdef CPU_X86
    bool found = false;

    if (cpu_level >= CPU_AVX2)
        start = skip_avx2(start, end, needle, &found);
    if (found)
        return start;
#endif
    return memmem(start, end - start, needle.data, needle.length);
}
