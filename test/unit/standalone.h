/* What a program needs to run the codecs without a server. */
#ifndef APPEND_DELTA_TEST_STANDALONE_H
#define APPEND_DELTA_TEST_STANDALONE_H

#include <setjmp.h>

#include "compat.h"

#include "codec/chunk/chunk.h"
#include "codec/base/runtime.h"

/* These programs are not linked with PostgreSQL's replacements. */
#undef printf
#undef snprintf
#undef vsnprintf

/* Where a decoder that finds corruption jumps to. With none, the program aborts. */
extern jmp_buf *corruption_handler;

/* Frees everything that codec_alloc() has handed out. */
extern void free_all(void);

/* Bytes asked of any source so far. */
extern uint64 bytes_read;

/* Aborts on a read outside the chunk. */
extern ChunkSource memory_source(const char *bytes, size_t length);

extern void fail(const char *what, const char *file, int line) __attribute__((noreturn));

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))

extern void seed_random(uint64 seed);
extern uint64 random_word(void);

static inline uint64 random_below(uint64 limit)
{
    return random_word() % limit;
}

static inline bool one_in(uint64 chances)
{
    return random_below(chances) == 0;
}

#endif
