/* Searches for a substring by testing three of its bytes at 32 places at once. */
#include "postgres.h"

#include "codec/base/bytes.h"
#include "codec/base/cpu.h"

/* Below this, memmem() spends more on preparing than on searching. */
#define FEW_PLACES 32

#ifdef CPU_X86
#include <immintrin.h>

/* Near misses may cost this many bytes of comparing for each byte passed. */
#define COMPARED_PER_BYTE 8

static inline CPU_TARGET_AVX2 __m256i byte_matches(const char *text, Bytes needle, size_t index)
{
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(text + index)),
                             _mm256_set1_epi8(needle.data[index]));
}

/* The same for 16 places here and 16 others. */
static inline CPU_TARGET_AVX2 __m256i halves_match(const char *low, const char *high, Bytes needle,
                                                   size_t index)
{
    return _mm256_cmpeq_epi8(
        _mm256_loadu2_m128i((const __m128i *)(high + index), (const __m128i *)(low + index)),
        _mm256_set1_epi8(needle.data[index]));
}

/* Searches 16 to 32 places, as two halves that may overlap. */
static inline CPU_TARGET_AVX2 const char *search_last_places(const char *low, const char *stop,
                                                             Bytes needle)
{
    const char *high = stop - 16;
    uint32 hits = _mm256_movemask_epi8(halves_match(low, high, needle, 0) &
                                       halves_match(low, high, needle, needle.length - 1));

    for (; hits != 0; hits &= hits - 1) {
        int bit = __builtin_ctz(hits);
        const char *place = bit < 16 ? low + bit : high + bit - 16;

        if (memcmp(place, needle.data, needle.length) == 0)
            return place;
    }
    return NULL;
}

/* The needle may start at 16 places or more: those before `stop`. */
static CPU_TARGET_AVX2 const char *search_avx2(const char *start, const char *stop, Bytes needle)
{
    const char *next = start;
    size_t compared = 0;

    for (; stop - next > 32; next += 32) {
        uint32 hits = _mm256_movemask_epi8(byte_matches(next, needle, 0) &
                                           byte_matches(next, needle, needle.length / 2) &
                                           byte_matches(next, needle, needle.length - 1));

        for (; unlikely(hits != 0); hits &= hits - 1) {
            const char *place = next + __builtin_ctz(hits);

            if (memcmp(place, needle.data, needle.length) == 0)
                return place;
            compared += needle.length;
            if (compared > (size_t)(next - start + 256) * COMPARED_PER_BYTE)
                return memmem(place, stop - place + needle.length - 1, needle.data, needle.length);
        }
    }
    return search_last_places(Min(next, stop - 16), stop, needle);
}

#endif

const char *bytes_search(const char *start, const char *end, Bytes needle)
{
    ptrdiff_t places = end - start - (ptrdiff_t)needle.length + 1;

#ifdef CPU_X86
    if (places >= 16 && cpu_level >= CPU_AVX2)
        return search_avx2(start, start + places, needle);
#endif
    if (places >= FEW_PLACES)
        return memmem(start, end - start, needle.data, needle.length);
    for (ptrdiff_t i = 0; i < places; i++)
        if (start[i] == needle.data[0] && memcmp(start + i, needle.data, needle.length) == 0)
            return start + i;
    return NULL;
}
